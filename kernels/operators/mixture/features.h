/* The property `columns`: from a stream's rows to a mixture's points. */
#pragma once

#include "kernels/operators/mixture/model.h"
#include "kernels/operators/projection.h"

G_BEGIN_DECLS

typedef struct {
  GStrv names;
  /* Gives a column for each name. All are f32s if that holds every value exactly and will do, and else f64s. A null is
   * NaN. */
  FlowProjection *projection;
  gboolean is_f64;
} FlowFeatures;

/* If `columns` is blank, they are those of the model or, if that is NULL too, all the input's numbers. With a model,
 * they must have its names, and come in its order. */
gboolean flow_features_init(FlowFeatures *features, FlowSchema *input, const char *columns, gboolean needs_f64,
                            const FlowMixtureModel *model, FlowParameters *parameters, GError **error);
void flow_features_clear(FlowFeatures *features);

G_END_DECLS
