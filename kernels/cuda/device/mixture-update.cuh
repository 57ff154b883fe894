/* The M step. A block adds up one component's partial sums, in a fixed order, and updates that component in place. The
 * first block also decides whether the fit has converged. */
#include "kernels/cuda/device/mixture-launch.h"

FLOW_INLINE void gather_sums(const FlowMixtureLaunch &launch, flow_f64 *sums) {
  __shared__ flow_f64 parts[FLOW_THREADS];
  const int count = (int)flow_mixture_count_sums(launch.shape);
  const int width = min(count, FLOW_THREADS);
  const int slices = FLOW_THREADS / width;
  const int slice = threadIdx.x / width;
  for (int first = 0; first < count; first += width) {
    const int sum = first + threadIdx.x % width;
    const int shares = slice < slices && sum < count ? launch.started : 0;
    flow_f64 total = 0;
#pragma unroll 8
    for (int share = slice; share < shares; share += slices)
      total += launch.partials[((flow_i64)share * launch.shape.components + blockIdx.x) * count + sum];
    parts[threadIdx.x] = total;
    __syncthreads();
    if (slice == 0 && sum < count) {
      for (int other = 1; other < slices; other++)
        total += parts[other * width + threadIdx.x];
      sums[sum] = total;
    }
    __syncthreads();
  }
}

extern "C" __global__ void __launch_bounds__(FLOW_THREADS)
    flow_mixture_update(const Slots, const FlowRows, const FlowMixtureLaunch launch) {
  __shared__ flow_f64 sums[FLOW_SUM_FIRST + FLOW_MIXTURE_MOST_COLUMNS + FLOW_MIXTURE_MOST_MATRIX];
  __shared__ FlowGaussianScratch scratch;
  const FlowMixtureProgress before = launch.head->before;
  if (before.has_converged)
    return;
  gather_sums(launch, sums);
  const FlowGaussian gaussian = flow_gaussian_at(launch.shape, reinterpret_cast<char *>(launch.head), blockIdx.x,
                                                 &scratch, threadIdx.x, FLOW_THREADS);
  const int health = flow_gaussian_update(&gaussian, sums, &launch.rule, &before);
  if (health != FLOW_MIXTURE_SOUND)
    atomicMax(&launch.head->report.health, (flow_u64)health);
  if (blockIdx.x == 0 && threadIdx.x == 0)
    launch.head->report.progress = flow_mixture_advance(before, sums, &launch.rule);
}
