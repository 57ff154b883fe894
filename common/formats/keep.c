#include "common/formats/keep.h"

#include "common/expr/syntax.h"
#include "common/formats/naming.h"
#include "common/types/error.h"

#include <string.h>

void flow_keep_free(FlowKeep *keep) {
  g_strfreev(keep->names);
  flow_dictionary_unref(keep->lookup);
  g_clear_pointer(&keep->schema, flow_schema_unref);
  g_free(keep->fields);
  g_free(keep);
}

/* As in flowmap, a column such as avg(x) is kept by its text. */
static gboolean add_item(FlowKeep *keep, const FlowItem *item, GError **error) {
  guint32 count = flow_dictionary_size(keep->lookup);
  if (item->is_named)
    return flow_syntax_fail(item->expression, error, "keep takes only names of columns. Rename them in flowmap.");
  if (flow_dictionary_add(keep->lookup, item->name, strlen(item->name)) < count)
    return flow_syntax_fail(item->expression, error, "The column '%s' is kept twice.", item->name);
  keep->names[count] = g_strdup(item->name);
  return TRUE;
}

gboolean flow_keep_read(const char *text, FlowKeep **keep, GError **error) {
  g_autoptr(GPtrArray) items = flow_parse_optional_items(text, error);
  *keep = NULL;
  if (!items || items->len == 0)
    return items != NULL;
  *keep = g_new(FlowKeep, 1);
  **keep = (FlowKeep){g_new0(char *, items->len + 1), flow_dictionary_new(), .fields = g_new(guint, items->len)};
  for (guint i = 0; *keep && i < items->len; i++)
    if (!add_item(*keep, items->pdata[i], error))
      g_clear_pointer(keep, flow_keep_free);
  return *keep != NULL;
}

gboolean flow_keep_is_declared(const FlowKeep *keep, const FlowSchema *types) {
  for (guint i = 0; keep && keep->names[i]; i++)
    if (flow_schema_find(types, keep->names[i]) < 0)
      return FALSE;
  return keep != NULL;
}

gboolean flow_keep_check(const FlowKeep *keep, const char *subject, GStrv names, GError **error) {
  return !keep || flow_naming_check_known(subject, names, keep->names, "keep", error);
}

static gboolean fail_missing(const FlowSchema *schema, const char *name, const char *subject, GError **error) {
  const char *reason = flow_schema_find_unread(schema, name);
  if (reason)
    return flow_fail(error, FLOW_ERROR_SETTING, "%s: column '%s', which is in keep, %s", subject, name, reason);
  g_autofree char **names = g_new0(char *, schema->n_fields + 1);
  for (guint i = 0; i < schema->n_fields; i++)
    names[i] = schema->fields[i].name;
  return flow_naming_fail_unknown(subject, names, name, "keep", error);
}

static FlowSchema *find_fields(FlowKeep *keep, const FlowSchema *given, const char *subject, GError **error) {
  g_autoptr(FlowSchema) schema = flow_schema_new();
  for (guint i = 0; keep->names[i]; i++) {
    gint field = flow_schema_find(given, keep->names[i]);
    if (field < 0) {
      fail_missing(given, keep->names[i], subject, error);
      return NULL;
    }
    keep->fields[i] = (guint)field;
    flow_schema_append(schema, keep->names[i], given->fields[field].type);
  }
  return g_steal_pointer(&schema);
}

FlowBatch *flow_keep_apply(FlowKeep *keep, FlowBatch *batch, const char *subject, GError **error) {
  if (!keep)
    return batch;
  g_autoptr(FlowBatch) given = batch;
  if (!keep->schema && !(keep->schema = find_fields(keep, given->schema, subject, error)))
    return NULL;
  g_autofree FlowColumn *columns = g_new(FlowColumn, keep->schema->n_fields);
  for (guint i = 0; i < keep->schema->n_fields; i++)
    flow_batch_get_column(given, keep->fields[i], &columns[i]);
  keep->rows += given->view.rows;
  return flow_batch_new_stored(keep->schema, given->device, columns, given->view.rows, keep->rows - given->view.rows);
}
