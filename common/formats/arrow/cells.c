#include "common/formats/arrow/cells.h"

#include "common/formats/escape.h"
#include "common/types/text.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* Every number of every type is exact in a long double. */
G_STATIC_ASSERT(LDBL_MANT_DIG >= 64);
G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);

static float widen_half(guint16 bits) {
  int exponent = bits >> 10 & 31;
  int fraction = bits & 1023;
  float size = exponent == 31  ? (fraction ? NAN : INFINITY)
               : exponent == 0 ? ldexpf((float)fraction, -24)
                               : ldexpf((float)(1024 + fraction), exponent - 25);
  return bits >> 15 ? -size : size;
}

/* Decimals */

enum { MOST_LIMBS = 8 };

/* Returns the remainder. */
static guint divide_by_ten(guint32 *limbs, gsize *n_limbs) {
  guint64 carry = 0;
  for (gsize i = *n_limbs; i-- > 0;) {
    carry = carry << 32 | limbs[i];
    limbs[i] = (guint32)(carry / 10);
    carry %= 10;
  }
  while (*n_limbs > 0 && limbs[*n_limbs - 1] == 0)
    --*n_limbs;
  return (guint)carry;
}

/* From the last digit to the first. */
static void write_decimal(const FlowArrowField *field, const guint8 *address, FlowArrowCell *cell) {
  guint32 limbs[MOST_LIMBS];
  gsize n_limbs = field->size / sizeof *limbs;
  memcpy(limbs, address, field->size);
  gboolean is_negative = address[field->size - 1] >> 7;
  guint32 carry = 1;
  for (gsize i = 0; is_negative && i < n_limbs; i++)
    carry = __builtin_add_overflow(~limbs[i], carry, &limbs[i]);
  char *end = cell->room + sizeof cell->room;
  char *text = end;
  for (gint64 place = field->scale; place < 0; place++)
    *--text = '0';
  for (gint64 place = 0; n_limbs > 0 || place <= field->scale; place++) {
    if (place > 0 && place == field->scale)
      *--text = '.';
    *--text = (char)('0' + divide_by_ten(limbs, &n_limbs));
  }
  if (is_negative)
    *--text = '-';
  cell->text = text;
  cell->length = (gsize)(end - text);
}

/* Where the digits and the power of ten are both exact as doubles, their quotient is correctly rounded. */
static inline gboolean read_short_decimal(const FlowArrowField *field, const guint8 *address, FlowScalar *value) {
  static const double powers[] = {1,    1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8, 1e9,
                                  1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18};
  gint64 digits = flow_arrow_load_signed(address, MIN(field->size, sizeof digits));
  for (gsize offset = sizeof digits; offset < field->size; offset += sizeof digits)
    if (flow_arrow_load_signed(address + offset, sizeof digits) != -(digits < 0))
      return FALSE;
  if (field->type == FLOW_TYPE_I64 && field->scale == 0) {
    value->i = digits;
    return TRUE;
  }
  const gint64 exact = G_GINT64_CONSTANT(1) << DBL_MANT_DIG;
  if (field->type != FLOW_TYPE_F64 || (guint64)field->scale >= G_N_ELEMENTS(powers) || digits > exact ||
      digits < -exact)
    return FALSE;
  value->f64 = (double)digits / powers[field->scale];
  return TRUE;
}

gint64 flow_arrow_read_short_decimals(const FlowArrowField *field, const struct ArrowArray *array, gint64 first,
                                      gint64 count, FlowScalar *values) {
  const FlowArrowField own = *field; /* which no store can change */
  const guint8 *address = flow_arrow_address(array, first, own.size);
  gint64 row = 0;
  while (row < count && read_short_decimal(&own, address + row * own.size, &values[row]))
    row++;
  return row;
}

/* So that 2.00 is an integer. */
static void drop_final_zeros(FlowArrowCell *cell) {
  while (cell->text[cell->length - 1] == '0')
    cell->length--;
  cell->length -= cell->text[cell->length - 1] == '.';
}

/* Values as they are */

static void read_view(const struct ArrowArray *array, const guint8 *view, FlowArrowCell *cell) {
  enum { MOST_INLINE = 12, FIRST_TEXT_BUFFER = 2 };
  gint32 words[4]; /* the length; then the text itself, or its start, its buffer and its offset */
  memcpy(words, view, sizeof words);
  cell->length = (gsize)words[0];
  cell->text = words[0] <= MOST_INLINE ? (const char *)view + sizeof *words
                                       : (const char *)array->buffers[FIRST_TEXT_BUFFER + words[2]] + words[3];
}

