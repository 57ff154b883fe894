/* mode=offline: holds the rows, and fits them when the stream ends. */
#include "common/types/error.h"
#include "kernels/cpu/capacity.h"
#include "kernels/operators/joining/concatenate.h"
#include "kernels/operators/mixture/modes.h"

/* A GPU refuses what it cannot hold, but the host's system would grant it and then kill the process. */
static gint64 find_memory_limit(const FlowMixture *self, const FlowStream *stream) {
  if (self->settings.memory_limit > 0)
    return self->settings.memory_limit;
  return stream->device->is_host ? (gint64)flow_capacity_total() / 2 : G_MAXINT64;
}

/* A slice counts only for its own rows, and deferred columns for nothing. */
static gint64 count_bytes(const FlowBatch *batch) {
  guint64 row_bytes = sizeof(gint64);
  for (guint i = 0; i < batch->schema->n_fields; i++)
    row_bytes += flow_type_size(batch->schema->fields[i].type);
  return (gint64)MIN(flow_batch_bytes(batch), row_bytes * (guint64)batch->view.rows);
}

static gboolean hold(FlowMixture *self, FlowBatch *batch, FlowStream *stream, GError **error) {
  if (self->settings.gives_model)
    return flow_mixture_take_points(self, batch, stream, error);
  /* Every row of a view is labelled, so even a sweep's dropped rows must go. */
  FlowBatch *kept = (flow_batch_is_filtered(batch) ? flow_batch_copy : flow_batch_hold)(batch, stream, error);
  if (!kept)
    return FALSE;
  gboolean is_taken = flow_mixture_take_points(self, kept, stream, error);
  self->held_bytes += count_bytes(kept);
  flow_feed_append(&self->held, kept);
  return is_taken;
}

static gboolean check_memory(const FlowMixture *self, const FlowStream *stream, GError **error) {
  gint64 limit = find_memory_limit(self, stream);
  gint64 bytes = self->held_bytes + self->points.rows * self->shape.columns * flow_mixture_value_bytes(self->shape);
  if (bytes <= limit)
    return TRUE;
  g_autofree char *amount = g_format_size_full((guint64)limit, G_FORMAT_SIZE_IEC_UNITS);
  return flow_fail(error, FLOW_ERROR_MEMORY, "The rows take more than memory-limit, which is %s.", amount);
}

gboolean flow_offline_process(FlowTransform *transform, FlowBatch *batch, FlowStream *stream,
                              G_GNUC_UNUSED GPtrArray *output, GError **error) {
  FlowMixture *self = (FlowMixture *)transform;
  g_autoptr(GError) failure = NULL;
  if (hold(self, batch, stream, &failure) && check_memory(self, stream, &failure))
    return TRUE;
  if (g_error_matches(failure, FLOW_ERROR, FLOW_ERROR_MEMORY))
    return flow_fail(error, FLOW_ERROR_MEMORY,
                     "%s mode=offline holds every row, and has %" G_GINT64_FORMAT
                     " so far. Fit a sample of them, or set mode=online.",
                     failure->message, self->points.rows);
  g_propagate_error(error, g_steal_pointer(&failure));
  return FALSE;
}

gboolean flow_offline_drain(FlowTransform *transform, FlowStream *stream, GPtrArray *output, GError **error) {
  FlowMixture *self = (FlowMixture *)transform;
  g_autoptr(FlowMixtureModel) model = NULL;
  gint64 rows = self->points.rows;
  gint64 used = 0;
  if (!flow_mixture_fit(self, rows, stream, &model, &used, error))
    return FALSE;
  flow_mixture_note_unusable(self, rows - used, TRUE);
  self->is_giving = TRUE;
  return flow_mixture_publish(self, model, stream, output, error) &&
         (!model || self->held.rows == 0 || flow_mixture_adopt(self, model, stream, error));
}

gboolean flow_offline_give_more(FlowTransform *transform, FlowStream *stream, GPtrArray *output, GError **error) {
  FlowMixture *self = (FlowMixture *)transform;
  return !self->is_giving || self->held.rows == 0 || flow_mixture_label_held(self, stream, output, error);
}
