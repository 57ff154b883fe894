/* Each row's log density under a mixture, and its likeliest component, of which ties go to the first.
 *
 * A thread keeps a few rows in registers while the components go by, so their tables are read from the cache once for
 * all of them. The log of the sum is kept as its greatest term and the sum relative to that. */
#include "kernels/cuda/device/mixture-point.cuh"

struct Score {
  Real greatest, sum;
  int component;
};

FLOW_INLINE void add_term(Score &score, Real term, int component) {
  const bool is_greater = term > score.greatest;
  const Real ratio = exponential(-fabs(term - score.greatest));
  score.sum = is_greater ? multiply_add(score.sum, ratio, (Real)1) : score.sum + ratio;
  score.greatest = is_greater ? term : score.greatest;
  score.component = is_greater ? component : score.component;
}

FLOW_INLINE bool is_finite(const Point &point) {
  Real zero = 0;
#pragma unroll
  for (int i = 0; i < DIMENSIONS; i++)
    zero = multiply_add(point.at[i], (Real)0, zero);
  return zero == 0;
}

extern "C" __global__ void __launch_bounds__(FLOW_THREADS)
    flow_mixture_score(const Slots slots, const FlowRows rows, const FlowMixtureLaunch launch) {
  if (!launch.components && launch.head->report.progress.has_converged)
    return;
  Point points[FLOW_ITEMS];
  Score scores[FLOW_ITEMS];
  bool is_usable[FLOW_ITEMS];
  flow_u32 unusable = 0;
  visit_items(slots, rows, hoist(slots, 0), blockIdx.x, [&](int item, const Row &row, flow_i64, bool is_kept) {
    points[item] = point_of(row);
    scores[item] = {-saturate(not_a_number()), 0, 0};
    is_usable[item] = is_kept & is_finite(points[item]);
    unusable += is_kept & !is_usable[item];
  });

#pragma unroll 1
  for (int component = 0; component < launch.shape.components; component++) {
#pragma unroll
    for (int item = 0; item < FLOW_ITEMS; item++) {
      Point whitened;
      add_term(scores[item], whiten(find_table(launch, component), points[item], whitened), component);
    }
  }

#pragma unroll
  for (int item = 0; item < FLOW_ITEMS; item++) {
    const flow_i64 position = (flow_i64)blockIdx.x * TILE + item * FLOW_THREADS + threadIdx.x;
    if (position >= rows.count)
      break;
    static_cast<Real *>(launch.log_densities)[position] =
        is_usable[item] ? scores[item].greatest + logarithm(scores[item].sum) : not_a_number();
    if (launch.components)
      launch.components[position] = is_usable[item] ? scores[item].component : -1;
  }
  if (launch.components && unusable)
    atomicAdd(&launch.head->report.unusable, (flow_u64)unusable);
}
