/* flowgmm: fits a Gaussian mixture by EM, or labels rows by one that was saved.
 *
 * Its progress is on the bus, in element messages named flowgmm-iteration, flowgmm-fitted and flowgmm-step. */
#include "common/types/job.h"
#include "common/types/text.h"
#include "kernels/operators/mixture/mixture.h"
#include "kernels/operators/mixture/model-file.h"
#include "plugins/base/operator.h"
#include "plugins/base/spread.h"

G_DECLARE_FINAL_TYPE(FlowGmm, flow_gmm, FLOW, GMM, FlowOperator)

struct _FlowGmm {
  FlowOperator parent;
  FlowMixtureSettings settings; /* from start to stop; it owns the loaded model */
  char *save_location;          /* this rank's, or NULL */
};

G_DEFINE_FINAL_TYPE(FlowGmm, flow_gmm, FLOW_TYPE_OPERATOR)
GST_ELEMENT_REGISTER_DEFINE(flowgmm, "flowgmm", GST_RANK_NONE, flow_gmm_get_type())

/* The bus */

static gboolean is_stopping(gpointer self) {
  return flow_element_is_stopping(self);
}

static void tell(gpointer self, FlowMixtureEvent event, const FlowMixtureProgress *progress) {
  static const char *const names[][2] = {
      [FLOW_MIXTURE_ITERATED] = {"flowgmm-iteration", "iteration"},
      [FLOW_MIXTURE_FITTED] = {"flowgmm-fitted", "iterations"},
      [FLOW_MIXTURE_STEPPED] = {"flowgmm-step", "step"},
  };
  gint64 rows = event == FLOW_MIXTURE_STEPPED ? progress->rows : progress->used;
  GstStructure *fields = gst_structure_new(names[event][0], names[event][1], G_TYPE_INT64, progress->updates,
                                           "log-likelihood", G_TYPE_DOUBLE, progress->log_likelihood, "change",
                                           G_TYPE_DOUBLE, progress->change, "rows", G_TYPE_INT64, rows, NULL);
  if (event == FLOW_MIXTURE_FITTED)
    gst_structure_set(fields, "converged", G_TYPE_BOOLEAN, progress->has_converged != 0, NULL);
  gst_element_post_message(self, gst_message_new_element(self, fields));
}

static void warn(gpointer self, const char *text) {
  flow_post_warning(self, FLOW_ERROR_DATA, "%s", text);
}

/* Settings */

/* Leaves `*number` alone if the text is NULL. */
static gboolean read_number(FlowGmm *self, const char *name, gboolean is_fraction, double *number, GError **error) {
  const char *text = flow_setting_text(self, name);
  FlowScalar value = {.f64 = *number};
  if (text && !(flow_text_parse(FLOW_TYPE_F64, text, strlen(text), &value) && value.f64 >= 0 &&
                value.f64 <= (is_fraction ? 1 : G_MAXDOUBLE)))
    return flow_fail(error, FLOW_ERROR_SETTING, "%s must be a number from 0 %s, not '%s'.", name,
                     is_fraction ? "to 1, such as 0.6" : "up, such as 1e-3", text);
  *number = value.f64;
  return TRUE;
}

static gboolean read_mode(FlowGmm *self, GError **error) {
  FlowMixtureSettings *settings = &self->settings;
  int mode = FLOW_MIXTURE_OFFLINE;
  if (!flow_setting_choice(self, "mode", FLOW_WORDS("offline", "online", "score"), &mode, error) ||
      !flow_setting_choice(self, "output", FLOW_WORDS("rows", "model"), &settings->gives_model, error))
    return FALSE;
  settings->mode = (FlowMixtureMode)mode;
  if (mode != FLOW_MIXTURE_SCORE)
    return TRUE;
  if (!flow_setting_text(self, "load-location"))
    return flow_fail(error, FLOW_ERROR_SETTING, "mode=score needs load-location, the file of a saved model.");
  if (settings->gives_model || settings->save_location)
    return flow_fail(error, FLOW_ERROR_SETTING,
                     "mode=score fits no model, so it cannot have %s. To pass a loaded model on as it is, set "
                     "mode=offline iterations=0.",
                     settings->gives_model ? "output=model" : "save-location");
  return TRUE;
}

