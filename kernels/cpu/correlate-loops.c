/* A strip of results stays in eight vector registers while every weight passes over it. */
#include "kernels/cpu/correlate-loops.h"

#if defined(__AVX512F__)
#define VECTOR_BYTES 64
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif

enum { VECTORS = 8 };
G_STATIC_ASSERT(VECTOR_BYTES / sizeof(float) <= FLOW_CORRELATION_SLACK / VECTORS);

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define DEFINE_STRIP(T)                                                                                                \
  typedef flow_##T lanes_##T __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(flow_##T)), may_alias));         \
  enum { STRIP_##T = VECTOR_BYTES / sizeof(flow_##T) * VECTORS };                                                      \
                                                                                                                       \
  /* Adds the products of the weights from `first` to before `end`. */                                                 \
  static void add_run_##T(const FlowCorrelation *of, const flow_##T *values, gint64 first, gint64 end,                 \
                          double *totals) {                                                                            \
    const flow_##T *weights = (const flow_##T *)of->weights->data;                                                     \
    gint64 along = of->is_upright ? flow_correlation_pitch(of) : 1;                                                    \
    gint64 aside = of->is_upright ? 1 : flow_correlation_pitch(of);                                                    \
    lanes_##T sums[VECTORS] = {0};                                                                                     \
    for (gint64 strand = first / of->strand_length; first < end; strand++) {                                           \
      const flow_##T *next = values + strand * aside + (first - strand * of->strand_length) * along;                   \
      for (gint64 last = MIN(end, (strand + 1) * of->strand_length); first < last; first++, next += along)             \
        if (weights[first] != 0)                                                                                       \
          for (int vector = 0; vector < VECTORS; vector++)                                                             \
            sums[vector] += weights[first] * ((const lanes_##T *)next)[vector];                                        \
    }                                                                                                                  \
    flow_##T parts[STRIP_##T];                                                                                         \
    memcpy(parts, sums, sizeof parts);                                                                                 \
    for (int lane = 0; lane < STRIP_##T; lane++)                                                                       \
      totals[lane] += parts[lane];                                                                                     \
  }                                                                                                                    \
                                                                                                                       \
  static void correlate_##T(const FlowCorrelation *of, const flow_##T *values, flow_##T *results, gint64 count) {      \
    gint64 n_weights = of->strands * of->strand_length;                                                                \
    for (gint64 x = 0; x < count; x += STRIP_##T) {                                                                    \
      double totals[STRIP_##T] = {0};                                                                                  \
      for (gint64 first = 0; first < n_weights; first += FLOW_CORRELATION_RUN)                                         \
        add_run_##T(of, values + x, first, MIN(first + FLOW_CORRELATION_RUN, n_weights), totals);                      \
      for (gint64 lane = 0, lanes = MIN(count - x, STRIP_##T); lane < lanes; lane++)                                   \
        results[x + lane] = (flow_##T)totals[lane];                                                                    \
    }                                                                                                                  \
  }
/* NOLINTEND(bugprone-macro-parentheses) */

DEFINE_STRIP(f32)
DEFINE_STRIP(f64)

void G_PASTE(flow_correlate_line_, FLOW_VARIANT)(const FlowCorrelation *correlation, const void *values, void *results,
                                                 gint64 count) {
  if (correlation->type == FLOW_TYPE_F32)
    correlate_f32(correlation, values, results, count);
  else
    correlate_f64(correlation, values, results, count);
}
