#include "kernels/cuda/gpu.h"

#include "common/types/error.h"
#include "kernels/cuda/compiler.h"

/* Kernels wait for other lanes of their warp, which needs the scheduling that came with Volta. */
enum { LEAST_CAPABILITY = 70 };

static gboolean read_properties(FlowGpu *gpu, CUdevice device, GError **error) {
  char name[256] = "";
  int major = 0;
  int minor = 0;
  int has_pools = 0;
  if (!FLOW_CUDA(error, cuDeviceGetName, name, sizeof name, device) ||
      !FLOW_CUDA(error, cuDeviceTotalMem, &gpu->base.memory, device))
    return FALSE;
  const struct {
    int *value;
    CUdevice_attribute attribute;
  } wanted[] = {
      {&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR},
      {&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR},
      {&has_pools, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED},
      {&gpu->multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT},
      {&gpu->threads_per_multiprocessor, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR},
      {&gpu->shared_bytes, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN},
  };
  for (gsize i = 0; i < G_N_ELEMENTS(wanted); i++)
    if (!FLOW_CUDA(error, cuDeviceGetAttribute, wanted[i].value, wanted[i].attribute, device))
      return FALSE;
  gpu->base.description = g_intern_string(name);
  gpu->capability = 10 * major + minor;
  return has_pools || flow_fail(error, FLOW_ERROR_DEVICE, "The %s does not support CUDA memory pools.", name);
}

static gboolean choose_target(FlowGpu *gpu, GError **error) {
  int compiler = 0;
  int driver = 0;
  if (!flow_compiler_load(&compiler, error) || !FLOW_CUDA(error, cuDriverGetVersion, &driver))
    return FALSE;
  if (driver / 1000 < compiler)
    return flow_fail(error, FLOW_ERROR_DEVICE,
                     "The NVIDIA driver supports CUDA %d, but this build uses CUDA %d. Update the driver.",
                     driver / 1000, compiler);
  gpu->target = gpu->capability >= LEAST_CAPABILITY ? flow_compiler_target(gpu->capability) : NULL;
  gpu->can_overlap = gpu->capability >= 90;
  return gpu->target ||
         flow_fail(error, FLOW_ERROR_DEVICE, "The %s (compute capability %d.%d) is too old for this build.",
                   gpu->base.description, gpu->capability / 10, gpu->capability % 10);
}

/* A pool of our own leaves the default one as the application set it. It keeps up to a quarter of the memory. */
static gboolean create_pool(FlowGpu *gpu, guint ordinal, GError **error) {
  FLOW_GPU_SCOPE(gpu);
  CUmemPoolProps properties = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                               .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = (int)ordinal}};
  cuuint64_t kept = gpu->base.memory / 4;
  return FLOW_CUDA(error, cuMemPoolCreate, &gpu->pool, &properties) &&
         FLOW_CUDA(error, cuMemPoolSetAttribute, gpu->pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &kept);
}

FlowGpu *flow_gpu_new(guint ordinal, GError **error) {
  g_autofree FlowGpu *gpu = g_new0(FlowGpu, 1);
  CUdevice device;
  if (!FLOW_CUDA(error, cuDeviceGet, &device, (int)ordinal) || !read_properties(gpu, device, error) ||
      !choose_target(gpu, error) || !FLOW_CUDA(error, cuDevicePrimaryCtxRetain, &gpu->context, device) ||
      !create_pool(gpu, ordinal, error)) {
    g_free(gpu->target);
    return NULL;
  }
  gpu->ordinal = ordinal;
  gpu->base.name = g_strdup_printf("cuda:%u", ordinal);
  g_mutex_init(&gpu->lock);
  g_cond_init(&gpu->build_has_ended);
  return g_steal_pointer(&gpu);
}
