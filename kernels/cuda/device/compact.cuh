/* Stores the roots of the rows that pass the predicate, in order, in one pass over memory.
 *
 * A warp votes on whole spans of the selection, and a block finds how many rows were kept before its tile by decoupled
 * look-back (Merrill and Garland). A light graph holds its inputs in registers meanwhile; a heavy one reads them again,
 * from cache. Bitmaps must start as all ones. */
#include "kernels/cuda/device/rows.cuh"

constexpr int WARPS = FLOW_THREADS / WARP;
constexpr int ROUNDS_PER_SPAN = FLOW_SELECTION_SPAN / WARP;
constexpr int UNROLL = FLOW_HOLDS_INPUTS ? FLOW_ITEMS : 1;
static_assert(FLOW_ITEMS % ROUNDS_PER_SPAN == 0 && FLOW_ITEMS <= WARP);

/* A tile's word is the launch's number, then this bit if its count includes all earlier tiles, then the count. */
constexpr flow_u64 IS_RUNNING = 1ULL << (FLOW_LAUNCH_NUMBER_SHIFT - 1);

template <typename T> FLOW_INLINE T warp_total(T value) {
#pragma unroll
  for (int distance = WARP / 2; distance > 0; distance /= 2)
    value += __shfl_xor_sync(ALL_LANES, value, distance);
  return value;
}

/* Run by one whole warp: the rows kept by all earlier tiles. Words below `mark` are left from earlier launches. */
FLOW_INLINE flow_u64 look_back(const volatile flow_u64 *tiles, flow_u64 mark) {
  const int lane = threadIdx.x;
  flow_u64 before = 0;
  for (int tile = (int)blockIdx.x - 1 - lane;; tile -= WARP) {
    flow_u64 word;
    do
      word = tile >= 0 ? tiles[tile] : mark | IS_RUNNING;
    while (__any_sync(ALL_LANES, word < mark));
    const flow_u32 running = __ballot_sync(ALL_LANES, word & IS_RUNNING ? 1 : 0);
    before += running & ((1U << lane) - 1) ? 0 : word % IS_RUNNING;
    if (running)
      return warp_total(before);
  }
}

/* The number of rows kept before this warp's. */
FLOW_INLINE flow_u64 count_before_warp(const FlowCompactLaunch &launch, flow_u32 warp_count) {
  __shared__ flow_u32 warp_counts[WARPS];
  __shared__ flow_u64 before_tile;
  const int lane = threadIdx.x % WARP;
  const int warp = threadIdx.x / WARP;
  volatile flow_u64 *tiles = launch.tiles;
  if (lane == 0)
    warp_counts[warp] = warp_count;
  __syncthreads();
  if (warp == 0) {
    const flow_u32 count = warp_total(lane < WARPS ? warp_counts[lane] : 0);
    if (lane == 0)
      tiles[blockIdx.x] = launch.mark | count;
    const flow_u64 before = look_back(tiles, launch.mark);
    if (lane == 0) {
      tiles[blockIdx.x] = launch.mark | IS_RUNNING | (before + count);
      before_tile = before;
    }
    if (lane == 0 && blockIdx.x == gridDim.x - 1)
      *launch.kept = before + count;
  }
  const flow_u32 within_tile = warp_total(lane < warp ? warp_counts[lane] : 0);
  __syncthreads();
  return before_tile + within_tile;
}

FLOW_INLINE void hold_inputs(const Slots &slots, FlowRows rows, flow_i64 first, Inputs *held) {
  if (first + (FLOW_ITEMS - 1) * WARP < rows.count) {
#pragma unroll
    for (int item = 0; item < UNROLL; item++)
      held[item] = load_row(slots, rows.start + first + item * WARP);
  } else {
#pragma unroll
    for (int item = 0; item < UNROLL; item++)
      held[item] = load_row_or_last(slots, rows, first + item * WARP);
  }
}

extern "C" __global__ void __launch_bounds__(FLOW_THREADS)
    flow_compact(const Slots slots, const FlowRows rows, const FlowCompactLaunch launch) {
  const int lane = threadIdx.x % WARP;
  const flow_i64 warp_first = (flow_i64)blockIdx.x * TILE + threadIdx.x / WARP * (WARP * FLOW_ITEMS);
  const flow_i64 first = warp_first + lane;
  const int available = (int)min(rows.count - first, (flow_i64)TILE);
  const Hoisted hoisted = hoist(slots, 0);

  Inputs held[UNROLL];
  if constexpr (FLOW_HOLDS_INPUTS) {
    hold_inputs(slots, rows, first, held);
    prefetch_tile(slots, rows, blockIdx.x + launch.lead);
  }
  const auto row_at = [&](int item) {
    const flow_i64 position = first + item * WARP;
    const Inputs inputs = FLOW_HOLDS_INPUTS ? held[item % UNROLL] : load_row_or_last(slots, rows, position);
    return compute(slots, hoisted, inputs, rows.start + position, 0);
  };

  /* Lane number i keeps the vote of round i, and the count of the rounds before it. */
  flow_u32 own_vote = 0, own_before = 0, warp_count = 0;
#pragma unroll UNROLL
  for (int item = 0; item < FLOW_ITEMS; item++) {
    const flow_u32 vote = __ballot_sync(ALL_LANES, row_at(item).root0 && item * WARP < available);
    own_vote = lane == item ? vote : own_vote;
    own_before = lane == item ? warp_count : own_before;
    warp_count += __popc(vote);
  }
  const flow_u64 before = count_before_warp(launch, warp_count);

  const flow_i64 span = warp_first / FLOW_SELECTION_SPAN + lane / ROUNDS_PER_SPAN;
  if (lane < FLOW_ITEMS && span * FLOW_SELECTION_SPAN < rows.count) {
    flow_u64 *words = launch.selection + span * FLOW_SELECTION_WORDS;
    reinterpret_cast<flow_u32 *>(words + 1)[lane % ROUNDS_PER_SPAN] = own_vote;
    if (lane % ROUNDS_PER_SPAN == 0)
      words[0] = before + own_before;
  }

  flow_u32 done = 0;
#pragma unroll UNROLL
  for (int item = 0; item < FLOW_ITEMS; item++) {
    const flow_u32 vote = __shfl_sync(ALL_LANES, own_vote, item);
    const flow_u64 place = before + (done + __popc(vote & ((1U << lane) - 1)));
    done += __popc(vote);
    if (vote >> lane & 1) {
      const Row row = row_at(item);
#define STORE_VALUE(root, T, slot) reinterpret_cast<T *>(slots.at[slot].address)[place] = row.root;
#define STORE_BIT(root, T, slot)                                                                                       \
  if (!row.root)                                                                                                       \
    atomicAnd(reinterpret_cast<flow_u32 *>(slots.at[slot].address) + place / WARP, ~(1U << place % WARP));
      FLOW_VALUE_OUTPUTS(STORE_VALUE)
      FLOW_BITMAP_OUTPUTS(STORE_BIT)
    }
  }
}
