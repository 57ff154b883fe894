/* The primitives for mixtures, and the tuning of their kernels. An E step is two launches: one scores the rows, and the
 * other adds them to each component's sums. */
#include "common/batch/mixture.h"
#include "kernels/cuda/device/mixture-launch.h"
#include "kernels/cuda/kernel.h"
#include "kernels/cuda/memory.h"
#include "kernels/cuda/pinned.h"
#include "kernels/cuda/primitives.h"

G_STATIC_ASSERT(sizeof(FlowMixtureReport) <= FLOW_MAILBOX_BYTES);

enum {
  MOST_GROUP = 32,
  MOST_HELD_REGISTERS = 224,    /* for a component's table and sums, and a row */
  MOST_STAGED_BYTES = 24 << 10, /* so that several blocks fit on a multiprocessor */
  MOST_KEPT_BYTES = 36 << 10,
};

typedef struct {
  FlowMixer base;
  char *macros;
  FlowSpecialKernel scoring, summing;
  FlowMixtureLaunch launch; /* what all launches have in common */
  FlowStorage *partials;
  guint most_shares;
  GQueue reports; /* of FlowPinned */
} Mixer;

/* Shapes */

static char *write_macros(FlowMixtureShape shape) {
  GString *macros = g_string_new(NULL);
  g_string_append_printf(macros, "#define FLOW_REAL flow_%s\n#define FLOW_DIMENSIONS %d\n#define FLOW_IS_FULL %d\n",
                         flow_type_name(flow_mixture_type(shape)), shape.columns, shape.is_full);
  g_string_append(macros, "#define FLOW_POINT_ROOTS(X)");
  for (int column = 0; column < shape.columns; column++)
    g_string_append_printf(macros, " X(%d, root%d)", column, 1 + column);
  return g_string_free(g_string_append_c(macros, '\n'), FALSE);
}

static void shape_kernels(Mixer *self) {
  FlowMixtureShape shape = self->base.shape;
  gint64 value_bytes = flow_mixture_value_bytes(shape);
  gint64 point_bytes = shape.columns * value_bytes;
  guint scored_rows = point_bytes <= 48 ? 4 : point_bytes <= 128 ? 2 : 1;
  self->scoring = (FlowSpecialKernel){"mixture-score", 128, scored_rows, 1, .macros = self->macros};

  gint64 row_bytes = (point_bytes + value_bytes + 15) / 16 * 16;
  gint64 held_values = 5 * shape.columns + 2 * flow_matrix_size(shape);
  if (held_values * value_bytes / 4 <= MOST_HELD_REGISTERS) {
    guint items = (guint)CLAMP(MOST_STAGED_BYTES / (128 * row_bytes), 1, 4);
    self->summing = (FlowSpecialKernel){"mixture-sums", 128, items, 1, .macros = self->macros};
    self->launch.groups = (shape.components - 1) / MOST_GROUP + 1;
  } else {
    guint threads = 128 * row_bytes <= MOST_KEPT_BYTES ? 128 : 64;
    self->summing = (FlowSpecialKernel){"mixture-wide-sums", threads, 1, 1, .macros = self->macros};
    self->launch.groups = shape.components;
  }
  self->launch.group_size = (shape.components - 1) / self->launch.groups + 1;
}

static FlowMixer *mixer_new(const FlowMixer *base) {
  Mixer *self = g_new(Mixer, 1);
  *self = (Mixer){*base, write_macros(base->shape), .launch = {base->shape, (FlowMixtureHead *)base->state->data}};
  shape_kernels(self);
  return &self->base;
}

static void mixer_free(FlowMixer *mixer) {
  Mixer *self = (Mixer *)mixer;
  g_queue_clear_full(&self->reports, (GDestroyNotify)flow_pinned_give_back);
  g_clear_pointer(&self->partials, flow_storage_unref);
  g_free(self->macros);
  g_free(self);
}

/* Launches */

static FlowKernel *get_kernel(FlowCudaStream *stream, const FlowSpecialKernel *special, const FlowView *view,
                              GError **error) {
  return flow_kernel_get(stream, &(FlowRecipe){FLOW_SKELETON_SPECIAL, view, .special = special}, error);
}

/* Allocates the densities. The components may be NULL. */
static gboolean launch_score(Mixer *self, const FlowView *view, FlowMixtureScores *scores, GError **error) {
  FlowCudaStream *stream = (FlowCudaStream *)self->base.stream;
  g_autoptr(FlowKernel) kernel = get_kernel(stream, &self->scoring, view, error);
  gsize size = (gsize)(view->rows * flow_mixture_value_bytes(self->base.shape));
  scores->log_densities = kernel ? flow_cuda_allocate(stream, size, error) : NULL;
  if (!scores->log_densities)
    return FALSE;
  FlowMixtureLaunch parameters = self->launch;
  parameters.log_densities = scores->log_densities->data;
  parameters.components = scores->components ? (flow_i32 *)scores->components->data : NULL;
  guint blocks = (guint)flow_kernel_tiles(kernel, view->rows);
  return flow_kernel_launch(kernel, stream, (FlowLaunch){blocks, &parameters, .view = view}, error);
}

