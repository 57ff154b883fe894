/* Aggregates over runs of equal keys, given out as the runs end. */
#pragma once

#include "common/expr/parameters.h"
#include "kernels/operators/transform.h"

G_BEGIN_DECLS

/* A row for each run or, if it `broadcasts`, the input's rows with their runs' aggregates. `by` is not blank. */
FlowTransform *flow_runs_new(FlowSchema *input, const char *expr, const char *by, gboolean broadcasts,
                             FlowParameters *parameters, GError **error);

G_END_DECLS