/* FALSE for a time that overflows. */
static gboolean read_own(const FlowArrowField *field, const struct ArrowArray *array, gint64 row, FlowArrowCell *cell) {
  const guint8 *address = field->size ? flow_arrow_address(array, row, field->size) : (const guint8 *)"";
  cell->text = NULL;
  cell->value.u = 0;
  switch (field->layout) {
  case FLOW_ARROW_BITS: cell->value.u = flow_bitmap_get(array->buffers[1], array->offset + row); break;
  case FLOW_ARROW_NUMBERS: cell->value = flow_scalar_load(field->own_type, address); break;
  case FLOW_ARROW_HALF_FLOATS: cell->value.f32 = widen_half((guint16)flow_scalar_load(FLOW_TYPE_U16, address).u); break;
  case FLOW_ARROW_TIMES:
    return !__builtin_mul_overflow(flow_arrow_load_signed(address, field->size), field->scale, &cell->value.i);
  case FLOW_ARROW_DECIMALS: write_decimal(field, address, cell); break;
  case FLOW_ARROW_BYTES: {
    gint64 begin = flow_arrow_load_signed(address, field->size);
    cell->length = (gsize)(flow_arrow_load_signed(address + field->size, field->size) - begin);
    cell->text = cell->length ? (const char *)array->buffers[2] + begin : "";
    break;
  }
  case FLOW_ARROW_BYTE_VIEWS: read_view(array, address, cell); break;
  case FLOW_ARROW_FIXED_BYTES:
    cell->text = (const char *)address;
    cell->length = field->size;
    break;
  default: g_assert_not_reached();
  }
  return TRUE;
}

/* Casts */

static gboolean is_signed(FlowType type) {
  return flow_type_is_signed(flow_type_physical(type));
}

/* A float may round, but not overflow. Anything else must be exact. */
static gboolean cast_number(FlowType from, FlowType to, FlowScalar *value) {
  long double number = from == FLOW_TYPE_F32   ? value->f32
                       : from == FLOW_TYPE_F64 ? value->f64
                       : is_signed(from)       ? (long double)value->i
                                               : (long double)value->u;
  value->u = 0;
  if (to == FLOW_TYPE_F64) {
    value->f64 = (double)number;
    return TRUE;
  }
  if (to == FLOW_TYPE_F32) {
    value->f32 = (float)number;
    return !isinf(value->f32) || isinf(number);
  }
  guint bits = to == FLOW_TYPE_BOOL ? 1 : 8 * (guint)flow_type_size(to) - is_signed(to);
  long double most = (long double)(G_MAXUINT64 >> (64 - bits));
  if (!(number >= (is_signed(to) ? -most - 1 : 0) && number <= most))
    return FALSE;
  if (number < 0)
    return (long double)(value->i = (gint64)number) == number;
  return (long double)(value->u = (guint64)number) == number;
}

static void write_out(FlowType type, FlowArrowCell *cell) {
  if (cell->text)
    return;
  cell->length = flow_text_format(type, cell->value, cell->room);
  cell->text = cell->room;
}

FlowCellState flow_arrow_read_cell(const FlowArrowField *field, const struct ArrowArray *array, gint64 row,
                                   FlowArrowCell *cell) {
  if (!flow_arrow_is_valid(array, row))
    return FLOW_CELL_NULL;
  gboolean is_decimal = field->layout == FLOW_ARROW_DECIMALS;
  if (is_decimal && read_short_decimal(field, flow_arrow_address(array, row, field->size), &cell->value))
    return FLOW_CELL_VALUE;
  if (!read_own(field, array, row, cell))
    return FLOW_CELL_OUT_OF_RANGE;
  if (field->type == field->own_type)
    return FLOW_CELL_VALUE;
  if (field->type == FLOW_TYPE_STRING) {
    write_out(field->own_type, cell);
    return FLOW_CELL_VALUE;
  }
  if (is_decimal && field->scale > 0)
    drop_final_zeros(cell);
  gboolean fits = cell->text ? flow_text_parse(field->type, cell->text, cell->length, &cell->value)
                             : cast_number(field->own_type, field->type, &cell->value);
  return fits ? FLOW_CELL_VALUE : FLOW_CELL_MISFIT;
}

char *flow_arrow_explain_cell(const FlowArrowField *field, const struct ArrowArray *array, gint64 row,
                              FlowCellState state) {
  if (state == FLOW_CELL_BAD_INDEX)
    return g_strdup("its index lies outside the dictionary");
  if (state == FLOW_CELL_OUT_OF_RANGE)
    return g_strdup(field->own_type == FLOW_TYPE_TIMESTAMP
                        ? "the time lies outside 1677-09-21 to 2262-04-11"
                        : "the duration is over 292 years, too long for nanoseconds");
  if (field->has_dictionary) {
    flow_arrow_find_entry(field, array, row, &row);
    array = array->dictionary;
  }
  FlowArrowCell cell;
  read_own(field, array, row, &cell);
  write_out(field->own_type, &cell);
  g_autofree char *shown = flow_escape_quote(cell.text, cell.length);
  return state == FLOW_CELL_NOT_UTF8 ? g_strdup_printf("%s is not UTF-8", shown)
                                     : g_strdup_printf("%s does not fit %s", shown, flow_type_name(field->type));
}
