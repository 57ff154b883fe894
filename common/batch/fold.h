/* Folds: the states from which every aggregate is made, and how two states combine. Compiled as C and as CUDA C++.
 *
 * A state is a few 64-bit words, all zero when it has seen no row. Combining is associative and commutative (for
 * floats, within rounding), so a back end may take rows in any order. */
#ifndef FLOW_FOLD_H
#define FLOW_FOLD_H

#include "common/expr/scalar.h"

enum { FLOW_AFFINE_MOST_VALUES = 6 };

typedef enum {
  FLOW_FOLD_ADD,         /* of a bool, i64 or u64: [total, wrapping] */
  FLOW_FOLD_SUM,         /* of an f32: [f64 total] */
  FLOW_FOLD_PRECISE_SUM, /* of an f64: [f64 total, f64 rounding errors], the second NaN if the first is not finite */
  FLOW_FOLD_MAXIMUM,     /* of a u64: [greatest] */
  FLOW_FOLD_MOMENTS,     /* of an f64: [f64 count, f64 origin, f64 mean less origin, f64 sum of squared deviations] */
  FLOW_FOLD_PICK,        /* of a u64, by a u64 order: [order, ~ordinal, value] of the first row of greatest order */
  /* Only for scans: see affine.h. Each is the first of a series, by the number of values. */
  FLOW_FOLD_AFFINE,
  FLOW_FOLD_WRAPPING_AFFINE = FLOW_FOLD_AFFINE + FLOW_AFFINE_MOST_VALUES,
} FlowFold;

enum { FLOW_FOLD_MOST_WORDS = 4 }; /* but for the affine ones */
enum { FLOW_PICK_ORDER, FLOW_PICK_ORDINAL, FLOW_PICK_VALUE };

FLOW_INLINE FlowFold flow_affine_fold(int values, int wraps) {
  return (FlowFold)((wraps ? FLOW_FOLD_WRAPPING_AFFINE : FLOW_FOLD_AFFINE) + values - 1);
}

/* 0 unless the fold is affine. */
FLOW_INLINE int flow_fold_values(FlowFold fold) {
  return fold < FLOW_FOLD_AFFINE ? 0 : ((int)fold - FLOW_FOLD_AFFINE) % FLOW_AFFINE_MOST_VALUES + 1;
}

FLOW_INLINE int flow_fold_words(FlowFold fold) {
  if (fold >= FLOW_FOLD_AFFINE)
    return 1 + flow_fold_values(fold) * (flow_fold_values(fold) + 2);
  return fold == FLOW_FOLD_MOMENTS ? 4 : fold == FLOW_FOLD_PICK ? 3 : fold == FLOW_FOLD_PRECISE_SUM ? 2 : 1;
}

/* The state of one row. `value` is an integer, or the bits of an f64 (an f32 is widened first). `ordinal` counts the
 * rows that the reducer was given before this one, kept or not. */
FLOW_INLINE void flow_fold_lift(FlowFold fold, flow_u64 *state, flow_u64 value, flow_u64 order, flow_i64 ordinal) {
  if (fold == FLOW_FOLD_MOMENTS) {
    flow_f64 number = flow_f64_from_bits(value);
    state[0] = flow_u64_from_bits(1);
    state[1] = value;
    state[2] = 0;
    state[3] = flow_u64_from_bits(number * 0); /* an infinity or NaN has no variance */
  } else if (fold == FLOW_FOLD_PICK) {
    state[0] = order;
    state[1] = ~(flow_u64)ordinal;
    state[2] = value;
  } else {
    state[0] = value;
    if (fold == FLOW_FOLD_PRECISE_SUM)
      state[1] = 0;
  }
}

/* What rounding took from a + b (Knuth's two-sum). */
FLOW_INLINE flow_f64 flow_sum_error(flow_f64 a, flow_f64 b) {
  flow_f64 total = a + b;
  flow_f64 part = total - a;
  return (a - (total - part)) + (b - part);
}

/* The pairwise update of Chan, Golub and LeVeque. The mean is kept as an offset from one of the values, so that data
 * far from zero loses no digits. */
FLOW_INLINE void flow_fold_combine_moments(flow_u64 *state, const flow_u64 *other) {
  flow_f64 count = flow_f64_from_bits(state[0]);
  flow_f64 other_count = flow_f64_from_bits(other[0]);
  if (other_count == 0)
    return;
  if (count == 0) {
    for (int word = 0; word < 4; word++)
      state[word] = other[word];
    return;
  }
  flow_f64 mean = flow_f64_from_bits(state[2]);
  flow_f64 gap = (flow_f64_from_bits(other[1]) - flow_f64_from_bits(state[1])) + (flow_f64_from_bits(other[2]) - mean);
  flow_f64 step = gap * (other_count / (count + other_count));
  state[0] = flow_u64_from_bits(count + other_count);
  state[2] = flow_u64_from_bits(mean + step);
  state[3] = flow_u64_from_bits(flow_f64_from_bits(state[3]) + flow_f64_from_bits(other[3]) + gap * step * count);
}

FLOW_INLINE void flow_fold_combine(FlowFold fold, flow_u64 *state, const flow_u64 *other) {
  if (fold == FLOW_FOLD_ADD) {
    state[0] += other[0];
  } else if (fold == FLOW_FOLD_MAXIMUM) {
    state[0] = flow_maximum_u64(state[0], other[0]);
  } else if (fold == FLOW_FOLD_MOMENTS) {
    flow_fold_combine_moments(state, other);
  } else if (fold == FLOW_FOLD_PICK) {
    flow_bool wins = other[0] > state[0] || (other[0] == state[0] && other[1] > state[1]);
    for (int word = 0; word < 3; word++)
      state[word] = wins ? other[word] : state[word];
  } else {
    flow_f64 a = flow_f64_from_bits(state[0]);
    flow_f64 b = flow_f64_from_bits(other[0]);
    state[0] = flow_u64_from_bits(a + b);
    if (fold == FLOW_FOLD_PRECISE_SUM)
      state[1] = flow_u64_from_bits(flow_f64_from_bits(state[1]) + flow_f64_from_bits(other[1]) + flow_sum_error(a, b));
  }
}

#endif
