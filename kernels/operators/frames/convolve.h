/* Convolutions: centred on framed data, and else a causal FIR filter that starts from zeros. */
#pragma once

#include "common/expr/neighbour.h"
#include "common/expr/parameters.h"
#include "common/formats/matrix.h"
#include "kernels/operators/transform.h"

G_BEGIN_DECLS

typedef struct {
  const char *expr;
  const FlowMatrix *kernel;
  FlowBorder border;
  gboolean has_border; /* the user chose it */
} FlowConvolveSettings;

FlowTransform *flow_convolve_new(FlowSchema *input, const FlowConvolveSettings *settings, FlowParameters *parameters,
                                 GError **error);

G_END_DECLS
