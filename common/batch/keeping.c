#include "common/batch/keeping.h"

/* About what a buffer's batch and its records of storage take, however few its rows. */
enum { BYTES_OF_A_BATCH = 256, BYTES_OF_A_SLOT = 128 };

static guint64 count_storage(const FlowView *view, FlowBudget *budget, guint first_place, guint64 *own_bytes) {
  guint64 bytes = 0;
  const FlowStorage *previous = NULL;
  for (guint i = 0; i < view->graph->n_slots; i++) {
    /* Columns that share their memory, as those of packed records do, come one after another. */
    const FlowStorage *storage = view->bindings[i].storage;
    if (!storage || storage == previous)
      continue;
    previous = storage;
    if (storage->charge.budget == budget)
      *own_bytes += storage->size;
    else if (!flow_budget_meet_part(budget, first_place + i, storage))
      bytes += storage->size;
  }
  return bytes;
}

static FlowBatch *keep(const FlowBatch *batch, guint64 least_bytes) {
  FlowBatch *kept = flow_batch_slice(batch, 0, batch->view.rows);
  kept->is_passing = batch->is_passing;
  FlowBudget *budget = flow_budget_current();
  if (!budget)
    return kept;
  guint64 own_bytes = 0;
  guint64 bytes = count_storage(&batch->view, budget, batch->schema->n_fields, &own_bytes);
  flow_charge_set(&kept->rows_charge, batch->device, MAX(bytes, least_bytes - MIN(own_bytes, least_bytes)));
  guint64 on_host = BYTES_OF_A_BATCH + (guint64)BYTES_OF_A_SLOT * batch->view.graph->n_slots;
  for (guint i = 0; i < batch->schema->n_fields; i++)
    if (batch->dictionaries[i] && !flow_budget_meet_part(budget, i, batch->dictionaries[i]))
      on_host += flow_dictionary_bytes(batch->dictionaries[i]);
  flow_charge_set(&kept->host_charge, NULL, on_host);
  return kept;
}

FlowBatch *flow_batch_keep(const FlowBatch *batch) {
  return keep(batch, 0);
}

guint64 flow_batch_stored_bytes(const FlowBatch *batch) {
  gint64 row_bytes = 0;
  for (guint i = 0; i < batch->schema->n_fields; i++)
    row_bytes += (gint64)flow_type_size(batch->schema->fields[i].type);
  return row_bytes > 0 && batch->view.rows > G_MAXINT64 / row_bytes ? G_MAXINT64 : row_bytes * batch->view.rows;
}

/* A filter may drop nearly all. */
FlowBatch *flow_batch_keep_to_store(const FlowBatch *batch) {
  gboolean keeps_all = flow_node_is_true(flow_graph_root(batch->view.graph, FLOW_ROOT_PREDICATE));
  return keep(batch, keeps_all ? flow_batch_stored_bytes(batch) : 0);
}

static void release(FlowCharge *charge, const FlowBudget *budget) {
  if (charge->budget == budget)
    flow_charge_clear(charge);
}

void flow_batch_give_away(FlowBatch *batch, const FlowBudget *budget) {
  if (flow_budget_is_empty(budget))
    return;
  release(&batch->rows_charge, budget);
  release(&batch->host_charge, budget);
  for (guint i = 0; i < batch->view.graph->n_slots; i++)
    if (batch->view.bindings[i].storage)
      release(&batch->view.bindings[i].storage->charge, budget);
}
