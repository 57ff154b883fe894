/* Launches the kernel that sorts short segments. */
#include "kernels/cuda/device/sort-launch.h"
#include "kernels/cuda/kernel.h"
#include "kernels/cuda/memory.h"
#include "kernels/cuda/sorting/methods.h"

enum { WARP = 32, ITEMS = 8, LEAST_THREADS = FLOW_SORT_DIGITS, MOST_THREADS = 1024 };

G_STATIC_ASSERT((int)FLOW_SORT_MOST_OUTPUTS == (int)FLOW_SORT_MOST_CARRIED);

static guint shared_bytes(guint threads) {
  return sizeof(guint32) * (threads * ITEMS + threads / WARP * FLOW_SORT_DIGITS + FLOW_SORT_DIGITS / WARP);
}

static guint most_threads(const FlowGpu *gpu) {
  return shared_bytes(MOST_THREADS) <= (guint)gpu->shared_bytes ? MOST_THREADS : MOST_THREADS / 2;
}

/* A tile of uneven segments must have room for all that start in its share of the rows. */
gint64 flow_cuda_longest_segment(FlowStream *stream) {
  return (gint64)most_threads(((FlowCudaStream *)stream)->gpu) * ITEMS * 15 / 16;
}

static guint choose_threads(const FlowGpu *gpu, const FlowSegments *segments) {
  if (!segments->starts)
    return MAX((guint)(segments->longest - 1) / (WARP * ITEMS) * WARP + WARP, LEAST_THREADS);
  guint threads = LEAST_THREADS;
  while (threads < most_threads(gpu) && (gint64)threads * ITEMS < 3 * segments->longest)
    threads *= 2;
  return threads;
}

static char *write_macros(const FlowSortWords *words, const FlowSegments *segments) {
  GString *text = g_string_new(NULL);
  g_string_append_printf(text, "#define FLOW_LENGTH %" G_GINT64_FORMAT "\n#define FLOW_STEP %" G_GINT64_FORMAT "\n",
                         segments->starts ? 0 : segments->longest, segments->step);
  g_string_append(text, "#define FLOW_WORDS(X)");
  for (guint word = words->count; word-- > 0;)
    g_string_append_printf(text, " X(root%u, %u, %d)", 1 + word, words->bits[word], word + 1 == words->count);
  g_string_append(text, "\n#define FLOW_CARRIED(X)");
  for (guint i = 0; i < flow_sort_count_carried(words); i++)
    g_string_append_printf(text, " X(root%u, flow_%s, %u)", 1 + words->count + i,
                           flow_type_name(flow_sort_carried_type(words, i)), i);
  return g_string_free(g_string_append_c(text, '\n'), FALSE);
}

static gboolean launch(FlowCudaStream *stream, const FlowSortWords *words, const FlowSegments *segments,
                       FlowSortLaunch *parameters, GError **error) {
  g_autofree char *macros = write_macros(words, segments);
  FlowSpecialKernel special = {"sort-segments",           choose_threads(stream->gpu, segments), ITEMS, 1, macros,
                               .has_dynamic_memory = TRUE};
  g_autoptr(FlowKernel) kernel =
      flow_kernel_get(stream, &(FlowRecipe){FLOW_SKELETON_SPECIAL, words->view, .special = &special}, error);
  if (!kernel || (segments->starts && !flow_cuda_acquire(stream, segments->starts, error)))
    return FALSE;
  gint64 tile = (gint64)special.threads * ITEMS;
  parameters->starts = segments->starts ? (const flow_u64 *)segments->starts->data : NULL;
  parameters->segments = segments->count;
  parameters->share = segments->starts ? tile - segments->longest + 1 : tile / segments->longest * segments->longest;
  guint blocks = (guint)((words->view->rows - 1) / parameters->share + 1);
  return flow_kernel_launch(
      kernel, stream, (FlowLaunch){blocks, parameters, words->view, .shared_bytes = shared_bytes(special.threads)},
      error);
}

gboolean flow_cuda_sort_segments(FlowStream *base, const FlowSortWords *words, const FlowSegments *segments,
                                 FlowOutput *outputs, GError **error) {
  FlowCudaStream *stream = (FlowCudaStream *)base;
  FLOW_GPU_SCOPE(stream->gpu);
  FlowSortLaunch parameters = {0};
  gboolean ok = TRUE;
  for (guint i = 0; i < flow_sort_count_carried(words); i++) {
    gsize size = (gsize)words->view->rows * flow_type_size(flow_sort_carried_type(words, i));
    outputs[i].storage = ok ? flow_cuda_allocate(stream, size, error) : NULL;
    ok = outputs[i].storage != NULL;
    parameters.outputs[i] = ok ? (char *)outputs[i].storage->data : NULL;
  }
  ok = ok && launch(stream, words, segments, &parameters, error);
  for (guint i = 0; i < flow_sort_count_carried(words); i++)
    flow_cuda_hand_over(&outputs[i].storage, ok);
  return ok;
}
