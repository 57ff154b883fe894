/* Stands in for NVRTC. It only packs up its input, which is compiled once a kernel's name is asked for.
 *
 * A program with a name expression is a user's, and may well be wrong. The real NVRTC is asked about that first, so
 * its errors and mangled names are the real ones. */
#include "tests/emulator/calls.h"
#include "tests/emulator/image.h"
#include "tests/emulator/real-nvrtc.h"

#pragma GCC visibility push(default)
#include <nvrtc.h>
#pragma GCC visibility pop

/* No real NVRTC has it, so images and cubins never share a name in the product's cache. */
enum { MINOR_VERSION = 999 };

static const int architectures[] = {80, 90};

struct _nvrtcProgram {
  GVariant *source, *headers, *image;
  char *path, *function;
  Verdict verdict;
};

static nvrtcResult attempt(const char *name) {
  g_auto(Call) call = call_begin(name, CUDA_ERROR_OUT_OF_MEMORY, FALSE);
  return call.result == CUDA_SUCCESS ? NVRTC_SUCCESS : NVRTC_ERROR_OUT_OF_MEMORY;
}

nvrtcResult nvrtcVersion(int *major, int *minor) {
  *major = CUDA_VERSION / 1000;
  *minor = MINOR_VERSION;
  return NVRTC_SUCCESS;
}

const char *nvrtcGetErrorString(G_GNUC_UNUSED nvrtcResult result) {
  return "an emulated failure";
}

nvrtcResult nvrtcGetNumSupportedArchs(int *numArchs) {
  *numArchs = G_N_ELEMENTS(architectures);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int *supportedArchs) {
  memcpy(supportedArchs, architectures, sizeof architectures);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram *prog, const char *src, const char *name, int numHeaders,
                               const char *const *headers, const char *const *includeNames) {
  nvrtcResult result = attempt(__func__);
  if (result != NVRTC_SUCCESS)
    return result;
  GVariantBuilder builder;
  g_variant_builder_init(&builder, G_VARIANT_TYPE("a{ss}"));
  for (int i = 0; i < numHeaders; i++)
    g_variant_builder_add(&builder, "{ss}", includeNames[i], headers[i]);
  *prog = g_new0(struct _nvrtcProgram, 1);
  (*prog)->path = g_strdup(name);
  (*prog)->source = g_variant_ref_sink(g_variant_new_take_string(g_utf8_make_valid(src, -1)));
  (*prog)->headers = g_variant_ref_sink(g_variant_builder_end(&builder));
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram *prog) {
  g_autofree nvrtcProgram program = g_steal_pointer(prog);
  if (!program)
    return NVRTC_ERROR_INVALID_PROGRAM;
  g_variant_unref(program->source);
  g_variant_unref(program->headers);
  g_clear_pointer(&program->image, g_variant_unref);
  g_free(program->path);
  g_free(program->function);
  verdict_clear(&program->verdict);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcAddNameExpression(nvrtcProgram prog, const char *const name_expression) {
  if (prog->function)
    fault("Only one name expression is emulated.");
  prog->function = g_strdup(name_expression);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetLoweredName(nvrtcProgram prog, const char *const name_expression, const char **lowered_name) {
  if (g_strcmp0(prog->function, name_expression) != 0 || !prog->image)
    return NVRTC_ERROR_NAME_EXPRESSION_NOT_VALID;
  *lowered_name = prog->verdict.symbol;
  return NVRTC_SUCCESS;
}

/* The source ends with a digest of the real cubin, so that the host's compiler runs again if an include has changed. */
static nvrtcResult compile_users_program(nvrtcProgram prog, int n_options, const char *const *options) {
  const char *source = g_variant_get_string(prog->source, NULL);
  if (!ask_real_nvrtc(source, prog->path, prog->headers, n_options, options, prog->function, &prog->verdict))
    return NVRTC_ERROR_COMPILATION;
  g_autofree char *marked = g_strconcat(source, "// ", prog->verdict.digest, "\n", NULL);
  g_autofree char *function = g_strconcat(IMAGE_FUNCTION_OPTION, prog->function, NULL);
  g_autofree const char **all = g_new0(const char *, n_options + 2);
  memcpy(all, options, n_options * sizeof *all);
  all[n_options] = function;
  prog->image = g_variant_ref_sink(g_variant_new("(s^as@a{ss})", marked, all, prog->headers));
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram prog, int numOptions, const char *const *options) {
  nvrtcResult result = attempt(__func__);
  if (result == NVRTC_SUCCESS && prog->function)
    return compile_users_program(prog, numOptions, options);
  if (result == NVRTC_SUCCESS)
    prog->image = g_variant_ref_sink(
        g_variant_new("(@s@as@a{ss})", prog->source, g_variant_new_strv(options, numOptions), prog->headers));
  return result;
}

static const char *get_log(nvrtcProgram prog) {
  return prog->verdict.log ? prog->verdict.log : "";
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram prog, size_t *logSizeRet) {
  if (prog)
    *logSizeRet = strlen(get_log(prog)) + 1;
  return prog ? NVRTC_SUCCESS : NVRTC_ERROR_INVALID_PROGRAM;
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram prog, char *log) {
  if (prog)
    memcpy(log, get_log(prog), strlen(get_log(prog)) + 1);
  return prog ? NVRTC_SUCCESS : NVRTC_ERROR_INVALID_PROGRAM;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram prog, size_t *cubinSizeRet) {
  *cubinSizeRet = sizeof(ImageHeader) + g_variant_get_size(prog->image);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram prog, char *cubin) {
  memcpy(cubin, &(ImageHeader){IMAGE_MAGIC, g_variant_get_size(prog->image)}, sizeof(ImageHeader));
  g_variant_store(prog->image, cubin + sizeof(ImageHeader));
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetPTXSize(nvrtcProgram prog, size_t *ptxSizeRet) {
  return nvrtcGetCUBINSize(prog, ptxSizeRet);
}

nvrtcResult nvrtcGetPTX(nvrtcProgram prog, char *ptx) {
  return nvrtcGetCUBIN(prog, ptx);
}
