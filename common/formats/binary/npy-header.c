#include "common/formats/binary/npy-header.h"

#include "common/formats/binary/binary.h"
#include "common/formats/binary/literal.h"
#include "common/formats/escape.h"
#include "common/types/error.h"

#include <string.h>

enum { MAJOR_AT = 6, MINOR_AT = 7, LENGTH_AT = 8, ALIGNMENT = 64 };
/* A few bytes of shape can ask for any number of columns, each with a copy of a long name. */
enum { MOST_HEADER_BYTES = 16 << 20, MOST_COLUMNS = 65536, MOST_AXES = 64 };

#define SECOND G_GINT64_CONSTANT(1000000000)
#define SEQUENCE G_VARIANT_TYPE("av")

static gsize find_text(guint8 major) {
  return LENGTH_AT + (major == 1 ? sizeof(guint16) : sizeof(guint32));
}

typedef struct {
  FlowBinaryLayout *layout; /* its item grows as the dtype is read */
  gsize name_bytes;
  const char *subject;
  GError **error;
} Reading;

static gboolean fail_damaged(const Reading *reading) {
  return flow_fail(reading->error, FLOW_ERROR_DATA, "%s has a damaged npy header.", reading->subject);
}

static gboolean fail_wide(const Reading *reading) {
  return flow_fail(reading->error, FLOW_ERROR_DATA,
                   "%s has rows that are too wide: the most is %d columns and %d MiB. Save it with reshape(-1) to read "
                   "it as one column.",
                   reading->subject, MOST_COLUMNS, FLOW_BINARY_BATCH_BYTES >> 20);
}

gsize flow_npy_header_measure(const guint8 prefix[FLOW_NPY_PREFIX], const char *subject, GError **error) {
  guint8 major = prefix[MAJOR_AT];
  if (major < 1 || major > 3 || prefix[MINOR_AT] != 0) {
    flow_fail(error, FLOW_ERROR_DATA, "%s is of npy version %u.%u, and only 1.0, 2.0 and 3.0 can be read.", subject,
              major, prefix[MINOR_AT]);
    return 0;
  }
  gsize size = find_text(major) + flow_scalar_load(major == 1 ? FLOW_TYPE_U16 : FLOW_TYPE_U32, prefix + LENGTH_AT).u;
  if (size > FLOW_NPY_PREFIX && size <= MOST_HEADER_BYTES)
    return size;
  fail_damaged(&(Reading){.subject = subject, .error = error});
  return 0;
}

/* Reads what follows `M8` or `m8`, such as `[10ms]`. */
static gboolean read_unit(FlowBinaryField *field, const char *text) {
  static const struct {
    const char *name;
    gint64 multiplier, divisor; /* 0 for months */
  } units[] = {{"Y]", 12, 0},
               {"M]", 1, 0},
               {"W]", 604800 * SECOND, 1},
               {"D]", 86400 * SECOND, 1},
               {"h]", 3600 * SECOND, 1},
               {"m]", 60 * SECOND, 1},
               {"s]", SECOND, 1},
               {"ms]", 1000000, 1},
               {"us]", 1000, 1},
               {"ns]", 1, 1},
               {"ps]", 1, 1000},
               {"fs]", 1, 1000000},
               {"as]", 1, SECOND}};
  if (*text != '[')
    return !*text;
  char *name = (char *)text + 1;
  gint64 steps = g_ascii_isdigit(*name) ? g_ascii_strtoll(text + 1, &name, 10) : 1;
  for (gsize i = 0; i < G_N_ELEMENTS(units); i++) {
    if (!g_str_equal(name, units[i].name))
      continue;
    field->divisor = MAX(units[i].divisor, 1);
    field->counts_months = units[i].divisor == 0;
    return steps > 0 && steps <= G_MAXINT32 && !__builtin_mul_overflow(steps, units[i].multiplier, &field->multiplier);
  }
  return FALSE;
}

/* `rest` is what follows the size. */
static gboolean find_type(FlowBinaryField *field, const char *rest) {
  gboolean is_half = field->kind == FLOW_KIND_FLOAT && field->size == sizeof(guint16);
  char name[sizeof "f18446744073709551615"];
  switch (field->kind) {
  case FLOW_KIND_BOOL: field->type = FLOW_TYPE_BOOL; return field->size == 1 && !*rest;
  case FLOW_KIND_SIGNED:
  case FLOW_KIND_UNSIGNED:
  case FLOW_KIND_FLOAT:
    g_snprintf(name, sizeof name, "%c%" G_GSIZE_FORMAT, field->kind,
               (is_half ? sizeof(float) : field->size) * CHAR_BIT);
    return flow_type_from_name(name, &field->type) && !*rest;
  case FLOW_KIND_TIME:
  case FLOW_KIND_DURATION:
    field->type = field->kind == FLOW_KIND_TIME ? FLOW_TYPE_TIMESTAMP : FLOW_TYPE_I64;
    return field->size == sizeof(gint64) && read_unit(field, rest) &&
           !(field->counts_months && field->kind == FLOW_KIND_DURATION);
  case FLOW_KIND_BYTES:
  case FLOW_KIND_UNICODE: field->type = FLOW_TYPE_STRING; return !*rest;
  default: return FALSE;
  }
}

