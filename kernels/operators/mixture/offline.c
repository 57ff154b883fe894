/* mode=offline: holds the rows, and fits them when the stream ends. */
#include "common/batch/keeping.h"
#include "common/types/error.h"
#include "kernels/operators/joining/concatenate.h"
#include "kernels/operators/mixture/modes.h"

static gboolean hold(FlowMixture *self, FlowBatch *batch, FlowStream *stream, GError **error) {
  if (self->settings.gives_model)
    return flow_mixture_take_points(self, batch, stream, error);
  /* Every row of a view is labelled, so even a sweep's dropped rows must go. */
  g_autoptr(FlowBatch) kept = (flow_batch_is_filtered(batch) ? flow_batch_copy : flow_batch_hold)(batch, stream, error);
  if (!kept)
    return FALSE;
  flow_feed_append(&self->held, flow_batch_keep(kept));
  return flow_mixture_take_points(self, kept, stream, error);
}

/* Points may share their memory with batches that are not kept, and so be charged to nobody. */
static gboolean check_memory(const FlowMixture *self, const FlowStream *stream, GError **error) {
  FlowBudget *budget = flow_budget_current();
  if (!budget)
    return TRUE;
  if (self->settings.memory_limit > 0)
    flow_budget_override(budget, "memory-limit", (guint64)self->settings.memory_limit);
  gint64 bytes = self->points.rows * self->shape.columns * flow_mixture_value_bytes(self->shape);
  return flow_budget_allow(budget, stream->device, (guint64)bytes, error) &&
         flow_budget_check(budget, stream->device, error);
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
