/* What both kernels of the E step do with a block's share of the rows. A row's part in a component is its density there
 * over the density that mixture-score.cuh has stored, so no matrix of rows by components exists. */
#pragma once

#include "kernels/cuda/device/mixture-point.cuh"

constexpr int WARPS = FLOW_THREADS / WARP;
constexpr int MOMENTS = 1 + DIMENSIONS + MATRIX; /* the sums from FLOW_SUM_SHARE on */

struct Share {
  int number, count;
  int first_component, components;
  bool has_sums;  /* from an earlier launch */
  flow_f64 *sums; /* of the first component */

  /* This thread's rows. */
  flow_f64 log_density;
  flow_u32 rows;
};

/* Returns false if the fit is over. */
FLOW_INLINE bool begin_share(const FlowMixtureLaunch &launch, Share &share) {
  if (blockIdx.x == 0 && threadIdx.x == 0)
    launch.head->before = launch.head->report.progress;
  const int number = blockIdx.x / launch.groups;
  const int first = blockIdx.x % launch.groups * launch.group_size;
  share = {number,
           (int)gridDim.x / launch.groups,
           first,
           min(launch.group_size, launch.shape.components - first),
           number < launch.started,
           launch.partials + ((flow_i64)number * launch.shape.components + first) * (FLOW_SUM_SHARE + MOMENTS)};
  return !launch.head->report.progress.has_converged;
}

FLOW_INLINE void add_sum(const Share &share, int component, int sum, flow_f64 value, bool has_sum) {
  flow_f64 &total = share.sums[component * (FLOW_SUM_SHARE + MOMENTS) + sum];
  total = has_sum ? total + value : value;
}

/* Calls visit(item, point, its log density) for each of this thread's rows of a tile. The density of a row that does
 * not exist or is not usable is NaN. */
template <typename Visit>
FLOW_INLINE void visit_points(const Slots &slots, FlowRows rows, const FlowMixtureLaunch &launch, Share &share,
                              flow_i64 tile, Visit visit) {
  Real log_densities[FLOW_ITEMS];
#pragma unroll
  for (int item = 0; item < FLOW_ITEMS; item++) {
    const flow_i64 position = tile * TILE + item * FLOW_THREADS + threadIdx.x;
    log_densities[item] =
        position < rows.count ? __ldg(static_cast<const Real *>(launch.log_densities) + position) : not_a_number();
  }
  visit_items(slots, rows, hoist(slots, 0), tile, [&](int item, const Row &row, flow_i64, bool) {
    if (log_densities[item] == log_densities[item]) {
      share.log_density += log_densities[item];
      share.rows++;
    }
    visit(item, point_of(row), log_densities[item]);
  });
}

FLOW_INLINE void end_share(const Share &share) {
  __shared__ flow_f64 totals[WARPS][FLOW_SUM_SHARE];
  flow_f64 own[FLOW_SUM_SHARE];
  own[FLOW_SUM_ROWS] = share.rows;
  own[FLOW_SUM_LOG_DENSITY] = share.log_density;
#pragma unroll
  for (int sum = 0; sum < FLOW_SUM_SHARE; sum++) {
    for (int distance = WARP / 2; distance > 0; distance /= 2)
      own[sum] += __shfl_down_sync(ALL_LANES, own[sum], distance);
    if (threadIdx.x % WARP == 0)
      totals[threadIdx.x / WARP][sum] = own[sum];
  }
  __syncthreads();
  if (threadIdx.x >= share.components * FLOW_SUM_SHARE)
    return;
  const int sum = threadIdx.x % FLOW_SUM_SHARE;
  flow_f64 total = 0;
  for (int warp = 0; warp < WARPS; warp++)
    total += totals[warp][sum];
  add_sum(share, threadIdx.x / FLOW_SUM_SHARE, sum, total, share.has_sums);
}
