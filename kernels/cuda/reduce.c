/* The keyed reduce primitive. With no keys, each block keeps a partial record until the end. */
#include "kernels/cuda/kernel.h"
#include "kernels/cuda/keyed-table.h"
#include "kernels/cuda/memory.h"
#include "kernels/cuda/primitives.h"

typedef struct {
  FlowReducer base;
  FlowCudaStream *stream;
  gint64 rows;           /* added so far */
  FlowKeyedTable *table; /* with keys */
  FlowStorage *partials; /* without */
  guint most_partials, started;
  gint64 longest_view;
  FlowKernel *kernel;  /* the last one launched, which can also combine the partials */
  guint64 lane_writes; /* at that launch */
} Reducer;

FlowReducer *flow_cuda_reducer_new(FlowStream *stream, const FlowReduction *reduction, GError **error) {
  g_autofree Reducer *reducer = g_new0(Reducer, 1);
  reducer->base = (FlowReducer){stream, .reduction = *reduction};
  reducer->stream = (FlowCudaStream *)stream;
  const FlowGpu *gpu = reducer->stream->gpu;
  FLOW_GPU_SCOPE(gpu);
  if (reduction->n_key_words > 0) {
    reducer->table = flow_keyed_table_new(reducer->stream, &reducer->base.reduction);
  } else {
    reducer->most_partials = gpu->multiprocessors * (gpu->threads_per_multiprocessor / 128);
    reducer->partials = flow_cuda_allocate(
        reducer->stream, reducer->most_partials * flow_reduction_record_bytes(&reducer->base.reduction), error);
    if (!reducer->partials)
      return NULL;
  }
  return (FlowReducer *)g_steal_pointer(&reducer);
}

void flow_cuda_reducer_free(FlowReducer *base) {
  Reducer *reducer = (Reducer *)base;
  FLOW_GPU_SCOPE(reducer->stream->gpu);
  g_clear_pointer(&reducer->table, flow_keyed_table_free);
  g_clear_pointer(&reducer->partials, flow_storage_unref);
  g_clear_pointer(&reducer->kernel, flow_kernel_unref);
  g_free(reducer);
}

/* Only a launch whose inputs were ready before the last one can start early. */
static gboolean may_overlap(Reducer *reducer) {
  guint64 writes = reducer->stream->lane->writes;
  gboolean is_ready = reducer->started > 0 && writes == reducer->lane_writes;
  reducer->lane_writes = writes;
  return is_ready && reducer->stream->gpu->can_overlap;
}

static gboolean add_to_partials(Reducer *reducer, const FlowView *view, gboolean is_brief, gint64 first_ordinal,
                                GError **error) {
  FlowRecipe recipe = {FLOW_SKELETON_REDUCE, view, .reduction = &reducer->base.reduction, .is_brief = is_brief};
  g_clear_pointer(&reducer->kernel, flow_kernel_unref);
  reducer->kernel = flow_kernel_get(reducer->stream, &recipe, error);
  if (!reducer->kernel || !flow_cuda_acquire_view(reducer->stream, view, error))
    return FALSE;
  FlowReduceLaunch parameters = {(flow_u64 *)reducer->partials->data, reducer->started, first_ordinal, NULL};
  FlowLaunch launch = {MIN(flow_kernel_blocks(reducer->kernel, view->rows), reducer->most_partials), &parameters, view,
                       .overlaps = may_overlap(reducer)};
  reducer->started = MAX(reducer->started, launch.blocks);
  return flow_kernel_launch(reducer->kernel, reducer->stream, launch, error);
}

gboolean flow_cuda_reducer_add(FlowReducer *base, const FlowView *view, gint64 most_keys, GError **error) {
  Reducer *reducer = (Reducer *)base;
  if (view->rows == 0)
    return TRUE;
  FLOW_GPU_SCOPE(reducer->stream->gpu);
  gint64 first_ordinal = reducer->rows;
  reducer->rows += view->rows;
  reducer->longest_view = MAX(reducer->longest_view, view->rows);
  gboolean is_brief = reducer->longest_view <= FLOW_BRIEF_ROWS;
  return reducer->table
             ? flow_keyed_table_add(reducer->table, view, is_brief, first_ordinal, MIN(most_keys, reducer->rows), error)
             : add_to_partials(reducer, view, is_brief, first_ordinal, error);
}

gboolean flow_cuda_reducer_visit(FlowReducer *base, guint word, FlowWordVisitor *visitor, GError **error) {
  Reducer *reducer = (Reducer *)base;
  FLOW_GPU_SCOPE(reducer->stream->gpu);
  FlowRecords records = {reducer->partials, reducer->started,
                         (gint64)flow_reduction_record_bytes(&reducer->base.reduction)};
  if (reducer->table && !flow_keyed_table_peek(reducer->table, &records, error))
    return FALSE;
  gsize size = (gsize)(records.count * records.stride);
  if (size == 0)
    return TRUE;
  g_autoptr(FlowStorage) copy = flow_stream_download(base->stream, records.storage, size, error);
  if (!copy)
    return FALSE;
  flow_visit_words(visitor, (guint64 *)copy->data + word, records.count, records.stride);
  if (!visitor->changes)
    return TRUE;
  g_autoptr(FlowStorage) changed = flow_cuda_upload(base->stream, copy->data, size, error);
  return changed && flow_cuda_acquire(reducer->stream, changed, error) &&
         FLOW_CUDA(error, cuMemcpyDtoDAsync, flow_cuda_pointer(records.storage), flow_cuda_pointer(changed), size,
                   reducer->stream->lane->handle);
}

static gboolean finish_table(Reducer *reducer, FlowRecords *records, GError **error) {
  if (!flow_keyed_table_fetch(reducer->table, reducer->base.most_on_host, records, error))
    return FALSE;
  if (records->storage)
    return TRUE;
  FlowRecords held = {0};
  if (!flow_keyed_table_close(reducer->table, error) || !flow_keyed_table_peek(reducer->table, &held, error))
    return FALSE;
  g_autoptr(FlowStorage) storage = flow_storage_ref(held.storage);
  if (!flow_cuda_shrink(reducer->stream, &storage, (gsize)(held.count * held.stride), error))
    return FALSE;
  flow_cuda_publish(storage);
  *records = (FlowRecords){g_steal_pointer(&storage), held.count, held.stride};
  return TRUE;
}

gboolean flow_cuda_reducer_finish(FlowReducer *base, FlowRecords *records, GError **error) {
  Reducer *reducer = (Reducer *)base;
  FLOW_GPU_SCOPE(reducer->stream->gpu);
  if (reducer->table)
    return finish_table(reducer, records, error);
  g_autoptr(FlowStorage) total =
      flow_cuda_allocate(reducer->stream, flow_reduction_record_bytes(&reducer->base.reduction), error);
  if (!total)
    return FALSE;
  FlowReduceLaunch parameters = {(flow_u64 *)reducer->partials->data, reducer->started, 0, (flow_u64 *)total->data};
  FlowLaunch launch = {1, &parameters, .name = "combine", .overlaps = may_overlap(reducer)};
  if (!(reducer->kernel ? flow_kernel_launch(reducer->kernel, reducer->stream, launch, error)
                        : flow_cuda_fill(reducer->stream, total, 0, error)))
    return FALSE;
  flow_cuda_publish(total);
  *records = (FlowRecords){g_steal_pointer(&total), 1, (gint64)flow_reduction_record_bytes(&reducer->base.reduction)};
  return TRUE;
}
