/* The record of each run of rows. The same rows and carry give the same bits.
 *
 * A warp walks through `rounds` stretches for each lane. While no run ends, each lane folds its own rows, since the
 * folds commute. Where a run's record goes is known only once the blocks before have counted theirs, so the warp keeps
 * up to FLOW_KEPT_RUNS in shared memory until then. If it has more, it walks again. */
#include "kernels/cuda/device/stretch.cuh"

#include "kernels/cuda/device/look-back.cuh"

constexpr int ROUND_ROWS = WARP * FLOW_ITEMS;

__shared__ flow_u64 kept_runs[WARPS][RUNS][FLOW_KEPT_RUNS];

/* These take the last run of a span. */

FLOW_INLINE void give_run(const Slots &slots, const FlowScanLaunch &launch, const Span &span) {
  const flow_u64 number = span.words[RUNS] - 1;
#pragma unroll
  for (int word = 0; word < RUNS; word++)
    if (number < launch.most_runs)
      reinterpret_cast<flow_u64 *>(slots.at[FLOW_SLOTS - RUNS + word].address)[number] = span.words[word];
}

FLOW_INLINE void keep_run(const Span &span) {
  const flow_u32 number = span.words[RUNS] - 1;
#pragma unroll
  for (int word = 0; word < RUNS; word++)
    if (number < FLOW_KEPT_RUNS)
      kept_runs[threadIdx.x / WARP][word][number] = span.words[word];
}

FLOW_INLINE Span without_folds(Span span) {
#pragma unroll
  for (int word = FLOW_KEY_WORDS; word < RUNS; word++)
    span.words[word] = 0;
  return span;
}

/* Adds to a span, which all lanes have, the folds of every lane's `part`. */
FLOW_INLINE Span gather_parts(const Span &span, Span part) {
#pragma unroll SPAN_UNROLL
  for (int distance = WARP / 2; distance > 0; distance /= 2)
    part = join_folds(part, shuffle(part, threadIdx.x % WARP + distance));
  return join_folds(span, shuffle(part, 0));
}

/* Returns `span` joined to the warp's rows, and calls end_run() for each run that they end. */
template <typename EndRun>
FLOW_INLINE Span walk(const Slots &slots, FlowRows rows, flow_i64 first, int rounds, Span span, EndRun end_run) {
  const Hoisted hoisted = hoist(slots, 0);
  const flow_i64 end = min(first + rounds * ROUND_ROWS, rows.count);
  Span part = {};
  Stretch next = FLOW_LOADS_AHEAD ? load_stretch(slots, rows, first + threadIdx.x % WARP * FLOW_ITEMS) : Stretch{};
#pragma unroll 1
  for (; first < end; first += ROUND_ROWS) {
    const flow_i64 position = first + threadIdx.x % WARP * FLOW_ITEMS;
    const Stretch stretch = FLOW_LOADS_AHEAD ? next : load_stretch(slots, rows, position);
    if (FLOW_LOADS_AHEAD && first + ROUND_ROWS < end)
      next = load_stretch(slots, rows, position + ROUND_ROWS);
    const auto lift_item = [&](int item) {
      return lift(compute(slots, hoisted, stretch.at[item], rows.start + position + item, 0));
    };
    if (first + ROUND_ROWS <= end) {
      if (span.words[RUNS] == 0)
        span = without_folds(shuffle(lift_item(0), 0));
      Span longer = part;
      bool goes_on = true;
#pragma unroll
      for (int item = 0; item < FLOW_ITEMS; item++) {
        goes_on &= continues(span, lift_item(item));
        longer = join_folds(longer, lift_item(item));
      }
      if (!__any_sync(ALL_LANES, !goes_on)) {
        part = narrow(longer);
        continue;
      }
    }

    const int count = count_rows(rows, position);
    Span own = {};
#pragma unroll
    for (int item = 0; item < FLOW_ITEMS; item++)
      own = item < count ? narrow(join(own, lift_item(item))) : own;
    span = join(gather_parts(span, part), shift_warp(scan_warp(own)));
    part = {};
#pragma unroll
    for (int item = 0; item < FLOW_ITEMS; item++) {
      if (item >= count)
        break;
      if (span.words[RUNS] != 0 && !continues(span, lift_item(item)))
        end_run(span);
      span = join(span, lift_item(item));
    }
    span = shuffle_whole(span, WARP - 1);
  }
  return gather_parts(span, part);
}

/* Gives the runs that a warp's rows end, all of which it has kept, but for the last of those `before` them. */
FLOW_INLINE void give_kept_runs(const Slots &slots, const FlowScanLaunch &launch, const Span &before, const Span &own) {
  const bool goes_on = continues(before, own);
  if (threadIdx.x % WARP == 0 && before.words[RUNS] != 0 && !goes_on)
    give_run(slots, launch, before);
  for (int number = threadIdx.x % WARP; number + 1 < (int)own.words[RUNS]; number += WARP) {
    Span run = {};
#pragma unroll
    for (int word = 0; word < RUNS; word++)
      run.words[word] = kept_runs[threadIdx.x / WARP][word][number];
    if (number == 0 && goes_on)
      run = join_folds(before, run);
    run.words[RUNS] = before.words[RUNS] + number + !goes_on;
    give_run(slots, launch, run);
  }
}

extern "C" __global__ void __launch_bounds__(FLOW_THREADS, FLOW_LEAST_BLOCKS)
    flow_runs(const Slots slots, const FlowRows rows, const FlowScanLaunch launch) {
  const flow_i64 first = ((flow_i64)blockIdx.x * WARPS + threadIdx.x / WARP) * launch.rounds * ROUND_ROWS;
  Span before = {};
  /* A loop, so that the walk is compiled once. */
#pragma unroll 1
  for (bool is_placed = false;; is_placed = true) {
    const Span own = walk(slots, rows, first, launch.rounds, before, [&](const Span &span) {
      if (is_placed)
        give_run(slots, launch, span);
      else
        keep_run(span);
    });
    if (is_placed)
      return;
    before = find_span_before_warp(launch, own);
    if (blockIdx.x + 1 == gridDim.x && threadIdx.x + 1 == FLOW_THREADS) {
      const Span all = join(before, own);
      save_lane(launch, 0, all);
      if (!launch.carry)
        give_run(slots, launch, all);
      *launch.runs = all.words[RUNS] - (launch.carry && all.words[RUNS]);
    }
    if (own.words[RUNS] <= FLOW_KEPT_RUNS + 1) {
      give_kept_runs(slots, launch, before, own);
      return;
    }
  }
}
