/* The q of a quantile: an expression of constants and parameters, which the host works out. */
#pragma once

#include "common/expr/program.h"

G_BEGIN_DECLS

typedef struct FlowFraction FlowFraction;

/* Fails unless it is such an expression, and is from 0 to 1. */
FlowFraction *flow_fraction_new(const FlowSyntax *syntax, FlowSchema *input, FlowParameters *parameters,
                                GError **error);
void flow_fraction_free(FlowFraction *fraction);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlowFraction, flow_fraction_free)

/* With the parameters as they are now. Fails unless it is from 0 to 1. */
gboolean flow_fraction_get(const FlowFraction *fraction, double *value, GError **error);

G_END_DECLS
