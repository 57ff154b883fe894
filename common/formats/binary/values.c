#include "common/formats/binary/values.h"

#include "common/formats/escape.h"
#include "common/types/timestamp.h"

#include <math.h>
#include <string.h>

G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);

/* Extended with zeros. */
static guint64 load_bits(const guint8 *address, gsize size, gboolean is_big_endian) {
  guint64 bits = 0;
  switch (size) {
  case sizeof(guint64): memcpy(&bits, address, sizeof(guint64)); break;
  case sizeof(guint32): memcpy(&bits, address, sizeof(guint32)); break;
  case sizeof(guint16): memcpy(&bits, address, sizeof(guint16)); break;
  default: return *address;
  }
  return is_big_endian ? GUINT64_SWAP_LE_BE(bits) >> (sizeof bits - size) * CHAR_BIT : bits;
}

static FlowScalar widen_half(guint64 half) {
  guint64 magnitude = half & 0x7FFF;
  /* In a float's places, the bits of a finite half stand for 2^-112 of its value, even if it is subnormal. */
  FlowScalar value = {.u = (half & 0x8000) << 16 | magnitude << 13};
  if (magnitude >= 0x7C00)
    value.u |= 0x7F800000;
  else
    value.f32 *= 0x1p112F;
  return value;
}

static gboolean find_month(gint64 months, gint64 *nanoseconds) {
  enum { EPOCH_YEAR = 1970, MONTHS = 12, REACH = 1000 * MONTHS };
  if (months < -REACH || months > REACH)
    return FALSE;
  int since_year_zero = (int)months + EPOCH_YEAR * MONTHS;
  FlowCivilTime time = {.year = since_year_zero / MONTHS, .month = since_year_zero % MONTHS + 1, .day = 1};
  return flow_timestamp_make(&time, nanoseconds);
}

/* Parts of a nanosecond are rounded down, as NumPy does. */
static gboolean count_nanoseconds(const FlowBinaryField *field, gint64 steps, gint64 *nanoseconds) {
  if (field->divisor == 1)
    return !__builtin_mul_overflow(steps, field->multiplier, nanoseconds) &&
           (!field->counts_months || find_month(*nanoseconds, nanoseconds));
  __int128 parts = (__int128)steps * field->multiplier;
  return !__builtin_add_overflow(parts / field->divisor, -(parts % field->divisor < 0), nanoseconds);
}

static FlowValueState read_natural(const FlowBinaryField *field, const guint8 *address, FlowScalar *value) {
  value->u = load_bits(address, field->size, field->is_big_endian);
  guint64 sign = (guint64)1 << (field->size * CHAR_BIT - 1);
  switch (field->kind) {
  case FLOW_KIND_BOOL: value->u = value->u != 0; break;
  case FLOW_KIND_SIGNED: value->u = (value->u ^ sign) - sign; break;
  case FLOW_KIND_FLOAT: *value = field->size == sizeof(guint16) ? widen_half(value->u) : *value; break;
  case FLOW_KIND_TIME:
  case FLOW_KIND_DURATION:
    return value->i == FLOW_NAT                            ? FLOW_VALUE_NULL
           : count_nanoseconds(field, value->i, &value->i) ? FLOW_VALUE_GOOD
                                                           : FLOW_VALUE_BAD;
  default: break;
  }
  return FLOW_VALUE_GOOD;
}

static FlowValueState store_integer(FlowType type, __int128 number, FlowScalar *value) {
  gsize bits = type == FLOW_TYPE_BOOL ? 1 : flow_type_size(type) * CHAR_BIT - flow_type_is_signed(type);
  __int128 limit = (__int128)1 << bits;
  value->u = (guint64)number;
  return number < limit && number >= (flow_type_is_signed(type) ? -limit : 0) ? FLOW_VALUE_GOOD : FLOW_VALUE_BAD;
}

/* Floats may round, and NaN is the null of integers; nothing else may be lost. */
static FlowValueState convert_float(double number, FlowType type, FlowScalar *value) {
  *value = (FlowScalar){0};
  if (type == FLOW_TYPE_F64) {
    value->f64 = number;
    return FLOW_VALUE_GOOD;
  }
  if (type == FLOW_TYPE_F32) {
    value->f32 = (float)number;
    return isinf(value->f32) && !isinf(number) ? FLOW_VALUE_BAD : FLOW_VALUE_GOOD;
  }
  if (isnan(number))
    return FLOW_VALUE_NULL;
  return fabs(number) <= 0x1p64 && number == trunc(number) ? store_integer(type, (__int128)number, value)
                                                           : FLOW_VALUE_BAD;
}

FlowValueState flow_binary_read_value(const FlowBinaryField *field, const guint8 *address, FlowScalar *value) {
  FlowValueState state = read_natural(field, address, value);
  if (state != FLOW_VALUE_GOOD || field->type == field->natural)
    return state;
  if (field->kind == FLOW_KIND_FLOAT)
    return convert_float(field->natural == FLOW_TYPE_F32 ? value->f32 : value->f64, field->type, value);
  __int128 number = field->kind == FLOW_KIND_UNSIGNED ? (__int128)value->u : (__int128)value->i;
  if (field->type == FLOW_TYPE_F64)
    value->f64 = (double)number;
  else if (field->type == FLOW_TYPE_F32)
    value->f32 = (float)number;
  else
    return store_integer(field->type, number, value);
  return FLOW_VALUE_GOOD;
}

const char *flow_binary_read_string(const FlowBinaryField *field, const guint8 *address, char *scratch, gsize *length) {
  gsize used = field->size;
  while (used > 0 && address[used - 1] == 0)
    used--;
  *length = used;
  if (field->kind == FLOW_KIND_BYTES)
    return (const char *)address;
  *length = 0;
  for (gsize at = 0; at < used; at += sizeof(gunichar)) {
    gunichar character = (gunichar)load_bits(address + at, sizeof(gunichar), field->is_big_endian);
    if (character <= G_MAXINT8)
      scratch[(*length)++] = (char)character;
    else if (g_unichar_validate(character))
      *length += g_unichar_to_utf8(character, scratch + *length);
    else
      return NULL;
  }
  return scratch;
}

char *flow_binary_describe_fault(const FlowBinaryField *field, const guint8 *address) {
  if (field->kind == FLOW_KIND_UNICODE)
    return g_strdup("the string is not valid Unicode");
  if (field->kind == FLOW_KIND_BYTES) {
    gsize length = 0;
    const char *text = flow_binary_read_string(field, address, NULL, &length);
    g_autofree char *shown = flow_escape_quote(text, length);
    return g_strdup_printf("%s is not UTF-8", shown);
  }
  FlowScalar value;
  if (read_natural(field, address, &value) == FLOW_VALUE_BAD)
    return g_strdup(field->kind == FLOW_KIND_TIME
                        ? "the time is outside the years 1678 to 2261, which a timestamp holds"
                        : "the duration is over 292 years, which is too long in nanoseconds");
  char text[FLOW_TEXT_CAPACITY];
  int length = (int)flow_text_format(field->natural, value, text);
  return g_strdup_printf("%.*s does not fit the type %s", length, text, flow_type_name(field->type));
}
