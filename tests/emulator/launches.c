/* The driver's calls for modules, functions and launches. */
#include "tests/emulator/devices.h"
#include "tests/emulator/host-compiler.h"
#include "tests/emulator/image.h"
#include "tests/emulator/memory.h"
#include "tests/emulator/scheduler.h"

#include <dlfcn.h>
#include <link.h>

enum { MOST_PARAMETER_BYTES = 32764 };

struct CUfunc_st {
  Kernel kernel;
  CUcontext context;
  void *library;
  gsize most_dynamic_bytes;
  guint n_pending; /* launches */
};

/* It has one function. */
struct CUmod_st {
  GVariant *image;
  struct CUfunc_st function;
};

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
  BEGIN_MAKING(module);
  const ImageHeader *header = image;
  if (strncmp(header->magic, IMAGE_MAGIC, sizeof header->magic) != 0)
    return CUDA_ERROR_INVALID_IMAGE;
  g_autoptr(GBytes) bytes = g_bytes_new(header + 1, header->size);
  *module = g_new0(struct CUmod_st, 1);
  (*module)->image = g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE(IMAGE_TYPE), bytes, FALSE));
  return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule hmod) {
  BEGIN_RELEASE();
  CUfunction function = &hmod->function;
  if (function->n_pending > 0 && !function->context->has_crashed)
    fault("%s was unloaded before a launch of it had run.", function->kernel.name);
  if (function->n_pending > 0)
    run_context(function->context);
  g_clear_pointer(&function->library, dlclose);
  g_variant_unref(hmod->image);
  g_free(hmod);
  return call.result;
}

static int find_shared_segment(struct dl_phdr_info *library, G_GNUC_UNUSED size_t size, void *data) {
  CUfunction function = data;
  const struct link_map *wanted = NULL;
  dlinfo(function->library, RTLD_DI_LINKMAP, &wanted);
  for (guint i = 0; library->dlpi_addr == wanted->l_addr && i < library->dlpi_phnum; i++)
    if (library->dlpi_phdr[i].p_type == PT_TLS)
      function->kernel.segment_bytes = library->dlpi_phdr[i].p_memsz;
  return function->kernel.segment_bytes > 0;
}

static gsize static_shared_bytes(CUfunction function) {
  return function->kernel.segment_bytes - EMULATOR_MOST_SHARED_BYTES;
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name) {
  BEGIN_CALL(CUDA_ERROR_OUT_OF_MEMORY);
  CUfunction function = &hmod->function;
  if (function->library)
    fault("Only one function of a module is emulated.");
  g_autofree char *path = build_kernel(hmod->image, name);
  *function = (struct CUfunc_st){{.name = g_intern_string(name)}, current_context(), .library = dlopen(path, RTLD_NOW)};
  if (!function->library)
    fault("%s", dlerror());
  function->kernel.entry = dlsym(function->library, "emulator_entry");
  dl_iterate_phdr(find_shared_segment, function);
  emulator_registers.shared = NULL;
  function->kernel.dynamic_offset = (gsize)function->kernel.entry->find_dynamic_shared();
  if (static_shared_bytes(function) > MOST_STATIC_SHARED_BYTES)
    fault("%s declares %zu bytes of shared memory.", name, static_shared_bytes(function));
  function->most_dynamic_bytes = MOST_STATIC_SHARED_BYTES - static_shared_bytes(function);
  *hfunc = function;
  return CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int *pi, CUfunction_attribute attrib, G_GNUC_UNUSED CUfunction hfunc) {
  BEGIN_CALL(CUDA_ERROR_UNKNOWN);
  if (attrib != CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)
    fault("Function attribute %d is not emulated.", attrib);
  *pi = THREADS_PER_MULTIPROCESSOR;
  return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction hfunc, CUfunction_attribute attrib, int value) {
  BEGIN_CALL(CUDA_ERROR_UNKNOWN);
  if (attrib != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
    fault("Function attribute %d is not emulated.", attrib);
  if (static_shared_bytes(hfunc) + (gsize)value > EMULATOR_MOST_SHARED_BYTES)
    fault("%s cannot have %d more bytes of shared memory.", hfunc->kernel.name, value);
  hfunc->most_dynamic_bytes = (gsize)value;
  return CUDA_SUCCESS;
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *numBlocks, G_GNUC_UNUSED CUfunction func, int blockSize,
                                                     G_GNUC_UNUSED size_t dynamicSMemSize) {
  BEGIN_CALL(CUDA_ERROR_UNKNOWN);
  *numBlocks = (int)blocks_per_multiprocessor((guint)blockSize);
  return CUDA_SUCCESS;
}

typedef struct {
  Grid grid;
  CUfunction function;
} Launch;

static void run_launch(gpointer data) {
  Launch *launch = data;
  run_grid(&launch->grid);
  memory_close();
}

void emulator_trap(void) {
  running_work->stream->context->has_crashed = TRUE;
}

static void free_launch(gpointer data) {
  g_autofree Launch *launch = data;
  launch->function->n_pending--;
  g_free(launch->grid.parameter_bytes);
}

static gsize padded(gsize size) {
  return (size + 15) / 16 * 16;
}

static void copy_parameters(Grid *grid, void **parameters) {
  const EmulatorEntry *entry = grid->kernel->entry;
  gsize packed = 0;
  for (guint i = 0; i < entry->n_parameters; i++) {
    grid->n_parameter_bytes += padded(entry->sizes[i]);
    packed += entry->sizes[i];
  }
  if (packed > MOST_PARAMETER_BYTES)
    fault("%s has %zu bytes of parameters.", grid->kernel->name, packed);
  char *next = grid->parameter_bytes = g_malloc(grid->n_parameter_bytes);
  for (guint i = 0; i < entry->n_parameters; next += padded(entry->sizes[i++]))
    grid->parameters[i] = memcpy(next, parameters[i], entry->sizes[i]);
}

static gboolean may_overlap(const CUlaunchConfig *config) {
  if (config->numAttrs == 0)
    return FALSE;
  if (config->numAttrs > 1 || config->attrs->id != CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
    fault("A launch attribute is not emulated.");
  return config->attrs->value.programmaticStreamSerializationAllowed != 0;
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction f, void **kernelParams, G_GNUC_UNUSED void **extra) {
  BEGIN_CALL(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
  const char *name = f->kernel.name;
  check_context(f->context, "function");
  if (config->gridDimY != 1 || config->gridDimZ != 1 || config->blockDimY != 1 || config->blockDimZ != 1)
    fault("%s has more than one dimension, which is not emulated.", name);
  if (config->gridDimX - 1 >= G_MAXINT32 || config->blockDimX - 1 >= THREADS_PER_MULTIPROCESSOR ||
      config->sharedMemBytes > f->most_dynamic_bytes)
    fault("%s cannot have %u blocks of %u threads and %u dynamic shared bytes.", name, config->gridDimX,
          config->blockDimX, config->sharedMemBytes);
  Launch *launch = g_new(Launch, 1);
  *launch = (Launch){{&f->kernel, config->gridDimX, config->blockDimX, .dynamic_bytes = config->sharedMemBytes}, f};
  copy_parameters(&launch->grid, kernelParams);
  f->n_pending++;
  queue_work(config->hStream, may_overlap(config) ? WORK_OVERLAPPING_LAUNCH : WORK_LAUNCH, name, run_launch, launch,
             free_launch);
  return CUDA_SUCCESS;
}
