/* Each row of a stream with the aggregates of its group, which are known, and given out, only when the stream ends. */
#pragma once

#include "common/expr/parameters.h"
#include "kernels/operators/transform.h"

G_BEGIN_DECLS

/* The input's columns with the items of `expr` added or replaced. With no `by` the whole stream is one group. */
FlowTransform *flow_broadcast_new(FlowSchema *input, const char *expr, const char *by, FlowParameters *parameters,
                                  GError **error);

G_END_DECLS
