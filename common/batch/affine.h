/* The affine folds, which only scans have, since the order of rows matters to them. Compiled as C and as CUDA C++.
 *
 * Some rows take n values s to A s + b, and to v if no row came before them. The state is a word of flags, then A row
 * by row, b and v, as f64s or wrapping integers. The flags say which entries of A exist, so that a NaN or a null in one
 * value reaches only those that depend on it, and which entries of b and v are null. */
#ifndef FLOW_AFFINE_H
#define FLOW_AFFINE_H

#include "common/batch/fold.h"

#ifdef __CUDACC_RTC__
#define FLOW_UNROLLED _Pragma("unroll")
#else
#define FLOW_UNROLLED
#endif

enum { FLOW_SCAN_MOST_WORDS = 1 + FLOW_AFFINE_MOST_VALUES * (FLOW_AFFINE_MOST_VALUES + 2) };

/* An entry's flag is the bit that has its word's number. Bit 0 is set once there is a row. */
FLOW_INLINE int flow_affine_factor(int n, int value, int of) {
  return 1 + value * n + of;
}

FLOW_INLINE int flow_affine_offset(int n, int value) {
  return 1 + n * n + value;
}

FLOW_INLINE int flow_affine_result(int n, int value) {
  return 1 + n * n + n + value;
}

/* Products of many factors overflow or vanish where the values themselves would not, so zero times infinity is taken to
 * be `otherwise`. */
FLOW_INLINE flow_u64 flow_affine_add_product(int wraps, flow_u64 total, flow_u64 factor, flow_u64 value,
                                             flow_u64 otherwise) {
  if (wraps)
    return total + factor * value;
  flow_f64 a = flow_f64_from_bits(factor);
  flow_f64 b = flow_f64_from_bits(value);
  flow_f64 product = a * b;
  const flow_f64 infinity = flow_f64_from_bits(0x7ffULL << 52);
  /* Put so that it costs nothing if the factor is a constant. */
  const flow_bool is_undefined = ((a == 0) & (fabs(b) == infinity)) | ((fabs(a) == infinity) & (b == 0));
  product = is_undefined ? flow_f64_from_bits(otherwise) : product;
  return flow_u64_from_bits(flow_f64_from_bits(total) + product);
}

FLOW_INLINE void flow_affine_compose(int n, int wraps, flow_u64 *result, const flow_u64 *state, const flow_u64 *later) {
  const flow_u64 nothing = wraps ? 0 : 1ULL << 63; /* -0.0 changes no sum */
  result[0] = 1;
  FLOW_UNROLLED
  for (int value = 0; value < n; value++) {
    const int offset = flow_affine_offset(n, value);
    const int own = flow_affine_result(n, value);
    FLOW_UNROLLED
    for (int of = 0; of < n; of++)
      result[flow_affine_factor(n, value, of)] = nothing;
    result[offset] = result[own] = later[offset];
    result[0] |= (later[0] >> offset & 1) * (1ULL << offset | 1ULL << own);
    FLOW_UNROLLED
    for (int via = 0; via < n; via++) {
      if (!(later[0] >> flow_affine_factor(n, value, via) & 1))
        continue;
      const flow_u64 factor = later[flow_affine_factor(n, value, via)];
      FLOW_UNROLLED
      for (int of = 0; of < n + 2; of++) {
        const int from = of < n ? flow_affine_factor(n, via, of) : flow_affine_offset(n, via) + (of - n) * n;
        const int to = of < n ? flow_affine_factor(n, value, of) : offset + (of - n) * n;
        const flow_u64 flag = state[0] >> from & 1;
        result[0] |= flag << to;
        if (of >= n || flag)
          result[to] = flow_affine_add_product(wraps, result[to], factor, state[from], of < n ? 0 : state[from]);
      }
    }
  }
}

/* Combines any fold's state with that of the rows after it. */
FLOW_INLINE void flow_scan_combine(FlowFold fold, flow_u64 *state, const flow_u64 *later) {
  const int n = flow_fold_values(fold);
  if (n < 1) {
    flow_fold_combine(fold, state, later);
  } else if (later[0]) {
    flow_u64 result[FLOW_SCAN_MOST_WORDS];
    flow_affine_compose(n, fold >= FLOW_FOLD_WRAPPING_AFFINE, result, state, later);
    const flow_bool is_first = !state[0];
    FLOW_UNROLLED
    for (int word = 0; word < flow_fold_words(fold); word++)
      state[word] = is_first ? later[word] : result[word];
  }
}

/* Whether a word matters in the state of all rows so far, which nothing comes before. */
FLOW_INLINE flow_bool flow_scan_word_lasts(FlowFold fold, int word) {
  return word == 0 || word >= flow_affine_result(flow_fold_values(fold), 0);
}

#endif
