/* A scan of rows, in one pass over memory. The same rows and carry give the same bits.
 *
 * A thread folds its rows, finds the span of all before them, and goes through them again. */
#include "kernels/cuda/device/stage.cuh"

#include "kernels/cuda/device/look-back.cuh"

/* What comes before a row, which opens a walk if there are lanes. */
FLOW_INLINE Span open_walk(const FlowScanLaunch &launch, Span span, const Row &row) {
  if (FLOW_HAS_LANES && row.root2) {
    span = load_lane(launch, row.root3);
    span.words[HAS_OPENED] = 1;
  }
  return span;
}

extern "C" __global__ void __launch_bounds__(FLOW_THREADS, FLOW_LEAST_BLOCKS)
    flow_scan(const Slots slots, const FlowRows rows, const FlowScanLaunch launch) {
  constexpr int OWN_ROWS = FLOW_ROUNDS * FLOW_ITEMS;
  constexpr int FOLDING_UNROLL = FLOW_UNROLLS_ROUNDS ? FLOW_ROUNDS : 1;
  const Hoisted hoisted = hoist(slots, 0);
  const flow_i64 first = ((flow_i64)blockIdx.x * FLOW_THREADS + threadIdx.x) * OWN_ROWS;
  Stage stage = {first};
  stage.fill(slots, rows);
  prefetch_tile<FLOW_ROUNDS * TILE>(slots, rows, blockIdx.x + launch.lead);
  const auto row_at = [&](int own_row, const Inputs &inputs) {
    return compute(slots, hoisted, inputs, rows.start + min(first + own_row, rows.count - 1), 0);
  };

  Span own = {};
#pragma unroll FOLDING_UNROLL
  for (int round = 0; round < FLOW_ROUNDS; round++) {
    const Stretch stretch = stage.get(round);
#pragma unroll
    for (int item = 0; item < FLOW_ITEMS; item++) {
      const Row row = row_at(round * FLOW_ITEMS + item, stretch.at[item]);
      own = narrow(join(open_walk(launch, own, row), lift(row)));
    }
  }
  own = scan_warp(own);
  Span span = join(find_span_before_warp(launch, own), shift_warp(own));

  /* The copies of the view's last row that follow it change nothing that is kept. */
  const int count = (int)max(min(rows.count - first, (flow_i64)OWN_ROWS), (flow_i64)0);
  const int last = !FLOW_HAS_LANES && first + count == rows.count ? count - 1 : -1;
  Span at_last = {};
#pragma unroll 1
  for (int round = 0; round < FLOW_ROUNDS; round++) {
    const Stretch stretch = stage.get(round);
    Results results;
#pragma unroll
    for (int item = 0; item < FLOW_ITEMS; item++) {
      const int own_row = round * FLOW_ITEMS + item;
      const Row row = row_at(own_row, stretch.at[item]);
      const Span lifted = lift(row);
      Span prior = open_walk(launch, span, row);
      span = lasting(join(prior, lifted));
      if (!continues(prior, lifted)) {
#pragma unroll
        for (int word = FLOW_KEY_WORDS; word < RUNS; word++)
          prior.words[word] = 0;
      }
      const Row result = row_at(own_row, with_states(stretch.at[item], prior, span));
      if (!FLOW_SCATTERS)
        results.take(item, result);
      else if (own_row < count)
        store_at_place(slots, result);
      if (FLOW_HAS_LANES && own_row < count)
        save_lane(launch, row.root4, span);
      if (own_row == last)
        at_last = span;
    }
    if (!FLOW_SCATTERS)
      stage.put(round, results);
  }
  if (!FLOW_SCATTERS)
    stage.empty(slots, rows);
  if (last >= 0)
    save_lane(launch, 0, at_last);
}
