/* flowsort: puts rows in the stable order of some keys. */
#pragma once

#include "kernels/operators/sorting/criteria.h"
#include "kernels/operators/transform.h"

G_BEGIN_DECLS

FlowTransform *flow_sort_new(FlowSchema *input, const FlowSortSettings *settings, FlowParameters *parameters,
                             GError **error);

G_END_DECLS
