/* Loading columns, and visiting a view's rows.
 *
 * The generated text before this file defines FLOW_COLUMNS, the struct `Inputs` with a member for each of them,
 * `hoist()` for the terms that rows share, and `compute()`, which gives a `Row` with a member for each root. Any row
 * may be computed, so rows past the end are loaded as copies of the last, and dropped afterwards. */
#pragma once

enum Layout { STRIDED, PACKED, BITS }; /* PACKED is dense, and aligned for a load of FLOW_VECTOR rows */

template <typename T, Layout layout> FLOW_INLINE T load_value(const FlowSlot &slot, flow_i64 index) {
  if constexpr (layout == BITS)
    return flow_bit(slot, index);
  else
    return flow_element<T, layout == PACKED>(slot, index);
}

FLOW_INLINE Inputs load_row(const Slots &slots, flow_i64 index) {
  Inputs inputs = {};
#define LOAD(name, T, slot, layout) inputs.name = load_value<T, layout>(slots.at[slot], index);
  FLOW_COLUMNS(LOAD)
#undef LOAD
  return inputs;
}

FLOW_INLINE Inputs load_row_or_last(const Slots &slots, FlowRows rows, flow_i64 position) {
  return load_row(slots, rows.start + min(position, rows.count - 1));
}

template <int bytes> struct Word { using Type = uint4; };
template <> struct Word<8> { using Type = uint2; };
template <> struct Word<4> { using Type = flow_u32; };
template <> struct Word<2> { using Type = flow_u16; };
template <> struct Word<1> { using Type = flow_u8; };

template <typename T, Layout layout>
FLOW_INLINE void load_vector(const FlowSlot &slot, flow_i64 index, T Inputs::*member, Inputs *inputs) {
  T values[FLOW_VECTOR];
  if constexpr (layout == PACKED) {
    const auto word = __ldg(
        reinterpret_cast<const typename Word<sizeof values>::Type *>(slot.address + slot.offset + index * sizeof(T)));
    memcpy(values, &word, sizeof values);
  }
#pragma unroll
  for (int i = 0; i < FLOW_VECTOR; i++)
    inputs[i].*member = layout == PACKED ? values[i] : load_value<T, layout>(slot, index + i);
}

constexpr int TILE = FLOW_THREADS * FLOW_ITEMS;

FLOW_INLINE flow_i64 count_tiles(FlowRows rows) {
  return (rows.count + TILE - 1) / TILE;
}

/* Calls visit(item, row, position, whether it exists and passes the predicate) for each of this thread's rows of a
 * tile. All its loads are issued before anything is computed. */
template <typename Visit>
FLOW_INLINE void visit_items(const Slots &slots, FlowRows rows, const Hoisted &hoisted, flow_i64 tile, Visit visit) {
  const auto offset = [](int item) { return item / FLOW_VECTOR * (FLOW_THREADS * FLOW_VECTOR) + item % FLOW_VECTOR; };
  const flow_i64 first = tile * TILE + threadIdx.x * FLOW_VECTOR;
  Inputs inputs[FLOW_ITEMS];
  int available = TILE;
  if ((tile + 1) * TILE <= rows.count) {
#pragma unroll
    for (int item = 0; item < FLOW_ITEMS; item += FLOW_VECTOR) {
#define LOAD(name, T, slot, layout)                                                                                    \
  load_vector<T, layout>(slots.at[slot], rows.start + first + offset(item), &Inputs::name, inputs + item);
      FLOW_COLUMNS(LOAD)
#undef LOAD
    }
  } else {
    available = (int)(rows.count - first);
#pragma unroll
    for (int item = 0; item < FLOW_ITEMS; item++)
      inputs[item] = load_row_or_last(slots, rows, first + offset(item));
  }
#pragma unroll
  for (int item = 0; item < FLOW_ITEMS; item++) {
    const Row row = compute(slots, hoisted, inputs[item], rows.start + first + offset(item), 0);
    visit(item, row, first + offset(item), row.root0 && offset(item) < available);
  }
}

/* Calls visit(row, position) for those that pass. A warp whose visits may spin `rejoins` after each, since its lanes
 * would otherwise stay apart. */
template <bool rejoins = false, typename Visit>
FLOW_INLINE void visit_tile(const Slots &slots, FlowRows rows, const Hoisted &hoisted, flow_i64 tile, Visit visit) {
  visit_items(slots, rows, hoisted, tile, [&](int, const Row &row, flow_i64 position, bool is_kept) {
    if (is_kept)
      visit(row, position);
    if constexpr (rejoins)
      __syncwarp();
  });
}

FLOW_INLINE void prefetch(const char *address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

template <int bytes> FLOW_INLINE void prefetch_bytes(const char *address) {
  constexpr int FETCHED = 64;
#pragma unroll
  for (int byte = 0; byte < bytes; byte += FLOW_THREADS * FETCHED)
    if (byte + FLOW_THREADS * FETCHED <= bytes || threadIdx.x * FETCHED < bytes - byte)
      prefetch(address + byte + threadIdx.x * FETCHED);
}

/* Memory would stand idle while a block waits for others or works on its table, so it asks for a later tile. */
template <int tile_rows = TILE> FLOW_INLINE void prefetch_tile(const Slots &slots, FlowRows rows, flow_i64 tile) {
  if ((tile + 1) * tile_rows > rows.count)
    return;
#define PREFETCH(name, T, slot, layout)                                                                                \
  if (layout == PACKED)                                                                                                \
    prefetch_bytes<tile_rows * sizeof(T)>(slots.at[slot].address + slots.at[slot].offset +                             \
                                          (rows.start + tile * tile_rows) * sizeof(T));
  FLOW_COLUMNS(PREFETCH)
#undef PREFETCH
}