static gboolean score(FlowMixer *mixer, const FlowView *view, FlowMixtureScores *scores, GError **error) {
  FlowCudaStream *stream = (FlowCudaStream *)mixer->stream;
  FLOW_GPU_SCOPE(stream->gpu);
  *scores = (FlowMixtureScores){.components = flow_cuda_allocate(stream, (gsize)view->rows * sizeof(flow_i32), error)};
  gboolean is_scored = scores->components && launch_score((Mixer *)mixer, view, scores, error);
  flow_cuda_hand_over(&scores->components, is_scored);
  flow_cuda_hand_over(&scores->log_densities, is_scored);
  return is_scored;
}

static gboolean prepare_partials(Mixer *self, const FlowKernel *kernel, GError **error) {
  if (self->partials)
    return TRUE;
  FlowMixtureShape shape = self->base.shape;
  self->most_shares = MAX(kernel->resident_blocks / (guint)self->launch.groups, 1);
  gsize size = sizeof(flow_f64) * flow_mixture_count_sums(shape) * shape.components * self->most_shares;
  self->partials = flow_cuda_allocate((FlowCudaStream *)self->base.stream, size, error);
  self->launch.partials = self->partials ? (flow_f64 *)self->partials->data : NULL;
  return self->partials != NULL;
}

static gboolean add(FlowMixer *mixer, const FlowView *view, GError **error) {
  Mixer *self = (Mixer *)mixer;
  FlowCudaStream *stream = (FlowCudaStream *)mixer->stream;
  FLOW_GPU_SCOPE(stream->gpu);
  g_autoptr(FlowKernel) kernel = get_kernel(stream, &self->summing, view, error);
  FlowMixtureScores scores = {0};
  gboolean is_scored = kernel && prepare_partials(self, kernel, error) && launch_score(self, view, &scores, error);
  g_autoptr(FlowStorage) log_densities = scores.log_densities;
  if (!is_scored)
    return FALSE;
  FlowMixtureLaunch parameters = self->launch;
  parameters.log_densities = log_densities->data;
  int shares = (int)MIN(flow_kernel_tiles(kernel, view->rows), self->most_shares);
  self->launch.started = MAX(self->launch.started, shares);
  return flow_kernel_launch(kernel, stream, (FlowLaunch){shares * parameters.groups, &parameters, .view = view}, error);
}

static gboolean update(FlowMixer *mixer, const FlowMixtureRule *rule, GError **error) {
  static const FlowSpecialKernel updating = {"mixture-update", 256, 1, .vector = 1};
  Mixer *self = (Mixer *)mixer;
  FlowCudaStream *stream = (FlowCudaStream *)mixer->stream;
  FLOW_GPU_SCOPE(stream->gpu);
  FlowMixtureLaunch parameters = self->launch;
  parameters.rule = *rule;
  self->launch.started = 0;
  g_autoptr(FlowKernel) kernel = get_kernel(stream, &updating, NULL, error);
  return kernel &&
         flow_kernel_launch(kernel, stream, (FlowLaunch){mixer->shape.components, .parameters = &parameters}, error);
}

/* Reports */

static gboolean request_report(FlowMixer *mixer, GError **error) {
  FlowCudaStream *stream = (FlowCudaStream *)mixer->stream;
  FLOW_GPU_SCOPE(stream->gpu);
  FlowPinned *mailbox = flow_pinned_take_mailbox(stream, error);
  if (!mailbox)
    return FALSE;
  g_queue_push_tail(&((Mixer *)mixer)->reports, mailbox);
  if (!FLOW_CUDA(error, cuMemcpyDtoHAsync, mailbox->data, flow_cuda_pointer(mixer->state), sizeof(FlowMixtureReport),
                 stream->lane->handle))
    return FALSE;
  if (flow_pinned_mark_use(mailbox, stream, error))
    return TRUE;
  /* Nothing else would keep the mailbox's next user from the copy. */
  flow_driver.cuStreamSynchronize(stream->lane->handle);
  return FALSE;
}

static gboolean take_report(FlowMixer *mixer, FlowMixtureReport *report, GError **error) {
  FLOW_GPU_SCOPE(((FlowCudaStream *)mixer->stream)->gpu);
  gint64 began = flow_stats_clock();
  g_autoptr(FlowPinned) mailbox = g_queue_pop_head(&((Mixer *)mixer)->reports);
  if (!FLOW_CUDA(error, cuEventSynchronize, mailbox->event))
    return FALSE;
  memcpy(report, mailbox->data, sizeof *report);
  flow_stats_report(mixer->stream, FLOW_STAT_DOWNLOAD, NULL, NULL, sizeof *report);
  flow_stats_report(mixer->stream, FLOW_STAT_WAIT, NULL, NULL, flow_stats_clock() - began);
  return TRUE;
}

const FlowMixtureMethods flow_cuda_mixture = {mixer_new, mixer_free, score, add, update, request_report, take_report};
