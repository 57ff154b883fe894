/* The E step, where a component's table and sums fit in one thread's registers.
 *
 * A block lays a tile of rows out in shared memory. Each thread has one component of the block's group and every so
 * many of those rows, so the threads of a warp read the same row at once, and never talk to each other. After about 256
 * rows each, they put their sums together in f64, in a fixed order. */
#include "kernels/cuda/device/mixture-share.cuh"

constexpr int ROWS_IN_REAL = 256;

struct alignas(16) Staged {
  Point point;
  Real log_density;
};

FLOW_INLINE void add_row(Real (&moments)[MOMENTS], const Table &table, const Staged row) {
  Point z;
  const Real log_part = whiten(table, row.point, z) - row.log_density;
  if (!(log_part > FLOW_MIXTURE_LEAST_LOG_SHARE))
    return;
  const Real part = exponential(log_part);
  moments[0] += part;
#pragma unroll
  for (int i = 0; i < DIMENSIONS; i++) {
    const Real weighted = part * z.at[i];
    moments[1 + i] += weighted;
#pragma unroll
    for (int j = IS_FULL ? 0 : i; j <= i; j++) {
      Real &moment = moments[1 + DIMENSIONS + (IS_FULL ? i * (i + 1) / 2 + j : i)];
      moment = multiply_add(weighted, z.at[j], moment);
    }
  }
}

FLOW_INLINE void empty_moments(Real (&moments)[MOMENTS], const Share &share, int slices, bool has_sums) {
  constexpr int AT_ONCE = FLOW_MIXTURE_SUMS_AT_ONCE;
  __shared__ Real parts[AT_ONCE][FLOW_THREADS + 1];
#pragma unroll
  for (int first = 0; first < MOMENTS; first += AT_ONCE) {
#pragma unroll
    for (int moment = first; moment < first + AT_ONCE && moment < MOMENTS; moment++) {
      parts[moment - first][threadIdx.x] = moments[moment];
      moments[moment] = 0;
    }
    __syncthreads();
#pragma unroll 1
    for (int task = threadIdx.x; task < share.components * AT_ONCE && first + task % AT_ONCE < MOMENTS;
         task += FLOW_THREADS) {
      flow_f64 total = 0;
      for (int slice = 0; slice < slices; slice++)
        total += parts[task % AT_ONCE][slice * share.components + task / AT_ONCE];
      add_sum(share, task / AT_ONCE, FLOW_SUM_SHARE + first + task % AT_ONCE, total, has_sums);
    }
    __syncthreads();
  }
}

extern "C" __global__ void __launch_bounds__(FLOW_THREADS)
    flow_mixture_sums(const Slots slots, const FlowRows rows, const FlowMixtureLaunch launch) {
  __shared__ Staged staged[TILE];
  Share share;
  if (!begin_share(launch, share))
    return;
  const int slices = FLOW_THREADS / share.components;
  const int slice = threadIdx.x / share.components;
  const Table table = *find_table(launch, share.first_component + threadIdx.x % share.components).table;
  Real moments[MOMENTS] = {};
  bool has_sums = share.has_sums;
  int rows_in_moments = 0;

#pragma unroll 1
  for (flow_i64 tile = share.number; tile < count_tiles(rows); tile += share.count) {
    visit_points(slots, rows, launch, share, tile, [&](int item, const Point &point, Real log_density) {
      staged[item * FLOW_THREADS + threadIdx.x] = {point, log_density};
    });
    prefetch_tile(slots, rows, tile + share.count);
    __syncthreads();
    const int end = slice < slices ? (int)min((flow_i64)TILE, rows.count - tile * TILE) : 0;
#pragma unroll 2
    for (int row = slice; row < end; row += slices)
      add_row(moments, table, staged[row]);
    __syncthreads();

    rows_in_moments += TILE / slices;
    if (rows_in_moments + TILE / slices > ROWS_IN_REAL || tile + share.count >= count_tiles(rows)) {
      empty_moments(moments, share, slices, has_sums);
      has_sums = true;
      rows_in_moments = 0;
    }
  }
  end_share(share);
}
