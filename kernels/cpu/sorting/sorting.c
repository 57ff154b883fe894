#include "common/batch/stats.h"
#include "kernels/cpu/memory.h"
#include "kernels/cpu/pass.h"
#include "kernels/cpu/primitives.h"
#include "kernels/cpu/sorting/methods.h"

static guint64 room(G_GNUC_UNUSED FlowStream *stream) {
  return flow_cpu_memory_room();
}

typedef struct {
  const FlowGraph *graph;
  const FlowOutput *outputs;
  gint64 first;
} Part;

static gsize output_size(const FlowGraph *graph, guint output) {
  return flow_type_size(flow_graph_root(graph, 1 + output)->type);
}

static gboolean store_block(gpointer data, const FlowBlock *block) {
  const Part *part = data;
  for (guint i = 0; i < part->graph->n_roots - 1; i++) {
    gsize size = output_size(part->graph, i);
    flow_vector_store(part->outputs[i].storage->data + (gsize)(part->first + block->first) * size, block->roots[i],
                      size, block->rows);
  }
  return TRUE;
}

static gboolean evaluate_part(FlowStream *stream, const FlowView *view, FlowOutput *outputs, gint64 first, gint64 rows,
                              GError **error) {
  gint64 began = flow_stats_clock();
  guint count = view->graph->n_roots - 1;
  for (guint i = 0; i < count; i++) {
    if (!outputs[i].storage)
      outputs[i].storage = flow_cpu_memory_new(rows, output_size(view->graph, i), error);
    if (!outputs[i].storage)
      return FALSE;
  }
  flow_pass_run(stream,
                &(FlowPass){view, 1, count, NULL, store_block, &(Part){view->graph, outputs, first}, 0.5 * count});
  flow_pass_report(stream, "evaluate", view->trail, view->rows, began);
  return TRUE;
}

static gint64 longest_segment(G_GNUC_UNUSED FlowStream *stream) {
  return FLOW_SORT_MOST_ROWS;
}

const FlowSortingMethods flow_cpu_sorting = {
    .room = room,
    .evaluate_part = evaluate_part,
    .order = flow_cpu_order,
    .sort_values = flow_cpu_sort_values,
    .longest_segment = longest_segment,
    .sort_segments = flow_cpu_sort_segments,
};
