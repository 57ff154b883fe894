/* Adding to a dense table of a reduction that has no folds, where a cell is one bit. */
#pragma once

#include "kernels/cuda/device/dense-table.cuh"

/* Sets the bits of the keys that are due and lie in the table, which are then due no more. Returns how many were clear.
 *
 * Most are set already, so it looks first. A stale word from a cache only costs a needless atomic. */
FLOW_INLINE flow_u32 mark_keys(const FlowDense &dense, const Key (&keys)[FLOW_ITEMS], bool (&are_due)[FLOW_ITEMS]) {
  flow_u32 *const bits = bits_of(dense);
  int cells[FLOW_ITEMS];
  flow_u32 words[FLOW_ITEMS];
#pragma unroll
  for (int i = 0; i < FLOW_ITEMS; i++) {
    cells[i] = are_due[i] ? find_cell(dense, keys[i]) : -1;
    are_due[i] &= cells[i] < 0;
    words[i] = cells[i] < 0 ? ~0U : __ldca(bits + (cells[i] >> 5));
  }
#pragma unroll
  for (int i = 0; i < FLOW_ITEMS; i++)
    if (const flow_u32 bit = 1U << (cells[i] & 31); !(words[i] & bit))
      words[i] = atomicOr(bits + (cells[i] >> 5), bit);
  flow_u32 marked = 0;
#pragma unroll
  for (int i = 0; i < FLOW_ITEMS; i++)
    marked += ~words[i] >> (cells[i] & 31) & 1;
  return marked;
}

/* The whole warp calls this. */
FLOW_INLINE void count_marks(const FlowDense &dense, flow_u32 marked) {
#pragma unroll
  for (int distance = 1; distance < WARP; distance *= 2)
    marked += __shfl_xor_sync(ALL_LANES, marked, distance);
  if (threadIdx.x % WARP == 0 && marked > 0)
    atomicAdd(dense.states, (flow_u64)marked);
}
