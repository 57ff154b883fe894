/* Stores the roots of every row. A block takes one tile. A warp takes 32 rows that follow each other, so that its
 * stores are dense and its vote is a word of a bitmap. */
#include "kernels/cuda/device/rows.cuh"

extern "C" __global__ void __launch_bounds__(FLOW_THREADS) flow_evaluate(const Slots slots, const FlowRows rows) {
  const Hoisted hoisted = hoist(slots, 0);
  const flow_i64 first = (flow_i64)blockIdx.x * TILE + threadIdx.x;
  Inputs inputs[FLOW_ITEMS];
#pragma unroll
  for (int item = 0; item < FLOW_ITEMS; item++)
    inputs[item] = load_row_or_last(slots, rows, first + item * FLOW_THREADS);

#pragma unroll
  for (int item = 0; item < FLOW_ITEMS; item++) {
    const flow_i64 position = first + item * FLOW_THREADS;
    const Row row = compute(slots, hoisted, inputs[item], rows.start + position, 0);
    const bool exists = position < rows.count;
#define STORE_VALUE(root, T, slot)                                                                                     \
  if (exists)                                                                                                          \
    reinterpret_cast<T *>(slots.at[slot].address)[position] = row.root;
#define STORE_BIT(root, T, slot)                                                                                       \
  if (const flow_u32 bits = __ballot_sync(ALL_LANES, exists && row.root);                                              \
      threadIdx.x % WARP == 0 && position / 64 * 64 < rows.count)                                                      \
    reinterpret_cast<flow_u32 *>(slots.at[slot].address)[position / WARP] = bits;
    FLOW_VALUE_OUTPUTS(STORE_VALUE)
    FLOW_BITMAP_OUTPUTS(STORE_BIT)
  }
}
