/* Reads the short plain decimals that make up most files, eight digits at a time and with no branch on their length,
 * which a general parser would mispredict in most cells. Each function gives exactly what flow_text_parse() gives, or
 * returns FALSE. Sixteen bytes before the text, and seventeen from its start, must be readable. */
#pragma once

#include "common/formats/text/lanes.h"

G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);

enum { FLOW_WORD_DIGITS = 8 };

/* The number in the `count` bytes, from 0 to 8, before `end`. Any that is no digit sets bits of `*strays`. */
FLOW_INLINED guint64 flow_short_digits(const char *end, gsize count, guint64 *strays) {
  const guint64 each = 0x0101010101010101U;
  guint64 word = 0;
  memcpy(&word, end - sizeof word, sizeof word);
  /* In two steps, since all 64 bits may have to go. */
  word = (word ^ '0' * each) & ~(G_MAXUINT64 >> 4 * count >> 4 * count);
  *strays |= ((word + (0x80 - 10) * each) | word) & 0x80 * each;
  word = (word * (10 << 8 | 1)) >> 8 & 0x00FF00FF00FF00FFU;
  word = (word * (100 << 16 | 1)) >> 16 & 0x0000FFFF0000FFFFU;
  return (word * (G_GUINT64_CONSTANT(10000) << 32 | 1)) >> 32;
}

/* Up to 16 digits with no leading zero, perhaps after a minus. */
FLOW_INLINED gboolean flow_short_integer(const char *text, gsize length, gint64 *value) {
  const char *end = text + length;
  gsize is_negative = text[0] == '-';
  gsize count = length - is_negative;
  if (G_UNLIKELY(count - 1 >= (gsize)2 * FLOW_WORD_DIGITS))
    return FALSE;
  guint64 strays = (text[is_negative] == '0') & (count > 1);
  guint64 size = flow_short_digits(end, MIN(count, FLOW_WORD_DIGITS), &strays);
  if (count > FLOW_WORD_DIGITS)
    size += flow_short_digits(end - FLOW_WORD_DIGITS, count - FLOW_WORD_DIGITS, &strays) * 100000000;
  *value = (gint64)((size ^ (0 - is_negative)) + is_negative);
  return !strays;
}

/* The value is `digits / 10^places`, of which both are exact in an f64, so that one division rounds it rightly. */
typedef struct {
  guint64 digits, scale;
  gboolean is_negative;
} FlowShortDecimal;

/* Up to 15 digits with no leading zero, of which at most 8 are on either side of any `mark`. */
FLOW_INLINED gboolean flow_short_decimal(const char *text, gsize length, char mark, FlowShortDecimal *decimal) {
  static const guint64 powers[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};
  decimal->is_negative = text[0] == '-';
  text += decimal->is_negative;
  length -= decimal->is_negative;
  if (G_UNLIKELY(length - 1 >= FLOW_LANES))
    return FALSE;
  gsize whole = (gsize)__builtin_ctz(flow_lanes_bits(flow_lanes_load(text) == (gint8)mark) | 1U << length);
  gsize places = length - whole - (whole < length);
  if (G_UNLIKELY((whole - 1 >= FLOW_WORD_DIGITS) | (places > FLOW_WORD_DIGITS)))
    return FALSE;
  guint64 strays = (text[0] == '0') & (whole > 1);
  decimal->scale = powers[places];
  decimal->digits = flow_short_digits(text + whole, whole, &strays) * decimal->scale +
                    flow_short_digits(text + length, places, &strays);
  return !strays;
}

/* `true` or `false`, in any case. */
FLOW_INLINED gboolean flow_short_bool(const char *text, gsize length, guint64 *value) {
  guint32 last = 0;
  memcpy(&last, text + length - sizeof last, sizeof last);
  last |= 0x20202020U;
  *value = (length == strlen("true")) & (memcmp(&last, "true", sizeof last) == 0);
  return (*value != 0) |
         ((length == strlen("false")) & (memcmp(&last, "alse", sizeof last) == 0) & ((text[0] | 0x20) == 'f'));
}
