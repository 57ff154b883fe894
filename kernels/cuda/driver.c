#include "kernels/cuda/driver.h"

#include "common/types/error.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#define LINKED_FUNCTION(name) name,

FlowDriver flow_driver = {.cub = {FLOW_CUB_FUNCTIONS(LINKED_FUNCTION)}};

const char *flow_load_functions(void *library, const char *const *names, gsize count, void *table) {
  for (gsize i = 0; i < count; i++) {
    void *function = dlsym(library, names[i]);
    if (!function)
      return names[i];
    memcpy((char *)table + i * sizeof function, &function, sizeof function);
  }
  return NULL;
}

const char *flow_driver_stand_in(void) {
  const char *path = secure_getenv("GST_FLOW_CUDA_STAND_IN");
  return path && *path ? path : NULL;
}

static gboolean load_stand_in(const char *path, GError **error) {
  static const char *const names[] = {FLOW_DRIVER_FUNCTIONS(FLOW_FUNCTION_NAME) FLOW_CUB_FUNCTIONS(FLOW_FUNCTION_NAME)};
  G_STATIC_ASSERT(sizeof names == sizeof flow_driver);
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  return (library && !flow_load_functions(library, names, G_N_ELEMENTS(names), &flow_driver)) ||
         flow_fail(error, FLOW_ERROR_DEVICE, "GST_FLOW_CUDA_STAND_IN cannot be used (%s).", dlerror());
}

gboolean flow_driver_load(gboolean *is_absent, GError **error) {
  if (flow_driver_stand_in())
    return load_stand_in(flow_driver_stand_in(), error);
  static const char *const names[] = {FLOW_DRIVER_FUNCTIONS(FLOW_FUNCTION_NAME)};
  void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (!library) {
    *is_absent = !g_file_test("/dev/nvidiactl", G_FILE_TEST_EXISTS);
    return flow_fail(error, FLOW_ERROR_DEVICE, "No NVIDIA driver was found (%s).", dlerror());
  }
  const char *missing = flow_load_functions(library, names, G_N_ELEMENTS(names), &flow_driver);
  return !missing || flow_fail(error, FLOW_ERROR_DEVICE,
                               "The NVIDIA driver is too old: it lacks %s. Install one for CUDA %d or later.", missing,
                               CUDA_VERSION / 1000);
}

gboolean flow_driver_fail(CUresult result, const char *function, GError **error) {
  const char *name = NULL;
  const char *description = NULL;
  flow_driver.cuGetErrorName(result, &name);
  flow_driver.cuGetErrorString(result, &description);
  return flow_fail(error, result == CUDA_ERROR_OUT_OF_MEMORY ? FLOW_ERROR_MEMORY : FLOW_ERROR_DEVICE,
                   "CUDA failed in %s: %s (%s).", function, description ? description : "unknown error",
                   name ? name : "no name");
}
