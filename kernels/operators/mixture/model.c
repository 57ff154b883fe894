#include "kernels/operators/mixture/model.h"

#include "common/types/error.h"

static gsize parameter_bytes(FlowMixtureShape shape) {
  return sizeof(double) * flow_mixture_count_parameters(shape) * shape.components;
}

FlowMixtureModel *flow_mixture_model_new(FlowMixtureShape shape, GStrv names) {
  FlowMixtureModel *model = g_atomic_rc_box_new(FlowMixtureModel);
  *model = (FlowMixtureModel){shape, g_strdupv(names), 0, g_malloc0(parameter_bytes(shape))};
  model->shape.is_f64 = TRUE;
  return model;
}

FlowMixtureModel *flow_mixture_model_ref(FlowMixtureModel *model) {
  return g_atomic_rc_box_acquire(model);
}

static void clear_model(gpointer data) {
  FlowMixtureModel *model = data;
  g_strfreev(model->names);
  g_free(model->parameters);
}

void flow_mixture_model_unref(FlowMixtureModel *model) {
  g_atomic_rc_box_release_full(model, clear_model);
}

/* On a device */

static int prepare_component(const FlowGaussian *gaussian) {
  for (int place = 0; place < flow_matrix_size(gaussian->shape); place++)
    if (!isfinite(gaussian->covariance[place]))
      return FLOW_MIXTURE_OVERFLOWED;
  return flow_gaussian_factorise(gaussian) ? flow_gaussian_tabulate(gaussian) : FLOW_MIXTURE_SINGULAR;
}

FlowStorage *flow_mixture_model_lay_out(const FlowMixtureModel *model, FlowMixtureShape shape, int *worst,
                                        GError **error) {
  FlowStorage *state = flow_storage_new_host((gsize)flow_mixture_table_at(shape, shape.components), error);
  if (!state)
    return NULL;
  FlowMixtureReport *report = memset(state->data, 0, state->size);
  report->progress = (FlowMixtureProgress){.rows = model->rows, .log_likelihood = -INFINITY};
  memcpy(state->data + flow_mixture_parameters_at(shape, 0), model->parameters, parameter_bytes(shape));
  FlowGaussianScratch scratch;
  for (int component = 0; component < shape.components; component++) {
    FlowGaussian gaussian = flow_gaussian_at(shape, (char *)state->data, component, &scratch, 0, 1);
    guint64 health = (guint64)prepare_component(&gaussian);
    *worst = health > report->health ? component : *worst;
    report->health = MAX(report->health, health);
  }
  return state;
}

gboolean flow_mixture_check_health(FlowMixtureShape shape, guint64 health, GError **error) {
  if (health == FLOW_MIXTURE_OVERFLOWED)
    return flow_fail(error, FLOW_ERROR_DATA,
                     "The values are too large, or too far from the model, for %s arithmetic. Scale them down%s.",
                     flow_type_name(flow_mixture_type(shape)), shape.is_f64 ? "" : ", or cast a column to f64");
  return health == FLOW_MIXTURE_SOUND ||
         flow_fail(error, FLOW_ERROR_DATA,
                   "A component has no spread in some direction: a column may be constant, there may be too few "
                   "distinct points, or an outlier may have swamped it. Raise regularization, lower components, or "
                   "filter out far rows.");
}

FlowMixer *flow_mixer_new(FlowMixer base, const FlowMixtureModel *model, GError **error) {
  int worst = 0;
  g_autoptr(FlowStorage) state = flow_mixture_model_lay_out(model, base.shape, &worst, error);
  if (!state || !flow_mixture_check_health(base.shape, ((FlowMixtureReport *)state->data)->health, error))
    return NULL;
  const FlowDeviceClass *backend = flow_stream_backend(base.stream);
  base.state = backend->upload(base.stream, state->data, state->size, error);
  return base.state ? backend->mixture->mixer_new(&base) : NULL;
}

