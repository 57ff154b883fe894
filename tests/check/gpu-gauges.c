/* Counts what is made and destroyed, by standing in the driver's table. */
#include "kernels/cuda/pinned.h"
#include "tests/check/gauges.h"
#include "tests/check/helpers.h"

#include <dlfcn.h>

static FlowGpu *gpu; /* NULL on the CPU */
static FlowDriver real;
static _Atomic gulong build_delay;

static GMutex lock;
static FlowGpuGauges counts;
static GHashTable *sizes; /* of device and pinned allocations, by address */

static CUresult count(CUresult result, gint64 *counter, gint64 change) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
  *counter += result == CUDA_SUCCESS ? change : 0;
  return result;
}

static void add_allocation(gint64 *counter, gpointer address, gsize size) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
  g_hash_table_insert(sizes, address, GSIZE_TO_POINTER(size));
  *counter += (gint64)size;
}

static void remove_allocation(gint64 *counter, gpointer address) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
  *counter -= (gint64)GPOINTER_TO_SIZE(g_hash_table_lookup(sizes, address));
  g_hash_table_remove(sizes, address);
}

static CUresult allocate(CUdeviceptr *address, size_t size, CUmemoryPool pool, CUstream stream) {
  CUresult result = real.cuMemAllocFromPoolAsync(address, size, pool, stream);
  if (result == CUDA_SUCCESS)
    add_allocation(&counts.bytes, GSIZE_TO_POINTER(*address), size);
  return result;
}

static CUresult release(CUdeviceptr address, CUstream stream) {
  remove_allocation(&counts.bytes, GSIZE_TO_POINTER(address));
  return real.cuMemFreeAsync(address, stream);
}

static CUresult pin(void **address, size_t size, unsigned flags) {
  CUresult result = real.cuMemHostAlloc(address, size, flags);
  if (result == CUDA_SUCCESS)
    add_allocation(&counts.pinned_bytes, *address, size);
  return result;
}

static CUresult unpin(void *address) {
  remove_allocation(&counts.pinned_bytes, address);
  return real.cuMemFreeHost(address);
}

static CUresult create_event(CUevent *event, unsigned flags) {
  return count(real.cuEventCreate(event, flags), &counts.events, 1);
}

static CUresult destroy_event(CUevent event) {
  return count(real.cuEventDestroy(event), &counts.events, -1);
}

static CUresult create_stream(CUstream *stream, unsigned flags) {
  return count(real.cuStreamCreate(stream, flags), &counts.streams, 1);
}

static CUresult load_module(CUmodule *module, const void *image) {
  g_usleep(build_delay);
  return count(count(real.cuModuleLoadData(module, image), &counts.builds, 1), &counts.modules, 1);
}

static CUresult unload_module(CUmodule module) {
  return count(real.cuModuleUnload(module), &counts.modules, -1);
}

void flow_gauges_slow_builds(gulong microseconds) {
  build_delay = microseconds;
}

void flow_gauges_start(void) {
  if (flow_test_device()->is_host)
    return;
  gpu = (FlowGpu *)flow_test_device();
  sizes = g_hash_table_new(NULL, NULL);
  real = flow_driver;
  flow_driver.cuMemAllocFromPoolAsync = allocate;
  flow_driver.cuMemFreeAsync = release;
  flow_driver.cuMemHostAlloc = pin;
  flow_driver.cuMemFreeHost = unpin;
  flow_driver.cuEventCreate = create_event;
  flow_driver.cuEventDestroy = destroy_event;
  flow_driver.cuStreamCreate = create_stream;
  flow_driver.cuModuleLoadData = load_module;
  flow_driver.cuModuleUnload = unload_module;
}

/* The back end has no use for this call, so it is not in the table. */
static gint64 ask_pool(void) {
  void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  __typeof__(cuMemPoolGetAttribute) *get = NULL;
  fail_unless(driver && !flow_load_functions(driver, (const char *[]){"cuMemPoolGetAttribute"}, 1, &get));
  cuuint64_t bytes = 0;
  fail_unless(get && get(gpu->pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT, &bytes) == CUDA_SUCCESS);
  dlclose(driver);
  return (gint64)bytes;
}

static void deduct_pools(FlowGpuGauges *gauges) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&gpu->lock);
  gauges->pooled_bytes =
      (gint64)gpu->idle_staging.length * FLOW_STAGING_BYTES + (gint64)gpu->idle_mailboxes.length * FLOW_MAILBOX_BYTES;
  gauges->pinned_bytes -= gauges->pooled_bytes;
  gauges->events -= gpu->idle_staging.length + gpu->idle_mailboxes.length + (gpu->epoch != NULL);
  for (guint i = 0; i < FLOW_MOST_LANES; i++) {
    gauges->events -= gpu->lanes[i].event != NULL;
    gauges->stream_users += gpu->lanes[i].users;
  }
}

FlowGpuGauges flow_gauge_gpu(void) {
  if (!gpu)
    return (FlowGpuGauges){0};
  FLOW_GPU_SCOPE(gpu);
  assert_equals_int(flow_driver.cuCtxSynchronize(), CUDA_SUCCESS);
  g_mutex_lock(&lock);
  FlowGpuGauges gauges = counts;
  g_mutex_unlock(&lock);
  deduct_pools(&gauges);
  gauges.pool_bytes = flow_driver_stand_in() ? 0 : ask_pool();
  return gauges;
}
