#include "common/formats/json/columns.h"

#include "common/formats/escape.h"
#include "common/types/decimal.h"
#include "common/types/error.h"
#include "common/types/suggest.h"

/* Each costs memory in every row, whether or not the row has it. */
enum { MOST_KEYS = 10000 };
enum { NUMBERS = 1 << FLOW_JSON_INTEGER | 1 << FLOW_JSON_FLOAT, NULLS = 1 << FLOW_JSON_NULL };

void flow_json_keys_init(FlowJsonKeys *keys) {
  *keys = (FlowJsonKeys){flow_dictionary_new(), g_array_new(FALSE, FALSE, sizeof(FlowJsonKey))};
}

void flow_json_keys_clear(FlowJsonKeys *keys) {
  g_clear_pointer(&keys->names, flow_dictionary_unref);
  g_clear_pointer(&keys->keys, g_array_unref);
}

/* The code of a name. If it is new, it starts as `types` has it. */
static guint32 add_key(const FlowJsonColumns *columns, FlowJsonKeys *keys, const char *name, gsize length) {
  guint32 code = flow_dictionary_add(keys->names, name, length);
  if (code < keys->keys->len)
    return code;
  FlowJsonKey key = {(FLOW_JSON_FITS_ANYTHING - FLOW_JSON_FITS_TIME) | columns->date_orders, .field = -1};
  guint32 index = 0;
  key.is_declared = flow_dictionary_find(columns->declared.names, name, length, &index);
  key.is_left_out = !flow_keep_has(columns->keep, name, length);
  if (key.is_left_out)
    key.fits = 0;
  if (key.is_declared)
    key.type = columns->types->fields[index].type;
  g_array_append_val(keys->keys, key);
  return code;
}

/* Keys that are left out are noted only to be suggested for a misspelt one, and to be passed over in their turn. */
static gboolean is_worth_noting(const FlowJsonColumns *columns, const FlowJsonKeys *keys, const char *name,
                                gsize length) {
  enum { MOST_LEFT_OUT = 1000 };
  guint32 code = 0;
  return keys->keys->len < MOST_LEFT_OUT || flow_keep_has(columns->keep, name, length) ||
         flow_dictionary_find(columns->declared.names, name, length, &code);
}

static guint32 add_declared(const FlowJsonColumns *columns, FlowJsonKeys *keys, guint index) {
  const char *name = columns->types->fields[index].name;
  return add_key(columns, keys, name, strlen(name));
}

gboolean flow_json_columns_init(FlowJsonColumns *columns, const FlowFormatOptions *options, GError **error) {
  *columns = (FlowJsonColumns){options, .reads_other_keys = options->other_keys != FLOW_NO};
  flow_json_keys_init(&columns->declared);
  flow_json_keys_init(&columns->seen);
  g_auto(GStrv) names = NULL;
  if (!flow_format_read_columns(options, &names, &columns->types, error) ||
      !flow_keep_read(options->keep, &columns->keep, error) ||
      !flow_notation_read_date_order(options->date_order, &columns->date_orders, error))
    return FALSE;
  if (names)
    return flow_fail(error, FLOW_ERROR_SETTING, "names is not for JSON, whose keys name its columns.");
  for (guint i = 0; i < columns->types->n_fields; i++)
    add_declared(columns, &columns->declared, i);
  return columns->reads_other_keys || columns->types->n_fields > 0 ||
         flow_fail(error, FLOW_ERROR_SETTING, "other-keys=false reads only the keys that types names. Set types.");
}

void flow_json_columns_clear(FlowJsonColumns *columns) {
  g_clear_pointer(&columns->types, flow_schema_unref);
  g_clear_pointer(&columns->keep, flow_keep_free);
  flow_json_keys_clear(&columns->declared);
  flow_json_keys_clear(&columns->seen);
}

static guint fit_integer(const char *text, gsize length) {
  enum { EXACT_DIGITS = 15, F64_BITS = 53 };
  gboolean is_negative = text[0] == '-';
  guint fits = is_negative ? 0 : FLOW_JSON_FITS_U64;
  guint64 size = 0;
  if (length <= EXACT_DIGITS)
    return fits | FLOW_JSON_FITS_I64 | FLOW_JSON_FITS_F64;
  if (!flow_decimal_parse(text + is_negative, length - is_negative, &size))
    return 0;
  return fits | (size - is_negative <= G_MAXINT64 ? FLOW_JSON_FITS_I64 : 0) |
         (size >> __builtin_ctzll(size) >> F64_BITS == 0 ? FLOW_JSON_FITS_F64 : 0);
}

/* It can be too large only with hundreds of digits, or with an exponent. */
static gboolean is_f64(const char *text, gsize length) {
  enum { SAFE_LENGTH = 300 };
  FlowScalar value;
  gboolean is_safe = length < SAFE_LENGTH && !memchr(text, 'e', length) && !memchr(text, 'E', length);
  return is_safe || flow_text_parse(FLOW_TYPE_F64, text, length, &value);
}

