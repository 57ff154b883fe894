#include "kernels/operators/exchange/cargo.h"

#include "common/batch/store.h"
#include "kernels/operators/joining/feed.h"

FlowSchema *flow_cargo_schema(const FlowSchema *schema) {
  FlowSchema *longer = flow_schema_new();
  for (guint i = 0; i < schema->n_fields; i++)
    flow_schema_append(longer, schema->fields[i].name, schema->fields[i].type);
  flow_schema_append(longer, FLOW_HIDDEN "row", FLOW_TYPE_I64);
  return longer;
}

static FlowBatch *store_with_row(FlowWorkspace *work, const FlowBatch *batch, const FlowRef *position, GError **error) {
  guint n_columns = batch->schema->n_fields;
  const FlowRef *imported = flow_work_import(work, &batch->view, position);
  FlowRef row[] = {imported[FLOW_ROOT_ROW], flow_build_bool(work->builder, TRUE)};
  FlowRef *roots = flow_work_join(work, imported, FLOW_N_ROOTS(n_columns), row, G_N_ELEMENTS(row));
  roots[FLOW_ROOT_ROW] = flow_build_index(work->builder);
  FlowDictionary **dictionaries = flow_work_allocate(work, (n_columns + 1) * sizeof(FlowDictionary *));
  for (guint i = 0; i < n_columns; i++)
    dictionaries[i] = batch->dictionaries[i];
  g_autoptr(FlowSchema) schema = flow_cargo_schema(batch->schema);
  g_autoptr(FlowBatch) deferred = flow_work_batch(work, schema, batch->view.rows, roots, dictionaries);
  return flow_workspace_check(work, error) ? flow_batch_store_dense(deferred, work->stream, error) : NULL;
}

FlowBatch *flow_cargo_new(FlowBatch *batch, FlowStream *stream, GError **error) {
  if (flow_batch_get_first_row(batch, &(gint64){0}))
    return flow_batch_store_dense(batch, stream, error);
  g_autoptr(FlowWorkspace) work = flow_workspace_new(stream);
  return store_with_row(work, batch, NULL, error);
}

FlowBatch *flow_cargo_new_reordered(FlowWorkspace *work, const FlowBatch *batch, FlowRef position, GError **error) {
  return store_with_row(work, batch, &position, error);
}

FlowBatch *flow_cargo_unload(const FlowBatch *cargo, FlowSchema *schema, FlowStream *stream) {
  g_autoptr(FlowWorkspace) work = flow_workspace_new(stream);
  FlowRef *roots = flow_work_import(work, &cargo->view, NULL);
  if (cargo->schema->n_fields > schema->n_fields)
    roots[FLOW_ROOT_ROW] = roots[FLOW_ROOT_VALUE(schema->n_fields)];
  return flow_work_batch(work, schema, cargo->view.rows, roots, cargo->dictionaries);
}
