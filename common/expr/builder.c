#include "common/expr/builder.h"

#include "common/expr/range.h"

#define NO_REF G_MAXUINT32
enum { FIRST_PLACES = 128 };

/* Graphs are built as the first buffer passes, so adding a node allocates nothing. */
struct FlowBuilder {
  FlowNode *nodes; /* with room for half as many as there are places */
  guint n_nodes;
  FlowRef *places; /* open addressing: a node's number plus one, or 0 */
  guint n_places;
};

FlowBuilder *flow_builder_new(void) {
  FlowBuilder *builder = g_new(FlowBuilder, 1);
  *builder = (FlowBuilder){g_new(FlowNode, FIRST_PLACES / 2), 0, g_new0(FlowRef, FIRST_PLACES), FIRST_PLACES};
  return builder;
}

void flow_builder_free(FlowBuilder *builder) {
  g_free(builder->nodes);
  g_free(builder->places);
  g_free(builder);
}

const FlowNode *flow_builder_node(const FlowBuilder *builder, FlowRef ref) {
  g_assert(ref < builder->n_nodes);
  return &builder->nodes[ref];
}

/* The node's place, or the empty one where it belongs. */
static FlowRef *find_place(const FlowBuilder *builder, const FlowNode *node) {
  for (guint index = flow_node_hash(node);; index++) {
    FlowRef *place = &builder->places[index & (builder->n_places - 1)];
    if (!*place || flow_node_equal(&builder->nodes[*place - 1], node))
      return place;
  }
}

static void double_places(FlowBuilder *builder) {
  builder->nodes = g_renew(FlowNode, builder->nodes, builder->n_places);
  builder->n_places *= 2;
  g_free(builder->places);
  builder->places = g_new0(FlowRef, builder->n_places);
  for (FlowRef ref = 0; ref < builder->n_nodes; ref++)
    *find_place(builder, &builder->nodes[ref]) = ref + 1;
}

static FlowRef add_node(FlowBuilder *builder, FlowNode node) {
  node.type = flow_type_physical(node.type);
  node.range = flow_range_of(&node, builder->nodes);
  if (node.range.low == node.range.high)
    node = (FlowNode){FLOW_OP_CONSTANT, node.type, .constant.i = node.range.low, .range = node.range};
  if (builder->n_nodes == builder->n_places / 2)
    double_places(builder);
  FlowRef *place = find_place(builder, &node);
  if (!*place) {
    builder->nodes[builder->n_nodes++] = node;
    *place = builder->n_nodes;
  }
  return *place - 1;
}

FlowRef flow_build_constant(FlowBuilder *builder, FlowType type, FlowScalar value) {
  return add_node(builder, (FlowNode){FLOW_OP_CONSTANT, type, .constant = flow_scalar_load(type, &value)});
}

FlowRef flow_build_bool(FlowBuilder *builder, gboolean value) {
  return flow_build_constant(builder, FLOW_TYPE_BOOL, (FlowScalar){.u = value != FALSE});
}

FlowRef flow_build_i64(FlowBuilder *builder, gint64 value) {
  return flow_build_constant(builder, FLOW_TYPE_I64, (FlowScalar){.i = value});
}

FlowRef flow_build_u64(FlowBuilder *builder, guint64 value) {
  return flow_build_constant(builder, FLOW_TYPE_U64, (FlowScalar){.u = value});
}

FlowRef flow_build_f64(FlowBuilder *builder, double value) {
  return flow_build_constant(builder, FLOW_TYPE_F64, (FlowScalar){.f64 = value});
}

FlowRef flow_build_index(FlowBuilder *builder) {
  return add_node(builder, (FlowNode){.op = FLOW_OP_INDEX, .type = FLOW_TYPE_I64});
}

FlowRef flow_build_leaf(FlowBuilder *builder, FlowOp op, FlowType type, guint slot) {
  g_assert(flow_op_arity(op) == 0 && op != FLOW_OP_CONSTANT && op != FLOW_OP_INDEX);
  return add_node(builder, (FlowNode){op, type, .slot = slot});
}

FlowTerm flow_build_input_column(FlowBuilder *builder, guint column, FlowType type) {
  FlowRef value = flow_build_leaf(builder, FLOW_OP_INPUT, type, FLOW_ROOT_VALUE(column));
  return (FlowTerm){value, flow_build_leaf(builder, FLOW_OP_INPUT, FLOW_TYPE_BOOL, FLOW_ROOT_VALID(column))};
}

FlowRef flow_build_lookup(FlowBuilder *builder, FlowOp op, FlowType type, guint slot, FlowRef index) {
  g_assert(flow_op_has_slot(op) && flow_op_arity(op) == 1);
  return add_node(builder, (FlowNode){op, type, {flow_build_cast(builder, FLOW_TYPE_I64, index)}, .slot = slot});
}

