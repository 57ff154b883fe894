/* Loading and storing a thread's *stretch*: FLOW_ITEMS rows that follow each other. */
#pragma once

#include "kernels/cuda/device/rows.cuh"

/* A packed column is aligned for this many rows, from the view's first. */
constexpr int ALIGNED_ROWS = FLOW_ITEMS < 4 ? FLOW_ITEMS : 4;

struct Stretch {
  Inputs at[FLOW_ITEMS];
};

/* `index` lies `skew` rows after an aligned one. */
template <int skew, typename T, Layout layout>
FLOW_INLINE void load_column(const FlowSlot &slot, flow_i64 index, T Inputs::*member, Stretch &stretch) {
  constexpr int STEP = ALIGNED_ROWS * sizeof(T) > 16 ? 16 / sizeof(T) : ALIGNED_ROWS;
  constexpr int SKIPPED = skew % STEP;
  T values[FLOW_ITEMS + STEP];
  using Vector = typename Word<STEP * sizeof(T)>::Type;
#pragma unroll
  for (int item = 0; layout == PACKED && item < FLOW_ITEMS + SKIPPED; item += STEP) {
    const Vector vector =
        __ldg(reinterpret_cast<const Vector *>(slot.address + slot.offset + (index - SKIPPED + item) * sizeof(T)));
    memcpy(values + item, &vector, sizeof vector);
  }
#pragma unroll
  for (int item = 0; item < FLOW_ITEMS; item++)
    stretch.at[item].*member = layout == PACKED ? values[SKIPPED + item] : load_value<T, layout>(slot, index + item);
}

/* These give the stretch that starts `back` rows before a row that is aligned. */

template <flow_i64 back = 0> FLOW_INLINE Stretch load_whole_stretch(const Slots &slots, flow_i64 index) {
  Stretch stretch = {};
#define LOAD(name, T, slot, layout)                                                                                    \
  load_column<-back &(ALIGNED_ROWS - 1), T, layout>(slots.at[slot], index - back, &Inputs::name, stretch);
  FLOW_COLUMNS(LOAD)
#undef LOAD
  return stretch;
}

/* Rows past the end are copies of the last. */
template <flow_i64 back = 0> FLOW_INLINE Stretch load_stretch(const Slots &slots, FlowRows rows, flow_i64 position) {
  if (position + FLOW_ITEMS <= rows.count)
    return load_whole_stretch<back>(slots, rows.start + position);
  Stretch stretch;
#pragma unroll
  for (int item = 0; item < FLOW_ITEMS; item++)
    stretch.at[item] = load_row_or_last(slots, rows, position - back + item);
  return stretch;
}

/* Two lanes swap halves, so that each store fills whole sectors of 32 bytes. */
FLOW_INLINE void store_sector(char *address, int stride, const void *bytes) {
  flow_u32 words[8];
  memcpy(words, bytes, sizeof words);
  const bool is_odd = threadIdx.x % 2;
#pragma unroll
  for (int i = 0; i < 4; i++) {
    const flow_u32 other = __shfl_xor_sync(ALL_LANES, is_odd ? words[i] : words[4 + i], 1);
    words[i] = is_odd ? other : words[i];
    words[4 + i] = is_odd ? words[4 + i] : other;
  }
  char *first = is_odd ? address - stride + 16 : address;
  *reinterpret_cast<uint4 *>(first) = {words[0], words[1], words[2], words[3]};
  *reinterpret_cast<uint4 *>(first + stride) = {words[4], words[5], words[6], words[7]};
}

template <typename T>
FLOW_INLINE void store_column(const FlowSlot &slot, flow_i64 position, int count, bool is_warp_whole, const T *values) {
  constexpr int BYTES = FLOW_ITEMS * sizeof(T);
  constexpr int STEP = BYTES < 16 ? BYTES : 16;
  char *address = slot.address + position * sizeof(T);
  if (BYTES >= 32 && is_warp_whole) {
#pragma unroll
    for (int byte = 0; byte + 32 <= BYTES; byte += 32)
      store_sector(address + byte, BYTES, values + byte / sizeof(T));
  } else if (BYTES < 32 && count == FLOW_ITEMS) {
#pragma unroll
    for (int byte = 0; byte < BYTES; byte += STEP) {
      typename Word<STEP>::Type vector;
      memcpy(&vector, values + byte / sizeof(T), STEP);
      *reinterpret_cast<decltype(vector) *>(address + byte) = vector;
    }
  } else {
#pragma unroll
    for (int item = 0; item < FLOW_ITEMS; item++)
      if (item < count)
        reinterpret_cast<T *>(address)[item] = values[item];
  }
}

/* The outputs of a stretch. */
struct Results {
#define DECLARE(root, T, slot) T root[FLOW_ITEMS];
  FLOW_VALUE_OUTPUTS(DECLARE)
#undef DECLARE

  __device__ __forceinline__ void take(int item, const Row &row) {
#define TAKE(root, T, slot) root[item] = row.root;
    FLOW_VALUE_OUTPUTS(TAKE)
#undef TAKE
  }

  /* Stores the first `count`. The whole warp calls this. */
  __device__ __forceinline__ void store(const Slots &slots, flow_i64 position, int count) const {
    const bool is_warp_whole = !__any_sync(ALL_LANES, count < FLOW_ITEMS);
#define STORE(root, T, slot) store_column(slots.at[slot], position, count, is_warp_whole, root);
    FLOW_VALUE_OUTPUTS(STORE)
#undef STORE
  }
};

FLOW_INLINE void store_at_place(const Slots &slots, const Row &row) {
#define STORE(root, T, slot) reinterpret_cast<T *>(slots.at[slot].address)[row.FLOW_PLACE] = row.root;
  FLOW_VALUE_OUTPUTS(STORE)
#undef STORE
}

/* How many rows of the stretch at `position` exist. */
FLOW_INLINE int count_rows(FlowRows rows, flow_i64 position) {
  return position < 0 ? 0 : (int)max(min(rows.count - position, (flow_i64)FLOW_ITEMS), (flow_i64)0);
}
