#include "kernels/cuda/driver.h"

#include "common/types/error.h"

#include <dlfcn.h>
#include <string.h>

FlowDriver flow_driver;

const char *flow_load_functions(void *library, const char *const *names, gsize count, void *table) {
  for (gsize i = 0; i < count; i++) {
    void *function = dlsym(library, names[i]);
    if (!function)
      return names[i];
    memcpy((char *)table + i * sizeof function, &function, sizeof function);
  }
  return NULL;
}

gboolean flow_driver_load(gboolean *is_absent, GError **error) {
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
