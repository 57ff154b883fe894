/* Sorts short segments, stably, with their keys and what they carry computed in the same kernel.
 *
 * A block lays whole segments end to end in the *slots* of a tile, and sorts them by radix, lowest digit first and the
 * segment's number last. Rows never move meanwhile: a thread only follows the *place* that each of its rows has so
 * far. At the end, values go to their places through shared memory, so that stores are dense.
 *
 * FLOW_LENGTH is the segments' length, or 0 if they are uneven, and FLOW_STEP is as in FlowSegments. FLOW_WORDS lists
 * the words, the last first. */
#include "kernels/cuda/device/rows.cuh"
#include "kernels/cuda/device/sort-launch.h"

constexpr int WARPS = FLOW_THREADS / WARP;
constexpr bool IS_EVEN = FLOW_LENGTH > 0;
constexpr flow_u32 LENGTH = IS_EVEN ? FLOW_LENGTH : 1;

struct Shared {
  flow_u32 slots[TILE];
  flow_u32 counts[WARPS][FLOW_SORT_DIGITS];
  flow_u32 totals[FLOW_SORT_DIGITS / WARP];
};

using Items = flow_u32[FLOW_ITEMS];

/* A warp has slots that follow each other. */
FLOW_INLINE flow_u32 slot_of(int item) {
  return threadIdx.x / WARP * (WARP * FLOW_ITEMS) + item * WARP + threadIdx.x % WARP;
}

/* The lanes that have the same digit. The instruction for this takes a turn for each distinct value. */
template <int bits> FLOW_INLINE flow_u32 find_peers(flow_u32 digit) {
  flow_u32 peers = ALL_LANES;
#pragma unroll
  for (int bit = 0; bit < bits; bit++) {
    const int own = (int)(digit << (31 - bit));
    peers &= ~(__ballot_sync(ALL_LANES, own < 0) ^ own >> 31);
  }
  return peers;
}

/* Replaces each warp's count of each digit by the first place of those rows. A thread takes a digit. */
FLOW_INLINE void place_digits(Shared &shared) {
  const flow_u32 digit = threadIdx.x;
  flow_u32 place = 0;
  if (digit < FLOW_SORT_DIGITS) {
    flow_u32 count = 0;
#pragma unroll
    for (int warp = 0; warp < WARPS; warp++)
      count += shared.counts[warp][digit];
    place = count;
#pragma unroll
    for (int distance = 1; distance < WARP; distance *= 2) {
      const flow_u32 below = __shfl_up_sync(ALL_LANES, place, distance);
      place += digit % WARP >= distance ? below : 0;
    }
    if (digit % WARP == WARP - 1)
      shared.totals[digit / WARP] = place;
    place -= count;
  }
  __syncthreads();
  if (digit >= FLOW_SORT_DIGITS)
    return;
#pragma unroll
  for (int warp = 0; warp < FLOW_SORT_DIGITS / WARP - 1; warp++)
    place += warp < digit / WARP ? shared.totals[warp] : 0;
#pragma unroll
  for (int warp = 0; warp < WARPS; warp++) {
    const flow_u32 count = shared.counts[warp][digit];
    shared.counts[warp][digit] = place;
    place += count;
  }
}

/* Where each of the thread's slots goes, in the stable order of the digits. */
template <int bits> FLOW_INLINE void rank_digits(Shared &shared, const Items &digits, Items &ranks) {
  const flow_u32 lane = threadIdx.x % WARP;
  flow_u32 *counts = shared.counts[threadIdx.x / WARP];
#pragma unroll
  for (int digit = 0; digit < FLOW_SORT_DIGITS; digit += WARP)
    counts[digit + lane] = 0;
#pragma unroll
  for (int item = 0; item < FLOW_ITEMS; item++) {
    const flow_u32 peers = find_peers<bits>(digits[item]);
    __syncwarp();
    ranks[item] = counts[digits[item]] + __popc(peers & ((1U << lane) - 1));
    __syncwarp();
    if (peers >> lane == 1)
      counts[digits[item]] = ranks[item] + 1;
  }
  __syncthreads();
  place_digits(shared);
  __syncthreads();
#pragma unroll
  for (int item = 0; item < FLOW_ITEMS; item++)
    ranks[item] += counts[digits[item]];
}

