/* Nodes that find rows within frames, which lie one after another from index 0. */
#pragma once

#include "common/expr/builder.h"

G_BEGIN_DECLS

/* flow_border_place() of an i64 whose magnitude is below 2^62. It is not valid where a border of zeros lies. */
FlowTerm flow_build_border_place(FlowBuilder *builder, FlowBorder border, FlowRef place, gint64 size);

/* The index of the row that is `offsets`, two such i64s, across and down from this one; likewise valid. */
FlowTerm flow_build_offset_index(FlowBuilder *builder, gint64 width, gint64 height, FlowBorder border,
                                 const FlowRef offsets[2]);
FlowTerm flow_build_neighbour_index(FlowBuilder *builder, FlowNeighbour neighbour);

G_END_DECLS
