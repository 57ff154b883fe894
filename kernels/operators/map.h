/* The row-wise operators. Both defer their work to whatever needs the values. */
#pragma once

#include "common/expr/parameters.h"
#include "kernels/operators/transform.h"

G_BEGIN_DECLS

/* The input's columns with the items of `expr` added or replaced, then only those of `keep`. Either may be NULL. */
FlowTransform *flow_map_new(FlowSchema *input, const char *expr, const char *keep, FlowParameters *parameters,
                            GError **error);
/* The rows where `expr` is true. */
FlowTransform *flow_filter_new(FlowSchema *input, const char *expr, FlowParameters *parameters, GError **error);

G_END_DECLS