/* Gives each of the thread's slots the value of the row whose place that is. */
FLOW_INLINE void move_to_places(Shared &shared, const Items &places, Items &values) {
  __syncthreads();
#pragma unroll
  for (int item = 0; item < FLOW_ITEMS; item++)
    shared.slots[places[item]] = values[item];
  __syncthreads();
#pragma unroll
  for (int item = 0; item < FLOW_ITEMS; item++)
    values[item] = shared.slots[slot_of(item)];
}

template <int bits, bool is_first, typename Key>
FLOW_INLINE void sort_by_digit(Shared &shared, const Key (&keys)[FLOW_ITEMS], int shift, Items &places) {
  Items digits, ranks;
#pragma unroll
  for (int item = 0; item < FLOW_ITEMS; item++)
    digits[item] = (flow_u32)(keys[item] >> shift) % (1U << bits);
  if constexpr (is_first) {
    rank_digits<bits>(shared, digits, places);
    return;
  }
  move_to_places(shared, places, digits);
  rank_digits<bits>(shared, digits, ranks);
#pragma unroll
  for (int item = 0; item < FLOW_ITEMS; item++)
    shared.slots[slot_of(item)] = ranks[item];
  __syncthreads();
#pragma unroll
  for (int item = 0; item < FLOW_ITEMS; item++)
    places[item] = shared.slots[places[item]];
}

/* Slots past the last row get the greatest key, and so stay where they are. */
template <int bits, bool is_first, typename Read>
FLOW_INLINE void sort_by_word(Shared &shared, flow_u32 filled, Items &places, Read read) {
  constexpr int passes = (bits - 1) / FLOW_SORT_DIGIT_BITS + 1;
  constexpr int digit_bits = (bits - 1) / passes + 1;
  using Key = decltype(read(0));
  Key keys[FLOW_ITEMS];
#pragma unroll
  for (int item = 0; item < FLOW_ITEMS; item++) {
    const Key key = read(item);
    keys[item] = slot_of(item) < filled ? key : ~Key(0);
  }
  if constexpr (is_first)
    sort_by_digit<digit_bits, true>(shared, keys, 0, places);
#pragma unroll 1
  for (int pass = is_first; pass < passes; pass++)
    sort_by_digit<digit_bits, false>(shared, keys, pass * digit_bits, places);
}

struct Tile {
  flow_i64 first_segment, first_row; /* the second as if all segments lay end to end */
  flow_u32 segments, filled;

  /* Of the row in a slot. */
  __device__ flow_i64 position(int item) const {
    const flow_u32 slot = slot_of(item);
    if constexpr (FLOW_STEP == 1)
      return first_row + slot_of(0) + item * WARP;
    const flow_u32 segment = (flow_u32)first_segment + slot / LENGTH;
    return (flow_i64)(segment / FLOW_STEP * LENGTH + slot % LENGTH) * FLOW_STEP + segment % FLOW_STEP;
  }

  /* Counted from the tile's first. */
  __device__ flow_u32 segment(const FlowSortLaunch &launch, flow_u32 slot) const {
    if constexpr (IS_EVEN)
      return slot / LENGTH;
    const flow_u64 *starts = launch.starts + first_segment;
    flow_u32 found = 0;
    for (flow_u32 left = segments; left > 1; left -= left / 2)
      found += __ldg(starts + found + left / 2) <= first_row + slot ? left / 2 : 0;
    return found;
  }
};

FLOW_INLINE Tile find_tile(const FlowSortLaunch &launch, FlowRows rows) {
  const flow_i64 low = blockIdx.x * launch.share;
  if constexpr (IS_EVEN) {
    const flow_u32 filled = TILE / LENGTH == 1 ? LENGTH : (flow_u32)min(launch.share, rows.count - low);
    return {(flow_i64)blockIdx.x * (TILE / LENGTH), low, filled / LENGTH, filled};
  }
  const auto search = [&](flow_i64 row) {
    return flow_search((const char *)launch.starts, sizeof(flow_u64), launch.segments, row, 0, launch.segments);
  };
  const flow_i64 found = search(low + threadIdx.x % 2 * launch.share);
  const flow_i64 first = __shfl_sync(ALL_LANES, found, 0), end = __shfl_sync(ALL_LANES, found, 1);
  return {first, (flow_i64)launch.starts[first], (flow_u32)(end - first),
          (flow_u32)(launch.starts[end] - launch.starts[first])};
}

