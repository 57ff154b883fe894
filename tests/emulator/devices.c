#include "tests/emulator/devices.h"

#include "tests/emulator/calls.h"
#include "tests/emulator/kernel-abi.h"

guint count_multiprocessors(void) {
  static guint count;
  if (count == 0)
    count = read_setting("MULTIPROCESSORS", 3);
  return count;
}

/* As in the driver, it cannot fail once it has succeeded. */
CUresult cuInit(G_GNUC_UNUSED unsigned Flags) {
  static gint has_started;
  if (g_atomic_int_get(&has_started))
    return CUDA_SUCCESS;
  BEGIN_CALL_WITHOUT_CONTEXT(CUDA_ERROR_OUT_OF_MEMORY);
  g_atomic_int_set(&has_started, TRUE);
  return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *driverVersion) {
  BEGIN_CALL_WITHOUT_CONTEXT(CUDA_ERROR_UNKNOWN);
  *driverVersion = CUDA_VERSION;
  return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char **pStr) {
#define NAME(result)                                                                                                   \
  case result: *pStr = #result; return CUDA_SUCCESS;
  switch (error) {
    NAME(CUDA_ERROR_INVALID_CONTEXT)
    NAME(CUDA_ERROR_INVALID_IMAGE)
    NAME(CUDA_ERROR_LAUNCH_FAILED)
    NAME(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES)
    NAME(CUDA_ERROR_OUT_OF_MEMORY)
    NAME(CUDA_ERROR_UNKNOWN)
  default: *pStr = NULL; return CUDA_ERROR_INVALID_VALUE;
  }
}

CUresult cuGetErrorString(G_GNUC_UNUSED CUresult error, const char **pStr) {
  *pStr = "an emulated failure";
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
  BEGIN_CALL_WITHOUT_CONTEXT(CUDA_ERROR_UNKNOWN);
  *count = N_DEVICES;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  BEGIN_CALL_WITHOUT_CONTEXT(CUDA_ERROR_UNKNOWN);
  *device = ordinal;
  return ordinal >= 0 && ordinal < N_DEVICES ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetName(char *name, int len, G_GNUC_UNUSED CUdevice dev) {
  BEGIN_CALL_WITHOUT_CONTEXT(CUDA_ERROR_UNKNOWN);
  g_strlcpy(name, "CUDA emulator (not a GPU)", (gsize)len);
  return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, G_GNUC_UNUSED CUdevice dev) {
  BEGIN_CALL_WITHOUT_CONTEXT(CUDA_ERROR_UNKNOWN);
  *bytes = DEVICE_BYTES;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev) {
  BEGIN_CALL_WITHOUT_CONTEXT(CUDA_ERROR_UNKNOWN);
  switch (attrib) {
  /* The second device is from before launches could overlap. */
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *pi = dev == 0 ? 9 : 8; break;
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *pi = 0; break;
  case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED: *pi = 1; break;
  case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: *pi = (int)count_multiprocessors(); break;
  case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR: *pi = THREADS_PER_MULTIPROCESSOR; break;
  case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: *pi = EMULATOR_MOST_SHARED_BYTES; break;
  case CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT: *pi = 512; break;
  default: fault("Device attribute %d is not emulated.", attrib);
  }
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev) {
  BEGIN_CALL_WITHOUT_CONTEXT(CUDA_ERROR_OUT_OF_MEMORY);
  *pctx = &contexts[dev];
  return CUDA_SUCCESS;
}
