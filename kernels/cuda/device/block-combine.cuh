/* Combines the states of a block's threads in a fixed tree, so the result has the same bits every time. */
#pragma once

#include "kernels/cuda/device/states.cuh"

/* Leaves the states of the first `lanes` lanes, a power of two, combined in lane 0. */
FLOW_INLINE void combine_lanes(States &states, int lanes) {
#pragma unroll 1
  for (int distance = lanes / 2; distance > 0; distance /= 2) {
    States other;
#pragma unroll
    for (int word = 0; word < FLOW_STATE_WORDS; word++)
      other.words[word] = __shfl_down_sync(ALL_LANES, states.words[word], distance);
    combine_states(states, other);
  }
}

/* The result is thread 0's. */
FLOW_INLINE void combine_block(States &states) {
  constexpr int WARPS = FLOW_THREADS / WARP;
  combine_lanes(states, WARP);
  if constexpr (WARPS > 1) {
    __shared__ States of_warps[WARPS];
    if (threadIdx.x % WARP == 0)
      of_warps[threadIdx.x / WARP] = states;
    __syncthreads();
    if (threadIdx.x < WARP) {
      states = of_warps[threadIdx.x % WARPS];
      combine_lanes(states, WARPS);
    }
  }
}
