/* mode=online: stepwise EM, after Cappé and Moulines. Each mini-batch moves the model a part of the way to the one that
 * an iteration of EM on it alone would give.
 *
 * Mini-batches are counted in rows, whether those are usable or not, so the host knows where they end without waiting.
 * A row is labelled at once, by the model that the mini-batches before its own have left. Only if there is no model yet
 * does it wait, for a whole fit of its mini-batch. */
#include "common/batch/keeping.h"
#include "common/batch/store.h"
#include "kernels/operators/joining/concatenate.h"
#include "kernels/operators/mixture/modes.h"

static gboolean fit_first_model(FlowMixture *self, gint64 rows, FlowStream *stream, GPtrArray *output, GError **error) {
  g_autoptr(FlowMixtureModel) model = NULL;
  gint64 used = 0;
  if (!flow_mixture_fit(self, rows, stream, &model, &used, error) ||
      (model && !flow_mixture_adopt(self, model, stream, error)))
    return FALSE;
  self->earlier_rows = model ? model->rows - used : 0;
  flow_mixture_note_unusable(self, self->stepped_rows - used, FALSE);
  while (self->held.rows > 0)
    if (!flow_mixture_label_held(self, stream, output, error))
      return FALSE;
  return TRUE;
}

static gboolean look(FlowMixture *self, gboolean is_last, GError **error) {
  FlowMixtureReport report;
  if (!flow_mixer_report(self->mixer, &report, error))
    return FALSE;
  gboolean is_due = is_last || self->steps % self->settings.report_steps == 0;
  if (is_due && self->steps > self->told_steps && isfinite(report.progress.log_likelihood)) {
    self->settings.tell(self->settings.owner, FLOW_MIXTURE_STEPPED, &report.progress);
    self->told_steps = self->steps;
  }
  flow_mixture_note_unusable(self, self->stepped_rows - (report.progress.rows - self->earlier_rows), is_last);
  return TRUE;
}

static gboolean publish(FlowMixture *self, FlowStream *stream, GPtrArray *output, GError **error) {
  g_autoptr(FlowMixtureModel) model = flow_mixer_fetch(self->mixer, self->features.names, error);
  self->has_published = TRUE;
  return model && flow_mixture_publish(self, model, stream, output, error);
}

/* Looking makes the host wait. It also looks after the first step, by which most faults have shown. */
static gboolean take_step(FlowMixture *self, gint64 rows, FlowStream *stream, GPtrArray *output, GError **error) {
  const FlowMixtureSettings *settings = &self->settings;
  self->stepped_rows += rows;
  if (!self->mixer)
    return fit_first_model(self, rows, stream, output, error);
  g_autoptr(GPtrArray) pieces = flow_pieces_new();
  if (!flow_points_take(&self->points, rows, self->piece_rows, stream, pieces, error))
    return FALSE;
  g_autoptr(GArray) views = flow_pieces_view(pieces, stream);
  FlowMixtureRule rule = {settings->regularization, .step_rows = settings->step_rows, .decay = settings->decay,
                          .least_rate = settings->least_rate};
  if (!flow_mixer_iterate(self->mixer, views, &rule, error))
    return FALSE;
  self->steps++;
  self->has_published = FALSE;
  if ((self->steps == 1 || self->steps % settings->report_steps == 0) && !look(self, FALSE, error))
    return FALSE;
  gboolean is_checkpoint = settings->checkpoint_steps > 0 && self->steps % settings->checkpoint_steps == 0;
  return !is_checkpoint || publish(self, stream, output, error);
}

static gboolean pass_on(FlowMixture *self, const FlowBatch *batch, gint64 first, gint64 rows, FlowStream *stream,
                        GPtrArray *output, GError **error) {
  g_autoptr(FlowBatch) slice = flow_batch_slice(batch, first, rows);
  if (self->mixer)
    return flow_mixture_label(self, slice, stream, output, error);
  g_autoptr(FlowBatch) kept = flow_batch_hold(slice, stream, error);
  if (kept)
    flow_feed_append(&self->held, flow_batch_keep(kept));
  return kept != NULL;
}

gboolean flow_online_process(FlowTransform *transform, FlowBatch *batch, FlowStream *stream, GPtrArray *output,
                             GError **error) {
  FlowMixture *self = (FlowMixture *)transform;
  const FlowMixtureSettings *settings = &self->settings;
  if (!self->mixer && settings->loaded) {
    self->earlier_rows = settings->loaded->rows;
    if (!flow_mixture_adopt(self, settings->loaded, stream, error))
      return FALSE;
  }
  g_autoptr(FlowBatch) counted =
      settings->gives_model ? flow_batch_ref(batch) : flow_batch_apply_predicate(batch, stream, error);
  gint64 waiting = self->points.rows;
  if (!counted || !flow_mixture_take_points(self, counted, stream, error))
    return FALSE;
  for (gint64 done = 0, total = self->points.rows - waiting; done < total; waiting = 0) {
    gint64 rows = MIN(total - done, settings->step_rows - waiting);
    if (!settings->gives_model && !pass_on(self, counted, done, rows, stream, output, error))
      return FALSE;
    if (waiting + rows == settings->step_rows && !take_step(self, settings->step_rows, stream, output, error))
      return FALSE;
    done += rows;
  }
  return TRUE;
}

gboolean flow_online_drain(FlowTransform *transform, FlowStream *stream, GPtrArray *output, GError **error) {
  FlowMixture *self = (FlowMixture *)transform;
  if (self->points.rows > 0 && !take_step(self, self->points.rows, stream, output, error))
    return FALSE;
  if (self->mixer)
    return look(self, TRUE, error) && (self->has_published || publish(self, stream, output, error));
  flow_mixture_note_unusable(self, self->stepped_rows, TRUE);
  return flow_mixture_publish(self, self->settings.loaded, stream, output, error);
}
