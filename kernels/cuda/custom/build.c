#include "kernels/cuda/custom/build.h"

#include "common/types/error.h"
#include "kernels/cuda/compiler.h"
#include "kernels/cuda/disk-cache.h"

#include <string.h>

enum { MOST_LOG_BYTES = 4000 };

#define BASICS "#include \"kernels/cuda/device/custom-basics.cuh\"\n"
#define INTEGERS "#include \"kernels/cuda/device/custom-integers.cuh\"\n"
#define MATHS "#include \"kernels/cuda/device/custom-maths.cuh\"\n"

/* NVRTC has no C library, and cannot read the host's. */
static const FlowDeviceHeader standard_headers[] = {
    {"assert.h", BASICS}, {"cassert", BASICS},    {"stddef.h", BASICS},  {"cstddef", BASICS},    {"stdio.h", BASICS},
    {"cstdio", BASICS},   {"stdlib.h", BASICS},   {"cstdlib", BASICS},   {"string.h", BASICS},   {"cstring", BASICS},
    {"stdbool.h", ""},    {"stdint.h", INTEGERS}, {"cstdint", INTEGERS}, {"limits.h", INTEGERS}, {"climits", INTEGERS},
    {"math.h", MATHS},    {"cmath", MATHS},       {"float.h", MATHS},    {"cfloat", MATHS},
};

/* NVRTC looks for the function after the end of the file, and gives that place this name. */
#define LOOK_UP "__nv_name_map"

/* The file is compiled again by itself, since its mistakes would cause more in the check that follows it. */
static void explain(const FlowCustomKernel *custom, FlowCompilation compilation, GError **error) {
  const char *path = custom->file->path;
  g_autofree char *symbol = NULL;
  g_autofree char *log = NULL;
  g_autoptr(GError) failure = NULL;
  g_autofree char *source = g_strconcat(custom->file->text, "\n\n", NULL);
  compilation.source = source;
  g_autoptr(GBytes) image = flow_compiler_compile_custom(&compilation, &symbol, &log, &failure);
  if (image) {
    flow_fail(error, FLOW_ERROR_SETTING,
              "%s in %s does not take the arguments that inputs, outputs and params (where 2 is a long long, and 2.0 a "
              "double) give it. It must be\n  %s",
              custom->function, path, custom->signature);
  } else if (!log) {
    g_propagate_error(error, g_steal_pointer(&failure));
  } else if (g_str_has_prefix(log, LOOK_UP)) {
    const char *reason = log + strcspn(log, " ");
    flow_fail(error, FLOW_ERROR_SETTING, "%s must define one kernel named %s, as\n  %s\nThe compiler says:%.*s", path,
              custom->function, custom->signature, (int)strcspn(reason, "\n"), reason);
  } else {
    char *look_up = strstr(log, "\n" LOOK_UP);
    if (look_up)
      *look_up = '\0';
    flow_fail(error, FLOW_ERROR_SETTING, "%s could not be compiled.\n%.*s", path, MOST_LOG_BYTES, g_strchomp(log));
  }
}

/* An image, then the function's mangled name between two zeros. */
static GBytes *compile(const FlowCustomKernel *custom, const FlowCompilation *compilation, GError **error) {
  g_autofree char *symbol = NULL;
  g_autofree char *log = NULL;
  g_autoptr(GError) failure = NULL;
  GBytes *image = flow_compiler_compile_custom(compilation, &symbol, &log, &failure);
  if (!image) {
    if (log)
      explain(custom, *compilation, error);
    else
      g_propagate_error(error, g_steal_pointer(&failure));
    return NULL;
  }
  GByteArray *entry = g_byte_array_append(g_bytes_unref_to_array(image), (const guint8 *)"", 1);
  return g_byte_array_free_to_bytes(g_byte_array_append(entry, (const guint8 *)symbol, strlen(symbol) + 1));
}

static const char *find_symbol(GBytes *entry) {
  gsize size;
  const char *data = g_bytes_get_data(entry, &size);
  return (const char *)memrchr(data, '\0', size - 1) + 1;
}

/* Returns what it has loaded. */
static GBytes *load_module(FlowCudaStream *stream, const FlowCustomKernel *custom, CUmodule *module, GError **error) {
  gint64 began = flow_stats_clock();
  const FlowCustomFile *file = custom->file;
  FlowCompilation compilation = {
      custom->source,   stream->gpu->target,           file->path, custom->function, (const char **)file->folders,
      standard_headers, G_N_ELEMENTS(standard_headers)};
  g_autofree char *digest = flow_compiler_digest_custom(&compilation, file->identity);
  g_autoptr(GBytes) entry = file->is_complete ? flow_disk_cache_load(digest) : NULL;
  gboolean is_cached = entry && FLOW_CUDA_MAKE(NULL, cuModuleLoadData, module, g_bytes_get_data(entry, NULL));
  if (!is_cached) {
    g_clear_pointer(&entry, g_bytes_unref);
    entry = compile(custom, &compilation, error);
    /* The compiler has read the includes for itself, and new code must not be kept under the old digest. */
    if (!entry || !flow_custom_file_check_includes(file, error) ||
        !FLOW_CUDA_MAKE(error, cuModuleLoadData, module, g_bytes_get_data(entry, NULL)))
      return NULL;
    if (file->is_complete)
      flow_disk_cache_store(digest, entry);
  }
  flow_stats_report(&stream->base, is_cached ? FLOW_STAT_CACHE_LOAD : FLOW_STAT_COMPILATION, custom->function, NULL,
                    flow_stats_clock() - began);
  return g_steal_pointer(&entry);
}

static gboolean load(FlowCudaStream *stream, gconstpointer data, FlowKernel *kernel, CUmodule *module, GError **error) {
  const FlowCustomKernel *custom = data;
  g_autoptr(GBytes) entry = load_module(stream, custom, module, error);
  int most_threads = 0;
  kernel->name = custom->function;
  if (!entry || !FLOW_CUDA(error, cuModuleGetFunction, &kernel->function, *module, find_symbol(entry)) ||
      !FLOW_CUDA(error, cuFuncGetAttribute, &most_threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, kernel->function))
    return FALSE;
  return most_threads >= FLOW_CUSTOM_THREADS ||
         flow_fail(error, FLOW_ERROR_SETTING,
                   "%s allows only %d threads in a block, and is launched with %d. Raise its __launch_bounds__.",
                   custom->function, most_threads, FLOW_CUSTOM_THREADS);
}

FlowKernel *flow_custom_kernel_get(FlowCudaStream *stream, const FlowCustomKernel *custom, GError **error) {
  return flow_kernel_get_other(stream, custom->identity, load, custom, error);
}
