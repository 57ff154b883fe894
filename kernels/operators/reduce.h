/* Aggregates over a whole stream: a row for each distinct key, sorted by key, given out when the stream ends. */
#pragma once

#include "common/expr/parameters.h"
#include "kernels/operators/transform.h"

G_BEGIN_DECLS

/* With no `by` there is exactly one row. With no `expr` the rows are the distinct keys. */
FlowTransform *flow_reduce_new(FlowSchema *input, const char *expr, const char *by, FlowParameters *parameters,
                               GError **error);

G_END_DECLS
