/* Computes the rows of frames by their places. A *stack* is FLOW_ITEMS rows that lie one above another.
 *
 * Away from the edges a neighbour is at a fixed distance, so the compiler loads each once for the whole stack: 7.5
 * loads for each row of a 5 by 5 stencil, in place of 25. FLOW_PLACES lists the nodes that are a row's x or y, which
 * then take no division. */
#pragma once

#include "kernels/cuda/device/rows.cuh"

/* Not __ldg(), whose calls the compiler does not merge. */
template <typename T, bool is_dense> FLOW_INLINE T load_near(const FlowSlot &slot, flow_i64 index, flow_i64 distance) {
  const flow_i64 stride = is_dense ? (flow_i64)sizeof(T) : slot.stride;
  return *reinterpret_cast<const T *>(slot.address + slot.offset + index * stride + distance * stride);
}

FLOW_INLINE Inputs load_placed_row(const Slots &slots, flow_i64 index, int x, int y) {
  Inputs inputs = load_row(slots, index);
#define PLACE(name, coordinate) inputs.name = coordinate;
  FLOW_PLACES(PLACE)
#undef PLACE
  return inputs;
}

/* Whether the stacks of a warp, side by side from `left`, and all their neighbours lie within the frame. */
FLOW_INLINE bool are_inner_stacks(int left, int top) {
  return left >= FLOW_REACH_ACROSS && left + WARP + FLOW_REACH_ACROSS <= FLOW_WIDTH && top >= FLOW_REACH_DOWN &&
         top + FLOW_ITEMS + FLOW_REACH_DOWN <= FLOW_HEIGHT;
}

FLOW_INLINE void compute_inner_stack(const Slots &slots, const Hoisted &hoisted, flow_i64 frame_start, int x, int top,
                                     Row (&results)[FLOW_ITEMS]) {
  const flow_i64 index = frame_start + (top * FLOW_WIDTH + x);
#pragma unroll
  for (flow_i64 item = 0; item < FLOW_ITEMS; item++) {
    Inputs inputs = load_placed_row(slots, index + item * FLOW_WIDTH, x, top + (int)item);
#define LOAD(name, T, slot, is_dense, neighbour)                                                                       \
  inputs.name = load_near<T, is_dense>(slots.at[slot], index, (item + neighbour.dy) * FLOW_WIDTH + neighbour.dx);
    FLOW_NEIGHBOURS(LOAD)
#undef LOAD
    results[item] = compute(slots, hoisted, inputs, index + item * FLOW_WIDTH, 0);
  }
}

template <typename T, bool is_dense>
FLOW_INLINE T load_at_edge(const FlowSlot &slot, FlowNeighbour neighbour, flow_i64 frame_start, int x, int y) {
  const int line = flow_border_place(neighbour.border, y + neighbour.dy, FLOW_HEIGHT) * FLOW_WIDTH;
  const T value = load_near<T, is_dense>(slot, frame_start,
                                         line + flow_border_place(neighbour.border, x + neighbour.dx, FLOW_WIDTH));
  return flow_neighbour_exists(neighbour, x, y) ? value : T(0);
}

/* Any one row of the frame. */
FLOW_INLINE Row compute_outer_row(const Slots &slots, const Hoisted &hoisted, flow_i64 frame_start, int x, int y) {
  const flow_i64 index = frame_start + (y * FLOW_WIDTH + x);
  Inputs inputs = load_placed_row(slots, index, x, y);
#define LOAD(name, T, slot, is_dense, neighbour)                                                                       \
  inputs.name = load_at_edge<T, is_dense>(slots.at[slot], neighbour, frame_start, x, y);
  FLOW_NEIGHBOURS(LOAD)
#undef LOAD
  return compute(slots, hoisted, inputs, index, 0);
}