guint flow_json_fits(const FlowJsonMember *member, guint wanted) {
  const char *text = member->text;
  gsize length = member->length;
  gint64 times[FLOW_N_DATE_ORDERS];
  switch (wanted ? member->kind : FLOW_JSON_NULL) {
  case FLOW_JSON_NULL: return wanted;
  case FLOW_JSON_BOOL: return wanted & FLOW_JSON_FITS_BOOL;
  case FLOW_JSON_INTEGER: return wanted & fit_integer(text, length);
  case FLOW_JSON_FLOAT: return is_f64(text, length) ? wanted & FLOW_JSON_FITS_F64 : 0;
  case FLOW_JSON_STRING:
    flow_notation_trim(&text, &length);
    return length > 0 ? wanted & flow_notation_parse_time(text, length, times) : 0;
  default: return 0;
  }
}

FlowType flow_json_type_of(guint fits) {
  return fits & FLOW_JSON_FITS_BOOL   ? FLOW_TYPE_BOOL
         : fits & FLOW_JSON_FITS_I64  ? FLOW_TYPE_I64
         : fits & FLOW_JSON_FITS_U64  ? FLOW_TYPE_U64
         : fits & FLOW_JSON_FITS_F64  ? FLOW_TYPE_F64
         : fits & FLOW_JSON_FITS_TIME ? FLOW_TYPE_TIMESTAMP
                                      : FLOW_TYPE_STRING;
}

char *flow_json_describe_type(const char *name, FlowType type) {
  g_autoptr(FlowSchema) schema = flow_schema_new();
  flow_schema_append(schema, name, type);
  g_autofree char *entry = flow_schema_to_string(schema);
  GString *shown = g_string_new(NULL);
  flow_escape_append(shown, entry, strlen(entry));
  return g_string_free(shown, FALSE);
}

/* Of a declared column, only the order of its dates is in question. */
static void sight_declared(FlowJsonKey *key, const FlowJsonMember *member) {
  guint orders = key->type == FLOW_TYPE_TIMESTAMP ? flow_json_fits(member, FLOW_JSON_FITS_TIME) : 0;
  if (orders)
    key->fits &= orders;
}

void flow_json_survey_stretch(const FlowJsonColumns *columns, FlowJsonRows *rows, FlowJsonKeys *sighted) {
  while (flow_json_rows_next(rows)) {
    guint32 code = 0;
    for (gsize i = 0; i < rows->object.n_members && sighted->keys->len <= MOST_KEYS; i++, code++) {
      const FlowJsonMember *member = &rows->object.members[i];
      gsize length = 0;
      const char *name = flow_json_rows_name(rows, member, &length);
      if (!flow_json_keys_find(sighted, name, length, &code)) {
        if (!is_worth_noting(columns, sighted, name, length))
          continue;
        code = add_key(columns, sighted, name, length);
      }
      FlowJsonKey *key = flow_json_keys_get(sighted, code);
      if (key->is_declared) {
        sight_declared(key, member);
        i += member->n_inner;
      } else if (member->n_inner > 0) {
        key->has_inner_keys = TRUE;
      } else {
        key->kinds |= 1U << member->kind;
        key->fits = member->kind == FLOW_JSON_OBJECT ? key->fits : flow_json_fits(member, key->fits);
      }
    }
  }
}

gboolean flow_json_columns_add(FlowJsonColumns *columns, const FlowJsonKeys *sighted, const char *subject,
                               GError **error) {
  for (guint32 i = 0; i < sighted->keys->len; i++) {
    gsize length = 0;
    const char *name = flow_dictionary_get(sighted->names, i, &length);
    if (!is_worth_noting(columns, &columns->seen, name, length))
      continue;
    guint32 code = add_key(columns, &columns->seen, name, length);
    if (code == MOST_KEYS) {
      g_autofree char *shown = flow_escape_quote(name, length);
      return flow_fail(error, FLOW_ERROR_MEMORY,
                       "%s has more than %d different keys, such as %s. To keep an object as text, give its key the "
                       "type string in types; to read only some keys, set keep.",
                       subject, MOST_KEYS, shown);
    }
    FlowJsonKey *key = flow_json_keys_get(&columns->seen, code);
    const FlowJsonKey *more = flow_json_keys_get(sighted, i);
    key->fits &= more->fits;
    key->kinds |= more->kinds;
    key->has_inner_keys |= more->has_inner_keys;
  }
  return TRUE;
}

/* Where a key holds others, null and {} only say that those are missing. */
static guint get_kinds_of_value(const FlowJsonKey *key) {
  return key->kinds & ~(guint)(NULLS | (key->has_inner_keys ? 1 << FLOW_JSON_OBJECT : 0));
}

static gboolean is_inferred_column(const FlowJsonKey *key) {
  return !key->is_declared && (!key->has_inner_keys || get_kinds_of_value(key));
}

