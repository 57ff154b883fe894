#include "common/formats/arrow/field.h"

#include "common/formats/naming.h"

#include <float.h>
#include <string.h>

#define SECOND G_GINT64_CONSTANT(1000000000)
#define DAY (86400 * SECOND)

enum { I64_DIGITS = 18, MOST_SCALE = 100 };

/* By the start of the format that Arrow's C data interface gives a type. */
static const struct {
  const char *format;
  FlowArrowField field;
} known_types[] = {
#define ROW(format, kind, type, bytes, unit)                                                                           \
  {                                                                                                                    \
    format, {                                                                                                          \
      FLOW_ARROW_##kind, FLOW_TYPE_##type, bytes, .scale = (unit)                                                      \
    }                                                                                                                  \
  }
    ROW("n", NULLS, F64, 0, 0),
    ROW("b", BITS, BOOL, 0, 0),
    ROW("c", NUMBERS, I8, 1, 0),
    ROW("s", NUMBERS, I16, 2, 0),
    ROW("i", NUMBERS, I32, 4, 0),
    ROW("l", NUMBERS, I64, 8, 0),
    ROW("C", NUMBERS, U8, 1, 0),
    ROW("S", NUMBERS, U16, 2, 0),
    ROW("I", NUMBERS, U32, 4, 0),
    ROW("L", NUMBERS, U64, 8, 0),
    ROW("e", HALF_FLOATS, F32, 2, 0),
    ROW("f", NUMBERS, F32, 4, 0),
    ROW("g", NUMBERS, F64, 8, 0),
    ROW("u", BYTES, STRING, 4, 0),
    ROW("U", BYTES, STRING, 8, 0),
    ROW("vu", BYTE_VIEWS, STRING, 16, 0),
    ROW("z", BYTES, STRING, 4, 0),
    ROW("Z", BYTES, STRING, 8, 0),
    ROW("vz", BYTE_VIEWS, STRING, 16, 0),
    ROW("w:", FIXED_BYTES, STRING, 0, 0),
    ROW("d:", DECIMALS, STRING, 16, 0),
    ROW("tdD", TIMES, TIMESTAMP, 4, DAY),
    ROW("tdm", TIMES, TIMESTAMP, 8, 1000000),
    ROW("tss", TIMES, TIMESTAMP, 8, SECOND),
    ROW("tsm", TIMES, TIMESTAMP, 8, 1000000),
    ROW("tsu", TIMES, TIMESTAMP, 8, 1000),
    ROW("tsn", NUMBERS, TIMESTAMP, 8, 0),
    ROW("tts", TIMES, I64, 4, SECOND),
    ROW("ttm", TIMES, I64, 4, 1000000),
    ROW("ttu", TIMES, I64, 8, 1000),
    ROW("ttn", NUMBERS, I64, 8, 0),
    ROW("tDs", TIMES, I64, 8, SECOND),
    ROW("tDm", TIMES, I64, 8, 1000000),
    ROW("tDu", TIMES, I64, 8, 1000),
    ROW("tDn", NUMBERS, I64, 8, 0),
#undef ROW
};

static FlowArrowField find_type(const char *format) {
  for (gsize i = 0; i < G_N_ELEMENTS(known_types); i++)
    if (g_str_has_prefix(format, known_types[i].format))
      return known_types[i].field;
  return (FlowArrowField){FLOW_ARROW_UNSUPPORTED};
}

/* From "precision,scale" or "precision,scale,bits". Returns whether every value keeps all its digits in `type`. */
static gboolean read_decimal_format(const char *format, FlowArrowField *field) {
  char *rest = NULL;
  gint64 precision = g_ascii_strtoll(format, &rest, 10);
  field->scale = *rest ? g_ascii_strtoll(rest + 1, &rest, 10) : G_MAXINT64;
  if (*rest)
    field->size = g_ascii_strtoull(rest + 1, NULL, 10) / 8;
  gboolean has_size = field->size == 4 || field->size == 8 || field->size == 16 || field->size == 32;
  if (!has_size || field->scale > MOST_SCALE || field->scale < -MOST_SCALE)
    field->layout = FLOW_ARROW_UNSUPPORTED;
  field->type = field->scale == 0 ? FLOW_TYPE_I64 : FLOW_TYPE_F64;
  return precision <= (field->scale == 0 ? I64_DIGITS : DBL_DIG);
}

gboolean flow_arrow_field_read(const struct ArrowSchema *column, FlowArrowField *field) {
  const struct ArrowSchema *values = column->dictionary ? column->dictionary : column;
  const char *format = values->dictionary ? "" : values->format;
  *field = find_type(format);
  field->type = field->own_type;
  field->has_dictionary = column->dictionary != NULL;
  field->index_type = find_type(column->format).own_type;
  switch (field->layout) {
  case FLOW_ARROW_UNSUPPORTED: return FALSE;
  case FLOW_ARROW_DECIMALS: return read_decimal_format(format + strlen("d:"), field);
  case FLOW_ARROW_FIXED_BYTES: field->size = g_ascii_strtoull(format + strlen("w:"), NULL, 10); return FALSE;
  case FLOW_ARROW_BYTES:
  case FLOW_ARROW_BYTE_VIEWS: return strpbrk(format, "uU") != NULL;
  default: return TRUE;
  }
}

GStrv flow_arrow_name_columns(const struct ArrowSchema *arrow) {
  g_auto(GStrv) given = g_new0(char *, arrow->n_children + 1);
  for (gint64 i = 0; i < arrow->n_children; i++)
    given[i] = g_utf8_make_valid(arrow->children[i]->name ? arrow->children[i]->name : "", -1);
  return flow_naming_make_distinct(given, (guint)arrow->n_children);
}
