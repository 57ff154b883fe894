#include "common/formats/binary/layout.h"

#include "common/formats/escape.h"
#include "common/types/error.h"
#include "common/types/suggest.h"

#include <string.h>

static void clear_field(gpointer field) {
  g_free(((FlowBinaryField *)field)->name);
}

FlowBinaryLayout *flow_binary_layout_new(void) {
  FlowBinaryLayout *layout = g_new(FlowBinaryLayout, 1);
  *layout = (FlowBinaryLayout){g_array_new(FALSE, FALSE, sizeof(FlowBinaryField)), .n_items = 1, .rows = -1};
  g_array_set_clear_func(layout->fields, clear_field);
  return layout;
}

static FlowKind kind_of(FlowType type) {
  return flow_type_is_signed(type)     ? FLOW_KIND_SIGNED
         : flow_type_is_unsigned(type) ? FLOW_KIND_UNSIGNED
         : flow_type_is_float(type)    ? FLOW_KIND_FLOAT
         : type == FLOW_TYPE_BOOL      ? FLOW_KIND_BOOL
         : type == FLOW_TYPE_TIMESTAMP ? FLOW_KIND_TIME
                                       : FLOW_KIND_UNICODE;
}

FlowBinaryLayout *flow_binary_layout_new_packed(const FlowSchema *schema, const guint32 *widths) {
  FlowBinaryLayout *layout = flow_binary_layout_new();
  for (guint i = 0; i < schema->n_fields; i++) {
    FlowType type = schema->fields[i].type;
    FlowBinaryField field = {g_strdup(schema->fields[i].name),
                             type,
                             type,
                             kind_of(type),
                             .offset = layout->item_size,
                             .size = type == FLOW_TYPE_STRING ? widths[i] * sizeof(gunichar) : flow_type_size(type),
                             .multiplier = 1,
                             .divisor = 1};
    g_array_append_val(layout->fields, field);
    layout->item_size += field.size;
  }
  return layout;
}

void flow_binary_layout_free(FlowBinaryLayout *layout) {
  g_array_unref(layout->fields);
  g_free(layout);
}

static gboolean rename_fields(FlowBinaryLayout *layout, GStrv names, const char *subject, GError **error) {
  if (g_strv_length(names) != layout->fields->len)
    return flow_fail(error, FLOW_ERROR_SETTING, "names has %u names, but %s has %u columns.", g_strv_length(names),
                     subject, layout->fields->len);
  for (guint i = 0; names[i]; i++) {
    g_free(flow_binary_field(layout, i)->name);
    flow_binary_field(layout, i)->name = g_strdup(names[i]);
  }
  return TRUE;
}

static gboolean fail_unknown_column(const FlowBinaryLayout *layout, const char *name, const char *subject,
                                    GError **error) {
  g_autofree char **names = g_new0(char *, layout->fields->len + 1);
  for (guint i = 0; i < layout->fields->len; i++)
    names[i] = flow_binary_field(layout, i)->name;
  const char *nearest = flow_suggest(name, (const char *const *)names, layout->fields->len);
  g_autofree char *offer = nearest ? g_strdup(nearest) : g_strjoinv(", ", names);
  g_autofree char *shown = flow_escape_quote(offer, strlen(offer));
  return flow_fail(error, FLOW_ERROR_SETTING, "%s has no column '%s', which is in types. %s %s%s", subject, name,
                   nearest ? "Did you mean" : "Its columns are", shown, nearest ? "?" : ".");
}

/* Numbers do not say what unit of time they count, and text needs a parser. */
static gboolean can_convert(FlowType from, FlowType to) {
  return from == to || (from < FLOW_TYPE_TIMESTAMP && to < FLOW_TYPE_TIMESTAMP);
}

FlowSchema *flow_binary_layout_settle(FlowBinaryLayout *layout, GStrv names, const FlowSchema *types,
                                      const char *subject, GError **error) {
  if (names && !rename_fields(layout, names, subject, error))
    return NULL;
  g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
  for (guint i = 0; i < layout->fields->len; i++) {
    FlowBinaryField *field = flow_binary_field(layout, i);
    if (!g_hash_table_insert(by_name, field->name, field)) {
      g_autofree char *shown = flow_escape_quote(field->name, strlen(field->name));
      flow_fail(error, FLOW_ERROR_DATA, "%s has two columns called %s. Set names.", subject, shown);
      return NULL;
    }
  }
  for (guint i = 0; i < types->n_fields; i++) {
    const FlowField *wanted = &types->fields[i];
    FlowBinaryField *field = g_hash_table_lookup(by_name, wanted->name);
    if (!field) {
      fail_unknown_column(layout, wanted->name, subject, error);
      return NULL;
    }
    if (!can_convert(field->natural, wanted->type)) {
      flow_fail(
          error, FLOW_ERROR_SETTING,
          "%s holds '%s' as %s, which types cannot turn into %s: it converts only numbers and bools. Use flowmap.",
          subject, field->name, flow_type_name(field->natural), flow_type_name(wanted->type));
      return NULL;
    }
    field->type = wanted->type;
  }
  FlowSchema *schema = flow_schema_new();
  for (guint i = 0; i < layout->fields->len; i++)
    flow_schema_append(schema, flow_binary_field(layout, i)->name, flow_binary_field(layout, i)->type);
  return schema;
}
