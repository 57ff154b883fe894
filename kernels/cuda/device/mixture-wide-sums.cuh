/* The E step for any number of columns. A block has one component, whose sums are dealt out among its threads.
 *
 * Each thread whitens a row of a tile. The rows that have a part in the component, which with many columns are few, go
 * to shared memory with a column of ones after them, all times the root of that part. Every sum is then the product of
 * two of those columns. Tiles are added up in f64, in a fixed order. */
#include "kernels/cuda/device/mixture-share.cuh"

constexpr int OWN_MOMENTS = (MOMENTS + FLOW_THREADS - 1) / FLOW_THREADS;
constexpr int ONES = DIMENSIONS;

struct Columns {
  flow_u8 left, right;
};

FLOW_INLINE Columns columns_of(int moment) {
  if (moment <= DIMENSIONS)
    return {ONES, (flow_u8)(moment == 0 ? ONES : moment - 1)};
  int place = moment - 1 - DIMENSIONS;
  int row = IS_FULL ? 0 : place;
  while (place > row)
    place -= ++row;
  return {(flow_u8)row, (flow_u8)place};
}

extern "C" __global__ void __launch_bounds__(FLOW_THREADS)
    flow_mixture_wide_sums(const Slots slots, const FlowRows rows, const FlowMixtureLaunch launch) {
  __shared__ Real kept[WARPS][WARP][(DIMENSIONS + 1) | 1]; /* an odd length spreads rows over the banks */
  __shared__ int counts[WARPS];
  __shared__ Columns columns[MOMENTS];
  Share share;
  if (!begin_share(launch, share))
    return;
  for (int moment = threadIdx.x; moment < MOMENTS; moment += FLOW_THREADS)
    columns[moment] = columns_of(moment);
  flow_f64 moments[OWN_MOMENTS] = {};

#pragma unroll 1
  for (flow_i64 tile = share.number; tile < count_tiles(rows); tile += share.count) {
    visit_points(slots, rows, launch, share, tile, [&](int, const Point &point, Real log_density) {
      Point z;
      const Real log_part = whiten(find_table(launch, share.first_component), point, z) - log_density;
      const bool has_part = log_part > FLOW_MIXTURE_LEAST_LOG_SHARE;
      const flow_u32 votes = __ballot_sync(ALL_LANES, has_part);
      if (threadIdx.x % WARP == 0)
        counts[threadIdx.x / WARP] = __popc(votes);
      if (!has_part)
        return;
      Real *row = kept[threadIdx.x / WARP][__popc(votes & ((1U << threadIdx.x % WARP) - 1))];
      const Real root = exponential(log_part / 2);
      row[ONES] = root;
#pragma unroll
      for (int i = 0; i < DIMENSIONS; i++)
        row[i] = root * z.at[i];
    });
    __syncthreads();
#pragma unroll 1
    for (int own = 0, moment = threadIdx.x; moment < MOMENTS; own++, moment += FLOW_THREADS) {
      const Columns pair = columns[moment];
      Real total = 0;
      for (int warp = 0; warp < WARPS; warp++)
        for (int row = 0, count = counts[warp]; row < count; row++)
          total = multiply_add(kept[warp][row][pair.left], kept[warp][row][pair.right], total);
      moments[own] += total;
    }
    __syncthreads();
  }
  for (int own = 0, moment = threadIdx.x; moment < MOMENTS; own++, moment += FLOW_THREADS)
    add_sum(share, 0, FLOW_SUM_SHARE + moment, moments[own], share.has_sums);
  end_share(share);
}
