/* The nodes that are not a function of their operands alone: constants, bindings, the row index and axes. */
#pragma once

#include "common/batch/view.h"
#include "kernels/cpu/vector.h"

G_BEGIN_DECLS

typedef struct {
  const FlowBinding *bindings;
  gint64 first; /* the first row's index, divided by `run` */
  gint64 run;   /* indices from one row to the next; only an axis of the index is read with more than 1 */
  gsize rows;
} FlowCpuRead;

/* The node's values for whole strips: in `target`, unless they can be used where they lie. `operand` is NULL for a node
 * that has none, and for an axis of the index. */
FlowVector flow_read_node(const FlowCpuRead *read, const FlowNode *node, const FlowVector *operand, void *target);

G_END_DECLS
