/* The nodes that are not a function of their operands alone: constants, bindings, states, the row index and axes. */
#pragma once

#include "common/batch/view.h"
#include "kernels/cpu/vector.h"

G_BEGIN_DECLS

/* One word of a scan's record, for each row of a block: as FLOW_OP_STATE, then as FLOW_OP_PRIOR_STATE. The first
 * is copied to the second, one row on. Without the padding that is just over a whole number of pages, at which distance
 * memcpy() is many times slower on AMD's processors. */
typedef struct {
  flow_u64 words[2][FLOW_BLOCK_ROWS + FLOW_CACHE_LINE / sizeof(flow_u64)];
} FlowCpuState;

typedef struct {
  const FlowBinding *bindings;
  gint64 first; /* the first row's index, divided by `run` */
  gint64 run;   /* indices from one row to the next; only an axis of the index is read with more than 1 */
  gsize rows;
  const FlowCpuState *states;
} FlowCpuRead;

/* The node's values for whole strips: in `target`, unless they can be used where they lie. `operands` is NULL for a
 * node that has none, and for an axis or a neighbour of the index. */
FlowVector flow_read_node(const FlowCpuRead *read, const FlowNode *node, const FlowVector *operands, void *target);

G_END_DECLS
