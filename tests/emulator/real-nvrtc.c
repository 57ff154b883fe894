#include "tests/emulator/real-nvrtc.h"

#include "tests/emulator/basics.h"
#include "tests/emulator/configuration.h"

#include <cuda.h>
#include <dlfcn.h>
#include <nvrtc.h>

/* The emulator has functions of the same names. */
#define REAL(function, ...) ((__typeof__(function) *)find(#function))(__VA_ARGS__)

static gpointer open_library(G_GNUC_UNUSED gpointer unused) {
  /* NVRTC opens its companion by its bare name, which works off the loader's path only if it is open. */
  g_autofree char *builtins = g_strdup_printf("%s/libnvrtc-builtins.so.%d.%d", TOOLKIT_LIBRARIES, CUDA_VERSION / 1000,
                                              CUDA_VERSION % 1000 / 10);
  dlopen(builtins, RTLD_LAZY | RTLD_LOCAL);
  g_autofree char *name = g_strdup_printf("libnvrtc.so.%d", CUDA_VERSION / 1000);
  g_autofree char *path = g_build_filename(TOOLKIT_LIBRARIES, name, NULL);
  void *library = dlopen(g_file_test(path, G_FILE_TEST_EXISTS) ? path : name, RTLD_LAZY | RTLD_LOCAL);
  if (!library)
    fault("A user's kernel needs the real NVRTC: %s", dlerror());
  return library;
}

static void *find(const char *name) {
  static GOnce once = G_ONCE_INIT;
  void *function = dlsym(g_once(&once, open_library, NULL), name);
  if (!function)
    fault("The real NVRTC has no %s.", name);
  return function;
}

static nvrtcProgram create_program(const char *source, const char *path, GVariant *headers) {
  gsize count = g_variant_n_children(headers);
  g_autofree const char **names = g_new(const char *, count);
  g_autofree const char **texts = g_new(const char *, count);
  for (gsize i = 0; i < count; i++)
    g_variant_get_child(headers, i, "{&s&s}", &names[i], &texts[i]);
  nvrtcProgram program = NULL;
  if (REAL(nvrtcCreateProgram, &program, source, path, (int)count, texts, names) != NVRTC_SUCCESS)
    fault("The real NVRTC refused the program %s.", path);
  return program;
}

/* Beyond the one line that the product adds. */
static gboolean includes_files(const char *source) {
  return strstr(source, "#include") != g_strrstr(source, "#include");
}

gboolean ask_real_nvrtc(const char *source, const char *path, GVariant *headers, int n_options,
                        const char *const *options, const char *function, Verdict *verdict) {
  /* A pipeline is then run once for each of its calls, and loading NVRTC would take most of the time. */
  if ((read_setting("FAIL_AT", 0) || read_setting("CRASH_AT", 0)) && !includes_files(source)) {
    *verdict = (Verdict){NULL, g_strdup("unchecked"), g_strdup("")};
    return TRUE;
  }
  nvrtcProgram program = create_program(source, path, headers);
  REAL(nvrtcAddNameExpression, program, function);
  gboolean is_compiled = REAL(nvrtcCompileProgram, program, n_options, options) == NVRTC_SUCCESS;
  size_t size = 0;
  REAL(nvrtcGetProgramLogSize, program, &size);
  verdict->log = g_malloc0(size + 1);
  REAL(nvrtcGetProgramLog, program, verdict->log);
  if (is_compiled) {
    const char *symbol = NULL;
    REAL(nvrtcGetLoweredName, program, function, &symbol);
    verdict->symbol = g_strdup(symbol);
    REAL(nvrtcGetCUBINSize, program, &size);
    g_autofree char *cubin = g_malloc0(size);
    REAL(nvrtcGetCUBIN, program, cubin);
    verdict->digest = g_compute_checksum_for_data(G_CHECKSUM_SHA1, (const guchar *)cubin, size);
  }
  REAL(nvrtcDestroyProgram, &program);
  return is_compiled;
}

void verdict_clear(Verdict *verdict) {
  g_clear_pointer(&verdict->log, g_free);
  g_clear_pointer(&verdict->symbol, g_free);
  g_clear_pointer(&verdict->digest, g_free);
}
