#include "common/types/text.h"

#include "common/types/decimal.h"
#include "common/types/digits.h"
#include "common/types/timestamp.h"

#include <math.h>
#include <string.h>

static gboolean parse_integer(FlowType type, const char *text, gsize length, FlowScalar *value) {
  static const struct {
    guint64 below_zero, above_zero;
  } reach[FLOW_N_TYPES] = {
      [FLOW_TYPE_I8] = {G_MAXINT8 + 1ULL, G_MAXINT8},
      [FLOW_TYPE_I16] = {G_MAXINT16 + 1ULL, G_MAXINT16},
      [FLOW_TYPE_I32] = {G_MAXINT32 + 1ULL, G_MAXINT32},
      [FLOW_TYPE_I64] = {G_MAXINT64 + 1ULL, G_MAXINT64},
      [FLOW_TYPE_U8] = {0, G_MAXUINT8},
      [FLOW_TYPE_U16] = {0, G_MAXUINT16},
      [FLOW_TYPE_U32] = {0, G_MAXUINT32},
      [FLOW_TYPE_U64] = {0, G_MAXUINT64},
  };
  gboolean negative = text[0] == '-';
  gsize sign = negative || text[0] == '+';
  guint64 magnitude = 0;
  if (!flow_decimal_parse(text + sign, length - sign, &magnitude))
    return FALSE;
  value->u = negative ? 0 - magnitude : magnitude;
  return magnitude <= (negative ? reach[type].below_zero : reach[type].above_zero);
}

static gboolean parse_float(FlowType type, const char *text, gsize length, FlowScalar *value) {
  gsize plus = length > 1 && text[0] == '+' && text[1] != '-' && text[1] != '+';
  value->u = 0;
  return type == FLOW_TYPE_F64 ? flow_digits_parse_f64(text + plus, length - plus, &value->f64)
                               : flow_digits_parse_f32(text + plus, length - plus, &value->f32);
}

static gboolean is_word(const char *text, gsize length, const char *word) {
  return length == strlen(word) && g_ascii_strncasecmp(text, word, length) == 0;
}

static gboolean parse_bool(const char *text, gsize length, FlowScalar *value) {
  value->u = is_word(text, length, "true") || is_word(text, length, "1");
  return value->u || is_word(text, length, "false") || is_word(text, length, "0");
}

gboolean flow_text_parse(FlowType type, const char *text, gsize length, FlowScalar *value) {
  if (length == 0)
    return FALSE;
  switch (type) {
  case FLOW_TYPE_BOOL: return parse_bool(text, length, value);
  case FLOW_TYPE_F32:
  case FLOW_TYPE_F64: return parse_float(type, text, length, value);
  case FLOW_TYPE_TIMESTAMP: return flow_timestamp_parse(text, length, &value->i);
  default: return parse_integer(type, text, length, value);
  }
}

gsize flow_text_format(FlowType type, FlowScalar value, char text[FLOW_TEXT_CAPACITY]) {
  switch (type) {
  case FLOW_TYPE_BOOL: return g_strlcpy(text, value.u ? "true" : "false", FLOW_TEXT_CAPACITY);
  case FLOW_TYPE_F32: return flow_digits_format_f32(value.f32, text);
  case FLOW_TYPE_F64: return flow_digits_format_f64(value.f64, text);
  case FLOW_TYPE_TIMESTAMP: return flow_timestamp_format(value.i, text);
  case FLOW_TYPE_U64: return flow_digits_format_u64(value.u, text);
  default: return flow_digits_format_i64(value.i, text);
  }
}

gboolean flow_text_parse_count(const char *text, gint64 *count) {
  gsize length = strlen(text);
  FlowScalar value = {0};
  if (!flow_text_parse(FLOW_TYPE_I64, text, length, &value)) {
    if (!flow_text_parse(FLOW_TYPE_F64, text, length, &value) || value.f64 != floor(value.f64) ||
        fabs(value.f64) >= 0x1p63)
      return FALSE;
    value.i = (gint64)value.f64;
  }
  if (value.i < 0)
    return FALSE;
  *count = value.i;
  return TRUE;
}