FLOW_INLINE void sort_by_segment(Shared &shared, const FlowSortLaunch &launch, const Tile &tile, Items &places) {
  if (tile.segments == 1 || (IS_EVEN && TILE / LENGTH == 1))
    return;
  const auto read = [&](int item) { return tile.segment(launch, slot_of(item)); };
  if (tile.segments <= 1 << 4)
    sort_by_word<4, false>(shared, tile.filled, places, read);
  else if (tile.segments <= 1 << 8)
    sort_by_word<8, false>(shared, tile.filled, places, read);
  else
    sort_by_word<14, false>(shared, tile.filled, places, read);
}

template <typename T, typename Read>
FLOW_INLINE void store_in_order(Shared &shared, const Tile &tile, const Items &places, T *output, Read read) {
  constexpr int PARTS = sizeof(T) > sizeof(flow_u32) ? 2 : 1;
  Items parts[PARTS];
#pragma unroll
  for (int item = 0; item < FLOW_ITEMS; item++) {
    const T value = read(item);
    flow_u32 bits[PARTS] = {};
    memcpy(bits, &value, sizeof value);
#pragma unroll
    for (int part = 0; part < PARTS; part++)
      parts[part][item] = bits[part];
  }
#pragma unroll
  for (int part = 0; part < PARTS; part++)
    move_to_places(shared, places, parts[part]);
#pragma unroll
  for (int item = 0; item < FLOW_ITEMS; item++) {
    const flow_u32 bits[] = {parts[0][item], parts[PARTS - 1][item]};
    T value;
    memcpy(&value, bits, sizeof value);
    if (slot_of(item) < tile.filled)
      output[tile.position(item)] = value;
  }
}

/* Most warps are full, and then all their loads go out at once. The compiler keeps only the roots that are used. */
FLOW_INLINE void compute_rows(const Slots &slots, FlowRows rows, const Tile &tile, Row (&computed)[FLOW_ITEMS]) {
  const Hoisted hoisted = hoist(slots, 0);
  const auto compute_all = [&](bool is_full) {
#pragma unroll
    for (int item = 0; item < FLOW_ITEMS; item++) {
      const flow_i64 index = rows.start + tile.position(item);
      const bool exists = is_full || slot_of(item) < tile.filled;
      computed[item] = compute(slots, hoisted, exists ? load_row(slots, index) : Inputs{}, index, 0);
    }
  };
  if ((threadIdx.x / WARP + 1) * WARP * FLOW_ITEMS <= tile.filled)
    compute_all(true);
  else
    compute_all(false);
}

extern "C" __global__ void __launch_bounds__(FLOW_THREADS, 1024 / FLOW_THREADS)
    flow_sort_segments(const Slots slots, const FlowRows rows, const FlowSortLaunch launch) {
  extern __shared__ flow_u64 shared_words[];
  Shared &shared = *reinterpret_cast<Shared *>(shared_words);
  const Tile tile = find_tile(launch, rows);
  if (tile.filled == 0)
    return;
  /* Rows that are too wide for the registers are computed again for each root. */
  constexpr bool HOLDS_ROWS = sizeof(Row) <= 16;
  Row computed[FLOW_ITEMS];
  Items places;
#define SORT(root, bits, is_first)                                                                                     \
  if (is_first || !HOLDS_ROWS)                                                                                         \
    compute_rows(slots, rows, tile, computed);                                                                         \
  sort_by_word<bits, is_first>(shared, tile.filled, places, [&](int item) { return computed[item].root; });
  FLOW_WORDS(SORT)
  sort_by_segment(shared, launch, tile, places);
#define STORE(root, T, output)                                                                                         \
  if (!HOLDS_ROWS)                                                                                                     \
    compute_rows(slots, rows, tile, computed);                                                                         \
  store_in_order(shared, tile, places, (T *)launch.outputs[output], [&](int item) { return computed[item].root; });
  FLOW_CARRIED(STORE)
}
