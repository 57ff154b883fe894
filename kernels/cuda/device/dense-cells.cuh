/* Adding to the cells of a dense table, whose reductions take no locks.
 *
 * The cache takes as long over an atomic operation on one word as on all of a sector. So the count of rows, at
 * FLOW_COUNT_WORD, and a sum at FLOW_PAIRED_WORD are added by one instruction, in two lanes. For that, the count
 * beside a sum of floats is an f64 too. */
#pragma once

#include "kernels/cuda/device/dense-table.cuh"
#include "kernels/cuda/device/merge.cuh"

FLOW_INLINE void merge_into_cell(const FlowDense &dense, int cell, const States &states) {
  flow_u64 *target = dense.states + (flow_u64)cell * FLOW_STATE_WORDS;
#define MERGE(fold, word, ...)                                                                                         \
  if constexpr (FLOW_COUNTS_IN_F64 && word == FLOW_COUNT_WORD)                                                         \
    atomicAdd(reinterpret_cast<flow_f64 *>(target + word), (flow_f64)states.words[word]);                              \
  else                                                                                                                 \
    merge_state<fold, GLOBAL, 1>(target + word, nullptr, states.words + word);
  FLOW_FOLDS(MERGE)
#undef MERGE
}

template <FlowFold fold> FLOW_INLINE void add_pairs(const FlowDense &dense, int cell, flow_u64 value) {
  const bool counts = threadIdx.x % 2 == 0;
#pragma unroll
  for (int half = 0; half < 2; half++) {
    const int owner = half * (WARP / 2) + threadIdx.x % WARP / 2;
    const int owners_cell = __shfl_sync(ALL_LANES, cell, owner);
    const flow_u64 owners_value = __shfl_sync(ALL_LANES, value, owner);
    /* Counting makes no rounding error, so it leaves the word after it alone. */
    const flow_u64 state[2] = {!counts ? owners_value : FLOW_COUNTS_IN_F64 ? operand_bits(1.0) : 1};
    const int word = counts ? FLOW_COUNT_WORD : FLOW_PAIRED_WORD;
    if (owners_cell >= 0)
      merge_state<fold, GLOBAL, 1>(dense.states + (flow_u64)owners_cell * FLOW_STATE_WORDS + word, nullptr, state);
  }
}

/* The whole warp calls this. A lane with no row gives a negative cell. */
FLOW_INLINE void add_row_to_cell(const FlowDense &dense, int cell, const Row &row) {
#define ADD(fold, word, record_word, condition, operand, order)                                                        \
  if constexpr (word == FLOW_PAIRED_WORD)                                                                              \
    add_pairs<fold>(dense, cell, row.condition ? operand_bits(row.operand) : 0);                                       \
  else if ((word != FLOW_COUNT_WORD || FLOW_PAIRED_WORD < 0) && cell >= 0 && row.condition)                            \
    merge_value<fold, GLOBAL, 1>(dense.states + (flow_u64)cell * FLOW_STATE_WORDS + word, nullptr, row.operand, 0, 0);
  FLOW_FOLDS(ADD)
#undef ADD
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

  FLOW_INLINE void add_row(const FlowDense &dense, int cell, const Row &row) {
#define ADD(fold, word, record_word, condition, operand, order)                                                        \
  if (row.condition)                                                                                                   \
    merge_value<fold, SHARED, 1>(state(dense, fold, word, cell), nullptr, row.operand, 0, 0);
    FLOW_FOLDS(ADD)
#undef ADD
  }

  /* For when every thread has done merging. */
  FLOW_INLINE void empty(const FlowDense &dense) {
    for (int cell = threadIdx.x; cell < dense.cells; cell += FLOW_THREADS) {
      if (!*state(dense, FLOW_FOLD_ADD, FLOW_COUNT_WORD, cell))
        continue;
      States states;
#define READ(fold, word, ...) copy_state(fold, states.words + word, state(dense, fold, word, cell));
      FLOW_FOLDS(READ)
#undef READ
      merge_into_cell(dense, cell, states);
    }
  }
};
