#include "common/types/schema.h"

#include "common/types/error.h"

#include <string.h>

enum { LEAST_INDEXED_FIELDS = 32 };

FlowSchema *flow_schema_new(void) {
  return g_atomic_rc_box_new0(FlowSchema);
}

FlowSchema *flow_schema_new_unframed(const FlowSchema *model) {
  FlowSchema *schema = flow_schema_new();
  *schema = (FlowSchema){.sample_rate = model->sample_rate, .media = model->media};
  for (guint i = 0; i < model->n_unread; i++)
    flow_schema_add_unread(schema, model->unread[i].name, model->unread[i].reason);
  return schema;
}

FlowSchema *flow_schema_new_shaped_as(const FlowSchema *model) {
  FlowSchema *schema = flow_schema_new_unframed(model);
  schema->width = model->width;
  schema->height = model->height;
  return schema;
}

FlowSchema *flow_schema_ref(FlowSchema *schema) {
  return g_atomic_rc_box_acquire(schema);
}

static void clear_schema(gpointer data) {
  FlowSchema *schema = data;
  for (guint i = 0; i < schema->n_fields; i++)
    g_free(schema->fields[i].name);
  g_free(schema->fields);
  g_clear_pointer(&schema->places, g_hash_table_unref);
  flow_schema_forget_unread(schema);
}

void flow_schema_unref(FlowSchema *schema) {
  g_atomic_rc_box_release_full(schema, clear_schema);
}

static gint find_unread(const FlowSchema *schema, const char *name) {
  for (guint i = 0; i < schema->n_unread; i++)
    if (strcmp(schema->unread[i].name, name) == 0)
      return (gint)i;
  return -1;
}

static void remove_unread(FlowSchema *schema, guint index) {
  FlowUnread *unread = &schema->unread[index];
  g_hash_table_remove(schema->reasons, unread->name);
  g_free(unread->name);
  g_free(unread->reason);
  memmove(unread, unread + 1, (--schema->n_unread - index) * sizeof *unread);
}

/* For one more than `count`. The room doubles. */
static gpointer make_room(gpointer items, guint count, gsize size) {
  return count & (count - 1) ? items : g_realloc_n(items, MAX(2 * (gsize)count, 1), size);
}

static void index_fields(FlowSchema *schema) {
  guint first = schema->places ? schema->n_fields - 1 : 0;
  if (!schema->places)
    schema->places = g_hash_table_new(g_str_hash, g_str_equal);
  for (guint i = first; i < schema->n_fields; i++)
    if (!g_hash_table_contains(schema->places, schema->fields[i].name))
      g_hash_table_insert(schema->places, schema->fields[i].name, GUINT_TO_POINTER(i + 1));
}

void flow_schema_append(FlowSchema *schema, const char *name, FlowType type) {
  schema->fields = make_room(schema->fields, schema->n_fields, sizeof(FlowField));
  schema->fields[schema->n_fields++] = (FlowField){g_strdup(name), type};
  if (schema->n_fields >= LEAST_INDEXED_FIELDS)
    index_fields(schema);
  if (flow_schema_find_unread(schema, name))
    remove_unread(schema, (guint)find_unread(schema, name));
}

gint flow_schema_find(const FlowSchema *schema, const char *name) {
  if (schema->places)
    return GPOINTER_TO_INT(g_hash_table_lookup(schema->places, name)) - 1;
  for (guint i = 0; i < schema->n_fields; i++)
    if (strcmp(schema->fields[i].name, name) == 0)
      return (gint)i;
  return -1;
}

gboolean flow_schema_equal(const FlowSchema *a, const FlowSchema *b) {
  if (a == b)
    return TRUE;
  if (a->n_fields != b->n_fields || a->width != b->width || a->height != b->height ||
      a->sample_rate != b->sample_rate || a->media != b->media || a->n_unread != b->n_unread)
    return FALSE;
  for (guint i = 0; i < a->n_fields; i++)
    if (a->fields[i].type != b->fields[i].type || strcmp(a->fields[i].name, b->fields[i].name) != 0)
      return FALSE;
  for (guint i = 0; i < a->n_unread; i++)
    if (strcmp(a->unread[i].name, b->unread[i].name) != 0)
      return FALSE;
  return TRUE;
}

void flow_schema_add_unread(FlowSchema *schema, const char *name, const char *reason) {
  if (flow_schema_find(schema, name) >= 0 || flow_schema_find_unread(schema, name))
    return;
  schema->unread = make_room(schema->unread, schema->n_unread, sizeof(FlowUnread));
  FlowUnread unread = schema->unread[schema->n_unread++] = (FlowUnread){g_strdup(name), g_strdup(reason)};
  if (!schema->reasons)
    schema->reasons = g_hash_table_new(g_str_hash, g_str_equal);
  g_hash_table_insert(schema->reasons, unread.name, unread.reason);
}

void flow_schema_forget_unread(FlowSchema *schema) {
  while (schema->n_unread > 0)
    remove_unread(schema, schema->n_unread - 1);
  g_clear_pointer(&schema->unread, g_free);
  g_clear_pointer(&schema->reasons, g_hash_table_unref);
}

const char *flow_schema_find_unread(const FlowSchema *schema, const char *name) {
  return schema->reasons ? g_hash_table_lookup(schema->reasons, name) : NULL;
}

