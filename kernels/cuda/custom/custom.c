/* The primitive that runs a user's kernel. */
#include "kernels/cuda/custom/build.h"
#include "kernels/cuda/custom/signature.h"
#include "kernels/cuda/memory.h"
#include "kernels/cuda/primitives.h"

static void kernel_free(FlowCustomKernel *custom) {
  g_free(custom->source);
  g_free(custom->signature);
  g_free(custom->identity);
  g_free(custom);
}

static FlowCustomKernel *kernel_new(FlowStream *base, const FlowCustomFile *file, const char *function,
                                    const FlowArgument *arguments, guint n_arguments, GError **error) {
  FlowCustomKernel *custom = g_malloc0(sizeof *custom + n_arguments * sizeof *arguments);
  g_autofree char *check = flow_signature_check(function, arguments, n_arguments);
  custom->file = file;
  custom->function = g_intern_string(function);
  custom->source = g_strconcat(file->text, check, NULL);
  custom->signature = flow_signature_describe(function, arguments, n_arguments);
  g_autofree char *all = g_strjoin("\n", file->identity, file->path, custom->source, NULL);
  custom->identity = g_compute_checksum_for_string(G_CHECKSUM_SHA256, all, -1);
  custom->n_arguments = n_arguments;
  for (guint i = 0; i < n_arguments; i++)
    custom->arguments[i] = (FlowArgument){arguments[i].role, arguments[i].type, NULL};

  FlowCudaStream *stream = (FlowCudaStream *)base;
  FLOW_GPU_SCOPE(stream->gpu);
  g_autoptr(FlowKernel) kernel = flow_custom_kernel_get(stream, custom, error);
  if (!kernel)
    g_clear_pointer(&custom, kernel_free);
  return custom;
}

/* Gives `word` what the kernel is passed. */
static gboolean bind(FlowCudaStream *stream, const FlowArgument *argument, gint64 rows, FlowBinding *binding,
                     guint64 *word, GError **error) {
  if (argument->role == FLOW_ARGUMENT_PARAMETER) {
    flow_scalar_store(argument->type, word, binding->scalar);
    return TRUE;
  }
  if (argument->role == FLOW_ARGUMENT_OUTPUT) {
    gsize size = flow_type_size(argument->type);
    *binding = (FlowBinding){flow_cuda_allocate(stream, rows * size, error), .stride = (gint64)size, .length = rows};
    if (!binding->storage)
      return FALSE;
  } else if (!flow_cuda_acquire(stream, binding->storage, error)) {
    return FALSE;
  }
  *word = flow_cuda_pointer(binding->storage) + binding->offset;
  return TRUE;
}

static gboolean run(FlowCudaStream *stream, const FlowCustomKernel *custom, gint64 rows, FlowBinding *bindings,
                    GError **error) {
  g_autoptr(FlowKernel) kernel = flow_custom_kernel_get(stream, custom, error);
  if (!kernel)
    return FALSE;
  g_autofree guint64 *words = g_new0(guint64, custom->n_arguments);
  g_autofree void **parameters = g_new(void *, 1 + custom->n_arguments);
  parameters[0] = &rows;
  guint64 bytes = 0;
  for (guint i = 0; i < custom->n_arguments; i++) {
    if (!bind(stream, &custom->arguments[i], rows, &bindings[i], &words[i], error))
      return FALSE;
    parameters[1 + i] = &words[i];
    bytes += rows * bindings[i].stride;
  }
  guint blocks = (guint)((rows - 1) / FLOW_CUSTOM_THREADS + 1);
  CUlaunchConfig configuration = {blocks, 1, 1, FLOW_CUSTOM_THREADS, 1, 1, .hStream = stream->lane->handle};
  flow_cuda_stream_begin_launch(stream, kernel->name, NULL, rows);
  return FLOW_CUDA(error, cuLaunchKernelEx, &configuration, kernel->function, parameters, NULL) &&
         flow_cuda_stream_end_launch(stream, rows, bytes, error);
}

static gboolean launch(FlowStream *base, const FlowCustomKernel *custom, gint64 rows, FlowBinding *bindings,
                       GError **error) {
  FlowCudaStream *stream = (FlowCudaStream *)base;
  FLOW_GPU_SCOPE(stream->gpu);
  gboolean is_launched = run(stream, custom, rows, bindings, error);
  for (guint i = 0; i < custom->n_arguments; i++)
    if (custom->arguments[i].role == FLOW_ARGUMENT_OUTPUT)
      flow_cuda_hand_over(&bindings[i].storage, is_launched);
  return is_launched;
}

const FlowCustomMethods flow_cuda_custom = {flow_custom_file_read, flow_custom_file_free, kernel_new, kernel_free,
                                            launch};
