#include "kernels/operators/frames/reuse.h"

#include "common/batch/workspace.h"

/* The instructions for each row that writing a column and reading it back are worth. */
enum { STORING_COST = 256 };

guint *flow_reuse_count_reads(const FlowGraph *stage, guint n_columns) {
  g_autofree guint *by_root = g_new0(guint, FLOW_N_ROOTS(n_columns));
  gboolean reads_others = FALSE;
  for (guint i = 0; i < stage->n_nodes; i++) {
    const FlowNode *node = &stage->nodes[i];
    if (node->op == FLOW_OP_INPUT_NEIGHBOUR || node->op == FLOW_OP_INPUT_AT) {
      by_root[node->slot]++;
      reads_others = TRUE;
    }
  }
  guint *reads = reads_others ? g_new(guint, n_columns) : NULL;
  for (guint column = 0; reads && column < n_columns; column++)
    reads[column] = MAX(by_root[FLOW_ROOT_VALUE(column)], by_root[FLOW_ROOT_VALID(column)]);
  return reads;
}

/* A column that is only loaded and converted costs nothing that storing it would save. */
static guint64 find_cost(const FlowGraph *graph, guint column) {
  g_autofree gboolean *needed = g_new0(gboolean, graph->n_nodes);
  needed[graph->roots[FLOW_ROOT_VALUE(column)]] = needed[graph->roots[FLOW_ROOT_VALID(column)]] = TRUE;
  guint64 cost = 0;
  gboolean computes = FALSE;
  for (FlowRef ref = graph->n_nodes; ref-- > 0;) {
    const FlowNode *node = &graph->nodes[ref];
    for (guint i = 0; needed[ref] && i < flow_op_arity(node->op); i++)
      needed[node->operands[i]] = TRUE;
    cost += needed[ref] ? flow_node_cost(node) + flow_node_is_column(node) : 0;
    computes |= needed[ref] && flow_op_arity(node->op) > 0 && node->op != FLOW_OP_CAST;
  }
  return computes ? cost : 0;
}

gboolean flow_reuse_store_costly(const FlowBatch *batch, const guint *reads, FlowStream *stream, FlowBatch **stored,
                                 GError **error) {
  const FlowGraph *graph = batch->view.graph;
  g_autofree guint *chosen = g_new(guint, graph->n_roots);
  guint count = 0;
  for (guint column = 0; column < batch->schema->n_fields; column++) {
    if (reads[column] == 0 || find_cost(graph, column) * reads[column] <= STORING_COST)
      continue;
    chosen[count++] = FLOW_ROOT_VALUE(column);
    if (!flow_node_is_true(flow_graph_root(graph, FLOW_ROOT_VALID(column))))
      chosen[count++] = FLOW_ROOT_VALID(column);
  }
  if (count == 0)
    return TRUE;
  g_autoptr(FlowWorkspace) work = flow_workspace_new(stream);
  FlowRef *roots = flow_work_import(work, &batch->view, NULL);
  FlowRef *outputs = flow_work_refs(work, count);
  for (guint i = 0; i < count; i++)
    outputs[i] = roots[chosen[i]];
  const FlowRef *columns = flow_work_read(work, flow_work_store(work, batch->view.rows, outputs, count), NULL);
  for (guint i = 0; i < count; i++)
    roots[chosen[i]] = columns[i];
  *stored = flow_work_batch(work, batch->schema, batch->view.rows, roots, batch->dictionaries);
  return flow_workspace_check(work, error);
}
