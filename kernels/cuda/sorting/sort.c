/* The sort primitive. */
#include "common/types/error.h"
#include "kernels/cuda/memory.h"
#include "kernels/cuda/primitives.h"

static gboolean run(FlowRadixSort *sort, GError **error) {
  const char *failure = flow_driver.cub.flow_radix_sort(sort);
  return !failure || flow_fail(error, FLOW_ERROR_DEVICE, "CUDA failed in a sort: %s.", failure);
}

FlowStorage *flow_cuda_sort(FlowStream *base, FlowStorage *keys, guint bits, FlowStorage *values, gint64 rows,
                            GError **error) {
  FlowCudaStream *stream = (FlowCudaStream *)base;
  FLOW_GPU_SCOPE(stream->gpu);
  gsize size = (gsize)rows * sizeof(guint64);
  g_autoptr(FlowStorage) sorted_keys = flow_cuda_allocate(stream, size, error);
  g_autoptr(FlowStorage) sorted = sorted_keys ? flow_cuda_allocate(stream, size, error) : NULL;
  if (!sorted || !flow_cuda_acquire(stream, keys, error) || !flow_cuda_acquire(stream, values, error))
    return NULL;
  FlowRadixSort sort = {.keys = (const uint64_t *)keys->data,
                        .sorted_keys = (uint64_t *)sorted_keys->data,
                        .values = (const int64_t *)values->data,
                        .sorted_values = (int64_t *)sorted->data,
                        .rows = rows,
                        .bits = (int)MAX(bits, 1),
                        .stream = stream->lane->handle};
  g_autoptr(FlowStorage) scratch = run(&sort, error) ? flow_cuda_allocate(stream, sort.scratch_bytes, error) : NULL;
  if (!scratch)
    return NULL;
  sort.scratch = scratch->data;
  flow_cuda_stream_begin_launch(stream, "sort", NULL, rows);
  if (!run(&sort, error) || !flow_cuda_stream_end_launch(stream, rows, 4 * size + scratch->size, error))
    return NULL;
  flow_cuda_publish(sorted);
  return g_steal_pointer(&sorted);
}