gboolean flow_schema_check_all_read(const FlowSchema *schema, GError **error) {
  if (schema->n_unread == 0)
    return TRUE;
  g_autofree char *others = g_strdup_printf(" and %u more that cannot be read", schema->n_unread - 1);
  return flow_fail(error, FLOW_ERROR_DATA,
                   "Column '%s' %s To do without it%s, choose the columns with flowmap keep=\"...\".",
                   schema->unread[0].name, schema->unread[0].reason, schema->n_unread > 1 ? others : "");
}

static void append_name(GString *text, const char *name) {
  gboolean is_plain = *name != '\0';
  for (const char *c = name; *c; c++)
    is_plain = is_plain && (g_ascii_isalnum(*c) || *c == '_');
  if (is_plain) {
    g_string_append(text, name);
    return;
  }
  g_string_append_c(text, '\'');
  for (const char *c = name; *c; c++)
    g_string_append_len(text, *c == '\'' ? "''" : c, *c == '\'' ? 2 : 1);
  g_string_append_c(text, '\'');
}

char *flow_schema_to_string(const FlowSchema *schema) {
  GString *text = g_string_new(NULL);
  for (guint i = 0; i < schema->n_fields; i++) {
    g_string_append(text, i ? ", " : "");
    append_name(text, schema->fields[i].name);
    g_string_append_printf(text, ":%s", flow_type_name(schema->fields[i].type));
  }
  return g_string_free(text, FALSE);
}

static const char *skip_space(const char *text) {
  while (g_ascii_isspace(*text))
    text++;
  return text;
}

/* The text before the next of `stops`, trimmed. */
static char *read_until(const char **cursor, const char *stops) {
  gsize length = strcspn(*cursor, stops);
  char *word = g_strstrip(g_strndup(*cursor, length));
  *cursor += length;
  return word;
}

/* NULL for an unclosed quote. */
static char *read_name(const char **cursor) {
  if (**cursor != '\'')
    return read_until(cursor, ",:");
  g_autoptr(GString) name = g_string_new(NULL);
  for (const char *c = *cursor + 1; *c; c++) {
    if (*c == '\'' && *++c != '\'') {
      *cursor = skip_space(c);
      return g_string_free(g_steal_pointer(&name), FALSE);
    }
    g_string_append_c(name, *c);
  }
  return NULL;
}

static gboolean read_field(FlowSchema *schema, const char **cursor, GHashTable *seen, GError **error) {
  const char *begin = *cursor = skip_space(*cursor);
  g_autofree char *name = read_name(cursor);
  if (!name)
    return flow_fail(error, FLOW_ERROR_SETTING, "The quote is not closed in: %s", begin);
  if (**cursor != ':' || *cursor == begin)
    return flow_fail(error, FLOW_ERROR_SETTING, "Expected name:type, such as x:f32, %s%s",
                     *begin ? "at: " : "after the last comma", begin);
  ++*cursor;
  g_autofree char *type_name = read_until(cursor, ",");
  FlowType type;
  if (!flow_type_from_name(type_name, &type))
    return flow_fail(error, FLOW_ERROR_SETTING,
                     "Unknown type '%s' for column '%s'. The types are bool, i8 to i64, u8 to u64, f32, f64, "
                     "timestamp and string.",
                     type_name, name);
  flow_schema_append(schema, name, type);
  if (!g_hash_table_add(seen, schema->fields[schema->n_fields - 1].name))
    return flow_fail(error, FLOW_ERROR_SETTING, "Column '%s' is listed twice.", name);
  return TRUE;
}

FlowSchema *flow_schema_from_string(const char *text, GError **error) {
  if (!g_utf8_validate(text, -1, NULL)) {
    flow_fail(error, FLOW_ERROR_SETTING, "The list of columns and types is not valid UTF-8.");
    return NULL;
  }
  g_autoptr(FlowSchema) schema = flow_schema_new();
  g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
  const char *cursor = skip_space(text);
  for (gboolean more = *cursor != '\0'; more; more = *cursor++ == ',')
    if (!read_field(schema, &cursor, seen, error))
      return NULL;
  return g_steal_pointer(&schema);
}

char *flow_schema_unread_to_string(const FlowSchema *schema) {
  GString *text = g_string_new(NULL);
  for (guint i = 0; i < schema->n_unread; i++) {
    g_string_append(text, i ? ", " : "");
    append_name(text, schema->unread[i].name);
    g_string_append_c(text, ':');
    append_name(text, schema->unread[i].reason);
  }
  return g_string_free(text, FALSE);
}

gboolean flow_schema_unread_from_string(FlowSchema *schema, const char *text, GError **error) {
  for (const char *cursor = skip_space(text); *cursor; cursor = skip_space(cursor + (*cursor == ','))) {
    g_autofree char *name = read_name(&cursor);
    g_autofree char *reason = name && *cursor++ == ':' ? read_name(&cursor) : NULL;
    if (!reason || !g_utf8_validate(name, -1, NULL) || !g_utf8_validate(reason, -1, NULL))
      return flow_fail(error, FLOW_ERROR_DATA, "Unread columns must be listed as name:'reason', in UTF-8.");
    flow_schema_add_unread(schema, name, reason);
  }
  return TRUE;
}
