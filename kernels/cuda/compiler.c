#include "kernels/cuda/compiler.h"

#include "common/types/error.h"
#include "kernels/cuda/driver.h"

#include <dlfcn.h>
#include <nvrtc.h>
#include <stdlib.h>
#include <string.h>

/* clang-format off */
#define NVRTC_FUNCTIONS(X) \
  X(nvrtcVersion) X(nvrtcGetErrorString) X(nvrtcGetNumSupportedArchs) X(nvrtcGetSupportedArchs) \
  X(nvrtcCreateProgram) X(nvrtcDestroyProgram) X(nvrtcCompileProgram) X(nvrtcGetProgramLogSize) X(nvrtcGetProgramLog) \
  X(nvrtcGetCUBINSize) X(nvrtcGetCUBIN) X(nvrtcGetPTXSize) X(nvrtcGetPTX) \
  X(nvrtcAddNameExpression) X(nvrtcGetLoweredName)
/* clang-format on */

static struct { NVRTC_FUNCTIONS(FLOW_FUNCTION_MEMBER) } nvrtc;

static const char *const options[] = {
    "--std=c++17",         "--device-as-default-execution-space",
    "--fmad=false",        /* contraction would let fusion change results */
    "--diag-suppress=177", /* a row function declares nodes that it does not use */
#if CUDA_VERSION >= 13000
    "--minimal",  /* declares less, and so starts sooner */
    "--no-cache", /* ours comes first */
#endif
};

/* A user's arithmetic is not contracted either, so that it gives what the same expression would. */
static const char *const custom_options[] = {
    "--std=c++17",  "--device-as-default-execution-space",
    "--fmad=false", "--disable-warnings", /* the log is shown only for errors, which they would bury */
#if CUDA_VERSION >= 13000
    "--no-cache",
#endif
};

/* NVRTC opens its companion by its bare name, which works in a folder off the loader's path only if it is open. */
static void open_builtins(const char *folder) {
  int major = 0;
  int minor = 0;
  nvrtc.nvrtcVersion(&major, &minor);
  g_autofree char *path = g_strdup_printf("%slibnvrtc-builtins.so.%d.%d", folder, major, minor);
  dlopen(path, RTLD_LAZY | RTLD_LOCAL);
}

/* Returns NULL, or why it failed. */
static gpointer open_nvrtc(G_GNUC_UNUSED gpointer unused) {
  static const char *const names[] = {NVRTC_FUNCTIONS(FLOW_FUNCTION_NAME)};
  g_autofree char *name = g_strdup_printf("libnvrtc.so.%d", CUDA_VERSION / 1000);
  const char *const folders[] = {"", FLOW_CUDA_LIBRARY_DIR "/", "/usr/local/cuda/lib64/"};
  for (gsize i = 0; i < G_N_ELEMENTS(folders); i++) {
    g_autofree char *path =
        flow_driver_stand_in() ? g_strdup(flow_driver_stand_in()) : g_strconcat(folders[i], name, NULL);
    void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    if (library && !flow_load_functions(library, names, G_N_ELEMENTS(names), &nvrtc)) {
      open_builtins(folders[i]);
      return NULL;
    }
  }
  return g_strdup_printf(
      "NVIDIA's run-time compiler, %s, was not found. Install it (the package cuda-nvrtc), or add its "
      "folder to LD_LIBRARY_PATH.",
      name);
}

gboolean flow_compiler_load(int *major, GError **error) {
  static GOnce once = G_ONCE_INIT;
  const char *failure = g_once(&once, open_nvrtc, NULL);
  if (failure)
    return flow_fail(error, FLOW_ERROR_DEVICE, "%s", failure);
  int minor;
  nvrtc.nvrtcVersion(major, &minor);
  return TRUE;
}

char *flow_compiler_target(int capability) {
  int count = 0;
  nvrtc.nvrtcGetNumSupportedArchs(&count);
  g_autofree int *supported = g_new0(int, count);
  nvrtc.nvrtcGetSupportedArchs(supported);
  int best = 0;
  for (int i = 0; i < count; i++)
    if (supported[i] <= capability)
      best = MAX(best, supported[i]);
  return best ? g_strdup_printf("--gpu-architecture=%s_%d", best == capability ? "sm" : "compute", best) : NULL;
}

static void digest_text(GChecksum *checksum, const char *text) {
  g_checksum_update(checksum, (const guchar *)text, (gssize)strlen(text) + 1);
}

char *flow_compiler_digest(const char *source, const char *target) {
  int version[2] = {0};
  nvrtc.nvrtcVersion(&version[0], &version[1]);
  g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
  g_checksum_update(checksum, (const guchar *)version, sizeof version);
  digest_text(checksum, target);
  for (gsize i = 0; i < G_N_ELEMENTS(options); i++)
    digest_text(checksum, options[i]);
  for (guint i = 0; i < flow_n_device_headers; i++)
    digest_text(checksum, flow_device_headers[i].text);
  digest_text(checksum, source);
  return g_strdup(g_checksum_get_string(checksum));
}

static GBytes *take_image(nvrtcProgram program) {
  size_t size = 0;
  gboolean is_cubin = nvrtc.nvrtcGetCUBINSize(program, &size) == NVRTC_SUCCESS && size > 0;
  if (!is_cubin)
    nvrtc.nvrtcGetPTXSize(program, &size);
  char *image = g_malloc0(size);
  (is_cubin ? nvrtc.nvrtcGetCUBIN : nvrtc.nvrtcGetPTX)(program, image);
  return g_bytes_new_take(image, size);
}