static gboolean fail_dtype(const Reading *reading, const char *dtype, char kind, const char *name) {
  const char *advice = kind == 'O'   ? "Python objects, which are pickled. Save them with astype(str) or astype(float)"
                       : kind == 'c' ? "complex numbers. Save the real and imaginary parts as columns"
                       : kind == 'f' ? "floats of an unusual size. Save them with astype(float)"
                       : kind == 'm' ? "durations of no fixed length. Save them with astype('m8[s]')"
                                     : "no type that a column can have";
  g_autofree char *shown = flow_escape_quote(dtype, strlen(dtype));
  g_autofree char *field = flow_escape_quote(name, strlen(name));
  return flow_fail(reading->error, FLOW_ERROR_DATA, "%s has the dtype %s%s%s: %s.", reading->subject, shown,
                   *name ? " in its field " : "", *name ? field : "", advice);
}

/* Takes the field's name. */
static gboolean add_field(Reading *reading, FlowBinaryField field) {
  g_array_append_val(reading->layout->fields, field);
  reading->name_bytes += strlen(field.name);
  return (reading->layout->fields->len <= MOST_COLUMNS && reading->name_bytes <= MOST_HEADER_BYTES) ||
         fail_wide(reading);
}

/* A dtype such as `<f8`. A void of no name is padding. */
static gboolean read_scalar(Reading *reading, const char *dtype, const char *name) {
  const char *letter = dtype + (*dtype && strchr("<>|=", *dtype));
  gboolean has_size = *letter && g_ascii_isdigit(letter[1]);
  char *rest = NULL;
  guint64 count = has_size ? g_ascii_strtoull(letter + 1, &rest, 10) : 0;
  FlowBinaryField field = {.kind = (FlowKind)*letter,
                           .is_big_endian = *dtype == '>',
                           .offset = reading->layout->item_size,
                           .size = MIN(count, G_MAXINT32) * (*letter == FLOW_KIND_UNICODE ? sizeof(gunichar) : 1),
                           .multiplier = 1,
                           .divisor = 1};
  gboolean is_padding = has_size && *letter == 'V' && !*rest && !*name;
  if (!is_padding && !(has_size && find_type(&field, rest)))
    return fail_dtype(reading, dtype, *letter, name);
  reading->layout->item_size += field.size;
  if (reading->layout->item_size > FLOW_BINARY_BATCH_BYTES)
    return fail_wide(reading);
  if (is_padding)
    return TRUE;
  field.natural = field.type;
  field.name = g_strdup("");
  return add_field(reading, field);
}

typedef struct {
  guint n_axes;
  gint64 axes[MOST_AXES];
} Shape;

static GVariant *get_member(GVariant *sequence, gsize index) {
  GVariant *member = NULL;
  g_variant_get_child(sequence, index, "v", &member);
  return member;
}

static gboolean read_shape(GVariant *sequence, Shape *shape) {
  if (!g_variant_is_of_type(sequence, SEQUENCE) || g_variant_n_children(sequence) > MOST_AXES)
    return FALSE;
  for (shape->n_axes = 0; shape->n_axes < g_variant_n_children(sequence); shape->n_axes++) {
    g_autoptr(GVariant) axis = get_member(sequence, shape->n_axes);
    if (!g_variant_is_of_type(axis, G_VARIANT_TYPE_INT64))
      return FALSE;
    shape->axes[shape->n_axes] = g_variant_get_int64(axis);
  }
  return TRUE;
}

/* The product of the axes from `first` on, or more than any row has room for. */
static gsize count_cells(const Shape *shape, guint first) {
  gsize count = 1;
  for (guint i = first; i < shape->n_axes; i++)
    count = MIN(count * MIN(shape->axes[i], G_MAXINT32), G_MAXINT32);
  return count;
}

/* Replaces the fields from `first` on with `count` sets of them, each `step` bytes after the last. A set's names start
 * with `stem`, and then its number if `is_numbered`. */
