#include "common/expr/offsets.h"

#include "common/expr/checker.h"
#include "common/expr/conversion.h"
#include "common/expr/frame-index.h"

/* As an i64 that reaches no further than across a frame, which gives the same neighbour. */
static gboolean read_offset(FlowProgram *program, FlowValue *offset, gint64 size, GError **error) {
  if (!flow_value_as_integer(program, offset))
    return flow_syntax_fail(offset->place, error, "An offset must be an integer, but this has type %s.",
                            flow_type_name(offset->type));
  FlowBuilder *builder = program->builder;
  FlowRef wide =
      flow_build_cast(builder, offset->type == FLOW_TYPE_U64 ? FLOW_TYPE_U64 : FLOW_TYPE_I64, offset->term.value);
  FlowRef near = flow_build_cast(builder, FLOW_TYPE_I64, flow_build_with(builder, FLOW_OP_MINIMUM, wide, size - 1));
  offset->term.value = flow_build_with(builder, FLOW_OP_MAXIMUM, near, 1 - size);
  return TRUE;
}

static gboolean is_small_constant(const FlowProgram *program, FlowRef offset, flow_i16 *constant) {
  FlowScalar value = {0};
  gboolean is_small = flow_program_node_constant(program, offset, &value) && ABS(value.i) <= FLOW_NEIGHBOUR_MOST_OFFSET;
  *constant = (flow_i16)(is_small ? value.i : 0);
  return is_small;
}

static FlowRef read_input(FlowProgram *program, FlowRef input, const FlowRef offsets[2]) {
  FlowBuilder *builder = program->builder;
  FlowNode own = *flow_builder_node(builder, input);
  g_assert(own.op == FLOW_OP_INPUT);
  FlowNeighbour neighbour = {program->input->width, program->input->height, .border = FLOW_BORDER_CLAMP};
  if (is_small_constant(program, offsets[0], &neighbour.dx) && is_small_constant(program, offsets[1], &neighbour.dy))
    return flow_build_input_neighbour(builder, own.type, own.slot, neighbour);
  FlowTerm index = flow_build_offset_index(builder, neighbour.width, neighbour.height, FLOW_BORDER_CLAMP, offsets);
  return flow_build_input_at(builder, own.type, own.slot, index.value);
}

gboolean flow_check_neighbour(FlowProgram *program, const FlowSyntax *syntax, FlowValue *value, GError **error) {
  if (program->neighbours == FLOW_NEIGHBOURS_REFUSED)
    return flow_syntax_fail(
        syntax, error,
        "Only the expr of flowmap, of flowfilter and of flowrecur across=frames can read neighbours. "
        "Compute this in a flowmap before this element.");
  if (program->input->width == 0)
    return flow_syntax_fail(syntax, error, "A neighbour needs framed data. " FLOW_FRAMING_ADVICE);
  FlowSyntax name = *(const FlowSyntax *)syntax->operands->pdata[0];
  name.is_column = TRUE;
  FlowValue dx = {0};
  FlowValue dy = {0};
  if (!flow_check(program, &name, value, error) || !flow_check(program, syntax->operands->pdata[1], &dx, error) ||
      !flow_check(program, syntax->operands->pdata[2], &dy, error) ||
      !read_offset(program, &dx, program->input->width, error) ||
      !read_offset(program, &dy, program->input->height, error))
    return FALSE;
  if (program->neighbours == FLOW_NEIGHBOURS_AS_NAMES)
    return TRUE;
  FlowRef offsets[] = {dx.term.value, dy.term.value};
  FlowRef has_offsets = flow_build_binary(program->builder, FLOW_OP_LOGICAL_AND, dx.term.valid, dy.term.valid);
  value->term.value = read_input(program, value->term.value, offsets);
  value->term.valid = flow_build_binary(program->builder, FLOW_OP_LOGICAL_AND,
                                        read_input(program, value->term.valid, offsets), has_offsets);
  return TRUE;
}
