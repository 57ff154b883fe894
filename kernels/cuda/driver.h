/* The CUDA driver, opened at run time. Every call to it, or to CUB, goes through one table. */
#pragma once

#include "kernels/cuda/sorting/radix-sort.h"

#include <cuda.h>
#include <glib.h>

G_BEGIN_DECLS

/* clang-format off */
#define FLOW_DRIVER_FUNCTIONS(X) \
  X(cuInit) X(cuDriverGetVersion) X(cuGetErrorName) X(cuGetErrorString) \
  X(cuDeviceGet) X(cuDeviceGetCount) X(cuDeviceGetName) X(cuDeviceGetAttribute) X(cuDeviceTotalMem) \
  X(cuDevicePrimaryCtxRetain) X(cuCtxPushCurrent) X(cuCtxPopCurrent) X(cuCtxSynchronize) \
  X(cuStreamCreate) X(cuStreamQuery) X(cuStreamSynchronize) X(cuStreamWaitEvent) \
  X(cuEventCreate) X(cuEventDestroy) X(cuEventRecord) X(cuEventQuery) X(cuEventSynchronize) X(cuEventElapsedTime) \
  X(cuMemPoolCreate) X(cuMemPoolSetAttribute) X(cuMemAllocFromPoolAsync) X(cuMemFreeAsync) \
  X(cuMemAlloc) X(cuMemFree) X(cuMemHostAlloc) X(cuMemFreeHost) X(cuPointerGetAttributes) \
  X(cuMemcpyHtoDAsync) X(cuMemcpyDtoHAsync) X(cuMemcpyDtoDAsync) X(cuMemcpyPeerAsync) X(cuMemsetD32Async) \
  X(cuModuleLoadData) X(cuModuleUnload) X(cuModuleGetFunction) X(cuFuncGetAttribute) X(cuFuncSetAttribute) \
  X(cuOccupancyMaxActiveBlocksPerMultiprocessor) X(cuLaunchKernelEx)
/* clang-format on */
#define FLOW_CUB_FUNCTIONS(X) X(flow_radix_sort)

/* cuda.h turns many names into versioned ones, here as everywhere. */
#define FLOW_FUNCTION_MEMBER(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */
#define FLOW_FUNCTION_NAME(name) G_STRINGIFY(name),

typedef struct {
  FLOW_DRIVER_FUNCTIONS(FLOW_FUNCTION_MEMBER)
  struct {
    FLOW_CUB_FUNCTIONS(FLOW_FUNCTION_MEMBER)
  } cub;
} FlowDriver;

extern FlowDriver flow_driver;

/* The path of a library that tests put in the place of the driver, CUB and NVRTC, or NULL. */
const char *flow_driver_stand_in(void);
/* Fills the table; not thread-safe. `*is_absent` is set if no driver is installed. */
gboolean flow_driver_load(gboolean *is_absent, GError **error);
/* Sets a FLOW_ERROR_DEVICE or FLOW_ERROR_MEMORY for a result that is not success, and returns FALSE. */
gboolean flow_driver_fail(CUresult result, const char *function, GError **error);

static inline gboolean flow_driver_check(CUresult result, const char *function, GError **error) {
  if (G_LIKELY(result == CUDA_SUCCESS))
    return TRUE;
  flow_driver_fail(result, function, error);
  return FALSE;
}

#define FLOW_CUDA(error, function, ...) flow_driver_check(flow_driver.function(__VA_ARGS__), #function, error)
/* For a call that makes a handle. One that fails may have written to it, so it is then set to NULL. */
#define FLOW_CUDA_MAKE(error, function, handle, ...)                                                                   \
  (FLOW_CUDA(error, function, handle, __VA_ARGS__) || (*(handle) = NULL, FALSE))

/* Fills `table`, a struct of `count` function pointers. Returns the first name that `library` lacks, or NULL. */
const char *flow_load_functions(void *library, const char *const *names, gsize count, void *table);

G_END_DECLS
