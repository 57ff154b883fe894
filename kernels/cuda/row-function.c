#include "kernels/cuda/row-function.h"

#include "common/expr/range.h"

/* NVRTC takes minutes over a thousand inlined maths functions. Past this many, each is compiled once, and called. */
enum { MOST_INLINED_MATHS = 64 };

/* A 64-bit integer whose range allows it is declared with 32 bits, from which the compiler narrows the arithmetic. */
static const char *declared_type(const FlowNode *node) {
  if (node->type == FLOW_TYPE_I64 || node->type == FLOW_TYPE_U64) {
    if (flow_range_fits(node->range, FLOW_TYPE_U32))
      return "u32";
    if (flow_range_fits(node->range, FLOW_TYPE_I32))
      return "i32";
  }
  return flow_type_name(node->type);
}

static void write_constant(GString *source, const FlowNode *node) {
  const char *type = flow_type_name(node->type);
  if (flow_type_is_float(node->type))
    g_string_append_printf(source, "flow_%s_from_bits(0x%" G_GINT64_MODIFIER "xU)", type, node->constant.u);
  else
    g_string_append_printf(source, "(flow_%s)0x%" G_GINT64_MODIFIER "xULL", type, node->constant.u);
}

static void write_cast(GString *source, const FlowNode *node, const FlowNode *from) {
  const char *type = flow_type_name(node->type);
  if (node->type == FLOW_TYPE_BOOL)
    g_string_append_printf(source, "n%u != 0", node->operands[0]);
  else if (flow_type_is_float(from->type) && !flow_type_is_float(node->type))
    g_string_append_printf(source, "flow_saturate_%s(n%u)", type, node->operands[0]);
  else
    g_string_append_printf(source, "(flow_%s)n%u", type, node->operands[0]);
}

static gboolean inlines_maths(const FlowGraph *graph) {
  return graph->n_maths <= MOST_INLINED_MATHS;
}

static void write_call(GString *source, const FlowGraph *graph, const FlowNode *node) {
  const FlowNode *a = &graph->nodes[node->operands[0]];
  const FlowNode *b = &graph->nodes[node->operands[1]];
  /* Division needs no correction for signs where there are none. */
  gboolean divides = node->op == FLOW_OP_FLOOR_DIVIDE || node->op == FLOW_OP_MODULO;
  FlowType type = divides && a->range.low >= 0 && b->range.low >= 0 ? FLOW_TYPE_U64 : a->type;
  gboolean is_inlined = !flow_op_is_maths(node->op) || inlines_maths(graph);
  g_string_append_printf(source, is_inlined ? "flow_%s_%s(n%u" : "call<flow_%s_%s>(n%u", flow_op_name(node->op),
                         flow_type_name(type), node->operands[0]);
  if (flow_op_arity(node->op) == 2)
    g_string_append_printf(source, ", n%u", node->operands[1]);
  g_string_append_c(source, ')');
}

void flow_write_neighbour(GString *source, FlowNeighbour neighbour) {
  g_string_append_printf(source, "(FlowNeighbour{%d, %d, %d, %d, %u})", neighbour.width, neighbour.height, neighbour.dx,
                         neighbour.dy, neighbour.border);
}

static void write_neighbour_read(GString *source, const FlowRecipe *recipe, guint ref) {
  const FlowNode *node = &recipe->view->graph->nodes[ref];
  if (flow_recipe_loads_neighbour(recipe, node)) {
    g_string_append_printf(source, "inputs.n%u", ref);
    return;
  }
  g_string_append_printf(source, "flow_gather_neighbour<flow_%s, %d>(slots.at[%u], ", flow_type_name(node->type),
                         flow_recipe_is_packed(recipe, node), node->slot);
  flow_write_neighbour(source, node->neighbour);
  g_string_append_printf(source, ", n%u)", node->operands[0]);
}

static void write_value(GString *source, const FlowRecipe *recipe, guint ref) {
  const FlowGraph *graph = recipe->view->graph;
  const FlowNode *node = &graph->nodes[ref];
  const char *type = flow_type_name(node->type);
  const FlowRef *of = node->operands;
  switch (node->op) {
  case FLOW_OP_CONSTANT: write_constant(source, node); break;
  case FLOW_OP_INDEX: g_string_append(source, "index"); break;
  case FLOW_OP_SCALAR: g_string_append_printf(source, "flow_scalar<flow_%s>(slots.at[%u])", type, node->slot); break;
  case FLOW_OP_STATE:
  case FLOW_OP_PRIOR_STATE:
  case FLOW_OP_COLUMN:
  case FLOW_OP_COLUMN_BIT: g_string_append_printf(source, "inputs.n%u", ref); break;
  case FLOW_OP_GATHER:
    g_string_append_printf(source, "flow_gather<flow_%s, %d>(slots.at[%u], n%u)", type,
                           flow_recipe_is_packed(recipe, node), node->slot, of[0]);
    break;
  case FLOW_OP_NEIGHBOUR: write_neighbour_read(source, recipe, ref); break;
  case FLOW_OP_GATHER_BIT:
    g_string_append_printf(source, "flow_gather_bit(slots.at[%u], n%u)", node->slot, of[0]);
    break;
  case FLOW_OP_SELECTED: g_string_append_printf(source, "flow_selected(slots.at[%u], n%u)", node->slot, of[0]); break;
  case FLOW_OP_SEARCH:
    g_string_append_printf(source, "flow_search_slot(slots.at[%u], n%u, n%u, n%u)", node->slot, of[0], of[1], of[2]);
    break;
  case FLOW_OP_AXIS:
    if (flow_recipe_coordinate(recipe, node))
      g_string_append_printf(source, "inputs.n%u", ref);
    else
      g_string_append_printf(source, "(flow_u64)n%u / %" G_GINT64_FORMAT "ULL %% %" G_GINT64_FORMAT "ULL", of[0],
                             node->axis.stride, node->axis.size);
    break;
  case FLOW_OP_IF:
    g_string_append_printf(source, "n%u ? (flow_%s)n%u : (flow_%s)n%u", of[0], type, of[1], type, of[2]);
    break;
  case FLOW_OP_CAST: write_cast(source, node, &graph->nodes[of[0]]); break;
  case FLOW_OP_REINTERPRET: g_string_append_printf(source, "flow_%s_from_bits(n%u)", type, of[0]); break;
  case FLOW_OP_ORDER:
    if (flow_type_is_float(node->type))
      g_string_append_printf(source, "flow_from_order_%s(n%u)", type, of[0]);
    else
      g_string_append_printf(source, "flow_order_%s(n%u)", flow_type_name(graph->nodes[of[0]].type), of[0]);
    break;
  default: write_call(source, graph, node); break;
  }
}

