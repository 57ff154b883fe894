/* A small window of weights as deferred nodes: a sum of neighbours, which runs in the kernel that needs it. */
#pragma once

#include "common/formats/matrix.h"
#include "kernels/operators/projection.h"

G_BEGIN_DECLS

gboolean flow_stencil_suits(const FlowMatrix *window);

/* Replaces the last column of framed data by its weighted sums, of `type`. The window's centre is at (width - 1) / 2
 * and (height - 1) / 2. */
FlowProjection *flow_stencil_new(FlowSchema *input, const FlowMatrix *window, FlowBorder border, FlowType type);

G_END_DECLS
