/* How a block learns the span of all rows before its own, with the same bits every time.
 *
 * Decoupled look-back would join tiles in whatever way their timing allowed. Here they form a fixed tree: each tile
 * publishes its span, the last of a group of 32 the group's, and the last of 32 groups theirs. A warp for each level
 * joins those that come before the tile, so no tile waits for more than three others in turn. */
#pragma once

#include "kernels/cuda/device/carried.cuh"

constexpr int LEVELS = 3;
static_assert(WARPS > LEVELS);

FLOW_INLINE flow_i64 cell_of(int level, flow_u32 number) {
  return (flow_i64)number + (level > 0 ? gridDim.x : 0) + (level > 1 ? gridDim.x / WARP : 0);
}

/* Run by a whole warp. The top level may have any number of spans. */
FLOW_INLINE Span join_level(const FlowScanLaunch &launch, int level) {
  const flow_u32 end = blockIdx.x >> 5 * level;
  Span total = {};
#pragma unroll 1
  for (flow_u32 first = level + 1 < LEVELS ? end / WARP * WARP : 0; first < end; first += WARP) {
    const flow_u32 number = first + threadIdx.x % WARP;
    const Span own = number < end ? receive(launch, cell_of(level, number)) : Span{};
    total = join(total, shuffle(scan_warp(own), WARP - 1));
  }
  return total;
}

/* Run by the whole block. The last lane of each warp has the span of that warp's rows. */
FLOW_INLINE Span find_span_before_warp(const FlowScanLaunch &launch, const Span &own) {
  __shared__ Span of_warps[WARPS];
  __shared__ Span before[LEVELS + 1]; /* the carry, then each level from the top */
  const int lane = threadIdx.x % WARP;
  const int warp = threadIdx.x / WARP;
  if (lane == WARP - 1)
    of_warps[warp] = own;
  __syncthreads();

  Span tile = {};
  if (warp == 0) {
    const Span through_warp = scan_warp(lane < WARPS ? narrow(of_warps[lane]) : Span{}, WARPS);
    tile = shuffle(through_warp, WARPS - 1);
    if (lane == 0)
      publish(launch, cell_of(0, blockIdx.x), tile);
    const Span before_warp = shift_warp(through_warp);
    if (lane < WARPS)
      of_warps[lane] = before_warp;
  }
  if (warp < LEVELS) {
    const Span level = join_level(launch, warp);
    if (lane == 0)
      before[LEVELS - warp] = level;
    tile = join(level, tile);
    if (threadIdx.x == 0 && blockIdx.x % WARP == WARP - 1)
      publish(launch, cell_of(1, blockIdx.x / WARP), tile);
  } else if (threadIdx.x == LEVELS * WARP) {
    Span carried = load_lane(launch, FLOW_HAS_LANES ? -1 : 0);
    carried.words[RUNS] = FLOW_FOLDS_RUNS ? carried.words[RUNS] != 0 : carried.words[RUNS];
    before[0] = carried;
  }
  __syncthreads();

  if (threadIdx.x == 0 && blockIdx.x % (WARP * WARP) == WARP * WARP - 1)
    publish(launch, cell_of(2, blockIdx.x / (WARP * WARP)), join(before[LEVELS - 1], tile));
  Span span = before[0];
#pragma unroll SPAN_UNROLL
  for (int level = 1; level <= LEVELS + 1; level++)
    span = join(span, narrow(level <= LEVELS ? before[level] : of_warps[warp]));
  return span;
}
