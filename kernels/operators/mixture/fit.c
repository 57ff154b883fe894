/* EM over stored points, with scikit-learn's test of convergence: the mean log-likelihood, which each iteration finds
 * for the model that it starts from, has changed by less than the tolerance. */
#include "kernels/operators/mixture/modes.h"
#include "kernels/operators/mixture/seeding.h"

gboolean flow_mixer_iterate(FlowMixer *mixer, const GArray *views, const FlowMixtureRule *rule, GError **error) {
  const FlowMixtureMethods *methods = flow_mixer_methods(mixer);
  for (guint i = 0; i < views->len; i++)
    if (mixer->is_stopping(mixer->owner) || !methods->add(mixer, &g_array_index(views, FlowView, i), error))
      return FALSE;
  return methods->update(mixer, rule, error);
}

/* A GPU is given the next iteration before the host waits to hear of the last, and skips it if that has converged. */
static gboolean run_iterations(const FlowMixtureSettings *settings, FlowMixer *mixer, const GArray *views,
                               FlowMixtureProgress *progress, GError **error) {
  const FlowMixtureMethods *methods = flow_mixer_methods(mixer);
  FlowMixtureRule rule = {settings->regularization, settings->tolerance, .only_measures = settings->iterations == 0};
  gint64 lead = mixer->stream->device->is_host ? 0 : 1;
  gint64 most = MAX(settings->iterations, 1);
  gint64 begun = 0;
  do {
    for (; begun < most && begun <= progress->updates + lead; begun++)
      if (!flow_mixer_iterate(mixer, views, &rule, error) || !methods->request_report(mixer, error))
        return FALSE;
    FlowMixtureReport report;
    if (!methods->take_report(mixer, &report, error) || !flow_mixture_check_health(mixer->shape, report.health, error))
      return FALSE;
    *progress = report.progress;
    if (progress->used > 0 && !rule.only_measures)
      settings->tell(settings->owner, FLOW_MIXTURE_ITERATED, progress);
  } while (progress->used > 0 && !progress->has_converged && progress->updates < most);
  progress->updates -= rule.only_measures;
  return TRUE;
}

static void announce(const FlowMixture *self, const FlowMixtureProgress *progress) {
  const FlowMixtureSettings *settings = &self->settings;
  settings->tell(settings->owner, FLOW_MIXTURE_FITTED, progress);
  if (progress->has_converged || settings->tolerance == 0 || settings->iterations == 0)
    return;
  char change[G_ASCII_DTOSTR_BUF_SIZE];
  flow_mixture_warn(self,
                    "The fit has not converged: in iteration %" G_GINT64_FORMAT
                    " the mean log-likelihood still changed by %s. Raise iterations or tolerance.",
                    (gint64)progress->updates, g_ascii_formatd(change, sizeof change, "%.3g", progress->change));
}

static gboolean find_start(const FlowMixture *self, const GPtrArray *pieces, const FlowMixer *base,
                           FlowMixtureModel **start, GError **error) {
  const FlowMixtureSettings *settings = &self->settings;
  if (settings->loaded) {
    *start = flow_mixture_model_ref(settings->loaded);
    return TRUE;
  }
  FlowSeeding seeding = {base, self->features.names, (guint64)settings->seed,
                         .regularization = settings->regularization};
  if (!flow_seeding_run(&seeding, pieces, error))
    return FALSE;
  *start = seeding.model;
  if (seeding.model && seeding.distinct < settings->components)
    flow_mixture_warn(self, "components is %d, but only %d distinct %s found. The other components get no weight.",
                      settings->components, seeding.distinct, seeding.distinct == 1 ? "point was" : "points were");
  return TRUE;
}

gboolean flow_mixture_fit(FlowMixture *self, gint64 rows, FlowStream *stream, FlowMixtureModel **model, gint64 *used,
                          GError **error) {
  g_autoptr(GPtrArray) pieces = flow_pieces_new();
  g_autoptr(FlowMixtureModel) start = NULL;
  FlowMixer base = flow_mixture_base(self, stream);
  if (!flow_points_take(&self->points, rows, self->piece_rows, stream, pieces, error) ||
      !find_start(self, pieces, &base, &start, error))
    return FALSE;
  FlowMixtureProgress progress = {0};
  g_autoptr(GArray) views = flow_pieces_view(pieces, stream);
  g_autoptr(FlowMixer) mixer = start && rows > 0 ? flow_mixer_new(base, start, error) : NULL;
  if (start && rows > 0 && (!mixer || !run_iterations(&self->settings, mixer, views, &progress, error)))
    return FALSE;
  *used = progress.used;
  if (progress.used > 0)
    announce(self, &progress);
  else if (start)
    flow_mixture_warn(self, "There was no row to fit, so the model is the loaded one.");
  if (progress.used == 0 || progress.updates == 0) {
    *model = g_steal_pointer(&start);
    return TRUE;
  }
  *model = flow_mixer_fetch(mixer, self->features.names, error);
  return *model != NULL;
}
