#include "common/expr/frame-index.h"

FlowTerm flow_build_border_place(FlowBuilder *builder, FlowBorder border, FlowRef place, gint64 size) {
  FlowRef yes = flow_build_bool(builder, TRUE);
  if (border == FLOW_BORDER_WRAP)
    return (FlowTerm){flow_build_with(builder, FLOW_OP_MODULO, place, size), yes};
  if (border == FLOW_BORDER_MIRROR && size > 1) {
    FlowRef rest = flow_build_with(builder, FLOW_OP_MODULO, place, 2 * (size - 1));
    FlowRef back = flow_build_binary(builder, FLOW_OP_SUBTRACT, flow_build_i64(builder, 2 * (size - 1)), rest);
    return (FlowTerm){flow_build_binary(builder, FLOW_OP_MINIMUM, rest, back), yes};
  }
  FlowRef nearest =
      flow_build_with(builder, FLOW_OP_MINIMUM, flow_build_with(builder, FLOW_OP_MAXIMUM, place, 0), size - 1);
  return (FlowTerm){nearest,
                    border == FLOW_BORDER_ZERO ? flow_build_binary(builder, FLOW_OP_EQUAL, nearest, place) : yes};
}

FlowTerm flow_build_offset_index(FlowBuilder *builder, gint64 width, gint64 height, FlowBorder border,
                                 const FlowRef offsets[2]) {
  FlowRef index = flow_build_index(builder);
  FlowTerm result = {index, flow_build_bool(builder, TRUE)};
  for (guint axis = 0; axis < 2; axis++) {
    if (offsets[axis] == flow_build_i64(builder, 0))
      continue;
    gint64 stride = axis ? width : 1;
    gint64 size = axis ? height : width;
    FlowRef own = flow_build_axis(builder, index, stride, size);
    FlowTerm other =
        flow_build_border_place(builder, border, flow_build_binary(builder, FLOW_OP_ADD, own, offsets[axis]), size);
    FlowRef step = flow_build_with(builder, FLOW_OP_MULTIPLY,
                                   flow_build_binary(builder, FLOW_OP_SUBTRACT, other.value, own), stride);
    result.value = flow_build_binary(builder, FLOW_OP_ADD, result.value, step);
    result.valid = flow_build_binary(builder, FLOW_OP_LOGICAL_AND, result.valid, other.valid);
  }
  return result;
}

FlowTerm flow_build_neighbour_index(FlowBuilder *builder, FlowNeighbour neighbour) {
  FlowRef dx = flow_build_i64(builder, neighbour.dx);
  FlowRef offsets[] = {dx, flow_build_i64(builder, neighbour.dy)};
  return flow_build_offset_index(builder, neighbour.width, neighbour.height, (FlowBorder)neighbour.border, offsets);
}
