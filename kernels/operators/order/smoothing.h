/* ema(x, alpha), as an affine fold. */
#pragma once

#include "kernels/operators/aggregation.h"

G_BEGIN_DECLS

typedef struct {
  guint value, alpha; /* arguments of an aggregation */
  FlowType type;      /* of the result */
  gint parameter;     /* the one that alpha is, or -1 */
} FlowSmoothing;

gboolean flow_smoothing_init(FlowSmoothing *smoothing, const FlowSyntax *call, FlowSchema *input,
                             FlowParameters *parameters, FlowAggregation *aggregation, GError **error);
/* For each batch, since parameters change. */
gboolean flow_smoothing_check(const FlowSmoothing *smoothing, const FlowParameters *parameters, GError **error);
/* Writes the words of a row's FLOW_FOLD_AFFINE. */
void flow_smoothing_lift(const FlowSmoothing *smoothing, FlowBuilder *builder, const FlowLiftedRow *row,
                         FlowRef *words);
FlowTerm flow_smoothing_finish(const FlowSmoothing *smoothing, FlowBuilder *builder, const FlowLiftedRow *row,
                               const FlowRef *words);

G_END_DECLS
