/* A sliding scan, in one pass over memory, at a cost that does not depend on the window. The same rows give the same
 * bits, and nothing is ever subtracted.
 *
 * A row's window is the end of the *trailing* stretch, which lies FLOW_WINDOW - 1 rows before the thread's own; the
 * rows between the two; and the start of its own. The trailing stretch is loaded again, from cache.
 *
 * For a window that is short beside a tile, a block starts FLOW_HALO threads early, and they find what lies between by
 * doubling in shared memory. For a long one, blocks publish the spans of their tiles, and the grid starts early. */
#include "kernels/cuda/device/stretch.cuh"

#include "kernels/cuda/device/carried.cuh"

constexpr flow_i64 BACK = FLOW_WINDOW - 1;
constexpr int STRETCHES_BACK = BACK / FLOW_ITEMS;
constexpr int TILES_BACK = FLOW_HALO ? 0 : BACK / TILE;
static_assert(STRETCHES_BACK > 0 && (FLOW_HALO >= STRETCHES_BACK || TILES_BACK > 0));

/* `tail` has the last BACK % FLOW_ITEMS rows of `own`. */
struct Spans {
  Span own, tail, trailing;
};

FLOW_INLINE Span find_between_in_block(const Spans &spans) {
  __shared__ Span shared[FLOW_THREADS];
  const auto share = [&](const Span &span) {
    __syncthreads();
    shared[threadIdx.x] = span;
    __syncthreads();
  };
  const auto back = [&](int threads) { return narrow(shared[max((int)threadIdx.x - threads, 0)]); };
  Span between = {};
  if (BACK % FLOW_ITEMS > 0) {
    share(spans.tail);
    between = back(STRETCHES_BACK);
  }
  Span doubled = spans.own;
#pragma unroll SPAN_UNROLL
  for (int length = 1; length < STRETCHES_BACK; length *= 2) {
    share(doubled);
    if ((STRETCHES_BACK - 1) & length)
      between = join(between, back(1 + ((STRETCHES_BACK - 1) & (length - 1))));
    doubled = join(doubled, back(length));
  }
  return between;
}

/* Blocks before the first row only publish. */
FLOW_INLINE Span find_between_tiles(const FlowScanLaunch &launch, const Spans &spans) {
  __shared__ Span owns[WARPS], tails[WARPS], trailings[WARPS], middles[WARPS];
  const int lane = threadIdx.x % WARP;
  const int warp = threadIdx.x / WARP;
  const int from_edge = (int)threadIdx.x - (FLOW_THREADS - 1 - STRETCHES_BACK % FLOW_THREADS);
  const Span through_lane = scan_warp(spans.own);
  const Span tail = scan_warp(from_edge > 0 ? spans.own : from_edge == 0 ? spans.tail : Span{});
  if (lane == WARP - 1) {
    owns[warp] = through_lane;
    tails[warp] = tail;
  }
  __syncthreads();
  if (warp < 2) {
    const Span total = scan_warp(lane < WARPS ? narrow((warp == 0 ? owns : tails)[lane]) : Span{}, WARPS);
    if (lane == WARPS - 1)
      publish(launch, 2 * (flow_i64)blockIdx.x + warp, total);
  }
  if (TILES_BACK > 0 && blockIdx.x < TILES_BACK)
    return {};

  const Span from_lane = scan_warp<-1>(spans.trailing);
  Span middle = {};
#pragma unroll 1
  for (int back = threadIdx.x + 1; back <= TILES_BACK; back += FLOW_THREADS)
    middle = join(middle, receive(launch, 2 * (flow_i64)(blockIdx.x - back) + (back == TILES_BACK)));
  middle = scan_warp<-1>(middle);
  if (lane == 0) {
    trailings[warp] = from_lane;
    middles[warp] = middle;
  }
  __syncthreads();
  Span part = {};
  if (lane < WARPS)
    part = join(narrow(middles[lane]), lane == warp ? Span{} : narrow((lane < warp ? owns : trailings)[lane]));
  const Span in_warp = join(shift_warp(through_lane), shift_warp<-1>(from_lane));
  return join(shuffle(scan_warp(part, WARPS), WARPS - 1), in_warp);
}

extern "C" __global__ void __launch_bounds__(FLOW_THREADS, FLOW_LEAST_BLOCKS)
    flow_slide(const Slots slots, const FlowRows rows, const FlowScanLaunch launch) {
  const Hoisted hoisted = hoist(slots, 0);
  const flow_i64 tile = (flow_i64)blockIdx.x - TILES_BACK;
  const flow_i64 first = (tile * (FLOW_THREADS - FLOW_HALO) + (int)threadIdx.x - FLOW_HALO) * FLOW_ITEMS;
  const int count = (int)threadIdx.x < FLOW_HALO ? 0 : count_rows(rows, first);
  const auto row_at = [&](flow_i64 position, const Inputs &inputs) {
    return compute(slots, hoisted, inputs, rows.start + min(position, rows.count - 1), 0);
  };
  const Stretch stretch = load_stretch(slots, rows, first);
  Stretch trailing = {};
  if (first >= 0 && (int)threadIdx.x >= FLOW_HALO)
    trailing = load_stretch<BACK>(slots, rows, first);
  if (!FLOW_HALO)
    prefetch_tile(slots, rows, max(tile + launch.lead, (flow_i64)0));

  Spans spans = {};
  Span windows[FLOW_ITEMS];
#pragma unroll
  for (int item = FLOW_ITEMS - 1; item >= 0; item--)
    windows[item] = spans.trailing =
        join(spans.trailing, lift(row_at(max(first - BACK, -BACK) + item, trailing.at[item])));
#pragma unroll
  for (int item = 0; item < FLOW_ITEMS; item++) {
    const Span lifted = lift(row_at(first + item, stretch.at[item]));
    spans.own = join(spans.own, lifted);
    windows[item] = join(windows[item], spans.own);
    if (item >= FLOW_ITEMS - BACK % FLOW_ITEMS)
      spans.tail = join(spans.tail, lifted);
  }

  Span between;
  if constexpr (FLOW_HALO > 0)
    between = find_between_in_block(spans);
  else
    between = find_between_tiles(launch, spans);
  Results results;
#pragma unroll
  for (int item = 0; item < FLOW_ITEMS; item++)
    results.take(item, row_at(first + item, with_states(stretch.at[item], {}, join(windows[item], between))));
  results.store(slots, first, count);
}
