/* Makes the transform, labels rows, and is all of mode=score. */
#include "common/types/error.h"
#include "kernels/operators/joining/concatenate.h"
#include "kernels/operators/mixture/model-file.h"
#include "kernels/operators/mixture/modes.h"

enum {
  BATCHES_BETWEEN_LOOKS = 1024,
  STEPS_AT_ONCE = 256, /* online: each gives a batch, and none is passed on before the last */
};

void flow_mixture_warn(const FlowMixture *self, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *text = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  self->settings.warn(self->settings.owner, text);
}

void flow_mixture_note_unusable(FlowMixture *self, gint64 count, gboolean is_total) {
  if (count == self->unusable || (self->unusable > 0 && !is_total))
    return;
  self->unusable = count;
  flow_mixture_warn(self, "%s, %" G_GINT64_FORMAT " %s a value that is null or not finite. Such rows %s.",
                    is_total ? "In all" : "So far", count, count == 1 ? "row had" : "rows had",
                    self->settings.mode == FLOW_MIXTURE_SCORE ? "get null results"
                    : self->annotation                        ? "are left out of the fit, and get null results"
                                                              : "are left out of the fit");
}

FlowMixer flow_mixture_base(const FlowMixture *self, FlowStream *stream) {
  return (FlowMixer){stream, self->shape, NULL, self->settings.is_stopping, self->settings.owner};
}

gboolean flow_mixture_adopt(FlowMixture *self, const FlowMixtureModel *model, FlowStream *stream, GError **error) {
  self->mixer = flow_mixer_new(flow_mixture_base(self, stream), model, error);
  return self->mixer != NULL;
}

/* Input */

gboolean flow_mixture_take_points(FlowMixture *self, const FlowBatch *batch, FlowStream *stream, GError **error) {
  g_autoptr(FlowBatch) points = flow_projection_apply(self->features.projection, batch, stream, error);
  return points && flow_points_append(&self->points, points, stream, error);
}

/* Output */

static gboolean score_rows(FlowMixture *self, const FlowBatch *points, FlowWorkspace *work, FlowTerm terms[2],
                           GError **error) {
  g_auto(FlowView) view = {0};
  flow_work_view(work, points->view.rows, flow_work_import_points(work, points), 1 + points->schema->n_fields, &view);
  FlowMixtureScores scores = {0};
  if (!flow_mixer_methods(self->mixer)->score(self->mixer, &view, &scores, error))
    return FALSE;
  FlowArrays *stored = flow_work_arrays(work, NULL, 2);
  stored->rows = view.rows;
  stored->at[0].type = FLOW_TYPE_I32;
  stored->at[1].type = flow_mixture_type(self->shape);
  flow_arrays_fill(stored, 0, scores.components);
  flow_arrays_fill(stored, 1, scores.log_densities);
  FlowRef component = flow_build_cast(work->builder, FLOW_TYPE_I64, flow_work_column(work, &stored->at[0]));
  FlowRef is_usable = flow_build_with(work->builder, FLOW_OP_NOT_EQUAL, component, -1);
  terms[0] = (FlowTerm){component, is_usable};
  terms[1] = (FlowTerm){flow_work_column(work, &stored->at[1]), is_usable};
  return TRUE;
}

gboolean flow_mixture_label(FlowMixture *self, const FlowBatch *batch, FlowStream *stream, GPtrArray *output,
                            GError **error) {
  if (batch->view.rows == 0)
    return TRUE;
  g_autoptr(FlowBatch) points = flow_projection_apply(self->features.projection, batch, stream, error);
  if (!points)
    return FALSE;
  g_autoptr(FlowWorkspace) work = flow_workspace_new(stream);
  FlowRef never = flow_build_bool(work->builder, FALSE);
  FlowTerm terms[2] = {{flow_build_i64(work->builder, 0), never},
                       {flow_build_constant(work->builder, flow_mixture_type(self->shape), (FlowScalar){0}), never}};
  return (!self->mixer || score_rows(self, points, work, terms, error)) &&
         flow_annotation_give(self->annotation, work, batch, terms, NULL, output, error);
}

gboolean flow_mixture_label_held(FlowMixture *self, FlowStream *stream, GPtrArray *output, GError **error) {
  g_autoptr(FlowBatch) batch = flow_feed_take(&self->held, G_MAXINT64);
  return flow_mixture_label(self, batch, stream, output, error);
}

gboolean flow_mixture_publish(FlowMixture *self, const FlowMixtureModel *model, FlowStream *stream, GPtrArray *output,
                              GError **error) {
  const char *location = self->settings.save_location;
  if (!model && location)
    return flow_fail(error, FLOW_ERROR_DATA, "There was no row to fit, so there is no model to save as '%s'.",
                     location);
  if (!model) {
    flow_mixture_warn(self, "There was no row to fit, so there is no model.");
    return TRUE;
  }
  if (location && !flow_mixture_model_save(model, location, error))
    return FALSE;
  if (!self->settings.gives_model)
    return TRUE;
  FlowBatch *table = flow_mixture_model_batch(model, self->base.schema, stream, error);
  if (table)
    g_ptr_array_add(output, table);
  return table != NULL;
}

/* mode=score */

static gboolean look_for_unusable(FlowMixture *self, gboolean is_total, GError **error) {
  FlowMixtureReport report;
  if (!flow_mixer_report(self->mixer, &report, error))
    return FALSE;
  flow_mixture_note_unusable(self, (gint64)report.unusable, is_total);
  return TRUE;
}

