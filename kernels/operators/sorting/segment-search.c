#include "kernels/operators/sorting/segment-search.h"

enum { LANDMARKS_FOR_A_SEGMENT = 4 };

static FlowArray starts_of(const FlowSegments *segments) {
  return (FlowArray){FLOW_TYPE_U64, {segments->starts, .stride = sizeof(guint64), .length = segments->count}};
}

/* How many uneven segments start at this row or before. `among` bounds that number, unless it is NULL. */
static FlowRef count_started(FlowWorkspace *work, const FlowSegments *segments, FlowRef row, const FlowBounds *among) {
  FlowBuilder *builder = work->builder;
  FlowArray starts = starts_of(segments);
  FlowRef next = flow_build_cast(builder, FLOW_TYPE_U64, flow_build_with(builder, FLOW_OP_ADD, row, 1));
  FlowBounds within = among ? *among : (FlowBounds){flow_build_i64(builder, 0), flow_work_i64(work, segments->count)};
  return flow_work_search(work, &starts, next, within).low;
}

FlowRef flow_work_segment(FlowWorkspace *work, const FlowSegments *segments, FlowRef *place) {
  FlowBuilder *builder = work->builder;
  FlowRef index = flow_build_index(builder);
  if (!segments->starts) {
    *place = flow_build_axis(builder, index, 1, segments->longest);
    return flow_build_with(builder, FLOW_OP_FLOOR_DIVIDE, index, segments->longest);
  }
  FlowArray starts = starts_of(segments);
  FlowRef segment = flow_build_with(builder, FLOW_OP_SUBTRACT, count_started(work, segments, index, NULL), 1);
  FlowRef start = flow_build_cast(builder, FLOW_TYPE_I64, flow_work_gather(work, &starts, segment));
  *place = flow_build_binary(builder, FLOW_OP_SUBTRACT, index, start);
  return segment;
}

/* Searches for scattered rows share no reads, so landmarks at even steps keep them short. */
FlowRef flow_work_find_segment(FlowWorkspace *work, const FlowSegments *segments, gint64 rows, FlowRef row) {
  FlowBuilder *builder = work->builder;
  row = flow_build_cast(builder, FLOW_TYPE_I64, row);
  if (!segments->starts)
    return flow_build_with(builder, FLOW_OP_FLOOR_DIVIDE, row, segments->longest);
  gint64 bits = g_bit_storage((gulong)(rows / segments->count / LANDMARKS_FOR_A_SEGMENT));
  FlowRef shift = flow_work_i64(work, bits);
  FlowRef landmark = flow_build_binary(builder, FLOW_OP_SHIFT_LEFT, flow_build_index(builder), shift);
  FlowRef started = flow_build_cast(builder, FLOW_TYPE_U32, count_started(work, segments, landmark, NULL));
  const FlowArray *landmarks = flow_work_store(work, (rows >> bits) + 2, &started, 1)->at;
  FlowRef before = flow_build_binary(builder, FLOW_OP_SHIFT_RIGHT, row, shift);
  FlowRef after = flow_build_with(builder, FLOW_OP_ADD, before, 1);
  FlowBounds among = {flow_build_cast(builder, FLOW_TYPE_I64, flow_work_gather(work, landmarks, before)),
                      flow_build_cast(builder, FLOW_TYPE_I64, flow_work_gather(work, landmarks, after))};
  return flow_build_with(builder, FLOW_OP_SUBTRACT, count_started(work, segments, row, &among), 1);
}
