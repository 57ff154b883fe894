/* The driver's copies and fills. Pinned memory is read or written when the work runs, and other host memory at once. */
#include "tests/emulator/memory.h"
#include "tests/emulator/pinned.h"

typedef struct {
  guintptr target, source;
  gsize size;
  gboolean is_to_device, is_from_device;
  gpointer staged; /* the source, if the copy owns it */
  CUcontext peer;  /* another context that may own the source */
  guint32 word;    /* for a fill */
} Copy;

static void run_copy(gpointer data) {
  const Copy *copy = data;
  memory_peer = copy->peer;
  if (copy->is_from_device)
    memory_check(copy->source, copy->size, FALSE, FALSE);
  memory_peer = NULL;
  if (copy->is_to_device)
    memory_check(copy->target, copy->size, TRUE, FALSE);
  memcpy((void *)copy->target, copy->staged ? copy->staged : (void *)copy->source, copy->size);
  memory_close();
}

static void run_fill(gpointer data) {
  const Copy *fill = data;
  memory_check(fill->target, fill->size, TRUE, FALSE);
  for (gsize i = 0; i < fill->size / sizeof fill->word; i++)
    ((guint32 *)fill->target)[i] = fill->word;
  memory_close();
}

static void free_copy(gpointer data) {
  g_autofree Copy *copy = data;
  g_free(copy->staged);
}

static CUresult queue_copy(CUstream stream, const char *name, void (*run)(gpointer), Copy copy) {
  if (copy.size > 0)
    queue_work(stream, WORK_COPY, name, run, g_memdup2(&copy, sizeof copy), free_copy);
  return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount, CUstream hStream) {
  BEGIN_CALL(CUDA_ERROR_UNKNOWN);
  gpointer staged = is_pinned((guintptr)srcHost, ByteCount) ? NULL : g_memdup2(srcHost, ByteCount);
  return queue_copy(hStream, __func__, run_copy,
                    (Copy){dstDevice, (guintptr)srcHost, ByteCount, .is_to_device = TRUE, .staged = staged});
}

CUresult cuMemcpyDtoHAsync(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount, CUstream hStream) {
  BEGIN_CALL(CUDA_ERROR_UNKNOWN);
  queue_copy(hStream, __func__, run_copy, (Copy){(guintptr)dstHost, srcDevice, ByteCount, .is_from_device = TRUE});
  if (!is_pinned((guintptr)dstHost, ByteCount))
    clock_wait(&hStream->clock);
  return CUDA_SUCCESS;
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount, CUstream hStream) {
  BEGIN_CALL(CUDA_ERROR_UNKNOWN);
  return queue_copy(hStream, __func__, run_copy,
                    (Copy){dstDevice, srcDevice, ByteCount, .is_to_device = TRUE, .is_from_device = TRUE});
}

CUresult cuMemcpyPeerAsync(CUdeviceptr dstDevice, G_GNUC_UNUSED CUcontext dstContext, CUdeviceptr srcDevice,
                           CUcontext srcContext, size_t ByteCount, CUstream hStream) {
  BEGIN_CALL(CUDA_ERROR_UNKNOWN);
  return queue_copy(
      hStream, __func__, run_copy,
      (Copy){dstDevice, srcDevice, ByteCount, .is_to_device = TRUE, .is_from_device = TRUE, .peer = srcContext});
}

CUresult cuMemsetD32Async(CUdeviceptr dstDevice, unsigned ui, size_t N, CUstream hStream) {
  BEGIN_CALL(CUDA_ERROR_UNKNOWN);
  return queue_copy(hStream, __func__, run_fill, (Copy){dstDevice, .size = N * sizeof(guint32), .word = ui});
}