static gboolean read_numbers(FlowGmm *self, GError **error) {
  FlowMixtureSettings *settings = &self->settings;
  return flow_setting_count(self, "iterations", 0, &settings->iterations, error) &&
         flow_setting_count(self, "seed", 0, &settings->seed, error) &&
         flow_setting_count(self, "memory-limit", 1, &settings->memory_limit, error) &&
         flow_setting_count(self, "step-rows", 1, &settings->step_rows, error) &&
         flow_setting_count(self, "report-steps", 1, &settings->report_steps, error) &&
         flow_setting_count(self, "checkpoint-steps", 1, &settings->checkpoint_steps, error) &&
         read_number(self, "tolerance", FALSE, &settings->tolerance, error) &&
         read_number(self, "regularization", FALSE, &settings->regularization, error) &&
         read_number(self, "decay", TRUE, &settings->decay, error) &&
         read_number(self, "min-rate", TRUE, &settings->least_rate, error);
}

static gboolean read_shape(FlowGmm *self, GError **error) {
  FlowMixtureSettings *settings = &self->settings;
  const FlowMixtureModel *loaded = settings->loaded;
  gint64 components = loaded ? loaded->shape.components : 0;
  settings->is_full = !loaded || loaded->shape.is_full;
  if (!flow_setting_count(self, "components", 1, &components, error) ||
      !flow_setting_choice(self, "covariance", FLOW_WORDS("diag", "full"), &settings->is_full, error))
    return FALSE;
  if (components == 0)
    return flow_fail(error, FLOW_ERROR_SETTING, "Set components to their number, or load-location to a saved model.");
  if (components > FLOW_MIXTURE_MOST_COMPONENTS)
    return flow_fail(error, FLOW_ERROR_SETTING, "A mixture can have at most %d components, not %" G_GINT64_FORMAT ".",
                     FLOW_MIXTURE_MOST_COMPONENTS, components);
  settings->components = (int)components;
  if (loaded && (components != loaded->shape.components || settings->is_full != loaded->shape.is_full))
    return flow_fail(error, FLOW_ERROR_SETTING,
                     "The loaded model has components=%d and covariance=%s. Set the same, or leave them unset.",
                     loaded->shape.components, loaded->shape.is_full ? "full" : "diag");
  if (!loaded && settings->mode == FLOW_MIXTURE_ONLINE && settings->step_rows < components)
    return flow_fail(error, FLOW_ERROR_SETTING,
                     "The first model is fitted to step-rows rows, so that cannot be less than components.");
  return TRUE;
}

/* Ranks that have the same rows fit the same model, which rank 0 saves. */
static gboolean choose_save_location(FlowGmm *self, GError **error) {
  const char *location = self->settings.save_location;
  if (!location)
    return TRUE;
  FlowSpread spread = flow_pad_get_spread(flow_element_get_sink_pad(FLOW_ELEMENT(self)));
  gboolean is_shared = spread && !strstr(location, FLOW_RANK_MARK);
  if (is_shared && flow_spread_is_split(spread))
    return flow_fail(error, FLOW_ERROR_SETTING,
                     "Each rank would save a model of its own rows in the same file. Put flowexchange to=root before "
                     "this element, or " FLOW_RANK_MARK " in save-location.");
  g_free(self->save_location);
  self->settings.save_location = self->save_location =
      is_shared && flow_job()->rank > 0 ? NULL : flow_job_fill_in_rank(location);
  return !self->save_location || flow_mixture_check_destination(self->save_location, error);
}