static char *take_log(nvrtcProgram program) {
  size_t size = 0;
  nvrtc.nvrtcGetProgramLogSize(program, &size);
  char *log = g_malloc0(size + 1);
  nvrtc.nvrtcGetProgramLog(program, log);
  return log;
}

static void fail_with_log(nvrtcProgram program, nvrtcResult result, GError **error) {
  g_autofree char *log = take_log(program);
  flow_fail(error, FLOW_ERROR_DEVICE, "A kernel could not be compiled (%s).\n%.2000s",
            nvrtc.nvrtcGetErrorString(result), log);
}

/* It can include the project's headers, and `more`. */
static nvrtcResult create_program(nvrtcProgram *program, const char *source, const char *path,
                                  const FlowDeviceHeader *more, guint n_more) {
  guint count = flow_n_device_headers + n_more;
  g_autofree const char **names = g_new(const char *, count);
  g_autofree const char **texts = g_new(const char *, count);
  for (guint i = 0; i < count; i++) {
    const FlowDeviceHeader *header = i < n_more ? &more[i] : &flow_device_headers[i - n_more];
    names[i] = header->name;
    texts[i] = header->text;
  }
  return nvrtc.nvrtcCreateProgram(program, source, path, (int)count, texts, names);
}

GBytes *flow_compiler_compile(const char *source, const char *target, GError **error) {
  const char *all_options[G_N_ELEMENTS(options) + 1] = {target};
  memcpy(all_options + 1, options, sizeof options);

  nvrtcProgram program = NULL;
  nvrtcResult result = create_program(&program, source, "kernel.cu", NULL, 0);
  if (result == NVRTC_SUCCESS)
    result = nvrtc.nvrtcCompileProgram(program, G_N_ELEMENTS(all_options), all_options);
  GBytes *image = result == NVRTC_SUCCESS ? take_image(program) : NULL;
  if (!image)
    fail_with_log(program, result, error);
  nvrtc.nvrtcDestroyProgram(&program);
  return image;
}

/* Users' sources */

char *flow_compiler_find_toolkit_headers(void) {
  Dl_info library = {0};
  dladdr((void *)nvrtc.nvrtcVersion, &library);
  g_autofree char *own = g_path_get_dirname(library.dli_fname ? library.dli_fname : "/");
  const char *const libraries[] = {own, FLOW_CUDA_LIBRARY_DIR, "/usr/local/cuda/lib64"};
  for (gsize i = 0; i < G_N_ELEMENTS(libraries); i++) {
    g_autofree char *folder = g_build_filename(libraries[i], "..", "include", NULL);
    g_autofree char *header = g_build_filename(folder, "cuda_runtime.h", NULL);
    if (g_file_test(header, G_FILE_TEST_EXISTS))
      return realpath(folder, NULL);
  }
  return NULL;
}

static GPtrArray *list_custom_options(const FlowCompilation *compilation) {
  GPtrArray *list = g_ptr_array_new_with_free_func(g_free);
  g_ptr_array_add(list, g_strdup(compilation->target));
  for (gsize i = 0; i < G_N_ELEMENTS(custom_options); i++)
    g_ptr_array_add(list, g_strdup(custom_options[i]));
  for (const char *const *folder = compilation->folders; *folder; folder++)
    g_ptr_array_add(list, g_strconcat("--include-path=", *folder, NULL));
  return list;
}

char *flow_compiler_digest_custom(const FlowCompilation *compilation, const char *includes) {
  g_autofree char *common = flow_compiler_digest(compilation->source, compilation->target);
  g_autoptr(GPtrArray) all_options = list_custom_options(compilation);
  g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
  digest_text(checksum, common);
  digest_text(checksum, includes);
  digest_text(checksum, compilation->path);
  digest_text(checksum, compilation->function);
  for (guint i = 0; i < all_options->len; i++)
    digest_text(checksum, all_options->pdata[i]);
  for (guint i = 0; i < compilation->n_headers; i++) {
    digest_text(checksum, compilation->headers[i].name);
    digest_text(checksum, compilation->headers[i].text);
  }
  return g_strdup(g_checksum_get_string(checksum));
}

GBytes *flow_compiler_compile_custom(const FlowCompilation *compilation, char **symbol, char **log, GError **error) {
  g_autoptr(GPtrArray) all_options = list_custom_options(compilation);
  nvrtcProgram program = NULL;
  const char *lowered = NULL;
  nvrtcResult result =
      create_program(&program, compilation->source, compilation->path, compilation->headers, compilation->n_headers);
  if (result == NVRTC_SUCCESS)
    result = nvrtc.nvrtcAddNameExpression(program, compilation->function);
  if (result == NVRTC_SUCCESS)
    result = nvrtc.nvrtcCompileProgram(program, (int)all_options->len, (const char *const *)all_options->pdata);
  if (result == NVRTC_SUCCESS)
    result = nvrtc.nvrtcGetLoweredName(program, compilation->function, &lowered);
  GBytes *image = result == NVRTC_SUCCESS ? take_image(program) : NULL;
  *symbol = g_strdup(lowered);
  *log = result == NVRTC_ERROR_COMPILATION ? take_log(program) : NULL;
  if (!image)
    fail_with_log(program, result, error);
  nvrtc.nvrtcDestroyProgram(&program);
  return image;
}
