/* Builds nodes again: those of a graph, on top of other nodes; or those of the builder itself, for another row. */
#include "common/expr/builder.h"
#include "common/expr/frame-index.h"

static FlowRef import_node(FlowBuilder *builder, const FlowNode *node, const FlowRef of[3], FlowImport how);

/* If the node is a row's x or y in the neighbour's frames, makes `*ref` the neighbour's, which takes no division. */
static gboolean move_coordinate(FlowBuilder *builder, const FlowNode *node, const FlowNeighbour *neighbour,
                                FlowRef *ref) {
  if (node->op != FLOW_OP_AXIS || flow_builder_node(builder, node->operands[0])->op != FLOW_OP_INDEX)
    return FALSE;
  gboolean is_x = node->axis.stride == 1 && node->axis.size == neighbour->width;
  if (!is_x && (node->axis.stride != neighbour->width || node->axis.size != neighbour->height))
    return FALSE;
  FlowRef place = flow_build_with(builder, FLOW_OP_ADD, *ref, is_x ? neighbour->dx : neighbour->dy);
  *ref = flow_build_border_place(builder, (FlowBorder)neighbour->border, place, node->axis.size).value;
  return TRUE;
}

/* The value of a node in the row that has `index`. If that is a neighbour, columns are read as such. */
static FlowRef move(FlowBuilder *builder, FlowRef value, FlowRef index, const FlowNeighbour *neighbour) {
  g_autofree gboolean *needed = flow_builder_find_needed(builder, &value, 1);
  g_autofree FlowRef *moved = g_new0(FlowRef, value + 1);
  for (FlowRef ref = 0; ref <= value; ref++) {
    if (!needed[ref])
      continue;
    FlowNode node = *flow_builder_node(builder, ref);
    moved[ref] = ref;
    if (neighbour && move_coordinate(builder, &node, neighbour, &moved[ref]))
      continue;
    FlowRef operands[3] = {moved[node.operands[0]], moved[node.operands[1]], moved[node.operands[2]]};
    moved[ref] = neighbour && node.op == FLOW_OP_COLUMN
                     ? flow_build_neighbour(builder, node.type, node.slot, flow_build_index(builder), *neighbour)
                     : import_node(builder, &node, operands, (FlowImport){.index = &index});
  }
  return moved[value];
}

/* Whether the node is zero wherever its column is. */
static gboolean only_casts_column(const FlowBuilder *builder, FlowRef ref) {
  const FlowNode *node = flow_builder_node(builder, ref);
  while (node->op == FLOW_OP_CAST)
    node = flow_builder_node(builder, node->operands[0]);
  return node->op == FLOW_OP_COLUMN;
}

static FlowRef move_to_neighbour(FlowBuilder *builder, FlowRef value, FlowNeighbour neighbour) {
  FlowNode node = *flow_builder_node(builder, value);
  if (only_casts_column(builder, value))
    return move(builder, value, 0, &neighbour);
  if (node.op == FLOW_OP_CONSTANT && neighbour.border != FLOW_BORDER_ZERO)
    return value;
  FlowTerm index = flow_build_neighbour_index(builder, neighbour);
  FlowRef moved = move(builder, value, index.value, &neighbour);
  return flow_build_if(builder, index.valid, moved, flow_build_constant(builder, node.type, (FlowScalar){0}));
}

static FlowRef import_axis(FlowBuilder *builder, const FlowNode *node, FlowRef position, FlowImport how) {
  gboolean is_unchanged = how.shift != 0 && position == *how.index && how.shift % node->axis.stride == 0 &&
                          how.shift / node->axis.stride % node->axis.size == 0;
  return flow_build_axis(builder, is_unchanged ? flow_build_index(builder) : position, node->axis.stride,
                         node->axis.size);
}

static FlowRef import_node(FlowBuilder *builder, const FlowNode *node, const FlowRef of[3], FlowImport how) {
  guint slot = how.first_slot + node->slot;
  switch (node->op) {
  case FLOW_OP_CONSTANT: return flow_build_constant(builder, node->type, node->constant);
  case FLOW_OP_INPUT:
    if (!how.inputs)
      return flow_build_leaf(builder, node->op, node->type, node->slot);
    g_assert(flow_builder_node(builder, how.inputs[node->slot])->type == node->type);
    return how.inputs[node->slot];
  case FLOW_OP_INPUT_NEIGHBOUR:
    return how.inputs ? move_to_neighbour(builder, how.inputs[node->slot], node->neighbour)
                      : flow_build_input_neighbour(builder, node->type, node->slot, node->neighbour);
  case FLOW_OP_INPUT_AT:
    return how.inputs ? move(builder, how.inputs[node->slot], of[0], NULL)
                      : flow_build_input_at(builder, node->type, node->slot, of[0]);
  case FLOW_OP_NEIGHBOUR: return flow_build_neighbour(builder, node->type, slot, of[0], node->neighbour);
  case FLOW_OP_INDEX: return how.index ? *how.index : flow_build_index(builder);
  case FLOW_OP_STATE:
  case FLOW_OP_PRIOR_STATE: return flow_build_leaf(builder, node->op, node->type, node->slot);
  case FLOW_OP_SCALAR:
  case FLOW_OP_COLUMN:
  case FLOW_OP_COLUMN_BIT:
    if (!how.index || how.keeps_columns || node->op == FLOW_OP_SCALAR)
      return flow_build_leaf(builder, node->op, node->type, slot);
    return flow_build_lookup(builder, node->op == FLOW_OP_COLUMN ? FLOW_OP_GATHER : FLOW_OP_GATHER_BIT, node->type,
                             slot, *how.index);
  case FLOW_OP_GATHER:
  case FLOW_OP_GATHER_BIT:
  case FLOW_OP_SELECTED: return flow_build_lookup(builder, node->op, node->type, slot, of[0]);
  case FLOW_OP_SEARCH: return flow_build_search(builder, slot, of[0], of[1], of[2]);
  case FLOW_OP_AXIS: return import_axis(builder, node, of[0], how);
  case FLOW_OP_IF: return flow_build_if(builder, of[0], of[1], of[2]);
  case FLOW_OP_CAST: return flow_build_cast(builder, node->type, of[0]);
  case FLOW_OP_REINTERPRET: return flow_build_reinterpret(builder, node->type, of[0]);
  case FLOW_OP_ORDER: return flow_build_float_order(builder, node->type, of[0]);
  default:
    return flow_op_arity(node->op) == 1 ? flow_build_unary(builder, node->op, of[0])
                                        : flow_build_binary(builder, node->op, of[0], of[1]);
  }
}

void flow_builder_import(FlowBuilder *builder, const FlowGraph *graph, FlowImport how, FlowRef *roots) {
  g_autofree FlowRef *refs = g_new0(FlowRef, graph->n_nodes);
  for (guint i = 0; i < graph->n_nodes; i++) {
    const FlowNode *node = &graph->nodes[i];
    FlowRef operands[3] = {refs[node->operands[0]], refs[node->operands[1]], refs[node->operands[2]]};
    refs[i] = import_node(builder, node, operands, how);
  }
  for (guint i = 0; i < graph->n_roots; i++)
    roots[i] = refs[graph->roots[i]];
}
