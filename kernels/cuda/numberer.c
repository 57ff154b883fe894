/* Numbering keys, in the table of a keyed reduction whose one fold says how early each came. */
#include "kernels/cuda/kernel.h"
#include "kernels/cuda/keyed-table.h"
#include "kernels/cuda/memory.h"
#include "kernels/cuda/primitives.h"

typedef struct {
  FlowNumberer base;
  FlowReduction reduction;
  FlowKeyedTable *table;
} Numberer;

FlowNumberer *flow_cuda_numberer_new(FlowStream *stream, guint n_key_words) {
  static const FlowFold earliness = FLOW_FOLD_MAXIMUM;
  Numberer *numberer = g_new(Numberer, 1);
  *numberer = (Numberer){{.stream = stream}, .reduction = {n_key_words, 1, &earliness}};
  numberer->table = flow_keyed_table_new((FlowCudaStream *)stream, &numberer->reduction);
  return &numberer->base;
}

void flow_cuda_numberer_free(FlowNumberer *base) {
  FLOW_GPU_SCOPE(((FlowCudaStream *)base->stream)->gpu);
  flow_keyed_table_free(((Numberer *)base)->table);
  g_free(base);
}

FlowStorage *flow_cuda_numberer_add(FlowNumberer *base, const FlowView *view, GError **error) {
  Numberer *numberer = (Numberer *)base;
  FlowCudaStream *stream = (FlowCudaStream *)base->stream;
  FLOW_GPU_SCOPE(stream->gpu);
  stream->longest_view = MAX(stream->longest_view, view->rows);
  FlowRecipe recipe = {FLOW_SKELETON_NUMBER, view, .reduction = &numberer->reduction,
                       .is_brief = stream->longest_view <= FLOW_BRIEF_ROWS};
  g_autoptr(FlowKernel) kernel = flow_kernel_get(stream, &recipe, error);
  g_autoptr(FlowStorage) numbers =
      kernel ? flow_cuda_allocate(stream, (gsize)view->rows * sizeof(flow_u32), error) : NULL;
  if (!numbers)
    return NULL;
  FlowNumberLaunch parameters = {.numbers = (flow_u32 *)numbers->data, .old_count = (flow_u32)base->count};
  FlowLaunch launch = {(guint)flow_kernel_tiles(kernel, view->rows), &parameters, .view = view};
  gboolean keeps_all = flow_node_is_true(flow_graph_root(view->graph, FLOW_ROOT_PREDICATE));
  FlowRecords records = {0};
  if ((!keeps_all && !flow_cuda_fill(stream, numbers, 0, error)) ||
      !flow_keyed_table_reserve(numberer->table, base->count + view->rows, &parameters.table, error) ||
      !flow_kernel_launch(kernel, stream, launch, error) || !flow_keyed_table_peek(numberer->table, &records, error))
    return NULL;
  flow_cuda_publish(numbers);
  base->count = records.count;
  base->earliness = (FlowBinding){records.storage, numberer->reduction.n_key_words * (gint64)sizeof(guint64),
                                  records.stride, .length = records.count};
  return g_steal_pointer(&numbers);
}
