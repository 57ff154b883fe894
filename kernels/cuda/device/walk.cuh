/* Visiting the rows of a sweep, which reads no column and so may be taken in any order.
 *
 * Each thread walks along one axis with all the others fixed. The terms that do not depend on that axis are computed
 * once for a walk, and no index is divided inside it. A long axis is cut into segments of equal length. */
#pragma once

constexpr flow_u64 AXIS_STRIDE = FLOW_AXIS_STRIDE;
constexpr flow_u64 AXIS_SIZE = FLOW_AXIS_SIZE;
constexpr flow_u64 SEGMENTS = (AXIS_SIZE + FLOW_LONGEST_WALK - 1) / FLOW_LONGEST_WALK;
constexpr flow_u64 SEGMENT_STEPS = (AXIS_SIZE + SEGMENTS - 1) / SEGMENTS;

FLOW_INLINE flow_u64 segment_of(flow_u64 index) {
  const flow_u64 steps = index / AXIS_STRIDE;
  return steps / AXIS_SIZE * SEGMENTS + steps % AXIS_SIZE / SEGMENT_STEPS;
}

/* The first step from `origin` whose index is not below `index`. */
FLOW_INLINE flow_u64 first_step_from(flow_u64 origin, flow_u64 index) {
  return index > origin ? (index - origin + AXIS_STRIDE - 1) / AXIS_STRIDE : 0;
}

/* Calls visit(row, position) for this thread's rows that pass the predicate. */
template <typename Visit> FLOW_INLINE void visit_walks(const Slots &slots, FlowRows rows, Visit visit) {
  const flow_u64 stop = rows.start + rows.count;
  const flow_u64 first_segment = segment_of(rows.start);
  const flow_u64 walks = (segment_of(stop - 1) - first_segment + 1) * AXIS_STRIDE;
  for (flow_u64 walk = blockIdx.x * FLOW_THREADS + threadIdx.x; walk < walks; walk += gridDim.x * FLOW_THREADS) {
    const flow_u64 segment = first_segment + walk / AXIS_STRIDE;
    const flow_u64 origin = segment / SEGMENTS * AXIS_SIZE * AXIS_STRIDE + walk % AXIS_STRIDE;
    const flow_u64 segment_begin = segment % SEGMENTS * SEGMENT_STEPS;
    const flow_u64 begin = max(segment_begin, first_step_from(origin, rows.start));
    const flow_u64 end = min(min(segment_begin + SEGMENT_STEPS, AXIS_SIZE), first_step_from(origin, stop));
    if (begin >= end)
      continue;
    const Hoisted hoisted = hoist(slots, origin);
    const int steps = (int)(end - begin);
#pragma unroll FLOW_ITEMS
    for (int i = 0; i < steps; i++) {
      const flow_i64 index = origin + (begin + i) * AXIS_STRIDE;
      const Row row = compute(slots, hoisted, Inputs(), index, begin + i);
      if (row.root0)
        visit(row, index - rows.start);
    }
  }
}
