/* Where each row lies in its group: its *position*, a u64 that sorts as its time does or, with no time, counts the
 * group's rows from 1. */
#pragma once

#include "kernels/operators/extent.h"
#include "kernels/operators/order/lanes.h"

G_BEGIN_DECLS

/* Starts as zeros but for the first three, whose lengths are in the time's working type. */
typedef struct {
  FlowTime time;
  FlowScalar reach;  /* how far back a row looks */
  FlowScalar bucket; /* the length of the parts into which time is cut */

  gint64 rows;     /* so far, if there is neither a time nor a key */
  FlowCarry carry; /* else each group's latest position */
} FlowTimeline;

/* A lineup's rows on a timeline. */
typedef struct {
  FlowTimeline *timeline;
  const FlowLineup *lineup;
  const FlowArray *positions; /* NULL if there is neither a time nor a key: the rows are then *dense* */
  gint64 rows_before;         /* if so */
} FlowMoments;

/* Takes in a lineup none of whose rows is dropped. If there is a time, `row` has it, and this waits, and fails the
 * workspace if it is missing or runs backwards. */
FlowMoments flow_timeline_advance(FlowTimeline *timeline, FlowWorkspace *work, const FlowLineup *lineup,
                                  const FlowLiftedRow *row);
void flow_timeline_clear(FlowTimeline *timeline);

/* A u64 that rises from bucket to bucket. */
FlowRef flow_timeline_bucket(const FlowTimeline *timeline, FlowWorkspace *work, FlowRef position);
/* The least position within reach of one. */
FlowRef flow_timeline_earliest(const FlowTimeline *timeline, FlowWorkspace *work, FlowRef position);

/* `index` is as for flow_lineup_group(). */
FlowRef flow_moments_position(const FlowMoments *moments, FlowWorkspace *work, const FlowRef *index);
/* Whether a position of a group is still within reach after these rows, which are not dense. */
FlowRef flow_moments_reach(const FlowMoments *moments, FlowWorkspace *work, FlowRef group, FlowRef position);

G_END_DECLS