/* Looking makes the host wait, so it does that after 1, 32 and 1,024 batches, and seldom from then on. */
static gboolean score_batch(FlowTransform *transform, FlowBatch *batch, FlowStream *stream, GPtrArray *output,
                            GError **error) {
  FlowMixture *self = (FlowMixture *)transform;
  if ((!self->mixer && !flow_mixture_adopt(self, self->settings.loaded, stream, error)) ||
      !flow_mixture_label(self, batch, stream, output, error))
    return FALSE;
  self->batches++;
  gboolean looks = self->batches == 1 || self->batches == 32 || self->batches % BATCHES_BETWEEN_LOOKS == 0;
  return !looks || self->unusable > 0 || look_for_unusable(self, FALSE, error);
}

static gboolean end_scoring(FlowTransform *transform, G_GNUC_UNUSED FlowStream *stream, G_GNUC_UNUSED GPtrArray *output,
                            GError **error) {
  FlowMixture *self = (FlowMixture *)transform;
  return !self->mixer || look_for_unusable(self, TRUE, error);
}

/* The transform */

static gboolean carry_on(FlowTransform *transform, FlowTransform *successor) {
  FlowMixture *self = (FlowMixture *)transform;
  FlowMixture *next = (FlowMixture *)successor;
  if (self->held.rows > 0)
    return flow_schema_equal(self->input, next->input);
  if (self->shape.is_f64 != next->shape.is_f64 ||
      !g_strv_equal((const char *const *)self->features.names, (const char *const *)next->features.names))
    return FALSE;
  FlowMixture old = *self;
  self->input = next->input;
  self->features = next->features;
  self->annotation = next->annotation;
  next->input = old.input;
  next->features = old.features;
  next->annotation = old.annotation;
  return TRUE;
}

static void free_mixture(FlowTransform *transform) {
  FlowMixture *self = (FlowMixture *)transform;
  flow_feed_clear(&self->held);
  flow_points_clear(&self->points);
  g_clear_pointer(&self->mixer, flow_mixer_free);
  g_clear_pointer(&self->annotation, flow_annotation_free);
  flow_features_clear(&self->features);
  flow_schema_unref(self->input);
  g_free(self);
}

/* A piece bounds the time of one kernel, the sums that the CPU keeps apart, and the memory of a copy. */
static gint64 choose_piece_rows(FlowMixtureShape shape) {
  gint64 by_work = (G_GINT64_CONSTANT(1) << 35) / (flow_mixture_count_sums(shape) * shape.components);
  gint64 by_memory = (1 << 29) / (flow_mixture_value_bytes(shape) * shape.columns);
  gint64 rows = CLAMP(MIN(by_work, by_memory), 1 << 17, 1 << 24);
  return G_GINT64_CONSTANT(1) << (g_bit_storage((gulong)rows) - 1);
}

static FlowSchema *plan_output(FlowMixture *self, FlowParameters *parameters, GError **error) {
  if (self->settings.gives_model)
    return flow_mixture_model_schema(self->shape, self->features.names, error);
  g_autoptr(FlowSchema) labels = flow_schema_new();
  flow_schema_append(labels, "component", FLOW_TYPE_I64);
  flow_schema_append(labels, "log_density", flow_mixture_type(self->shape));
  self->annotation = flow_annotation_new(self->input, labels, NULL, parameters, NULL, NULL, error);
  return self->annotation ? flow_schema_ref(flow_annotation_schema(self->annotation)) : NULL;
}

static gboolean check_loaded(const FlowMixture *self, GError **error) {
  if (!self->settings.loaded || self->shape.is_f64)
    return TRUE;
  int worst = 0;
  g_autoptr(FlowStorage) state = flow_mixture_model_lay_out(self->settings.loaded, self->shape, &worst, error);
  return state &&
         (((FlowMixtureReport *)state->data)->health == FLOW_MIXTURE_SOUND ||
          flow_fail(error, FLOW_ERROR_SETTING,
                    "Component %d of the loaded model is beyond the range of f32. Cast a column to f64.", worst));
}

FlowTransform *flow_mixture_new(FlowSchema *input, const FlowMixtureSettings *settings, FlowParameters *parameters,
                                GError **error) {
  static const FlowTransformClass methods[] = {
      [FLOW_MIXTURE_OFFLINE] = {flow_offline_process, flow_offline_drain, carry_on, free_mixture},
      [FLOW_MIXTURE_ONLINE] = {flow_online_process, flow_online_drain, carry_on, free_mixture},
      [FLOW_MIXTURE_SCORE] = {score_batch, end_scoring, carry_on, free_mixture},
  };
  FlowMixture *self = g_new(FlowMixture, 1);
  *self = (FlowMixture){{.methods = &methods[settings->mode]}, *settings, .input = flow_schema_ref(input)};
  g_autoptr(FlowTransform) transform = &self->base;
  /* Offline, the next iteration mends what a far point's rounding has done to the sums. Online, it would stay. */
  gboolean needs_f64 = settings->mode == FLOW_MIXTURE_ONLINE;
  if (!flow_features_init(&self->features, input, settings->columns, needs_f64, settings->loaded, parameters, error))
    return NULL;
  self->shape = (FlowMixtureShape){(int)g_strv_length(self->features.names), settings->components, settings->is_full,
                                   self->features.is_f64};
  transform->most_rows = self->piece_rows = choose_piece_rows(self->shape);
  if (settings->mode == FLOW_MIXTURE_ONLINE && settings->step_rows < self->piece_rows / STEPS_AT_ONCE)
    transform->most_rows = settings->step_rows * STEPS_AT_ONCE;
  if (settings->mode == FLOW_MIXTURE_OFFLINE)
    transform->give_more = flow_offline_give_more;
  transform->schema = check_loaded(self, error) ? plan_output(self, parameters, error) : NULL;
  return transform->schema ? g_steal_pointer(&transform) : NULL;
}
