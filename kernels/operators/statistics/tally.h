/* The histograms of some numbered groups, as their rows come.
 *
 * With fixed bins a row is counted at once, in the kernel that computes it. Otherwise rows are held, and passed over
 * twice at the end: for each group's range, and then for its counts. */
#pragma once

#include "kernels/operators/annotation.h"
#include "kernels/operators/statistics/bins.h"
#include "kernels/operators/statistics/counts.h"

G_BEGIN_DECLS

typedef struct {
  FlowBins bins;
  gboolean broadcasts;
  FlowReducer *by_key; /* NULL until flow_tally_add_by_key() has had rows */

  /* The rest is private. */
  FlowCounts counts;
  GArray *held;
} FlowTally;

typedef struct {
  FlowRef kept, group;
  FlowTerm value; /* of any number type */
} FlowTallyRow;

typedef struct {
  const FlowArrays *ranges; /* for flow_bins_range() */
  const FlowArrays *counts; /* u64s: every bin of each group in turn */
} FlowHistograms;

void flow_tally_init(FlowTally *tally, const FlowBins *bins, gboolean broadcasts);
void flow_tally_clear(FlowTally *tally);

static inline gboolean flow_tally_holds_rows(const FlowTally *tally) {
  return tally->broadcasts || !flow_bins_are_fixed(&tally->bins);
}

/* Adds the rows of a batch, whose groups are below `groups`. */
void flow_tally_add(FlowTally *tally, FlowWorkspace *work, FlowBatch *batch, FlowTallyRow row, gint64 groups);

/* A quicker way for a tally that holds no rows, since keys need numbers only at the end: a reducer counts the rows of
 * each key and bin. `roots` are the predicate and the key's words. */
void flow_tally_add_by_key(FlowTally *tally, FlowWorkspace *work, gint64 rows, const FlowRef *roots, guint n_key_words,
                           FlowTerm value);
/* Gives that reducer's records, which start with the key's words. */
FlowArrays *flow_tally_take_records(FlowTally *tally, FlowWorkspace *work);
/* Makes the counts from those records, given the number of each one's group. */
void flow_tally_enter_records(FlowTally *tally, FlowWorkspace *work, const FlowArrays *records, FlowRef group,
                              gint64 groups);

/* Gives the histograms of one or more groups. Unless it broadcasts, the tally is then empty. */
FlowHistograms flow_tally_finish(FlowTally *tally, FlowWorkspace *work, gint64 groups);
/* Appends the held batches to `output`, with each row's bin's count and cumulative count, and empties the tally. */
gboolean flow_tally_broadcast(FlowTally *tally, FlowWorkspace *work, FlowHistograms histograms,
                              FlowAnnotation *annotation, GPtrArray *output, GError **error);

G_END_DECLS
