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

static gpointer allocate_plain(FlowDevice *device, gsize size, GError **error) {
  FLOW_GPU_SCOPE((FlowGpu *)device);
  CUdeviceptr pointer = 0;
  return FLOW_CUDA(error, cuMemAlloc, &pointer, size) ? (gpointer)pointer : NULL;
}

static void free_plain(FlowDevice *device, gpointer data) {
  FLOW_GPU_SCOPE((FlowGpu *)device);
  flow_driver.cuMemFree((CUdeviceptr)data);
}

static gboolean copy_out(FlowStream *base, FlowStorage *storage, gpointer target, GError **error) {
  FlowCudaStream *stream = (FlowCudaStream *)base;
  FLOW_GPU_SCOPE(stream->gpu);
  return flow_cuda_acquire(stream, storage, error) &&
         FLOW_CUDA(error, cuMemcpyDtoDAsync, (CUdeviceptr)target, flow_cuda_pointer(storage), storage->size,
                   stream->lane->handle) &&
         flow_stream_backend(base)->wait(base, error);
}

static gboolean enter(FlowDevice *device) {
  return FLOW_CUDA(NULL, cuCtxPushCurrent, ((FlowGpu *)device)->context);
}

static void leave(void) {
  flow_gpu_leave(&(CUresult){CUDA_SUCCESS});
}

/* With `*rest` the bytes from there to the end of the allocation. */
static FlowWhere locate_byte(const FlowGpu *gpu, CUdeviceptr address, gsize *rest) {
  unsigned type = 0;
  unsigned is_managed = 0;
  int ordinal = 0;
  CUcontext context = NULL;
  CUdeviceptr start = 0;
  size_t size = 0;
  CUpointer_attribute names[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,      CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                 CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,   CU_POINTER_ATTRIBUTE_CONTEXT,
                                 CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE};
  void *values[] = {&type, &is_managed, &ordinal, &context, &start, &size};
  if (!FLOW_CUDA(NULL, cuPointerGetAttributes, G_N_ELEMENTS(names), names, values, address) || !type)
    return FLOW_WHERE_UNKNOWN;
  *rest = address - start < size ? start + size - address : 0;
  if (is_managed)
    return FLOW_WHERE_DEVICE;
  if (type == CU_MEMORYTYPE_HOST)
    return FLOW_WHERE_PINNED;
  return ordinal == (int)gpu->ordinal && (!context || context == gpu->context) ? FLOW_WHERE_DEVICE
                                                                               : FLOW_WHERE_ELSEWHERE;
}

/* Device memory may be several mappings side by side, but one copy cannot span two pinned blocks. */
static FlowWhere locate(FlowDevice *device, gconstpointer data, gsize size) {
  const FlowGpu *gpu = (FlowGpu *)device;
  FLOW_GPU_SCOPE(gpu);
  gsize rest = 0;
  FlowWhere where = locate_byte(gpu, (CUdeviceptr)data, &rest);
  gboolean is_whole =
      size <= rest || (where != FLOW_WHERE_PINNED && locate_byte(gpu, (CUdeviceptr)data + size - 1, &rest) == where);
  return is_whole ? where : FLOW_WHERE_UNKNOWN;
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

static gboolean follow(FlowStream *base, gpointer queue, GError **error) {
  FlowCudaStream *stream = (FlowCudaStream *)base;
  FLOW_GPU_SCOPE(stream->gpu);
  return flow_lane_order(stream->gpu, stream->lane, queue, stream->lane->handle, error);
}

/* Asking is cheaper than the waits of this stream and of each reader, which would also keep launches from overlapping.
 */
static gboolean is_being_written(const FlowForeignMemory *memory) {
  if (memory->event)
    return flow_driver.cuEventQuery(memory->event) != CUDA_SUCCESS;
  return memory->queue && flow_driver.cuStreamQuery(memory->queue) != CUDA_SUCCESS;
}

static FlowStorage *borrow(FlowStream *base, const FlowForeignMemory *memory, GDestroyNotify release, gpointer owner,
                           GError **error) {
  FlowCudaStream *stream = (FlowCudaStream *)base;
  FlowGpu *gpu = stream->gpu;
  FLOW_GPU_SCOPE(gpu);
  FlowLoan loan = {stream, release, owner, memory->size};
  if (memory->context != gpu->context) {
    FlowStorage *storage = copy(stream, memory, error);
    flow_reaper_add(gpu, stream->lane, loan);
    return storage;
  }
  g_autoptr(FlowStorage) storage = flow_cuda_wrap(stream, memory->data, memory->size, loan);
  if (is_being_written(memory)) {
    if (!(memory->event ? FLOW_CUDA(error, cuStreamWaitEvent, stream->lane->handle, memory->event, 0)
                        : follow(base, memory->queue, error)))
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

static gboolean acquire(FlowStream *base, FlowStorage *storage, GError **error) {
  FlowCudaStream *stream = (FlowCudaStream *)base;
  FLOW_GPU_SCOPE(stream->gpu);
  return flow_cuda_acquire(stream, storage, error);
}

static gboolean lead(FlowStream *base, gpointer queue, GError **error) {
  FlowCudaStream *stream = (FlowCudaStream *)base;
  FLOW_GPU_SCOPE(stream->gpu);
  return flow_lane_order(stream->gpu, stream->lane, stream->lane->handle, queue, error);
}

static gpointer mark(FlowStream *base, GError **error) {
  FlowCudaStream *stream = (FlowCudaStream *)base;
  FLOW_GPU_SCOPE(stream->gpu);
  CUevent event = NULL;
  if (FLOW_CUDA_MAKE(error, cuEventCreate, &event, CU_EVENT_DISABLE_TIMING) &&
      !FLOW_CUDA(error, cuEventRecord, event, stream->lane->handle))
    g_clear_pointer(&event, flow_driver.cuEventDestroy);
  return event;
}

static void free_event(FlowDevice *device, gpointer event) {
  FLOW_GPU_SCOPE((FlowGpu *)device);
  flow_driver.cuEventDestroy(event);
}

static gboolean wait_for_event(FlowDevice *device, gpointer event, GError **error) {
  FLOW_GPU_SCOPE((FlowGpu *)device);
  return FLOW_CUDA(error, cuEventSynchronize, event);
}

const FlowLendingMethods flow_cuda_lending = {
    .context = get_context,
    .pin = pin,
    .unpin = unpin,
    .allocate_plain = allocate_plain,
    .free_plain = free_plain,
    .copy_out = copy_out,
    .enter = enter,
    .leave = leave,
    .locate = locate,
    .borrow = borrow,
    .borrow_more = flow_cuda_alias,
    .settle = settle,
    .acquire = acquire,
    .lead = lead,
    .follow = follow,
    .mark = mark,
    .free_event = free_event,
    .wait_for_event = wait_for_event,
};
