/* The states of a reduction's folds, in registers.
 *
 * The generated FLOW_FOLDS lists those that this kernel uses, as X(fold, its word in States, its word in
 * a record, the roots of its condition, operand and order). The words of the others stay zero. */
#pragma once

struct States {
  flow_u64 words[FLOW_STATE_WORDS];
};

template <typename T> FLOW_INLINE flow_u64 operand_bits(T value) {
  return (flow_u64)value;
}
FLOW_INLINE flow_u64 operand_bits(flow_f64 value) {
  return flow_u64_from_bits(value);
}
FLOW_INLINE flow_u64 operand_bits(flow_f32 value) {
  return flow_u64_from_bits(value);
}

template <FlowFold fold>
FLOW_INLINE void fold_value(flow_u64 *state, flow_u64 value, flow_u64 order, flow_i64 ordinal) {
  /* Few rows win, so this is all that most cost. */
  if (fold == FLOW_FOLD_PICK && order < state[0])
    return;
  flow_u64 lifted[FLOW_FOLD_MOST_WORDS];
  flow_fold_lift(fold, lifted, value, order, ordinal);
  flow_fold_combine(fold, state, lifted);
}

template <typename Row> FLOW_INLINE void fold_row(States &states, const Row &row, flow_i64 ordinal) {
#define FOLD(fold, word, record_word, condition, operand, order)                                                       \
  if (row.condition)                                                                                                   \
    fold_value<fold>(states.words + word, operand_bits(row.operand), row.order, ordinal);
  FLOW_FOLDS(FOLD)
#undef FOLD
}

FLOW_INLINE void combine_states(States &states, const States &other) {
#define COMBINE(fold, word, ...) flow_fold_combine(fold, states.words + word, other.words + word);
  FLOW_FOLDS(COMBINE)
#undef COMBINE
}

FLOW_INLINE void copy_state(FlowFold fold, flow_u64 *target, const flow_u64 *source) {
#pragma unroll
  for (int word = 0; word < flow_fold_words(fold); word++)
    target[word] = source[word];
}

FLOW_INLINE States load_states(const flow_u64 *record) {
  States states = {};
#define LOAD(fold, word, record_word, ...) copy_state(fold, states.words + word, record + record_word);
  FLOW_FOLDS(LOAD)
#undef LOAD
  return states;
}

FLOW_INLINE void store_states(flow_u64 *record, const States &states) {
#define STORE(fold, word, record_word, ...) copy_state(fold, record + record_word, states.words + word);
  FLOW_FOLDS(STORE)
#undef STORE
}
