/* A Gaussian mixture on the host, and its ways to a device, from one, and into a table. */
#pragma once

#include "common/batch/batch.h"
#include "common/batch/mixture.h"

G_BEGIN_DECLS

/* Reference counted. It is filled in once, then shared and never changed. */
typedef struct {
  FlowMixtureShape shape; /* `is_f64` is set, whatever type it was fitted in */
  GStrv names;            /* of the columns */
  gint64 rows;            /* that it was fitted to */
  double *parameters;     /* each component's, as in gaussians.h */
} FlowMixtureModel;

/* Its parameters are zeros. */
FlowMixtureModel *flow_mixture_model_new(FlowMixtureShape shape, GStrv names);
FlowMixtureModel *flow_mixture_model_ref(FlowMixtureModel *model);
void flow_mixture_model_unref(FlowMixtureModel *model);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlowMixtureModel, flow_mixture_model_unref)

static inline double *flow_mixture_weight(const FlowMixtureModel *model, int component) {
  return model->parameters + flow_mixture_count_parameters(model->shape) * component + FLOW_PARAMETER_WEIGHT;
}

static inline double *flow_mixture_mean(const FlowMixtureModel *model, int component) {
  return model->parameters + flow_mixture_count_parameters(model->shape) * component + FLOW_PARAMETER_MEAN;
}

/* The column must be one that the row of the matrix has. */
static inline double *flow_mixture_covariance(const FlowMixtureModel *model, int component, int row, int column) {
  return flow_mixture_mean(model, component) + model->shape.columns + flow_matrix_place(model->shape, row, column);
}

/* New host storage with the model as a mixer's state, for points of that shape. Its report has the worst health of any
 * component, and `*worst` says which that is. */
FlowStorage *flow_mixture_model_lay_out(const FlowMixtureModel *model, FlowMixtureShape shape, int *worst,
                                        GError **error);
/* Fails with advice for a fit, unless the health is sound. */
gboolean flow_mixture_check_health(FlowMixtureShape shape, guint64 health, GError **error);

/* `base` has all but the state. */
FlowMixer *flow_mixer_new(FlowMixer base, const FlowMixtureModel *model, GError **error);
/* Requests a report and waits for it. Fails if an update has. */
gboolean flow_mixer_report(FlowMixer *mixer, FlowMixtureReport *report, GError **error);
/* Waits for the model as it is now, and makes its weights add up to 1. Fails if an update has. */
FlowMixtureModel *flow_mixer_fetch(FlowMixer *mixer, GStrv names, GError **error);

/* `component`, `weight`, the means, then the covariances on and above the diagonal. */
FlowSchema *flow_mixture_model_schema(FlowMixtureShape shape, GStrv names, GError **error);
FlowBatch *flow_mixture_model_batch(const FlowMixtureModel *model, FlowSchema *schema, FlowStream *stream,
                                    GError **error);

G_END_DECLS
