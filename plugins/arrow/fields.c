#include "plugins/arrow/fields.h"

#include "common/formats/escape.h"
#include "common/formats/naming.h"
#include "common/types/error.h"

#include <float.h>
#include <string.h>

#define SECOND G_GINT64_CONSTANT(1000000000)
#define DAY (86400 * SECOND)

enum { I64_DIGITS = 18, MOST_SCALE = 100, LONGEST_DESCRIPTION = 80 };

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
  field->scale = g_ascii_strtoll(rest + 1, &rest, 10);
  if (*rest)
    field->size = g_ascii_strtoull(rest + 1, NULL, 10) / 8;
  if (ABS(field->scale) > MOST_SCALE)
    field->layout = FLOW_ARROW_UNSUPPORTED;
  field->type = field->scale == 0 ? FLOW_TYPE_I64 : FLOW_TYPE_F64;
  return precision <= (field->scale == 0 ? I64_DIGITS : DBL_DIG);
}

/* Returns whether the column is read without being named in `types`. */
static gboolean read_format(const struct ArrowSchema *column, FlowArrowField *field) {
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

static char *explain_unread(const char *name, const char *description, const FlowArrowField *field) {
  GString *reason = g_string_new("has Arrow type ");
  flow_escape_append(reason, description, MIN(strlen(description), LONGEST_DESCRIPTION));
  g_string_append(reason, strlen(description) > LONGEST_DESCRIPTION ? "..." : "");
  g_string_append(reason, ", which is not supported.");
  if (field->layout != FLOW_ARROW_UNSUPPORTED) {
    gboolean is_decimal = field->layout == FLOW_ARROW_DECIMALS;
    g_autoptr(FlowSchema) types = flow_schema_new();
    flow_schema_append(types, name, is_decimal ? FLOW_TYPE_F64 : FLOW_TYPE_STRING);
    g_autofree char *setting = flow_schema_to_string(types);
    g_string_append_printf(reason, " To read it %s, set types=\"%s\" where it is read.",
                           is_decimal ? "rounded" : "as text", setting);
  }
  return g_string_free(reason, FALSE);
}

static GStrv name_columns(const struct ArrowSchema *arrow) {
  g_auto(GStrv) given = g_new0(char *, arrow->n_children + 1);
  for (gint64 i = 0; i < arrow->n_children; i++)
    given[i] = g_utf8_make_valid(arrow->children[i]->name ? arrow->children[i]->name : "", -1);
  return flow_naming_make_distinct(given, (guint)arrow->n_children);
}

static gboolean check_types(const char *subject, GStrv names, const FlowSchema *types, GError **error) {
  for (guint i = 0; i < types->n_fields; i++)
    if (!g_strv_contains((const char *const *)names, types->fields[i].name))
      return flow_naming_fail_unknown(subject, names, types->fields[i].name, error);
  return TRUE;
}

static char *list_columns(const FlowSchema *schema) {
  g_autofree char *fields = flow_schema_to_string(schema);
  GString *text = g_string_new(fields);
  for (guint i = 0; i < schema->n_unread; i++)
    g_string_append_printf(text, "%s%s:unsupported", text->len ? ", " : "", schema->unread[i].name);
  return g_string_free(text, FALSE);
}

static gboolean check_same(const char *subject, const FlowSchema *schema, const FlowSchema *earlier, GError **error) {
  if (!earlier || flow_schema_equal(schema, earlier))
    return TRUE;
  g_autofree char *now = list_columns(schema);
  g_autofree char *before = list_columns(earlier);
  return flow_fail(error, FLOW_ERROR_DATA,
                   "%s has the columns (%s), but those before were (%s). If only their types differ, set types.",
                   subject, now, before);
}

FlowSchema *flow_arrow_fields_select(FlowArrowSource *source, const char *subject, const FlowSchema *types,
                                     const FlowSchema *earlier, FlowArrowField **fields, GError **error) {
  const struct ArrowSchema *arrow = flow_arrow_source_schema(source);
  g_auto(GStrv) names = name_columns(arrow);
  if (!check_types(subject, names, types, error))
    return NULL;
  g_autoptr(FlowSchema) schema = flow_schema_new();
  *fields = g_renew(FlowArrowField, *fields, arrow->n_children);
  for (guint i = 0; names[i]; i++) {
    FlowArrowField *field = &(*fields)[schema->n_fields];
    gboolean is_read = read_format(arrow->children[i], field);
    gint declared = flow_schema_find(types, names[i]);
    if (field->layout == FLOW_ARROW_UNSUPPORTED || (!is_read && declared < 0)) {
      g_autofree char *reason = explain_unread(names[i], flow_arrow_source_describe(source, i), field);
      if (declared >= 0) {
        flow_fail(error, FLOW_ERROR_SETTING, "%s: column '%s', which is in types, %s", subject, names[i], reason);
        return NULL;
      }
      flow_schema_add_unread(schema, names[i], reason);
      continue;
    }
    if (declared >= 0)
      field->type = types->fields[declared].type;
    else if (field->layout == FLOW_ARROW_NULLS && earlier && schema->n_fields < earlier->n_fields)
      field->type = earlier->fields[schema->n_fields].type;
    flow_schema_append(schema, names[i], field->type);
    flow_arrow_source_select(source, i);
  }
  return check_same(subject, schema, earlier, error) ? g_steal_pointer(&schema) : NULL;
}
