/* A recurrence from frame to frame, in which each position has states of its own. A frame is one pass. */
#pragma once

#include "common/expr/parameters.h"
#include "kernels/operators/transform.h"

G_BEGIN_DECLS

FlowTransform *flow_across_new(FlowSchema *input, const char *init, const char *expr, FlowParameters *parameters,
                               GError **error);

G_END_DECLS
