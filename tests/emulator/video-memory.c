/* The driver's calls for memory that other libraries see: libgstcuda's frames, and MPI's messages. They are built on
 * the others. Its default stream is one more stream, whose work is finished before each call returns. */
#include "tests/emulator/calls.h"

enum { PITCH_ALIGNMENT = 512 };

static CUstream get_default_stream(void) {
  static GMutex lock;
  static CUstream streams[N_DEVICES];
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
  CUstream *stream = &streams[current_context() - contexts];
  if (!*stream && cuStreamCreate(stream, CU_STREAM_DEFAULT) != CUDA_SUCCESS)
    *stream = NULL;
  return *stream;
}

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize) {
  if (!get_default_stream())
    return CUDA_ERROR_OUT_OF_MEMORY;
  CUresult result = cuMemAllocFromPoolAsync(dptr, bytesize, (CUmemoryPool)current_context(), get_default_stream());
  if (result != CUDA_SUCCESS)
    return result;
  result = cuStreamSynchronize(get_default_stream());
  if (result != CUDA_SUCCESS)
    cuMemFreeAsync(*dptr, get_default_stream());
  return result;
}

CUresult cuMemAllocPitch(CUdeviceptr *dptr, size_t *pPitch, size_t WidthInBytes, size_t Height,
                         G_GNUC_UNUSED unsigned ElementSizeBytes) {
  *pPitch = (WidthInBytes + PITCH_ALIGNMENT - 1) / PITCH_ALIGNMENT * PITCH_ALIGNMENT;
  return cuMemAlloc(dptr, *pPitch * Height);
}

CUresult cuMemFree(CUdeviceptr dptr) {
  cuCtxSynchronize();
  return cuMemFreeAsync(dptr, get_default_stream());
}

CUresult cuMemAllocHost(void **pp, size_t bytesize) {
  return cuMemHostAlloc(pp, bytesize, 0);
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D *pCopy, CUstream hStream) {
  CUstream stream = hStream ? hStream : get_default_stream();
  if (pCopy->srcPitch != pCopy->dstPitch || pCopy->srcMemoryType == pCopy->dstMemoryType)
    fault("Only the uploads and downloads of whole frames are emulated.");
  gsize size = pCopy->srcPitch * pCopy->Height;
  CUresult result = pCopy->srcMemoryType == CU_MEMORYTYPE_HOST
                        ? cuMemcpyHtoDAsync(pCopy->dstDevice, pCopy->srcHost, size, stream)
                        : cuMemcpyDtoHAsync(pCopy->dstHost, pCopy->srcDevice, size, stream);
  return result == CUDA_SUCCESS && !hStream ? cuStreamSynchronize(stream) : result;
}

CUresult cuMemcpy2D(const CUDA_MEMCPY2D *pCopy) {
  return cuMemcpy2DAsync(pCopy, NULL);
}

CUresult cuDeviceCanAccessPeer(int *canAccessPeer, G_GNUC_UNUSED CUdevice dev, G_GNUC_UNUSED CUdevice peerDev) {
  *canAccessPeer = 0;
  return CUDA_SUCCESS;
}

CUresult cuCtxGetLimit(size_t *pvalue, G_GNUC_UNUSED CUlimit limit) {
  *pvalue = 0;
  return CUDA_SUCCESS;
}

/* Streams last as long as the process. */
CUresult cuStreamDestroy(G_GNUC_UNUSED CUstream hStream) {
  return CUDA_SUCCESS;
}

/* Version 1.22 asks for that by its older name. */
__attribute__((visibility("default"), alias("cuStreamDestroy_v2"))) CUresult
destroy_stream(CUstream hStream) __asm__("cuStreamDestroy");

/* It refuses a driver that lacks any of these, though it calls none of them here. */
/* clang-format off */
#define UNUSED_CALLS(X) \
  X(cuCtxCreate_v2) X(cuCtxDestroy_v2) X(cuCtxEnablePeerAccess) X(cuCtxDisablePeerAccess) \
  X(cuCtxSetLimit) X(cuDeviceGetUuid) X(cuMemcpyDtoD_v2) X(cuMemcpyDtoH_v2) X(cuMemcpyHtoD_v2) \
  X(cuMemsetD2D8_v2) X(cuMemsetD2D16_v2) X(cuMemsetD2D32_v2) X(cuMemsetD2D8Async) X(cuMemsetD2D16Async) \
  X(cuMemsetD2D32Async) X(cuIpcGetEventHandle) X(cuIpcOpenEventHandle) X(cuIpcGetMemHandle) X(cuIpcOpenMemHandle) \
  X(cuIpcCloseMemHandle) X(cuTexObjectCreate) X(cuTexObjectDestroy) X(cuLaunchKernel) \
  X(cuGraphicsMapResources) X(cuGraphicsUnmapResources) X(cuGraphicsUnregisterResource) \
  X(cuGraphicsGLRegisterImage) X(cuGraphicsGLRegisterBuffer) X(cuGLGetDevices_v2) X(cuGraphicsResourceSetMapFlags_v2) \
  X(cuGraphicsSubResourceGetMappedArray) X(cuGraphicsResourceGetMappedPointer_v2)
/* clang-format on */
#define REFUSE(name)                                                                                                   \
  __attribute__((visibility("default"))) void refuse_##name(void) __asm__(#name);                                      \
  void refuse_##name(void) {                                                                                           \
    fault(#name " is not emulated.");                                                                                  \
  }
UNUSED_CALLS(REFUSE)
