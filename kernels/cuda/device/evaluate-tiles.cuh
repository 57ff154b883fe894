/* Stores the roots of every row of whole frames, where they read neighbours. No output is a bitmap.
 *
 * A thread takes FLOW_ITEMS rows that lie one above another, and a warp 32 such stacks side by side. Away from the
 * edges a neighbour is at a fixed distance, so the compiler loads each once for the whole stack: 7.5 loads for each row
 * of a 5 by 5 stencil, in place of 25. A warp that reaches an edge takes its rows one at a time. */
#include "kernels/cuda/device/rows.cuh"

constexpr int TILE_HEIGHT = FLOW_THREADS / FLOW_TILE_WIDTH * FLOW_ITEMS;
constexpr flow_u32 TILES_ACROSS = (FLOW_WIDTH - 1) / FLOW_TILE_WIDTH + 1;
constexpr flow_u32 TILES_DOWN = (FLOW_HEIGHT - 1) / TILE_HEIGHT + 1;

/* Not __ldg(), whose calls the compiler does not merge. */
template <typename T, bool is_dense> FLOW_INLINE T load_near(const FlowSlot &slot, flow_i64 index, flow_i64 distance) {
  const flow_i64 stride = is_dense ? (flow_i64)sizeof(T) : slot.stride;
  return *reinterpret_cast<const T *>(slot.address + slot.offset + index * stride + distance * stride);
}

FLOW_INLINE void store_row(const Slots &slots, flow_i64 position, const Row &row) {
#define STORE(root, T, slot) reinterpret_cast<T *>(slots.at[slot].address)[position] = row.root;
  FLOW_VALUE_OUTPUTS(STORE)
#undef STORE
}

FLOW_INLINE void take_inner_stack(const Slots &slots, const Hoisted &hoisted, flow_i64 start, flow_i64 position) {
  const flow_i64 index = start + position;
  Row results[FLOW_ITEMS];
#pragma unroll
  for (flow_i64 item = 0; item < FLOW_ITEMS; item++) {
    Inputs inputs = load_row(slots, index + item * FLOW_WIDTH);
#define LOAD(name, T, slot, is_dense, neighbour)                                                                       \
  inputs.name = load_near<T, is_dense>(slots.at[slot], index, (item + neighbour.dy) * FLOW_WIDTH + neighbour.dx);
    FLOW_NEIGHBOURS(LOAD)
#undef LOAD
    results[item] = compute(slots, hoisted, inputs, index + item * FLOW_WIDTH, 0);
  }
#pragma unroll
  for (flow_i64 item = 0; item < FLOW_ITEMS; item++)
    store_row(slots, position + item * FLOW_WIDTH, results[item]);
}

template <typename T, bool is_dense>
FLOW_INLINE T load_at_edge(const FlowSlot &slot, FlowNeighbour neighbour, flow_i64 frame_start, int x, int y) {
  const int line = flow_border_place(neighbour.border, y + neighbour.dy, FLOW_HEIGHT) * FLOW_WIDTH;
  const T value = load_near<T, is_dense>(slot, frame_start,
                                         line + flow_border_place(neighbour.border, x + neighbour.dx, FLOW_WIDTH));
  return flow_neighbour_exists(neighbour, x, y) ? value : T(0);
}

FLOW_INLINE void take_outer_row(const Slots &slots, const Hoisted &hoisted, flow_i64 start, flow_i64 frame_position,
                                int x, int y) {
  const flow_i64 position = frame_position + (y * FLOW_WIDTH + x);
  Inputs inputs = load_row(slots, start + position);
#define LOAD(name, T, slot, is_dense, neighbour)                                                                       \
  inputs.name = load_at_edge<T, is_dense>(slots.at[slot], neighbour, start + frame_position, x, y);
  FLOW_NEIGHBOURS(LOAD)
#undef LOAD
  store_row(slots, position, compute(slots, hoisted, inputs, start + position, 0));
}

extern "C" __global__ void __launch_bounds__(FLOW_THREADS) flow_evaluate_tiles(const Slots slots, const FlowRows rows) {
  const flow_u32 band = blockIdx.x / TILES_ACROSS;
  const flow_i64 frame_position = (flow_i64)(band / TILES_DOWN) * FLOW_WIDTH * FLOW_HEIGHT;
  const int x = blockIdx.x % TILES_ACROSS * FLOW_TILE_WIDTH + threadIdx.x % FLOW_TILE_WIDTH;
  const int top = band % TILES_DOWN * TILE_HEIGHT + threadIdx.x / FLOW_TILE_WIDTH * FLOW_ITEMS;
  const int left = x / WARP * WARP;
  const Hoisted hoisted = hoist(slots, 0);
  if (left >= FLOW_REACH_ACROSS && left + WARP + FLOW_REACH_ACROSS <= FLOW_WIDTH && top >= FLOW_REACH_DOWN &&
      top + FLOW_ITEMS + FLOW_REACH_DOWN <= FLOW_HEIGHT) {
    take_inner_stack(slots, hoisted, rows.start, frame_position + (top * FLOW_WIDTH + x));
    return;
  }
#pragma unroll 1
  for (int y = top; x < FLOW_WIDTH && y < min(top + FLOW_ITEMS, FLOW_HEIGHT); y++)
    take_outer_row(slots, hoisted, rows.start, frame_position, x, y);
}
