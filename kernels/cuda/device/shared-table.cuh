/* A block's own table in shared memory, for the first FLOW_SHARED_KEYS keys that it meets.
 *
 * With few keys, or a few common ones, the lanes of a warp would queue for the same words. Such keys come first, so the
 * first FLOW_SPREAD_KEYS have a copy of their states for each lane, and three times as many after them have eight. */
#pragma once

#include "kernels/cuda/device/key.cuh"
#include "kernels/cuda/device/merge.cuh"

struct SharedTable {
  static constexpr int KEYS = FLOW_SHARED_KEYS;
  static constexpr int WIDEST = FLOW_SPREAD_KEYS;
  static constexpr int WIDE = 4 * FLOW_SPREAD_KEYS;
  static constexpr int CELLS = FLOW_SHARED_CELLS;
  static_assert(KEYS >= WIDE && CELLS == WIDEST * WARP + (WIDE - WIDEST) * 8 + KEYS - WIDE);

  flow_u64 states[FLOW_STATE_WORDS][CELLS];
  flow_u64 keys[FLOW_KEY_WORDS][KEYS];
  flow_u32 index[FLOW_SHARED_PLACES];
  flow_u32 recent[FLOW_SHARED_PLACES]; /* the entry last found, by a quicker hash than the index's */
  flow_u32 locks[FLOW_HAS_LOCK ? CELLS : 1];
  flow_u32 count;

  /* The index holds an *entry* for each key: its number, the mask that takes a lane to its copy, IS_MADE, and its first
   * cell. A place is 0 while it is free. */
  static constexpr int MASK_SHIFT = 10;
  static constexpr int CELL_SHIFT = 16;
  static constexpr flow_u32 IS_MADE = 1 << 15;
  static constexpr flow_u32 TAKEN = 1;
  static_assert(KEYS <= 1 << MASK_SHIFT);

  FLOW_INLINE int copies(int number) { return number < WIDEST ? WARP : number < WIDE ? 8 : 1; }
  FLOW_INLINE int first_cell(int number) { return number + min(number, WIDE) * 7 + min(number, WIDEST) * (WARP - 8); }

  __device__ __forceinline__ void clear() {
    for (int i = threadIdx.x; i < sizeof *this / sizeof(flow_u64); i += FLOW_THREADS)
      reinterpret_cast<flow_u64 *>(this)[i] = 0;
  }

  /* Beside a dense table only the recent keys are found, so two common ones must not share a place in every block. */
  __device__ __forceinline__ flow_u32 *recent_entry(const Key &key) {
    const flow_u32 hash = quick_hash(key) * (FLOW_DENSE ? 2 * blockIdx.x + 1 : 1);
    return &recent[hash / (0xffffffffU / FLOW_SHARED_PLACES + 1)];
  }

  __device__ __forceinline__ bool holds(flow_u32 entry, const Key &key) {
    return key_equals(key, static_cast<volatile flow_u64 *>(&keys[0][entry % (1 << MASK_SHIFT)]), KEYS);
  }

  __device__ __forceinline__ bool is_full() { return *static_cast<volatile flow_u32 *>(&count) >= KEYS; }

  /* Each key's entry if it is a recent one, else 0. It has no branch, so the reads for all the keys overlap. */
  template <int n> __device__ __forceinline__ void glance(const Key (&wanted)[n], flow_u32 (&entries)[n]) {
#pragma unroll
    for (int i = 0; i < n; i++)
      entries[i] = *static_cast<volatile flow_u32 *>(recent_entry(wanted[i]));
#pragma unroll
    for (int i = 0; i < n; i++)
      entries[i] = holds(entries[i], wanted[i]) ? entries[i] : 0;
  }

  /* The key's entry, or 0 if it is not here and there is no room. */
  __device__ __forceinline__ flow_u32 find(const Key &key) {
    const flow_u32 entry = probe(key);
    if (entry)
      atomicExch(recent_entry(key), entry);
    return entry;
  }

  __device__ __forceinline__ flow_u32 probe(const Key &key) {
    for (flow_u32 place = hash_key(key) % FLOW_SHARED_PLACES;;) {
      flow_u32 entry = *static_cast<volatile flow_u32 *>(index + place);
      if (entry == 0) {
        if (is_full())
          return 0;
        if ((entry = atomicCAS(index + place, 0, TAKEN)) == 0)
          return add(key, place);
      }
      if (entry == TAKEN)
        continue;
      if (holds(entry, key))
        return entry;
      place = (place + 1) % FLOW_SHARED_PLACES;
    }
  }

  __device__ __forceinline__ flow_u32 add(const Key &key, flow_u32 place) {
    const flow_u32 number = atomicAdd(&count, 1);
    flow_u32 entry = 0;
    if (number < KEYS) {
#pragma unroll
      for (int word = 0; word < FLOW_KEY_WORDS; word++)
        atomicExch(&keys[word][number], key.words[word]); /* a glance may be reading it */
      entry = number | (copies(number) - 1) << MASK_SHIFT | IS_MADE | first_cell(number) << CELL_SHIFT;
    }
    __threadfence_block();
    atomicExch(index + place, entry);
    return entry;
  }

  FLOW_INLINE int own_cell(flow_u32 entry) {
    return (entry >> CELL_SHIFT) + (threadIdx.x % WARP & entry >> MASK_SHIFT);
  }

  __device__ __forceinline__ void merge(flow_u32 entry, const States &from) {
    const int cell = own_cell(entry);
#define MERGE(fold, word, ...)                                                                                         \
  merge_state<fold, SHARED, CELLS>(&states[word][cell], &locks[FLOW_HAS_LOCK ? cell : 0], from.words + word);
    FLOW_FOLDS(MERGE)
#undef MERGE
  }

  __device__ __forceinline__ void add_row(flow_u32 entry, const Row &row, flow_i64 ordinal) {
    const int cell = own_cell(entry);
#define ADD(fold, word, record_word, condition, operand, order)                                                        \
  if (row.condition)                                                                                                   \
    merge_value<fold, SHARED, CELLS>(&states[word][cell], &locks[FLOW_HAS_LOCK ? cell : 0], row.operand, row.order,    \
                                     ordinal);
    FLOW_FOLDS(ADD)
#undef ADD
  }

  /* For when every thread has done merging. */
  __device__ __forceinline__ void read(int number, Key &key, States &total) const {
#pragma unroll
    for (int word = 0; word < FLOW_KEY_WORDS; word++)
      key.words[word] = keys[word][number];
    total = {};
#pragma unroll 1
    for (int copy = 0; copy < copies(number); copy++) {
      States part;
#pragma unroll
      for (int word = 0; word < FLOW_STATE_WORDS; word++)
        part.words[word] = states[word][first_cell(number) + copy];
      combine_states(total, part);
    }
  }
};
