/* Stores the roots of every row of whole frames, where they read neighbours. No output is a bitmap.
 *
 * A thread takes FLOW_ITEMS rows that lie one above another, and a warp 32 such stacks side by side. A neighbour's
 * address is a function of its place in the frame alone, so the compiler loads each once for the whole stack: 7.5 loads
 * for each row of a 5 by 5 stencil, in place of 25. Edges take the same path as the rest. */
#include "kernels/cuda/device/rows.cuh"

constexpr int TILE_HEIGHT = FLOW_THREADS / FLOW_TILE_WIDTH * FLOW_ITEMS;
constexpr flow_u32 TILES_ACROSS = (FLOW_WIDTH - 1) / FLOW_TILE_WIDTH + 1;
constexpr flow_u32 TILES_DOWN = (FLOW_HEIGHT - 1) / TILE_HEIGHT + 1;

/* Not __ldg(), whose calls the compiler does not merge. */
template <typename T, bool is_dense>
FLOW_INLINE T load_neighbour(const FlowSlot &slot, FlowNeighbour neighbour, flow_i64 frame_start, int x, int y) {
  const flow_i64 stride = is_dense ? (flow_i64)sizeof(T) : slot.stride;
  const flow_u32 line = flow_border_place(neighbour.border, y + neighbour.dy, FLOW_HEIGHT) * FLOW_WIDTH;
  const flow_u32 place = line + flow_border_place(neighbour.border, x + neighbour.dx, FLOW_WIDTH);
  const T value = *reinterpret_cast<const T *>(slot.address + slot.offset + frame_start * stride + place * stride);
  return flow_neighbour_exists(neighbour, x, y) ? value : T(0);
}

extern "C" __global__ void __launch_bounds__(FLOW_THREADS) flow_evaluate_tiles(const Slots slots, const FlowRows rows) {
  const flow_u32 band = blockIdx.x / TILES_ACROSS;
  const flow_i64 frame_position = (flow_i64)(band / TILES_DOWN) * FLOW_WIDTH * FLOW_HEIGHT;
  const flow_i64 frame_start = rows.start + frame_position;
  const int x = blockIdx.x % TILES_ACROSS * FLOW_TILE_WIDTH + threadIdx.x % FLOW_TILE_WIDTH;
  const int top = band % TILES_DOWN * TILE_HEIGHT + threadIdx.x / FLOW_TILE_WIDTH * FLOW_ITEMS;
  if (x >= FLOW_WIDTH || top >= FLOW_HEIGHT)
    return;
  /* The last stack ends with the frame, and leaves the rows that it shares to the one above. */
  const int y = min(top, FLOW_HEIGHT - FLOW_ITEMS);
  const Hoisted hoisted = hoist(slots, 0);

  Row results[FLOW_ITEMS];
#pragma unroll
  for (int item = 0; item < FLOW_ITEMS; item++) {
    const flow_i64 index = frame_start + (y * FLOW_WIDTH + x) + item * FLOW_WIDTH;
    Inputs inputs = load_row(slots, index);
#define LOAD(name, T, slot, is_dense, neighbour)                                                                       \
  inputs.name = load_neighbour<T, is_dense>(slots.at[slot], neighbour, frame_start, x, y + item);
    FLOW_NEIGHBOURS(LOAD)
#undef LOAD
    results[item] = compute(slots, hoisted, inputs, index, 0);
  }
#pragma unroll
  for (int item = 0; item < FLOW_ITEMS; item++) {
    const flow_i64 position = frame_position + (y * FLOW_WIDTH + x) + item * FLOW_WIDTH;
#define STORE(root, T, slot) reinterpret_cast<T *>(slots.at[slot].address)[position] = results[item].root;
    if (FLOW_HEIGHT % FLOW_ITEMS == 0 || y + item >= top) {
      FLOW_VALUE_OUTPUTS(STORE)
    }
  }
}
