#include "kernels/cuda/memory.h"

#include "common/types/error.h"

typedef struct {
  FlowStorage base;
  FlowLane *writer;
  guint64 write;           /* its number among the writer's `writes` */
  _Atomic guint64 readers; /* a bit for each lane */
  FlowLoan loan;           /* if it has no `release`, the memory is the pool's */
} DeviceStorage;

/* Every reader comes after the writer, so only readers need to be put in order. */
static void destroy(FlowStorage *base) {
  DeviceStorage *storage = (DeviceStorage *)base;
  FlowGpu *gpu = (FlowGpu *)base->device;
  FLOW_GPU_SCOPE(gpu);
  guint64 readers = storage->readers;
  FlowLane *last = readers ? &gpu->lanes[__builtin_ctzll(readers)] : storage->writer;
  gboolean is_ordered = TRUE;
  while ((readers &= readers - 1))
    is_ordered = is_ordered && flow_lane_follow(gpu, last, &gpu->lanes[__builtin_ctzll(readers)], NULL);
  if (!is_ordered)
    flow_driver.cuCtxSynchronize();
  if (!storage->loan.release)
    flow_driver.cuMemFreeAsync(flow_cuda_pointer(base), last->handle);
  else if (!flow_loan_is_small(storage->loan) && flow_driver.cuStreamQuery(last->handle) == CUDA_SUCCESS)
    storage->loan.release(storage->loan.owner);
  else
    flow_reaper_add(gpu, last, storage->loan);
  g_free(storage);
}

FlowStorage *flow_cuda_wrap(FlowCudaStream *stream, guint8 *data, gsize size, FlowLoan loan) {
  DeviceStorage *storage = g_new0(DeviceStorage, 1);
  storage->base = (FlowStorage){.device = &stream->gpu->base, .data = data, .size = size, .destroy = destroy};
  g_atomic_ref_count_init(&storage->base.references);
  storage->writer = stream->lane;
  storage->loan = loan;
  return &storage->base;
}

FlowStorage *flow_cuda_allocate(FlowCudaStream *stream, gsize size, GError **error) {
  FlowGpu *gpu = stream->gpu;
  CUdeviceptr pointer = 0;
  CUresult result = size > gpu->base.memory
                        ? CUDA_ERROR_OUT_OF_MEMORY
                        : flow_driver.cuMemAllocFromPoolAsync(&pointer, MAX(size, 8), gpu->pool, stream->lane->handle);
  if (result == CUDA_ERROR_OUT_OF_MEMORY) {
    g_autofree char *amount = g_format_size_full(size, G_FORMAT_SIZE_IEC_UNITS);
    flow_fail(error, FLOW_ERROR_MEMORY, "Out of GPU memory: could not allocate %s on %s.", amount, gpu->base.name);
    return NULL;
  }
  if (!flow_driver_check(result, "cuMemAllocFromPoolAsync", error))
    return NULL;
  return flow_storage_charge(flow_cuda_wrap(stream, (guint8 *)pointer, size, (FlowLoan){0}));
}

typedef struct {
  FlowStorage base;
  FlowStorage *whole;
} Alias;

static void destroy_alias(FlowStorage *base) {
  flow_storage_unref(((Alias *)base)->whole);
  g_free(base);
}

static FlowStorage *whole_of(FlowStorage *storage) {
  return storage->destroy == destroy_alias ? ((Alias *)storage)->whole : storage;
}

FlowStorage *flow_cuda_alias(FlowStorage *whole, guint8 *data, gsize size) {
  Alias *alias = g_new(Alias, 1);
  *alias =
      (Alias){{.device = whole->device, .data = data, .size = size, .destroy = destroy_alias}, flow_storage_ref(whole)};
  g_atomic_ref_count_init(&alias->base.references);
  return &alias->base;
}

typedef struct {
  FlowStorage base;
  FlowCudaMaker make;
  gconstpointer data;
  GMutex lock;
  FlowStorage *source, *made; /* one or the other */
} DeferredStorage;

static void destroy_deferred(FlowStorage *base) {
  DeferredStorage *deferred = (DeferredStorage *)base;
  flow_storage_unref(deferred->made ? deferred->made : deferred->source);
  g_mutex_clear(&deferred->lock);
  g_free(deferred);
}

FlowStorage *flow_cuda_defer(FlowStorage *source, gsize size, FlowCudaMaker make, gconstpointer data) {
  DeferredStorage *deferred = g_new(DeferredStorage, 1);
  *deferred = (DeferredStorage){{.device = source->device, .size = size, .destroy = destroy_deferred},
                                make,
                                data,
                                .source = flow_storage_ref(source)};
  g_atomic_ref_count_init(&deferred->base.references);
  g_mutex_init(&deferred->lock);
  return &deferred->base;
}

/* Borrowed. */
static FlowStorage *make_deferred(FlowCudaStream *stream, DeferredStorage *deferred, GError **error) {
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&deferred->lock);
  if (deferred->made)
    return deferred->made;
  deferred->made = deferred->make(stream, deferred->source, deferred->data, error);
  if (deferred->made) {
    deferred->base.data = deferred->made->data;
    g_clear_pointer(&deferred->source, flow_storage_unref);
  }
  return deferred->made;
}

gboolean flow_cuda_fill(FlowCudaStream *stream, FlowStorage *storage, guint32 word, GError **error) {
  return storage->size == 0 ||
         FLOW_CUDA(error, cuMemsetD32Async, flow_cuda_pointer(storage), word, storage->size / 4, stream->lane->handle);
}

void flow_cuda_publish(FlowStorage *storage) {
  DeviceStorage *written = (DeviceStorage *)whole_of(storage);
  written->write = ++written->writer->writes;
}

void flow_cuda_hand_over(FlowStorage **storage, gboolean is_written) {
  if (!is_written)
    g_clear_pointer(storage, flow_storage_unref);
  else if (*storage)
    flow_cuda_publish(*storage);
}

gboolean flow_cuda_acquire(FlowCudaStream *stream, FlowStorage *storage, GError **error) {
  FlowGpu *gpu = stream->gpu;
  g_assert(storage->device == &gpu->base);
  storage = whole_of(storage);
  if (storage->destroy == destroy_deferred)
    storage = make_deferred(stream, (DeferredStorage *)storage, error);
  if (!storage)
    return FALSE;
  DeviceStorage *read = (DeviceStorage *)storage;
  FlowLane *writer = read->writer;
  guint64 *awaited = &stream->awaited[writer - gpu->lanes];
  if (writer != stream->lane && read->write > *awaited && read->write > writer->finished) {
    guint64 writes = writer->writes;
    if (!flow_lane_follow(gpu, stream->lane, writer, error))
      return FALSE;
    *awaited = writes;
    stream->lane->writes++;
  }
  guint64 reader = (guint64)1 << (stream->lane - gpu->lanes);
  if (!(read->readers & reader))
    read->readers |= reader;
  return TRUE;
}

gboolean flow_cuda_shrink(FlowCudaStream *stream, FlowStorage **storage, gsize size, GError **error) {
  if ((*storage)->size < (1 << 20) || size > (*storage)->size / 4)
    return TRUE;
  g_autoptr(FlowStorage) smaller = flow_cuda_allocate(stream, size, error);
  if (!smaller || !flow_cuda_acquire(stream, *storage, error) ||
      !FLOW_CUDA(error, cuMemcpyDtoDAsync, flow_cuda_pointer(smaller), flow_cuda_pointer(*storage), size,
                 stream->lane->handle))
    return FALSE;
  flow_storage_unref(*storage);
  *storage = g_steal_pointer(&smaller);
  return TRUE;
}
