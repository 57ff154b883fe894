#include "kernels/operators/exchange/cargo.h"

#include "common/batch/store.h"

/* A sum of so many times the row index, and an offset. */
typedef struct {
  guint indices;
  guint64 offset;
} Sum;

static gboolean add_up(const FlowView *view, FlowRef ref, Sum *sum) {
  const FlowNode *node = &view->graph->nodes[ref];
  switch (node->op) {
  case FLOW_OP_INDEX: sum->indices++; return TRUE;
  case FLOW_OP_CONSTANT: sum->offset += node->constant.u; return TRUE;
  case FLOW_OP_SCALAR: sum->offset += view->bindings[node->slot].scalar.u; return TRUE;
  case FLOW_OP_ADD: return add_up(view, node->operands[0], sum) && add_up(view, node->operands[1], sum);
  default: return FALSE;
  }
}

gboolean flow_batch_get_first_row(const FlowBatch *batch, gint64 *first_row) {
  const FlowView *view = &batch->view;
  Sum sum = {0, (guint64)view->start};
  gboolean counts_up = flow_node_is_true(flow_graph_root(view->graph, FLOW_ROOT_PREDICATE)) &&
                       add_up(view, view->graph->roots[FLOW_ROOT_ROW], &sum) && sum.indices == 1;
  *first_row = (gint64)sum.offset;
  return counts_up;
}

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