static gboolean check(FlowOperator *base, GError **error) {
  FlowGmm *self = FLOW_GMM(base);
  FlowMixtureSettings *settings = &self->settings;
  *settings = (FlowMixtureSettings){.columns = flow_setting_text(self, "columns"),
                                    .save_location = flow_setting_text(self, "save-location"),
                                    .owner = self,
                                    .is_stopping = is_stopping,
                                    .tell = tell,
                                    .warn = warn};
  if (!read_mode(self, error) || !read_numbers(self, error) || !flow_operator_check_items(base, "columns", error))
    return FALSE;
  if (settings->checkpoint_steps > 0 &&
      (settings->mode != FLOW_MIXTURE_ONLINE || !(settings->gives_model || settings->save_location)))
    return flow_fail(error, FLOW_ERROR_SETTING,
                     "checkpoint-steps needs mode=online, with save-location or output=model.");
  const char *location = flow_setting_text(self, "load-location");
  settings->loaded = location ? flow_mixture_model_load(location, error) : NULL;
  return (!location || settings->loaded) && read_shape(self, error) && choose_save_location(self, error);
}

static FlowTransform *create(FlowOperator *self, FlowSchema *input, FlowParameters *parameters, GError **error) {
  return flow_mixture_new(input, &FLOW_GMM(self)->settings, parameters, error);
}

static void stop(FlowElement *element) {
  FLOW_ELEMENT_CLASS(flow_gmm_parent_class)->stop(element);
  g_clear_pointer(&FLOW_GMM(element)->settings.loaded, flow_mixture_model_unref);
  g_clear_pointer(&FLOW_GMM(element)->save_location, g_free);
}

static void flow_gmm_class_init(FlowGmmClass *klass) {
  flow_class_describe(klass, "Dataflow Gaussian mixture", "Filter/Dataflow",
                      "Fits a Gaussian mixture by EM, or loads one. It gives each row with its component and "
                      "log_density, or a row for each component",
                      "gst-launch-1.0 -q flowsweepsrc axes=\"centre = [0, 8], i = range(500)\" "
                      "! flowgmm columns=\"x = centre + randn(1)\" components=2 output=model ! flowprint");
  FLOW_ELEMENT_CLASS(klass)->stop = stop;
  FLOW_OPERATOR_CLASS(klass)->check = check;
  FLOW_OPERATOR_CLASS(klass)->create = create;
  static const char *const texts[][3] = {
      {"columns", "The points, such as \"x, y = log(z)\"; if unset, the loaded model's columns, or else all numbers"},
      {"components", "How many Gaussians, from 1 to 1024, such as 3; the loaded model's if unset"},
      {"covariance", "The form of each covariance matrix: full or diag; if unset, the loaded model's, or else full"},
      {"mode", "How to fit: offline (all the rows, at the end), online (as they come) or score (only label them)",
       "offline"},
      {"output",
       "What to give out: rows (the input with component and log_density) or model (a row for each component)", "rows"},
      {"load-location", "The file of a model to score by, or to start from, such as model.gmm"},
      {"save-location", "The file to save the model in, such as model.gmm"},
      {"iterations", "The most iterations of a fit, such as 20; with 0 the start is only measured", "100"},
      {"tolerance",
       "A fit has converged once the mean log-likelihood changes by less than this, such as 1e-6; with 0 it takes all "
       "its iterations",
       "1e-3"},
      {"regularization", "What is added to every variance, in the columns' own units, such as 1e-3", "1e-6"},
      {"seed", "A whole number, such as 42, that chooses the k-means++ start", "0"},
      {"memory-limit", "Offline: takes the place of max-bytes, such as 4e9"},
      {"step-rows", "Online: the rows in a mini-batch, such as 1e5", "4096"},
      {"decay", "Online: from 0 to 1, such as 0.8. Mini-batch number n replaces the part n ** -decay of the model",
       "0.6"},
      {"min-rate",
       "Online: the least part of the model that a mini-batch replaces, such as 0.01 to follow data that drifts", "0"},
      {"report-steps", "Online: mini-batches between messages on the bus, such as 10", "100"},
      {"checkpoint-steps",
       "Online: mini-batches between saving the model or giving it out, such as 1000; only at the end if unset"},
  };
  for (gsize i = 0; i < G_N_ELEMENTS(texts); i++)
    flow_class_add_text(klass, texts[i][0], texts[i][1], texts[i][2]);
}

static void flow_gmm_init(G_GNUC_UNUSED FlowGmm *self) {}