FlowRef flow_build_neighbour(FlowBuilder *builder, FlowType type, guint slot, FlowRef index, FlowNeighbour neighbour) {
  return add_node(builder, (FlowNode){FLOW_OP_NEIGHBOUR, type, {index}, slot, .neighbour = neighbour});
}

FlowRef flow_build_input_neighbour(FlowBuilder *builder, FlowType type, guint root, FlowNeighbour neighbour) {
  if (neighbour.dx == 0 && neighbour.dy == 0)
    return flow_build_leaf(builder, FLOW_OP_INPUT, type, root);
  return add_node(builder, (FlowNode){FLOW_OP_INPUT_NEIGHBOUR, type, .slot = root, .neighbour = neighbour});
}

FlowRef flow_build_input_at(FlowBuilder *builder, FlowType type, guint root, FlowRef index) {
  return add_node(builder, (FlowNode){FLOW_OP_INPUT_AT, type, {index}, .slot = root});
}

FlowRef flow_build_search(FlowBuilder *builder, guint slot, FlowRef value, FlowRef low, FlowRef high) {
  g_assert(flow_builder_node(builder, value)->type == FLOW_TYPE_U64);
  g_assert(flow_builder_node(builder, low)->type == FLOW_TYPE_I64);
  g_assert(flow_builder_node(builder, high)->type == FLOW_TYPE_I64);
  return add_node(builder, (FlowNode){FLOW_OP_SEARCH, FLOW_TYPE_I64, {value, low, high}, .slot = slot});
}

FlowRef flow_build_axis(FlowBuilder *builder, FlowRef position, gint64 stride, gint64 size) {
  FlowNode of = *flow_builder_node(builder, position);
  g_assert(of.type == FLOW_TYPE_I64 && stride > 0 && size > 0);
  if (of.op == FLOW_OP_CONSTANT)
    return flow_build_i64(builder, of.constant.i / stride % size);
  return add_node(builder, (FlowNode){FLOW_OP_AXIS, FLOW_TYPE_I64, {position}, .axis = {stride, size}});
}

FlowRef flow_build_if(FlowBuilder *builder, FlowRef condition, FlowRef then, FlowRef otherwise) {
  FlowNode test = *flow_builder_node(builder, condition);
  FlowNode yes = *flow_builder_node(builder, then);
  FlowNode no = *flow_builder_node(builder, otherwise);
  g_assert(test.type == FLOW_TYPE_BOOL && yes.type == no.type);
  if (test.op == FLOW_OP_CONSTANT || then == otherwise)
    return test.constant.u ? then : otherwise;
  if (yes.type == FLOW_TYPE_BOOL && no.op == FLOW_OP_CONSTANT && !no.constant.u)
    return flow_build_binary(builder, FLOW_OP_LOGICAL_AND, condition, then);
  if (yes.type == FLOW_TYPE_BOOL && flow_node_is_true(&yes))
    return flow_build_binary(builder, FLOW_OP_LOGICAL_OR, condition, otherwise);
  return add_node(builder, (FlowNode){FLOW_OP_IF, yes.type, .operands = {condition, then, otherwise}});
}

FlowRef flow_build_cast(FlowBuilder *builder, FlowType type, FlowRef operand) {
  type = flow_type_physical(type);
  FlowNode from = *flow_builder_node(builder, operand);
  if (from.type == type)
    return operand;
  if (from.op == FLOW_OP_CONSTANT)
    return flow_build_constant(builder, type, flow_op_compute_cast(type, from.type, from.constant));
  /* A cast between integers that changed no value need not come before another. */
  if (from.op == FLOW_OP_CAST && flow_type_is_integer(from.type) &&
      flow_range_fits(flow_builder_node(builder, from.operands[0])->range, from.type))
    return flow_build_cast(builder, type, from.operands[0]);
  return add_node(builder, (FlowNode){FLOW_OP_CAST, type, .operands = {operand}});
}

FlowRef flow_build_reinterpret(FlowBuilder *builder, FlowType type, FlowRef operand) {
  FlowNode from = *flow_builder_node(builder, operand);
  g_assert(flow_type_size(type) == flow_type_size(from.type));
  g_assert(flow_type_is_float(type) ? flow_type_is_unsigned(from.type) : flow_type_is_float(from.type));
  if (from.op == FLOW_OP_CONSTANT)
    return flow_build_constant(builder, type, from.constant);
  return add_node(builder, (FlowNode){FLOW_OP_REINTERPRET, type, .operands = {operand}});
}