static gboolean repeat_fields(Reading *reading, guint first, gsize count, gsize step, const char *stem,
                              gboolean is_numbered) {
  GArray *fields = reading->layout->fields;
  guint n_models = fields->len - first;
  g_autoptr(FlowBinaryLayout) models = flow_binary_layout_new();
  for (guint i = 0; i < n_models; i++) {
    g_array_append_val(models->fields, *flow_binary_field(reading->layout, first + i));
    reading->name_bytes -= strlen(g_steal_pointer(&flow_binary_field(reading->layout, first + i)->name));
  }
  g_array_set_size(fields, first);
  for (gsize i = 0; i < count * n_models; i++) {
    FlowBinaryField field = *flow_binary_field(models, i % n_models);
    GString *name = g_string_new(stem);
    if (is_numbered)
      g_string_append_printf(name, "%" G_GSIZE_FORMAT, i / n_models);
    g_string_append_printf(name, "%s%s", name->len && *field.name ? "_" : "", field.name);
    field.name = g_string_free(name, FALSE);
    field.offset += i / n_models * step;
    if (!add_field(reading, field))
      return FALSE;
  }
  return TRUE;
}

static gboolean read_dtype(Reading *reading, GVariant *dtype, const char *name);

/* `(name, dtype)` or `(name, dtype, shape)`, where the name may be `(title, name)`. */
static gboolean read_member(Reading *reading, GVariant *member) {
  gsize n_parts = g_variant_is_of_type(member, SEQUENCE) ? g_variant_n_children(member) : 0;
  if (n_parts != 2 && n_parts != 3)
    return fail_damaged(reading);
  g_autoptr(GVariant) label = get_member(member, 0);
  g_autoptr(GVariant) dtype = get_member(member, 1);
  g_autoptr(GVariant) axes = n_parts == 3 ? get_member(member, 2) : NULL;
  gboolean has_title = g_variant_is_of_type(label, SEQUENCE) && g_variant_n_children(label) == 2;
  g_autoptr(GVariant) name = has_title ? get_member(label, 1) : g_variant_ref(label);
  Shape shape = {0};
  if (!g_variant_is_of_type(name, G_VARIANT_TYPE_STRING) || (axes && !read_shape(axes, &shape)))
    return fail_damaged(reading);

  FlowBinaryLayout *layout = reading->layout;
  guint first = layout->fields->len;
  gsize start = layout->item_size;
  if (!read_dtype(reading, dtype, g_variant_get_string(name, NULL)))
    return FALSE;
  gsize step = layout->item_size - start;
  gsize count = count_cells(&shape, 0);
  layout->item_size = start + count * step;
  if (layout->item_size > FLOW_BINARY_BATCH_BYTES)
    return fail_wide(reading);
  g_autofree char *stem = g_strconcat(g_variant_get_string(name, NULL), shape.n_axes ? "_" : "", NULL);
  return repeat_fields(reading, first, count, step, stem, shape.n_axes > 0);
}

/* Adds its fields, with the names that they have within it. */
static gboolean read_dtype(Reading *reading, GVariant *dtype, const char *name) {
  if (g_variant_is_of_type(dtype, G_VARIANT_TYPE_STRING))
    return read_scalar(reading, g_variant_get_string(dtype, NULL), name);
  if (!g_variant_is_of_type(dtype, SEQUENCE))
    return fail_damaged(reading);
  for (gsize i = 0; i < g_variant_n_children(dtype); i++) {
    g_autoptr(GVariant) member = get_member(dtype, i);
    if (!read_member(reading, member))
      return FALSE;
  }
  return TRUE;
}

/* Columns are numbered with the last axis fastest, and in Fortran order they lie with it slowest. */
static gsize find_fortran_item(const Shape *shape, gsize cell) {
  gsize item = 0;
  for (guint i = shape->n_axes - 1; i > 0; i--) {
    item = item * shape->axes[i] + cell % shape->axes[i];
    cell /= shape->axes[i];
  }
  return item;
}

static gboolean apply_shape(Reading *reading, const Shape *shape, gboolean is_fortran) {
  FlowBinaryLayout *layout = reading->layout;
  guint item_fields = layout->fields->len;
  layout->rows = shape->n_axes ? shape->axes[0] : 1;
  layout->n_items = count_cells(shape, 1);
  layout->is_fortran = is_fortran && layout->n_items > 1;
  gsize row_size = flow_binary_row_size(layout);
  if (row_size == 0 || item_fields == 0)
    return flow_fail(reading->error, FLOW_ERROR_DATA, "%s has no columns.", reading->subject);
  if (row_size > FLOW_BINARY_BATCH_BYTES)
    return fail_wide(reading);
  if (shape->n_axes > 1 && !repeat_fields(reading, 0, layout->n_items, 0, "c", TRUE))
    return FALSE;
  for (guint i = 0; i < layout->fields->len; i++) {
    FlowBinaryField *field = flow_binary_field(layout, i);
    field->item = layout->is_fortran ? find_fortran_item(shape, i / item_fields) : i / item_fields;
    if (!*field->name) {
      g_free(field->name);
      field->name = g_strdup("value");
    }
  }
  return TRUE;
}

