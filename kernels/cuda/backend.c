#include "kernels/cuda/backend.h"

#include "common/types/error.h"
#include "common/types/job.h"
#include "kernels/cuda/compiler.h"
#include "kernels/cuda/primitives.h"
#include "kernels/cuda/stream.h"

static const FlowDeviceClass backend = {
    .stream_new = flow_cuda_stream_new,
    .stream_free = flow_cuda_stream_free,
    .wait = flow_cuda_stream_wait,
    .upload = flow_cuda_upload,
    .download = flow_cuda_download,
    .concatenate = flow_cuda_concatenate,
    .evaluate = flow_cuda_evaluate,
    .reducer_new = flow_cuda_reducer_new,
    .reducer_add = flow_cuda_reducer_add,
    .reducer_visit = flow_cuda_reducer_visit,
    .reducer_finish = flow_cuda_reducer_finish,
    .reducer_free = flow_cuda_reducer_free,
    .scan = flow_cuda_scan,
    .numberer_new = flow_cuda_numberer_new,
    .numberer_add = flow_cuda_numberer_add,
    .numberer_free = flow_cuda_numberer_free,
    .sort = flow_cuda_sort,
    .correlate = flow_cuda_correlate,
    .paint = flow_cuda_paint,
    .sorting = &flow_cuda_sorting,
    .counting = &flow_cuda_counting,
    .mixture = &flow_cuda_mixture,
    .custom = &flow_cuda_custom,
    .lending = &flow_cuda_lending,
};

static struct {
  GMutex lock; /* held while a GPU starts */
  gboolean has_tried, is_absent;
  GError *failure; /* of the driver as a whole */
  int count;
  FlowGpu **gpus;
} machine;

static struct {
  GMutex lock;
  GThread *thread;
} preparation;

static gpointer load_compiler(G_GNUC_UNUSED gpointer unused) {
  int major;
  flow_compiler_load(&major, NULL);
  return NULL;
}

static gboolean start_driver(GError **error) {
  if (!flow_driver_load(&machine.is_absent, error))
    return FALSE;
  GThread *loader = g_thread_new("flow-nvrtc", load_compiler, NULL);
  CUresult result = flow_driver.cuInit(0);
  g_thread_join(loader);
  machine.is_absent = result == CUDA_ERROR_NO_DEVICE || result == CUDA_ERROR_STUB_LIBRARY;
  if (!flow_driver_check(result, "cuInit", error) || !FLOW_CUDA(error, cuDeviceGetCount, &machine.count))
    return FALSE;
  machine.gpus = g_new0(FlowGpu *, machine.count);
  return TRUE;
}

FlowDevice *flow_cuda_open(guint ordinal, gboolean *is_absent, GError **error) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&machine.lock);
  if (!machine.has_tried)
    start_driver(&machine.failure);
  machine.has_tried = TRUE;
  *is_absent = machine.is_absent;
  if (machine.failure) {
    g_propagate_error(error, g_error_copy(machine.failure));
    return NULL;
  }
  if (ordinal == FLOW_GPU_OF_RANK)
    ordinal = flow_job()->local_rank % MAX(machine.count, 1);
  if (ordinal >= (guint)machine.count) {
    flow_fail(error, FLOW_ERROR_DEVICE, "There is no device cuda:%u. This machine has %d GPU%s.", ordinal,
              machine.count, machine.count == 1 ? "" : "s");
    return NULL;
  }
  if (!machine.gpus[ordinal] && (machine.gpus[ordinal] = flow_gpu_new(ordinal, error)))
    machine.gpus[ordinal]->base.backend = &backend;
  return (FlowDevice *)machine.gpus[ordinal];
}

static gpointer prepare(gpointer ordinal) {
  gboolean is_absent;
  flow_cuda_open(GPOINTER_TO_UINT(ordinal), &is_absent, NULL);
  return NULL;
}

void flow_cuda_prepare(guint ordinal) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&preparation.lock);
  if (!preparation.thread)
    preparation.thread = g_thread_new("flow-cuda", prepare, GUINT_TO_POINTER(ordinal));
}

void flow_cuda_finish_preparing(void) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&preparation.lock);
  g_clear_pointer(&preparation.thread, g_thread_join);
}