FlowRef flow_build_float_order(FlowBuilder *builder, FlowType type, FlowRef operand) {
  FlowNode from = *flow_builder_node(builder, operand);
  g_assert(flow_type_is_float(type) ? from.type == FLOW_TYPE_U64
                                    : type == FLOW_TYPE_U64 && flow_type_is_float(from.type));
  if (from.op == FLOW_OP_CONSTANT)
    return flow_build_constant(builder, type, flow_op_compute_order(type, from.type, from.constant));
  return add_node(builder, (FlowNode){FLOW_OP_ORDER, type, .operands = {operand}});
}

FlowRef flow_build_unary(FlowBuilder *builder, FlowOp op, FlowRef operand) {
  FlowNode a = *flow_builder_node(builder, operand);
  g_assert(flow_op_arity(op) == 1 && flow_op_accepts(op, a.type));
  if (a.op == FLOW_OP_CONSTANT && !flow_op_is_maths(op))
    return flow_build_constant(builder, a.type, flow_op_compute(op, a.type, a.constant, a.constant));
  if (a.op == op && (op == FLOW_OP_LOGICAL_NOT || op == FLOW_OP_BIT_NOT))
    return a.operands[0];
  return add_node(builder, (FlowNode){op, a.type, .operands = {operand}});
}

/* Whether `whole` is `op` of `part` and something else. */
static gboolean has_operand(const FlowNode *whole, FlowOp op, FlowRef part) {
  return whole->op == op && (whole->operands[0] == part || whole->operands[1] == part);
}

/* These return NO_REF if they see nothing simpler. */
static FlowRef simplify_logic(FlowBuilder *builder, FlowOp op, FlowRef left, FlowRef right) {
  const FlowNode *a = flow_builder_node(builder, left);
  guint64 decisive = op == FLOW_OP_LOGICAL_OR;
  if (a->op == FLOW_OP_CONSTANT)
    return a->constant.u == decisive ? left : right;
  if (left == right || has_operand(a, op, right))
    return left;
  if (a->op == FLOW_OP_LOGICAL_NOT && a->operands[0] == right)
    return flow_build_bool(builder, (gboolean)decisive);
  return NO_REF;
}

static FlowRef simplify_integer_comparison(FlowBuilder *builder, FlowOp op, FlowRef left, FlowRef right) {
  FlowType type = flow_builder_node(builder, left)->type;
  FlowRange a = flow_builder_node(builder, left)->range;
  FlowRange b = flow_builder_node(builder, right)->range;
  if (left == right)
    return flow_build_bool(builder, op == FLOW_OP_EQUAL || op == FLOW_OP_LESS_EQUAL);
  if (type == FLOW_TYPE_U64 && (a.low < 0 || b.low < 0))
    return NO_REF;
  if (a.high < b.low || (op == FLOW_OP_LESS_EQUAL && a.high == b.low))
    return flow_build_bool(builder, op != FLOW_OP_EQUAL);
  if (a.low > b.high || (op == FLOW_OP_LESS && a.low == b.high))
    return flow_build_bool(builder, op == FLOW_OP_NOT_EQUAL);
  return NO_REF;
}

/* The constant that leaves the left operand as it is, or -1. */
static gint64 integer_identity(FlowOp op) {
  if (op == FLOW_OP_MULTIPLY || op == FLOW_OP_FLOOR_DIVIDE)
    return 1;
  gboolean is_shift = op == FLOW_OP_SHIFT_LEFT || op == FLOW_OP_SHIFT_RIGHT;
  gboolean is_sum = op == FLOW_OP_ADD || op == FLOW_OP_SUBTRACT || op == FLOW_OP_BIT_OR || op == FLOW_OP_BIT_XOR;
  return is_shift || is_sum ? 0 : -1;
}

static FlowRef simplify_integer(FlowBuilder *builder, FlowOp op, FlowRef left, FlowRef right) {
  FlowNode a = *flow_builder_node(builder, left);
  FlowNode b = *flow_builder_node(builder, right);
  if (flow_op_is_comparison(op))
    return simplify_integer_comparison(builder, op, left, right);
  gint64 identity = integer_identity(op);
  if (identity >= 0 && b.op == FLOW_OP_CONSTANT && b.constant.i == identity)
    return left;
  gboolean commutes = op == FLOW_OP_ADD || op == FLOW_OP_MULTIPLY || op == FLOW_OP_BIT_OR || op == FLOW_OP_BIT_XOR;
  if (commutes && a.op == FLOW_OP_CONSTANT && a.constant.i == identity)
    return right;
  if (a.type == FLOW_TYPE_U64 && (a.range.low < 0 || b.range.low < 0))
    return NO_REF;
  if ((op == FLOW_OP_MINIMUM || op == FLOW_OP_MAXIMUM) && (a.range.high <= b.range.low || b.range.high <= a.range.low))
    return (a.range.high <= b.range.low) == (op == FLOW_OP_MINIMUM) ? left : right;
  return NO_REF;
}

