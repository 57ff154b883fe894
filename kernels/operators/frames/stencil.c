#include "kernels/operators/frames/stencil.h"

#include "common/expr/frame-index.h"
#include "kernels/operators/frames/weights.h"

/* Past these a stencil is slow to compile, or its stack of rows outgrows a GPU's registers. */
enum { MOST_WEIGHTS = 49, MOST_IN_LINE = 15 };

gboolean flow_stencil_suits(const FlowMatrix *window) {
  return MAX(window->width, window->height) / 2 <= FLOW_NEIGHBOUR_MOST_OFFSET &&
         flow_weights_count(window) <= (window->height == 1 ? MOST_IN_LINE : MOST_WEIGHTS);
}

/* Zeros beyond an edge are not null. */
static FlowRef build_validity(FlowBuilder *builder, guint column, FlowNeighbour neighbour) {
  FlowRef is_beyond =
      flow_build_unary(builder, FLOW_OP_LOGICAL_NOT, flow_build_neighbour_index(builder, neighbour).valid);
  neighbour.border = neighbour.border == FLOW_BORDER_ZERO ? FLOW_BORDER_CLAMP : neighbour.border;
  FlowRef valid = flow_build_input_neighbour(builder, FLOW_TYPE_BOOL, FLOW_ROOT_VALID(column), neighbour);
  return flow_build_binary(builder, FLOW_OP_LOGICAL_OR, valid, is_beyond);
}

FlowProjection *flow_stencil_new(FlowSchema *input, const FlowMatrix *window, FlowBorder border, FlowType type) {
  FlowProjection *projection = flow_projection_new(input, NULL);
  FlowBuilder *builder = flow_projection_program(projection)->builder;
  guint last = input->n_fields - 1;
  FlowRef zero = flow_build_constant(builder, type, (FlowScalar){0});
  FlowTerm sum = {zero, flow_build_bool(builder, TRUE)};
  for (gint64 i = 0; i < window->width * window->height; i++) {
    if (window->values[i] == 0)
      continue;
    FlowNeighbour neighbour = {input->width, input->height, (flow_i16)(i % window->width - (window->width - 1) / 2),
                               (flow_i16)(i / window->width - (window->height - 1) / 2), border};
    FlowRef value = flow_build_input_neighbour(builder, input->fields[last].type, FLOW_ROOT_VALUE(last), neighbour);
    FlowRef weight = flow_build_cast(builder, type, flow_build_f64(builder, window->values[i]));
    FlowRef product = flow_build_cast(builder, type, value);
    if (window->values[i] != 1)
      product = flow_build_binary(builder, FLOW_OP_MULTIPLY, weight, product);
    sum.value = sum.value == zero ? product : flow_build_binary(builder, FLOW_OP_ADD, sum.value, product);
    sum.valid = flow_build_binary(builder, FLOW_OP_LOGICAL_AND, sum.valid, build_validity(builder, last, neighbour));
  }
  for (guint column = 0; column < last; column++)
    flow_projection_add_input(projection, column);
  flow_projection_add_value(projection, "", &(FlowValue){type, .term = sum});
  flow_projection_seal(projection);
  return projection;
}
