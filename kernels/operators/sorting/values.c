#include "kernels/operators/sorting/values.h"

#include "kernels/operators/joining/concatenate.h"
#include "kernels/operators/keys.h"

gboolean flow_feed_is_values(const FlowFeed *feed, const FlowCriteria *criteria, const FlowStream *stream) {
  if (!criteria->is_column || flow_criteria_have_limit(criteria))
    return FALSE;
  for (const GList *link = feed->batches.head; link; link = link->next)
    if (!flow_node_is_true(flow_graph_root(((const FlowBatch *)link->data)->view.graph, FLOW_ROOT_VALID(0))))
      return FALSE;
  FlowType type = feed->schema->fields[0].type;
  return type == FLOW_TYPE_I32 || type == FLOW_TYPE_U32 || type == FLOW_TYPE_F32 ||
         (type == FLOW_TYPE_F64 && flow_stream_sorting(stream)->sorts_f64_values);
}

/* If the key descends, a value of the same type that sorts the other way. It is its own inverse. */
static FlowRef build_turned(const FlowCriteria *criteria, FlowBuilder *builder, FlowRef value) {
  if (!g_array_index(criteria->descends, gboolean, criteria->n_groups))
    return value;
  FlowType type = criteria->schema->fields[0].type;
  FlowRef flipped =
      flow_build_u64(builder, flow_type_is_float(type) ? (guint64)1 << (8 * flow_type_size(type) - 1) : G_MAXUINT32);
  return flow_build_from_bits(builder, type,
                              flow_build_binary(builder, FLOW_OP_BIT_XOR, flow_build_bits(builder, value), flipped));
}

/* NaNs must tie, whatever their bits. */
static FlowBatch *prepare(const FlowCriteria *criteria, const FlowBatch *batch, FlowStream *stream) {
  g_autoptr(FlowWorkspace) work = flow_workspace_new(stream);
  FlowBuilder *builder = work->builder;
  FlowRef *roots = flow_work_import(work, &batch->view, NULL);
  FlowRef value = roots[FLOW_ROOT_VALUE(0)];
  FlowType type = batch->schema->fields[0].type;
  FlowScalar nan = {.u = type == FLOW_TYPE_F32 ? 0x7fc00000 : G_GUINT64_CONSTANT(0x7ff8000000000000)};
  if (flow_type_is_float(type))
    value = flow_build_if(builder, flow_build_binary(builder, FLOW_OP_EQUAL, value, value), value,
                          flow_build_constant(builder, type, nan));
  roots[FLOW_ROOT_VALUE(0)] = build_turned(criteria, builder, value);
  return flow_work_batch(work, batch->schema, batch->view.rows, roots, NULL);
}

FlowBatch *flow_arrange_values(const FlowCriteria *criteria, FlowFeed *feed, FlowStream *stream, GError **error) {
  for (GList *link = feed->batches.head; link; link = link->next) {
    g_autoptr(FlowBatch) batch = link->data;
    link->data = prepare(criteria, batch, stream);
  }
  g_autoptr(FlowBatch) whole = flow_feed_concatenate(feed, stream, error);
  if (!whole)
    return NULL;
  const FlowNode *column = flow_graph_root(whole->view.graph, FLOW_ROOT_VALUE(0));
  FlowArray values = {column->type, whole->view.bindings[column->slot]};
  g_autoptr(FlowStorage) sorted = NULL;
  g_autoptr(FlowStorage) order = NULL;
  if (!flow_stream_sorting(stream)->sort_values(stream, &values, &sorted, &order, error))
    return NULL;

  g_autoptr(FlowWorkspace) work = flow_workspace_new(stream);
  FlowArray places = {FLOW_TYPE_U32, {order, .stride = sizeof(guint32), .length = values.binding.length}};
  values.binding.storage = sorted;
  FlowRef *roots =
      flow_criteria_move(criteria, work, whole, flow_work_gather(work, &places, flow_build_index(work->builder)));
  roots[FLOW_ROOT_VALUE(0)] = build_turned(criteria, work->builder, flow_work_column(work, &values));
  return flow_work_batch(work, criteria->schema, whole->view.rows, roots, NULL);
}