/* Dividing by a power of two gives the same bits as multiplying by its reciprocal. */
static FlowRef simplify_division(FlowBuilder *builder, FlowRef left, FlowRef right) {
  FlowNode b = *flow_builder_node(builder, right);
  if (b.op != FLOW_OP_CONSTANT)
    return NO_REF;
  int exponent;
  double divisor = flow_op_compute_cast(FLOW_TYPE_F64, b.type, b.constant).f64;
  if (fabs(frexp(divisor, &exponent)) != 0.5 || ABS(exponent) > 100)
    return NO_REF;
  FlowRef reciprocal = flow_build_cast(builder, b.type, flow_build_f64(builder, 1 / divisor));
  return flow_build_binary(builder, FLOW_OP_MULTIPLY, left, reciprocal);
}

FlowRef flow_build_binary(FlowBuilder *builder, FlowOp op, FlowRef left, FlowRef right) {
  FlowNode a = *flow_builder_node(builder, left);
  FlowNode b = *flow_builder_node(builder, right);
  g_assert(flow_op_arity(op) == 2 && a.type == b.type && flow_op_accepts(op, a.type));
  FlowType type = flow_op_is_comparison(op) ? FLOW_TYPE_BOOL : a.type;
  if (a.op == FLOW_OP_CONSTANT && b.op == FLOW_OP_CONSTANT && !flow_op_is_maths(op))
    return flow_build_constant(builder, type, flow_op_compute(op, a.type, a.constant, b.constant));

  FlowRef simpler = NO_REF;
  if (a.type == FLOW_TYPE_BOOL) {
    simpler = simplify_logic(builder, op, left, right);
    if (simpler == NO_REF)
      simpler = simplify_logic(builder, op, right, left); /* NOLINT(readability-suspicious-call-argument) */
  } else if (flow_type_is_integer(a.type)) {
    simpler = simplify_integer(builder, op, left, right);
  } else if (op == FLOW_OP_DIVIDE) {
    simpler = simplify_division(builder, left, right);
  }
  return simpler != NO_REF ? simpler : add_node(builder, (FlowNode){op, type, .operands = {left, right}});
}

FlowRef flow_build_with(FlowBuilder *builder, FlowOp op, FlowRef left, gint64 right) {
  FlowRef constant = flow_build_constant(builder, flow_builder_node(builder, left)->type, (FlowScalar){.i = right});
  return flow_build_binary(builder, op, left, constant);
}

gboolean *flow_builder_find_needed(const FlowBuilder *builder, const FlowRef *roots, guint n_roots) {
  gboolean *needed = g_new0(gboolean, builder->n_nodes);
  for (guint i = 0; i < n_roots; i++)
    needed[roots[i]] = TRUE;
  for (FlowRef ref = builder->n_nodes; ref-- > 0;) {
    const FlowNode *node = flow_builder_node(builder, ref);
    for (guint i = 0; needed[ref] && i < flow_op_arity(node->op); i++)
      needed[node->operands[i]] = TRUE;
  }
  return needed;
}

FlowGraph *flow_builder_finish(const FlowBuilder *builder, const FlowRef *roots, guint n_roots, guint **slots) {
  guint n_built = builder->n_nodes;
  g_autofree gboolean *needed = flow_builder_find_needed(builder, roots, n_roots);
  g_autofree FlowRef *places = g_new0(FlowRef, n_built);
  g_autofree FlowNode *nodes = g_new(FlowNode, n_built);
  guint most_slot = 0;
  for (FlowRef ref = 0; ref < n_built; ref++)
    most_slot = MAX(most_slot, builder->nodes[ref].slot);
  g_autofree guint *slots_after = g_new0(guint, (gsize)most_slot + 1);
  guint n_slots = 0;
  *slots = g_new(guint, n_built + 1);
  guint n_nodes = 0;
  for (FlowRef ref = 0; ref < n_built; ref++) {
    if (!needed[ref])
      continue;
    FlowNode node = *flow_builder_node(builder, ref);
    for (guint i = 0; i < flow_op_arity(node.op); i++)
      node.operands[i] = places[node.operands[i]];
    if (flow_op_has_slot(node.op)) {
      if (!slots_after[node.slot]) {
        (*slots)[n_slots++] = node.slot;
        slots_after[node.slot] = n_slots;
      }
      node.slot = slots_after[node.slot] - 1;
    }
    places[ref] = n_nodes;
    nodes[n_nodes++] = node;
  }
  g_autofree FlowRef *new_roots = g_new(FlowRef, n_roots);
  for (guint i = 0; i < n_roots; i++)
    new_roots[i] = places[roots[i]];
  return flow_graph_intern(nodes, n_nodes, new_roots, n_roots);
}
