#include "common/batch/batch.h"

FlowBatch *flow_batch_new(FlowSchema *schema, FlowDevice *device, FlowView *view) {
  g_assert(view->graph->n_roots == FLOW_N_ROOTS(schema->n_fields));
  FlowBatch *batch = g_malloc(sizeof *batch + schema->n_fields * sizeof(FlowDictionary *));
  g_atomic_ref_count_init(&batch->references);
  batch->schema = flow_schema_ref(schema);
  batch->device = device;
  batch->view = *view;
  batch->is_passing = FALSE;
  batch->rows_charge = batch->host_charge = (FlowCharge){0};
  *view = (FlowView){0};
  for (guint i = 0; i < schema->n_fields; i++)
    batch->dictionaries[i] = NULL;
  return batch;
}

FlowBatch *flow_batch_new_like(const FlowBatch *model, FlowDevice *device, FlowView *view) {
  FlowBatch *batch = flow_batch_new(model->schema, device, view);
  for (guint i = 0; i < model->schema->n_fields; i++)
    if (model->dictionaries[i])
      batch->dictionaries[i] = flow_dictionary_ref(model->dictionaries[i]);
  return batch;
}

FlowBatch *flow_batch_new_stored(FlowSchema *schema, FlowDevice *device, const FlowColumn *columns, gint64 rows,
                                 gint64 first_row) {
  /* A binding has the number of the root that reads it. */
  guint n_roots = FLOW_N_ROOTS(schema->n_fields);
  g_autoptr(FlowBuilder) builder = flow_builder_new();
  g_autofree FlowRef *roots = g_new(FlowRef, n_roots);
  g_autofree FlowBinding *bindings = g_new0(FlowBinding, n_roots);
  roots[FLOW_ROOT_PREDICATE] = flow_build_bool(builder, TRUE);
  bindings[FLOW_ROOT_ROW].scalar.i = first_row;
  FlowRef base = flow_build_leaf(builder, FLOW_OP_SCALAR, FLOW_TYPE_I64, FLOW_ROOT_ROW);
  roots[FLOW_ROOT_ROW] = flow_build_binary(builder, FLOW_OP_ADD, flow_build_index(builder), base);
  for (guint i = 0; i < schema->n_fields; i++) {
    const FlowColumn *column = &columns[i];
    FlowType type = schema->fields[i].type;
    guint value = FLOW_ROOT_VALUE(i);
    guint valid = FLOW_ROOT_VALID(i);
    gint64 stride = column->stride ? column->stride : (gint64)flow_type_size(type);
    bindings[value] = (FlowBinding){column->values, column->offset, stride, .length = rows};
    bindings[valid] = (FlowBinding){column->validity, column->validity_offset, .length = rows};
    roots[value] = flow_build_leaf(builder, FLOW_OP_COLUMN, type, value);
    roots[valid] = column->validity ? flow_build_leaf(builder, FLOW_OP_COLUMN_BIT, FLOW_TYPE_BOOL, valid)
                                    : flow_build_bool(builder, TRUE);
  }
  FlowView view = {.rows = rows};
  flow_view_bind(&view, builder, roots, n_roots, bindings);
  FlowBatch *batch = flow_batch_new(schema, device, &view);
  for (guint i = 0; i < schema->n_fields; i++)
    if (columns[i].dictionary)
      batch->dictionaries[i] = flow_dictionary_ref(columns[i].dictionary);
  return batch;
}

FlowBatch *flow_batch_ref(FlowBatch *batch) {
  g_atomic_int_inc(&batch->references);
  return batch;
}

void flow_batch_unref(FlowBatch *batch) {
  if (!g_atomic_int_dec_and_test(&batch->references))
    return;
  for (guint i = 0; i < batch->schema->n_fields; i++)
    g_clear_pointer(&batch->dictionaries[i], flow_dictionary_unref);
  flow_charge_clear(&batch->rows_charge);
  flow_charge_clear(&batch->host_charge);
  flow_view_clear(&batch->view);
  flow_schema_unref(batch->schema);
  g_free(batch);
}

FlowBatch *flow_batch_slice(const FlowBatch *batch, gint64 first, gint64 rows) {
  g_assert(first >= 0 && rows >= 0 && rows <= batch->view.rows - first);
  FlowView view;
  flow_view_copy(&view, &batch->view);
  view.start += first;
  view.rows = rows;
  return flow_batch_new_like(batch, batch->device, &view);
}

guint64 flow_batch_bytes(const FlowBatch *batch) {
  guint64 bytes = 0;
  const FlowStorage *previous = NULL;
  for (guint i = 0; i < batch->view.graph->n_slots; i++) {
    /* Columns that share their memory, as those of packed records do, come one after another. */
    const FlowStorage *storage = batch->view.bindings[i].storage;
    if (storage && storage != previous) {
      bytes += storage->size;
      previous = storage;
    }
  }
  for (guint i = 0; i < batch->schema->n_fields; i++)
    bytes += batch->dictionaries[i] ? flow_dictionary_bytes(batch->dictionaries[i]) : 0;
  return bytes;
}

gboolean flow_batch_has_lent_storage(const FlowBatch *batch) {
  for (guint i = 0; i < batch->view.graph->n_slots; i++)
    if (batch->view.bindings[i].storage && batch->view.bindings[i].storage->is_lent)
      return TRUE;
  return FALSE;
}

gboolean flow_batch_is_lent(const FlowBatch *batch) {
  const FlowSchema *schema = batch->schema;
  return !batch->is_passing &&
         (schema->width > 0 || schema->sample_rate > 0 || schema->media || flow_batch_has_lent_storage(batch));
}

gboolean flow_batch_get_column(const FlowBatch *batch, guint index, FlowColumn *column) {
  const FlowView *view = &batch->view;
  const FlowNode *value = flow_graph_root(view->graph, FLOW_ROOT_VALUE(index));
  const FlowNode *valid = flow_graph_root(view->graph, FLOW_ROOT_VALID(index));
  if (!flow_node_is_true(flow_graph_root(view->graph, FLOW_ROOT_PREDICATE)) || value->op != FLOW_OP_COLUMN ||
      (valid->op != FLOW_OP_COLUMN_BIT && !flow_node_is_true(valid)))
    return FALSE;
  const FlowBinding *values = &view->bindings[value->slot];
  *column = (FlowColumn){values->storage, values->offset + view->start * values->stride, values->stride,
                         .dictionary = batch->dictionaries[index]};
  if (valid->op == FLOW_OP_COLUMN_BIT) {
    column->validity = view->bindings[valid->slot].storage;
    column->validity_offset = view->bindings[valid->slot].offset + view->start;
  }
  return TRUE;
}
