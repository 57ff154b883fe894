/* Aggregates over all rows up to each, with ema and lag. */
#pragma once

#include "common/expr/parameters.h"
#include "kernels/operators/transform.h"

G_BEGIN_DECLS

FlowTransform *flow_running_new(FlowSchema *input, const char *expr, const char *by, gboolean runs,
                                FlowParameters *parameters, GError **error);

G_END_DECLS
