#include "kernels/cuda/kernel.h"
#include "kernels/cuda/memory.h"
#include "kernels/cuda/primitives.h"
#include "kernels/cuda/sorting/methods.h"

/* An allocation that does not fit fails cleanly, so a rough bound will do. */
static guint64 room(FlowStream *stream) {
  return ((FlowCudaStream *)stream)->gpu->base.memory;
}

static gboolean evaluate_part(FlowStream *base, const FlowView *view, FlowOutput *outputs, gint64 first, gint64 rows,
                              GError **error) {
  FlowCudaStream *stream = (FlowCudaStream *)base;
  FLOW_GPU_SCOPE(stream->gpu);
  guint count = view->graph->n_roots - 1;
  g_autofree FlowStorage *parts = g_new0(FlowStorage, count);
  g_autofree FlowOutput *targets = g_new0(FlowOutput, count);
  for (guint i = 0; i < count; i++) {
    gsize size = flow_type_size(flow_graph_root(view->graph, 1 + i)->type);
    gsize bytes = 0;
    if (!outputs[i].storage)
      outputs[i].storage =
          flow_cuda_allocate(stream, g_size_checked_mul(&bytes, rows, size) ? bytes : G_MAXSIZE, error);
    if (!outputs[i].storage)
      return FALSE;
    parts[i] = (FlowStorage){.data = outputs[i].storage->data + first * size, .size = view->rows * size};
    targets[i].storage = &parts[i];
  }
  stream->longest_view = MAX(stream->longest_view, view->rows);
  FlowRecipe recipe = {FLOW_SKELETON_EVALUATE, view, targets, .is_brief = stream->longest_view <= FLOW_BRIEF_ROWS};
  g_autoptr(FlowKernel) kernel = flow_kernel_get(stream, &recipe, error);
  if (!kernel ||
      !flow_kernel_launch(kernel, stream,
                          (FlowLaunch){(guint)flow_kernel_tiles(kernel, view->rows), .view = view, .outputs = targets},
                          error))
    return FALSE;
  for (guint i = 0; i < count; i++)
    flow_cuda_publish(outputs[i].storage);
  return TRUE;
}

const FlowSortingMethods flow_cuda_sorting = {
    .room = room,
    .evaluate_part = evaluate_part,
    .order = flow_cuda_order,
    .sort_values = flow_cuda_sort_values,
    .sorts_f64_values = TRUE,
    .sort_load = flow_cuda_sort_load,
    .longest_segment = flow_cuda_longest_segment,
    .sort_segments = flow_cuda_sort_segments,
};
