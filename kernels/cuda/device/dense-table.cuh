/* A keyed reduction's dense table, in which a key is the address of its states. A cell holds a `States`.
 * Its reductions take no locks. */
#pragma once

#include "kernels/cuda/device/key.cuh"
#include "kernels/cuda/device/merge.cuh"

/* The key's cell, or -1 if it lies outside the table. */
FLOW_INLINE int find_cell(const FlowDense &dense, const Key &key) {
  flow_u32 cell = 0;
  bool is_inside = true;
#pragma unroll
  for (int word = 0; word < FLOW_KEY_WORDS; word++) {
    const flow_u64 offset = key.words[word] - dense.low[word];
    is_inside &= offset < dense.span[word];
    cell = cell * dense.span[word] + (flow_u32)offset;
  }
  return is_inside ? (int)cell : -1;
}

FLOW_INLINE Key key_of_cell(const FlowDense &dense, flow_u32 cell) {
  Key key;
#pragma unroll
  for (int word = FLOW_KEY_WORDS - 1; word >= 0; word--) {
    key.words[word] = dense.low[word] + cell % dense.span[word];
    cell /= dense.span[word];
  }
  return key;
}

FLOW_INLINE void merge_into_cell(const FlowDense &dense, int cell, const States &states) {
  flow_u64 *target = dense.states + (flow_u64)cell * FLOW_STATE_WORDS;
#define MERGE(fold, word, ...) merge_state<fold, GLOBAL, 1>(target + word, nullptr, states.words + word);
  FLOW_FOLDS(MERGE)
#undef MERGE
}

/* A block's own copy of a small table. Each fold has an array to itself, which spreads the lanes over the banks. */
struct SharedCells {
  FLOW_INLINE flow_u64 *state(const FlowDense &dense, FlowFold fold, int word, int cell) {
    extern __shared__ flow_u64 shared_words[];
    return shared_words + word * dense.cells + cell * flow_fold_words(fold);
  }

  FLOW_INLINE void clear(const FlowDense &dense) {
    for (int i = threadIdx.x; i < dense.cells * FLOW_STATE_WORDS; i += FLOW_THREADS)
      *state(dense, FLOW_FOLD_ADD, 0, i) = 0;
  }

  FLOW_INLINE void merge(const FlowDense &dense, int cell, const States &states) {
#define MERGE(fold, word, ...)                                                                                         \
  merge_state<fold, SHARED, 1>(state(dense, fold, word, cell), nullptr, states.words + word);
    FLOW_FOLDS(MERGE)
#undef MERGE
  }

  /* For when every thread has done merging. */
  FLOW_INLINE void empty(const FlowDense &dense) {
    for (int cell = threadIdx.x; cell < dense.cells; cell += FLOW_THREADS) {
      if (!*state(dense, FLOW_FOLD_ADD, dense.count_word, cell))
        continue;
      States states;
#define READ(fold, word, ...) copy_state(fold, states.words + word, state(dense, fold, word, cell));
      FLOW_FOLDS(READ)
#undef READ
      merge_into_cell(dense, cell, states);
    }
  }
};
