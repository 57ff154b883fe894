#include "plugins/arrow/fields.h"

#include "common/formats/escape.h"
#include "common/formats/naming.h"
#include "common/types/error.h"

#include <string.h>

enum { LONGEST_DESCRIPTION = 80 };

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

static gboolean check_types(const char *subject, GStrv names, const FlowSchema *types, GError **error) {
  g_autofree char **declared = g_new0(char *, types->n_fields + 1);
  for (guint i = 0; i < types->n_fields; i++)
    declared[i] = types->fields[i].name;
  return flow_naming_check_known(subject, names, declared, "types", error);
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
                                     const FlowKeep *keep, const FlowSchema *earlier, FlowArrowField **fields,
                                     GError **error) {
  const struct ArrowSchema *arrow = flow_arrow_source_schema(source);
  g_auto(GStrv) names = flow_arrow_name_columns(arrow);
  if (!check_types(subject, names, types, error) || !flow_keep_check(keep, subject, names, error))
    return NULL;
  g_autoptr(FlowSchema) schema = flow_schema_new();
  *fields = g_renew(FlowArrowField, *fields, arrow->n_children);
  for (guint i = 0; names[i]; i++) {
    if (!flow_keep_has(keep, names[i], strlen(names[i])))
      continue;
    FlowArrowField *field = &(*fields)[schema->n_fields];
    gboolean is_read = flow_arrow_field_read(arrow->children[i], field);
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
