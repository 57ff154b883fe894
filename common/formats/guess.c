#include "common/formats/guess.h"

static gboolean is_blank(char byte) {
  return byte == ' ' || byte == '\t';
}

void flow_guess_trim(const char **text, gsize *length) {
  for (; *length && is_blank(**text); --*length)
    ++*text;
  while (*length && is_blank((*text)[*length - 1]))
    --*length;
}

/* The place of the first byte from `at` that is not a digit. */
static gsize skip_digits(const char *text, gsize at, gsize length) {
  while (at < length) {
    FlowLanes lanes = flow_lanes_load(text + at);
    guint digits = (guint)__builtin_ctz(~flow_lanes_bits((lanes >= '0') & (lanes <= '9')));
    at += digits;
    if (digits < FLOW_LANES)
      break;
  }
  return MIN(at, length);
}

static FlowSpelling integer_spelling(const char *text, gsize length) {
  FlowScalar value = {0};
  if (!flow_text_parse(FLOW_TYPE_I64, text, length, &value))
    return FLOW_SPELLING_TEXT;
  double nearest = (double)value.i;
  return nearest < 0x1p63 && (gint64)nearest == value.i ? FLOW_SPELLING_INTEGER : FLOW_SPELLING_LONG_INTEGER;
}

FlowSpelling flow_guess_any_spelling(const char *text, gsize length) {
  enum { DIGITS_OF_A_YEAR = 4, MOST_DIGITS_OF_AN_F64 = 308 };
  flow_guess_trim(&text, &length);
  if (length == 0)
    return FLOW_SPELLING_BLANK;
  gsize sign = text[0] == '-' || text[0] == '+';
  gsize end = skip_digits(text, sign, length);
  FlowScalar value = {0};
  if (end == DIGITS_OF_A_YEAR && flow_text_parse(FLOW_TYPE_TIMESTAMP, text, length, &value))
    return FLOW_SPELLING_TIMESTAMP;
  if (flow_guess_has_leading_zero(text, length))
    return FLOW_SPELLING_TEXT;
  if (end == length)
    return integer_spelling(text, length);
  if (end > sign && end <= MOST_DIGITS_OF_AN_F64 && text[end] == '.' && skip_digits(text, end + 1, length) == length)
    return FLOW_SPELLING_FLOAT;
  if (flow_text_parse(FLOW_TYPE_F64, text, length, &value))
    return FLOW_SPELLING_FLOAT;
  return flow_text_parse(FLOW_TYPE_BOOL, text, length, &value) ? FLOW_SPELLING_BOOL : FLOW_SPELLING_TEXT;
}

FlowType flow_guess_type(guint spellings) {
  if (spellings == FLOW_SPELLING_BOOL)
    return FLOW_TYPE_BOOL;
  if (spellings == FLOW_SPELLING_TIMESTAMP)
    return FLOW_TYPE_TIMESTAMP;
  if (spellings && !(spellings & ~(FLOW_SPELLING_INTEGER | FLOW_SPELLING_LONG_INTEGER)))
    return FLOW_TYPE_I64;
  return spellings & ~(FLOW_SPELLING_INTEGER | FLOW_SPELLING_FLOAT) ? FLOW_TYPE_STRING : FLOW_TYPE_F64;
}
