#include "kernels/cuda/compiler.h"

#include "common/types/error.h"
#include "kernels/cuda/driver.h"

#include <dlfcn.h>
#include <nvrtc.h>
#include <string.h>

/* clang-format off */
#define NVRTC_FUNCTIONS(X) \
  X(nvrtcVersion) X(nvrtcGetErrorString) X(nvrtcGetNumSupportedArchs) X(nvrtcGetSupportedArchs) \
  X(nvrtcCreateProgram) X(nvrtcDestroyProgram) X(nvrtcCompileProgram) X(nvrtcGetProgramLogSize) X(nvrtcGetProgramLog) \
  X(nvrtcGetCUBINSize) X(nvrtcGetCUBIN) X(nvrtcGetPTXSize) X(nvrtcGetPTX)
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

static void fail_with_log(nvrtcProgram program, nvrtcResult result, GError **error) {
  size_t size = 0;
  nvrtc.nvrtcGetProgramLogSize(program, &size);
  g_autofree char *log = g_malloc0(size + 1);
  nvrtc.nvrtcGetProgramLog(program, log);
  flow_fail(error, FLOW_ERROR_DEVICE, "A kernel could not be compiled (%s).\n%.2000s",
            nvrtc.nvrtcGetErrorString(result), log);
}

GBytes *flow_compiler_compile(const char *source, const char *target, GError **error) {
  g_autofree const char **names = g_new(const char *, flow_n_device_headers);
  g_autofree const char **texts = g_new(const char *, flow_n_device_headers);
  for (guint i = 0; i < flow_n_device_headers; i++) {
    names[i] = flow_device_headers[i].name;
    texts[i] = flow_device_headers[i].text;
  }
  const char *all_options[G_N_ELEMENTS(options) + 1] = {target};
  memcpy(all_options + 1, options, sizeof options);

  nvrtcProgram program = NULL;
  nvrtcResult result =
      nvrtc.nvrtcCreateProgram(&program, source, "kernel.cu", (int)flow_n_device_headers, texts, names);
  if (result == NVRTC_SUCCESS)
    result = nvrtc.nvrtcCompileProgram(program, G_N_ELEMENTS(all_options), all_options);
  GBytes *image = result == NVRTC_SUCCESS ? take_image(program) : NULL;
  if (!image)
    fail_with_log(program, result, error);
  nvrtc.nvrtcDestroyProgram(&program);
  return image;
}
