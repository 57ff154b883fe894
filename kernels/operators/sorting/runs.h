/* Sorts each run of equal keys. Runs that lie within a batch are its segments, and one that does not waits in a pile.
 */
#pragma once

#include "kernels/operators/joining/recoder.h"
#include "kernels/operators/sorting/pile.h"

G_BEGIN_DECLS

/* Starts as zeros but for the first two, which it borrows. */
typedef struct {
  FlowCriteria *criteria;
  FlowPile *pile; /* not keyed; what it holds at the end is the last run */

  FlowBatch *last; /* the keys of the latest row */
  FlowRecoder recoders[FLOW_SORT_MOST_KEYS];
} FlowSortRuns;

/* Appends the runs that the batch ends to `output`. */
gboolean flow_sort_runs_add(FlowSortRuns *runs, FlowBatch *batch, FlowStream *stream, GPtrArray *output,
                            GError **error);
/* For whole frames of `frame_rows` rows, each of which ends a run. */
FlowBatch *flow_sort_runs_of_frames(FlowSortRuns *runs, const FlowBatch *frames, gint64 frame_rows, FlowStream *stream,
                                    GError **error);
void flow_sort_runs_clear(FlowSortRuns *runs);

G_END_DECLS
