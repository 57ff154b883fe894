/* The primitives for other libraries' memory. */
#include "common/batch/lending.h"
#include "kernels/cuda/memory.h"
#include "kernels/cuda/primitives.h"

static gpointer get_context(FlowDevice *device, guint *ordinal) {
  *ordinal = ((FlowGpu *)device)->ordinal;
  return ((FlowGpu *)device)->context;
}

static gpointer pin(FlowDevice *device, gsize size) {
  FLOW_GPU_SCOPE((FlowGpu *)device);
  void *data = NULL;
  return FLOW_CUDA(NULL, cuMemHostAlloc, &data, size, CU_MEMHOSTALLOC_PORTABLE) ? data : NULL;
}

static void unpin(FlowDevice *device, gpointer data) {
  FLOW_GPU_SCOPE((FlowGpu *)device);
  flow_driver.cuMemFreeHost(data);
}

typedef struct {
  CUdeviceptr target;
  const guint8 *source;
  CUstream handle;
  GError **error;
  gboolean is_good;
} Upload;

static void upload_part(gpointer data, gsize begin, gsize end) {
  Upload *upload = data;
  upload->is_good = upload->is_good && FLOW_CUDA(upload->error, cuMemcpyHtoDAsync, upload->target + begin,
                                                 upload->source + begin, end - begin, upload->handle);
}

static gboolean upload_pinned(CUdeviceptr target, const FlowForeignMemory *memory, CUstream handle, GError **error) {
  Upload upload = {target, memory->data, handle, error, TRUE};
  if (memory->fill)
    memory->fill(memory->data, memory->contents, memory->size, upload_part, &upload);
  else
    upload_part(&upload, 0, memory->size);
  return upload.is_good;
}

static FlowStorage *copy(FlowCudaStream *stream, const FlowForeignMemory *memory, GError **error) {
  g_autoptr(FlowStorage) storage = flow_cuda_allocate(stream, memory->size, error);
  if (!storage)
    return NULL;
  CUdeviceptr target = flow_cuda_pointer(storage);
  CUstream handle = stream->lane->handle;
  if (!(memory->context ? FLOW_CUDA(error, cuMemcpyPeerAsync, target, stream->gpu->context, (CUdeviceptr)memory->data,
                                    memory->context, memory->size, handle)
                        : upload_pinned(target, memory, handle, error)))
    return NULL;
  flow_cuda_publish(storage);
  if (!memory->context)
    flow_stats_report(&stream->base, FLOW_STAT_UPLOAD, NULL, NULL, (gint64)memory->size);
  return g_steal_pointer(&storage);
}

static FlowStorage *borrow(FlowStream *base, const FlowForeignMemory *memory, GDestroyNotify release, gpointer owner,
                           GError **error) {
  FlowCudaStream *stream = (FlowCudaStream *)base;
  FlowGpu *gpu = stream->gpu;
  FLOW_GPU_SCOPE(gpu);
  FlowLoan loan = {stream, release, owner};
  if (memory->context != gpu->context) {
    FlowStorage *storage = copy(stream, memory, error);
    flow_reaper_add(gpu, stream->lane, loan);
    return storage;
  }
  g_autoptr(FlowStorage) storage = flow_cuda_wrap(stream, memory->data, memory->size, loan);
  if (memory->queue) {
    if (!flow_lane_order(gpu, stream->lane, memory->queue, stream->lane->handle, error))
      return NULL;
    flow_cuda_publish(storage);
  }
  return g_steal_pointer(&storage);
}

static void settle(FlowStream *stream, guint most) {
  gint64 began = flow_stats_clock();
  if (flow_reaper_wait(stream, most) && most > 0)
    flow_stats_report(stream, FLOW_STAT_THROTTLE, NULL, NULL, flow_stats_clock() - began);
}

const FlowLendingMethods flow_cuda_lending = {get_context, pin, unpin, borrow, settle};
