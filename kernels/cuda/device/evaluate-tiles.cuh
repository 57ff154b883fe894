/* Stores the roots of every row of whole frames, where they read neighbours. No output is a bitmap.
 *
 * A thread takes a stack of rows, and a warp 32 stacks side by side. A warp that reaches an edge takes its rows one at
 * a time. */
#include "kernels/cuda/device/stacks.cuh"

constexpr int TILE_HEIGHT = FLOW_THREADS / FLOW_TILE_WIDTH * FLOW_ITEMS;
constexpr flow_u32 TILES_ACROSS = (FLOW_WIDTH - 1) / FLOW_TILE_WIDTH + 1;
constexpr flow_u32 TILES_DOWN = (FLOW_HEIGHT - 1) / TILE_HEIGHT + 1;

FLOW_INLINE void store_row(const Slots &slots, flow_i64 position, const Row &row) {
#define STORE(root, T, slot) reinterpret_cast<T *>(slots.at[slot].address)[position] = row.root;
  FLOW_VALUE_OUTPUTS(STORE)
#undef STORE
}

extern "C" __global__ void __launch_bounds__(FLOW_THREADS) flow_evaluate_tiles(const Slots slots, const FlowRows rows) {
  const flow_u32 band = blockIdx.x / TILES_ACROSS;
  const flow_i64 frame_position = (flow_i64)(band / TILES_DOWN) * FLOW_WIDTH * FLOW_HEIGHT;
  const flow_i64 frame_start = rows.start + frame_position;
  const int x = blockIdx.x % TILES_ACROSS * FLOW_TILE_WIDTH + threadIdx.x % FLOW_TILE_WIDTH;
  const int top = band % TILES_DOWN * TILE_HEIGHT + threadIdx.x / FLOW_TILE_WIDTH * FLOW_ITEMS;
  const Hoisted hoisted = hoist(slots, 0);
  if (are_inner_stacks(x / WARP * WARP, top)) {
    Row results[FLOW_ITEMS];
    compute_inner_stack(slots, hoisted, frame_start, x, top, results);
    const flow_i64 position = frame_position + (top * FLOW_WIDTH + x);
#pragma unroll
    for (flow_i64 item = 0; item < FLOW_ITEMS; item++)
      store_row(slots, position + item * FLOW_WIDTH, results[item]);
    return;
  }
#pragma unroll 1
  for (int y = top; x < FLOW_WIDTH && y < min(top + FLOW_ITEMS, FLOW_HEIGHT); y++)
    store_row(slots, frame_position + (y * FLOW_WIDTH + x), compute_outer_row(slots, hoisted, frame_start, x, y));
}