/* Not const, since NVRTC would try each integer as a constant expression, in time that grows as their square. */
static void write_declaration(GString *source, const FlowGraph *graph, guint ref) {
  g_string_append_printf(source, "  flow_%s n%u = ", declared_type(&graph->nodes[ref]), ref);
}

static void write_structs(GString *source, const FlowRecipe *recipe, const gboolean *is_hoisted) {
  const FlowGraph *graph = recipe->view->graph;
  g_string_append(source, "struct Inputs {\n");
  for (guint i = 0; i < graph->n_nodes; i++)
    if (flow_node_is_column(&graph->nodes[i]) || flow_node_is_state(&graph->nodes[i]) ||
        flow_recipe_loads_neighbour(recipe, &graph->nodes[i]) || flow_recipe_coordinate(recipe, &graph->nodes[i]))
      g_string_append_printf(source, "  flow_%s n%u;\n", flow_type_name(graph->nodes[i].type), i);
  g_string_append(source, "};\nstruct Hoisted {\n");
  for (guint i = 0; i < graph->n_nodes; i++)
    if (is_hoisted[i])
      g_string_append_printf(source, "  flow_%s n%u;\n", declared_type(&graph->nodes[i]), i);
  g_string_append(source, "};\nstruct Row {\n");
  for (guint root = 0; root < graph->n_roots; root++)
    g_string_append_printf(source, "  flow_%s root%u;\n", flow_type_name(flow_graph_root(graph, root)->type), root);
  g_string_append(source, "};\n");
}

static void write_hoist(GString *source, const FlowRecipe *recipe, const gboolean *varies, const gboolean *is_hoisted) {
  const FlowGraph *graph = recipe->view->graph;
  g_string_append(source, "FLOW_INLINE Hoisted hoist(const Slots &slots, flow_i64 index) {\n  Hoisted hoisted;\n");
  for (guint i = 0; i < graph->n_nodes; i++) {
    if (varies[i] && graph->nodes[i].op != FLOW_OP_INDEX)
      continue;
    write_declaration(source, graph, i);
    write_value(source, recipe, i);
    g_string_append(source, ";\n");
    if (is_hoisted[i])
      g_string_append_printf(source, "  hoisted.n%u = n%u;\n", i, i);
  }
  g_string_append(source, "  return hoisted;\n}\n");
}

static void write_compute(GString *source, const FlowRecipe *recipe, const FlowNode *axis, const gboolean *is_hoisted) {
  const FlowGraph *graph = recipe->view->graph;
  g_string_append(source, "FLOW_INLINE Row compute(const Slots &slots, const Hoisted &hoisted, const Inputs &inputs,\n"
                          "                        flow_i64 index, flow_i64 step) {\n  Row row;\n");
  for (guint i = 0; i < graph->n_nodes; i++) {
    write_declaration(source, graph, i);
    if (is_hoisted[i])
      g_string_append_printf(source, "hoisted.n%u", i);
    else if (&graph->nodes[i] == axis)
      g_string_append(source, "step");
    else
      write_value(source, recipe, i);
    g_string_append(source, ";\n");
  }
  for (guint root = 0; root < graph->n_roots; root++)
    g_string_append_printf(source, "  row.root%u = n%u;\n", root, graph->roots[root]);
  g_string_append(source, "  return row;\n}\n");
}

void flow_write_row_function(GString *source, const FlowRecipe *recipe, const FlowNode *axis) {
  const FlowGraph *graph = recipe->view->graph;
  g_autofree gboolean *varies = flow_graph_find_varying(graph, axis);
  g_autofree gboolean *is_hoisted = g_new0(gboolean, graph->n_nodes);
  for (guint i = 0; i < graph->n_nodes; i++)
    is_hoisted[i] = !varies[i] && flow_op_arity(graph->nodes[i].op) > 0;
  if (!inlines_maths(graph))
    g_string_append(source, "template <auto function, typename... Values>\n"
                            "static __device__ __noinline__ auto call(Values... values) {\n"
                            "  return function(values...);\n}\n");
  write_structs(source, recipe, is_hoisted);
  write_hoist(source, recipe, varies, is_hoisted);
  write_compute(source, recipe, axis, is_hoisted);
}
