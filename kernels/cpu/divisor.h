/* Exact division by one number many times, as a multiplication and two shifts (Granlund and Montgomery, 1994). */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

typedef struct {
  guint64 multiplier;
  guint first_shift, second_shift;
} FlowDivisor;

/* `value` is not zero. */
static inline FlowDivisor flow_divisor_of(guint64 value) {
  if (value == 1)
    return (FlowDivisor){1, 0, 0};
  guint bits = 64 - (guint)__builtin_clzll(value - 1);
  unsigned __int128 excess = ((unsigned __int128)1 << bits) - value;
  return (FlowDivisor){(guint64)((excess << 64) / value) + 1, 1, bits - 1};
}

static inline guint64 flow_divisor_divide(FlowDivisor divisor, guint64 dividend) {
  guint64 high = (guint64)((unsigned __int128)dividend * divisor.multiplier >> 64);
  return (high + ((dividend - high) >> divisor.first_shift)) >> divisor.second_shift;
}

G_END_DECLS