gboolean flow_mixer_report(FlowMixer *mixer, FlowMixtureReport *report, GError **error) {
  const FlowMixtureMethods *methods = flow_mixer_methods(mixer);
  return methods->request_report(mixer, error) && methods->take_report(mixer, report, error) &&
         flow_mixture_check_health(mixer->shape, report->health, error);
}

FlowMixtureModel *flow_mixer_fetch(FlowMixer *mixer, GStrv names, GError **error) {
  FlowMixtureShape shape = mixer->shape;
  g_autoptr(FlowStorage) state =
      flow_stream_download(mixer->stream, mixer->state, (gsize)flow_mixture_factor_at(shape, 0), error);
  const FlowMixtureReport *report = state ? (const FlowMixtureReport *)state->data : NULL;
  if (!report || !flow_mixture_check_health(shape, report->health, error))
    return NULL;
  FlowMixtureModel *model = flow_mixture_model_new(shape, names);
  model->rows = report->progress.rows;
  memcpy(model->parameters, state->data + flow_mixture_parameters_at(shape, 0), parameter_bytes(shape));
  double total = 0;
  for (int component = 0; component < shape.components; component++)
    total += *flow_mixture_weight(model, component);
  for (int component = 0; component < shape.components; component++)
    *flow_mixture_weight(model, component) /= total;
  return model;
}

/* As a table */

FlowSchema *flow_mixture_model_schema(FlowMixtureShape shape, GStrv names, GError **error) {
  g_autoptr(FlowSchema) schema = flow_schema_new();
  flow_schema_append(schema, "component", FLOW_TYPE_I64);
  flow_schema_append(schema, "weight", FLOW_TYPE_F64);
  for (int i = 0; i < shape.columns; i++) {
    g_autofree char *name = g_strconcat("mean_", names[i], NULL);
    flow_schema_append(schema, name, FLOW_TYPE_F64);
  }
  g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  for (int i = 0; i < shape.columns; i++)
    for (int j = i; j < (shape.is_full ? shape.columns : i + 1); j++) {
      char *name = g_strjoin("_", "cov", names[i], names[j], NULL);
      flow_schema_append(schema, name, FLOW_TYPE_F64);
      if (!g_hash_table_add(taken, name)) {
        flow_fail(error, FLOW_ERROR_SETTING,
                  "The model would have two columns named '%s'. Give other names in columns, as in \"a = x_y\".", name);
        return NULL;
      }
    }
  return g_steal_pointer(&schema);
}

FlowBatch *flow_mixture_model_batch(const FlowMixtureModel *model, FlowSchema *schema, FlowStream *stream,
                                    GError **error) {
  FlowMixtureShape shape = model->shape;
  gsize rows = (gsize)shape.components;
  g_autofree FlowScalar *cells = g_new(FlowScalar, schema->n_fields * rows);
  for (int component = 0; component < shape.components; component++) {
    gsize field = 0;
    cells[field++ * rows + component].i = component;
    cells[field++ * rows + component].f64 = *flow_mixture_weight(model, component);
    for (int i = 0; i < shape.columns; i++)
      cells[field++ * rows + component].f64 = flow_mixture_mean(model, component)[i];
    for (int i = 0; i < shape.columns; i++)
      for (int j = i; j < (shape.is_full ? shape.columns : i + 1); j++)
        cells[field++ * rows + component].f64 = *flow_mixture_covariance(model, component, j, i);
  }
  g_autoptr(FlowStorage) storage =
      flow_stream_backend(stream)->upload(stream, cells, schema->n_fields * rows * sizeof *cells, error);
  if (!storage)
    return NULL;
  g_autofree FlowColumn *columns = g_new(FlowColumn, schema->n_fields);
  for (gsize field = 0; field < schema->n_fields; field++)
    columns[field] = (FlowColumn){storage, .offset = (gint64)(field * rows * sizeof *cells)};
  return flow_batch_new_stored(schema, stream->device, columns, shape.components, 0);
}
