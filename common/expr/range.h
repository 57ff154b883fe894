/* Interval arithmetic over nodes. Ranges choose narrow arithmetic and bound the number of keys in a reduction. */
#pragma once

#include "common/expr/graph.h"

G_BEGIN_DECLS

/* The range of `node`, whose operands are among `nodes` and have their ranges. */
FlowRange flow_range_of(const FlowNode *node, const FlowNode *nodes);
/* Whether a bool or integer type holds every value of a range that is known, that is, not a whole i64's. */
gboolean flow_range_fits(FlowRange range, FlowType type);

G_END_DECLS
