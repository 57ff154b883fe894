/* `by` and `runs`, for operators that take each key's rows in order: lines a batch up so that a scan can do that. */
#pragma once

#include "common/batch/scanning.h"
#include "common/expr/parameters.h"

G_BEGIN_DECLS

typedef struct FlowLanes FlowLanes;

/* `by` may be blank. */
FlowLanes *flow_lanes_new(FlowSchema *input, const char *by, gboolean runs, FlowParameters *parameters, GError **error);
void flow_lanes_free(FlowLanes *lanes);
gboolean flow_lanes_have_keys(const FlowLanes *lanes);
/* For FlowTransform. */
gint64 flow_lanes_most_rows(const FlowLanes *lanes);
/* As flow_aggregation_take_input(). */
gboolean flow_lanes_take_input(FlowLanes *lanes, FlowLanes *other);

/* A batch's rows, with those of each *group* together and in order, and the groups by rising number. A group is a key
 * or a run. With only `rows` set, it is one group. */
typedef struct {
  gint64 rows;
  const FlowArray *order;  /* each row's position in the batch; NULL if the rows stay where they are */
  const FlowArray *groups; /* each row's group, an unsigned integer; NULL if there are no keys */
  const FlowArray *opens;  /* of runs: whether the row starts one */
  gint64 n_lanes;
} FlowLineup;

/* The batch has at least one row. With keys but no runs, this waits for the number of keys. */
FlowLineup flow_lanes_line_up(FlowLanes *lanes, FlowWorkspace *work, const FlowBatch *batch);

/* These are of the lineup's row number `*index`, or of the row's index if that is NULL. */

/* For flow_work_import(). */
const FlowRef *flow_lineup_position(const FlowLineup *lineup, FlowWorkspace *work, const FlowRef *index);
/* A u64. */
FlowRef flow_lineup_group(const FlowLineup *lineup, FlowWorkspace *work, const FlowRef *index);

/* The lane of a carry that holds a group's record once the lineup has been scanned. Not valid for a run that has ended.
 */
FlowTerm flow_lineup_lane(const FlowLineup *lineup, FlowWorkspace *work, FlowRef group);
/* A scan of the lineup, with no words yet, that keeps every row and puts its outputs in the batch's order. */
FlowScanning flow_lineup_scanning(const FlowLineup *lineup, FlowWorkspace *work, const FlowReduction *reduction,
                                  FlowCarry *carry);

G_END_DECLS
