/* A scan of rows or of runs, in one pass over memory. The same rows and carry give the same bits.
 *
 * A thread folds its rows, finds the span of all before them, and goes through them again. Decoupled
 * look-back would join tiles in whatever way their timing allowed. Here they form a fixed tree: each tile publishes its
 * span, the last of a group of 32 the group's, and the last of 32 groups theirs. A warp for each level joins those that
 * come before the tile, so no tile waits for more than three others in turn. */
#include "kernels/cuda/device/stage.cuh"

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

FLOW_INLINE Span find_span_before(const FlowScanLaunch &launch, const Span &own) {
  __shared__ Span of_warps[WARPS];
  __shared__ Span before[LEVELS + 1]; /* the carry, then each level from the top */
  const int lane = threadIdx.x % WARP;
  const int warp = threadIdx.x / WARP;
  const Span through_lane = scan_warp(own);
  if (lane == WARP - 1)
    of_warps[warp] = through_lane;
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
  return join(span, shift_warp(through_lane));
}

/* What comes before a row, which opens a walk if there are lanes. */
FLOW_INLINE Span open_walk(const FlowScanLaunch &launch, Span span, const Row &row) {
  if (FLOW_HAS_LANES && row.root2) {
    span = load_lane(launch, row.root3);
    span.words[HAS_OPENED] = 1;
  }
  return span;
}

FLOW_INLINE void give_run(const Slots &slots, const FlowScanLaunch &launch, const Span &span) {
  const flow_u64 number = span.words[RUNS] - 1;
#pragma unroll
  for (int word = 0; word < RUNS; word++)
    if (number < launch.most_runs)
      reinterpret_cast<flow_u64 *>(slots.at[FLOW_SLOTS - RUNS + word].address)[number] = span.words[word];
}

extern "C" __global__ void __launch_bounds__(FLOW_THREADS, FLOW_LEAST_BLOCKS)
    flow_scan(const Slots slots, const FlowRows rows, const FlowScanLaunch launch) {
  constexpr int OWN_ROWS = FLOW_ROUNDS * FLOW_ITEMS;
  constexpr int FOLDING_UNROLL = FLOW_UNROLLS_ROUNDS ? FLOW_ROUNDS : 1;
  const Hoisted hoisted = hoist(slots, 0);
  const flow_i64 first = ((flow_i64)blockIdx.x * FLOW_THREADS + threadIdx.x) * OWN_ROWS;
  Stage stage = {first};
  stage.fill(slots, rows);
  if (launch.lead)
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
  Span span = find_span_before(launch, own);

  /* The copies of the view's last row that follow it change nothing that is kept. */
  const int count = (int)max(min(rows.count - first, (flow_i64)OWN_ROWS), (flow_i64)0);
  const int last = !FLOW_HAS_LANES && first + count == rows.count ? count - 1 : -1;
  if (FLOW_FOLDS_RUNS && last < 0 && own.words[RUNS] <= 1 && continues(span, own))
    return;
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
        if (FLOW_FOLDS_RUNS)
          give_run(slots, launch, prior);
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
    if (!FLOW_SCATTERS && !FLOW_FOLDS_RUNS)
      stage.put(round, results);
  }
  if (!FLOW_SCATTERS && !FLOW_FOLDS_RUNS)
    stage.empty(slots, rows);
  if (last < 0)
    return;
  save_lane(launch, 0, at_last);
  if (FLOW_FOLDS_RUNS) {
    if (!launch.carry)
      give_run(slots, launch, at_last);
    *launch.runs = at_last.words[RUNS] - (launch.carry && at_last.words[RUNS]);
  }
}