static char *decode_text(const guint8 *header, gsize size) {
  const char *text = (const char *)header + find_text(header[MAJOR_AT]);
  gssize length = (const char *)header + size - text;
  if (header[MAJOR_AT] == 3)
    return g_utf8_validate(text, length, NULL) ? g_strndup(text, length) : NULL;
  return g_convert(text, length, "UTF-8", "ISO-8859-1", NULL, NULL, NULL);
}

FlowBinaryLayout *flow_npy_header_parse(const guint8 *header, gsize size, const char *subject, GError **error) {
  g_autoptr(FlowBinaryLayout) layout = flow_binary_layout_new();
  Reading reading = {layout, 0, subject, error};
  g_autofree char *text = decode_text(header, size);
  g_autoptr(GVariant) keys = text ? flow_literal_parse(text) : NULL;
  gboolean has_keys = keys && g_variant_is_of_type(keys, G_VARIANT_TYPE_VARDICT) && g_variant_n_children(keys) == 3;
  g_autoptr(GVariant) dtype = has_keys ? g_variant_lookup_value(keys, "descr", NULL) : NULL;
  g_autoptr(GVariant) axes = has_keys ? g_variant_lookup_value(keys, "shape", NULL) : NULL;
  gboolean is_fortran = FALSE;
  Shape shape = {0};
  if (!dtype || !axes || !g_variant_lookup(keys, "fortran_order", "b", &is_fortran) || !read_shape(axes, &shape)) {
    fail_damaged(&reading);
    return NULL;
  }
  return read_dtype(&reading, dtype, "") && apply_shape(&reading, &shape, is_fortran) ? g_steal_pointer(&layout) : NULL;
}

static void append_dtype(GString *text, const FlowBinaryField *field) {
  g_string_append_printf(text, "'%c%c%" G_GSIZE_FORMAT "%s'", field->size == 1 ? '|' : '<', field->kind,
                         field->size / (field->kind == FLOW_KIND_UNICODE ? sizeof(gunichar) : 1),
                         field->kind == FLOW_KIND_TIME ? "[ns]" : "");
}

gboolean flow_npy_is_matrix(const FlowBinaryLayout *layout) {
  const FlowBinaryField *first = flow_binary_field(layout, 0);
  for (guint i = 0; i < layout->fields->len; i++) {
    const FlowBinaryField *field = flow_binary_field(layout, i);
    g_autofree char *name = g_strdup_printf("c%u", i);
    if (field->type != first->type || !g_str_equal(field->name, name))
      return FALSE;
  }
  return TRUE;
}

static void append_structure(GString *text, const FlowBinaryLayout *layout) {
  for (guint i = 0; i < layout->fields->len; i++) {
    g_string_append(text, i ? ", (" : "[(");
    flow_literal_append_string(text, flow_binary_field(layout, i)->name);
    g_string_append(text, ", ");
    append_dtype(text, flow_binary_field(layout, i));
    g_string_append_c(text, ')');
  }
  g_string_append_c(text, ']');
}

GString *flow_npy_header_format(const FlowBinaryLayout *layout, gint64 rows) {
  enum { COUNT_DIGITS = 19 };
  gboolean has_two_axes = flow_npy_is_matrix(layout);
  GString *text = g_string_new("{'descr': ");
  if (has_two_axes || (layout->fields->len == 1 && g_str_equal(flow_binary_field(layout, 0)->name, "value")))
    append_dtype(text, flow_binary_field(layout, 0));
  else
    append_structure(text, layout);
  g_string_append(text, ", 'fortran_order': False, 'shape': (");
  gsize before_count = text->len;
  g_string_append_printf(text, "%" G_GINT64_FORMAT, rows);
  gsize spare = COUNT_DIGITS - (text->len - before_count);
  if (has_two_axes)
    g_string_append_printf(text, ", %u), }", layout->fields->len);
  else
    g_string_append(text, ",), }");

  guint8 prefix[FLOW_NPY_PREFIX] = FLOW_NPY_MAGIC;
  prefix[MAJOR_AT] = text->len + spare + ALIGNMENT <= G_MAXUINT16 ? 1 : 2;
  gsize start = find_text(prefix[MAJOR_AT]);
  gsize length = (start + text->len + spare + ALIGNMENT) / ALIGNMENT * ALIGNMENT - start;
  g_string_append_printf(text, "%*s", (int)(length - text->len), "\n");
  flow_scalar_store(FLOW_TYPE_U32, prefix + LENGTH_AT, (FlowScalar){.u = length});
  return g_string_prepend_len(text, (const char *)prefix, (gssize)start);
}
