/* Infers a column's type from its cells of text: the narrowest of bool, i64, f64, timestamp and string that holds every
 * one of them unchanged. FLOW_LANES bytes after the end of each must be readable. */
#pragma once

#include "common/formats/lanes.h"
#include "common/types/text.h"

G_BEGIN_DECLS

typedef enum {
  FLOW_SPELLING_BLANK = 0, /* nothing, or only spaces: it fits any type */
  FLOW_SPELLING_BOOL = 1 << 0,
  FLOW_SPELLING_INTEGER = 1 << 1,
  FLOW_SPELLING_LONG_INTEGER = 1 << 2, /* an i64 that no f64 equals */
  FLOW_SPELLING_FLOAT = 1 << 3,
  FLOW_SPELLING_TIMESTAMP = 1 << 4,
  FLOW_SPELLING_TEXT = 1 << 5, /* also a number with leading zeros, or an integer too large for an i64 */
} FlowSpelling;

/* Takes spaces and tabs off both ends. */
void flow_guess_trim(const char **text, gsize *length);
FlowSpelling flow_guess_any_spelling(const char *text, gsize length);

static inline gboolean flow_guess_has_leading_zero(const char *text, gsize length) {
  gsize sign = (text[0] == '-') | (text[0] == '+');
  return (text[sign] == '0') & (length > sign + 1) & ((guint8)(text[sign + 1] - '0') <= 9);
}

/* Settles short decimals, the bulk of most files, without converting them. */
static inline FlowSpelling flow_guess_spelling(const char *text, gsize length) {
  if (length < FLOW_LANES) {
    FlowLanes lanes = flow_lanes_load(text);
    guint32 wanted = (1U << length) - 1 - ((text[0] == '-') & (length > 0));
    guint32 digits = flow_lanes_bits((lanes >= '0') & (lanes <= '9')) & wanted;
    guint32 points = flow_lanes_bits(lanes == '.') & wanted;
    if (digits && (digits | points) == wanted && !(points & (points - 1)) && !flow_guess_has_leading_zero(text, length))
      return points ? FLOW_SPELLING_FLOAT : FLOW_SPELLING_INTEGER;
  }
  return flow_guess_any_spelling(text, length);
}

/* The type for cells with this set of spellings. With none it is f64, so that aggregates of the column are null. */
FlowType flow_guess_type(guint spellings);

/* As flow_text_parse(), but refuses what would have made the column another type. */
static inline gboolean flow_guess_parse(FlowType type, const char *text, gsize length, FlowScalar *value) {
  if (!flow_text_parse(type, text, length, value))
    return FALSE;
  switch (type) {
  case FLOW_TYPE_BOOL: return length > 1;
  case FLOW_TYPE_I64: return !flow_guess_has_leading_zero(text, length);
  case FLOW_TYPE_F64:
    return __builtin_fabs(value->f64) < 0x1p53
               ? !flow_guess_has_leading_zero(text, length)
               : (flow_guess_any_spelling(text, length) & (FLOW_SPELLING_FLOAT | FLOW_SPELLING_INTEGER)) != 0;
  default: return TRUE;
  }
}

G_END_DECLS