gboolean flow_json_columns_are_declared(const FlowJsonColumns *columns) {
  if (columns->keep)
    return flow_keep_is_declared(columns->keep, columns->types);
  for (guint32 i = 0; i < columns->seen.keys->len; i++)
    if (is_inferred_column(flow_json_keys_get(&columns->seen, i)))
      return FALSE;
  return columns->types->n_fields > 0;
}

static void infer_type(const FlowJsonColumns *columns, const char *name, FlowJsonKey *key) {
  key->kinds = get_kinds_of_value(key);
  key->fits = key->kinds & 1 << FLOW_JSON_OBJECT ? 0 : key->fits;
  /* With no value at all it is f64, so that aggregates of the column are null. */
  key->type = key->kinds ? flow_json_type_of(key->fits) : FLOW_TYPE_F64;
  if (key->type != FLOW_TYPE_STRING || !(key->kinds & NUMBERS))
    return;
  g_autofree char *shown = flow_escape_quote(name, strlen(name));
  g_autofree char *entry = flow_json_describe_type(name, FLOW_TYPE_F64);
  flow_warn(&columns->options->warner,
            "The key %s has %s, so it is read as a string. To choose, set for example types=\"%s\".", shown,
            key->kinds & ~NUMBERS ? "both numbers and other values" : "numbers that no one type holds exactly", entry);
}

/* A key may be missing from a whole file, but it is as likely to be misspelt. */
static void warn_of_absent_keys(const FlowJsonColumns *columns, const char *subject) {
  guint32 count = columns->seen.keys->len;
  g_autofree const char **names = g_new(const char *, count + 1);
  for (guint32 i = 0; i < count; i++)
    names[i] = flow_dictionary_get(columns->seen.names, i, NULL);
  for (guint i = 0; i < columns->types->n_fields && count > 0; i++) {
    const char *name = columns->types->fields[i].name;
    guint32 code = 0;
    if (flow_dictionary_find(columns->seen.names, name, strlen(name), &code) ||
        !flow_keep_has(columns->keep, name, strlen(name)))
      continue;
    const char *nearest = flow_suggest(name, names, count);
    g_autofree char *shown = nearest ? flow_escape_quote(nearest, strlen(nearest)) : NULL;
    g_autofree char *advice = nearest ? g_strdup_printf(" Did you mean %s?", shown) : g_strdup("");
    flow_warn(&columns->options->warner, "%s has no key '%s', which is in types, so that column is null.%s", subject,
              name, advice);
  }
}

static void add_field(const FlowJsonColumns *columns, FlowSchema *schema, guint32 code) {
  FlowJsonKey *key = flow_json_keys_get(&columns->seen, code);
  const char *name = flow_dictionary_get(columns->seen.names, code, NULL);
  if (key->field >= 0 || key->is_left_out)
    return;
  if (!key->is_declared)
    infer_type(columns, name, key);
  else if (!(key->fits & FLOW_JSON_FITS_TIME))
    key->fits = columns->date_orders;
  key->field = (gint)schema->n_fields;
  flow_schema_append(schema, name, key->type);
}

static gboolean check_kept(const FlowJsonColumns *columns, const char *subject, GError **error) {
  g_autofree const char **names = g_new0(const char *, columns->seen.keys->len + 1);
  for (guint32 i = 0, count = 0; i < columns->seen.keys->len; i++) {
    const FlowJsonKey *key = flow_json_keys_get(&columns->seen, i);
    if (key->is_declared || is_inferred_column(key))
      names[count++] = flow_dictionary_get(columns->seen.names, i, NULL);
  }
  return !names[0] || flow_keep_check(columns->keep, subject, (GStrv)names, error);
}

FlowSchema *flow_json_columns_conclude(FlowJsonColumns *columns, gboolean is_whole, const char *subject,
                                       GError **error) {
  g_autoptr(FlowSchema) schema = flow_schema_new();
  if (is_whole)
    warn_of_absent_keys(columns, subject);
  /* If all are declared they come in that order, which then does not depend on how many rows were seen. */
  guint32 n_by_appearance = flow_json_columns_are_declared(columns) ? 0 : columns->seen.keys->len;
  for (guint32 i = 0; i < n_by_appearance; i++) {
    const FlowJsonKey *key = flow_json_keys_get(&columns->seen, i);
    if (key->is_declared || is_inferred_column(key))
      add_field(columns, schema, i);
  }
  for (guint i = 0; i < columns->types->n_fields; i++)
    add_field(columns, schema, add_declared(columns, &columns->seen, i));
  if (!check_kept(columns, subject, error))
    return NULL;
  if (schema->n_fields > 0)
    return g_steal_pointer(&schema);
  flow_fail(error, FLOW_ERROR_DATA, "%s has no keys, so its columns are unknown. To name them, set types.", subject);
  return NULL;
}
