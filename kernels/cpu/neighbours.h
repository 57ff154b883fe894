/* Reads FLOW_OP_NEIGHBOUR nodes, as flow_read_node() does others. */
#pragma once

#include "kernels/cpu/reads.h"

G_BEGIN_DECLS

/* `indices` is NULL for the neighbours of the rows themselves. */
FlowVector flow_read_neighbours(const FlowCpuRead *read, const FlowNode *node, const FlowVector *indices, void *target);

G_END_DECLS
