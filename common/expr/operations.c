#include "common/expr/operations.h"

typedef struct {
  const char *name;
  guint arity;
  guint domain; /* a bit for each operand type */
  gboolean has_slot, is_comparison, is_maths;
} Operation;

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define TYPE_BIT(TYPE, type, unused) | 1U << FLOW_TYPE_##TYPE
#define DOMAIN_BITS(DOMAIN) (0 FLOW_DOMAIN_##DOMAIN(TYPE_BIT, 0))
#define UNARY_ENTRY(NAME, name, DOMAIN) [FLOW_OP_##NAME] = {#name, 1, .domain = DOMAIN_BITS(DOMAIN)},
#define BINARY_ENTRY(NAME, name, DOMAIN) [FLOW_OP_##NAME] = {#name, 2, .domain = DOMAIN_BITS(DOMAIN)},
#define COMPARISON_ENTRY(NAME, name, DOMAIN) [FLOW_OP_##NAME] = {#name, 2, DOMAIN_BITS(DOMAIN), .is_comparison = TRUE},
#define UNARY_MATHS_ENTRY(NAME, name) [FLOW_OP_##NAME] = {#name, 1, DOMAIN_BITS(FLOAT), .is_maths = TRUE},
#define BINARY_MATHS_ENTRY(NAME, name) [FLOW_OP_##NAME] = {#name, 2, DOMAIN_BITS(FLOAT), .is_maths = TRUE},
/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
static const Operation operations[FLOW_N_OPS] = {
  [FLOW_OP_INPUT_AT] = {.arity = 1},
  [FLOW_OP_SCALAR] = {.has_slot = TRUE},
  [FLOW_OP_COLUMN] = {.has_slot = TRUE},
  [FLOW_OP_COLUMN_BIT] = {.has_slot = TRUE},
  [FLOW_OP_GATHER] = {.arity = 1, .has_slot = TRUE},
  [FLOW_OP_GATHER_BIT] = {.arity = 1, .has_slot = TRUE},
  [FLOW_OP_NEIGHBOUR] = {.arity = 1, .has_slot = TRUE},
  [FLOW_OP_SELECTED] = {.arity = 1, .has_slot = TRUE},
  [FLOW_OP_SEARCH] = {.arity = 3, .has_slot = TRUE},
  [FLOW_OP_AXIS] = {.arity = 1},
  [FLOW_OP_IF] = {.arity = 3},
  [FLOW_OP_CAST] = {.arity = 1},
  [FLOW_OP_REINTERPRET] = {.arity = 1},
  [FLOW_OP_ORDER] = {.arity = 1},
  FLOW_UNARY_OPERATIONS(UNARY_ENTRY)
  FLOW_BINARY_OPERATIONS(BINARY_ENTRY)
  FLOW_COMPARISON_OPERATIONS(COMPARISON_ENTRY)
  FLOW_UNARY_MATHS(UNARY_MATHS_ENTRY)
  FLOW_BINARY_MATHS(BINARY_MATHS_ENTRY)
};
/* clang-format on */

guint flow_op_arity(FlowOp op) {
  return operations[op].arity;
}

const char *flow_op_name(FlowOp op) {
  return operations[op].name;
}

gboolean flow_op_has_slot(FlowOp op) {
  return operations[op].has_slot;
}

gboolean flow_op_is_comparison(FlowOp op) {
  return operations[op].is_comparison;
}

gboolean flow_op_is_maths(FlowOp op) {
  return operations[op].is_maths;
}

gboolean flow_op_accepts(FlowOp op, FlowType type) {
  return (operations[op].domain >> type & 1) != 0;
}

#define MEMBER_BOOL u
#define MEMBER_I64 i
#define MEMBER_U64 u
#define MEMBER_F32 f32
#define MEMBER_F64 f64
#define CASE_OF(op, type) ((op)*FLOW_N_TYPES + (type))
#define UNARY_CASE(TYPE, type, OP, name)                                                                               \
  case CASE_OF(OP, FLOW_TYPE_##TYPE):                                                                                  \
    result.MEMBER_##TYPE = flow_##name##_##type(a.MEMBER_##TYPE);                                                      \
    break;
#define BINARY_CASE(TYPE, type, OP, name)                                                                              \
  case CASE_OF(OP, FLOW_TYPE_##TYPE):                                                                                  \
    result.MEMBER_##TYPE = flow_##name##_##type(a.MEMBER_##TYPE, b.MEMBER_##TYPE);                                     \
    break;
#define COMPARISON_CASE(TYPE, type, OP, name)                                                                          \
  case CASE_OF(OP, FLOW_TYPE_##TYPE):                                                                                  \
    result.u = flow_##name##_##type(a.MEMBER_##TYPE, b.MEMBER_##TYPE);                                                 \
    break;
#define UNARY_CASES(NAME, name, DOMAIN) FLOW_DOMAIN_##DOMAIN(UNARY_CASE, FLOW_OP_##NAME, name)
#define BINARY_CASES(NAME, name, DOMAIN) FLOW_DOMAIN_##DOMAIN(BINARY_CASE, FLOW_OP_##NAME, name)
#define COMPARISON_CASES(NAME, name, DOMAIN) FLOW_DOMAIN_##DOMAIN(COMPARISON_CASE, FLOW_OP_##NAME, name)
#define UNARY_MATHS_CASES(NAME, name) FLOW_DOMAIN_FLOAT(UNARY_CASE, FLOW_OP_##NAME, name)
#define BINARY_MATHS_CASES(NAME, name) FLOW_DOMAIN_FLOAT(BINARY_CASE, FLOW_OP_##NAME, name)

FlowScalar flow_op_compute(FlowOp op, FlowType type, FlowScalar a, FlowScalar b) {
  FlowScalar result = {0};
  switch (CASE_OF(op, type)) {
    FLOW_UNARY_OPERATIONS(UNARY_CASES)
    FLOW_BINARY_OPERATIONS(BINARY_CASES)
    FLOW_COMPARISON_OPERATIONS(COMPARISON_CASES)
    FLOW_UNARY_MATHS(UNARY_MATHS_CASES)
    FLOW_BINARY_MATHS(BINARY_MATHS_CASES)
  default: g_assert_not_reached();
  }
  return result;
}

FlowScalar flow_op_compute_order(FlowType to, FlowType from, FlowScalar a) {
  FlowScalar result = {0};
  if (to == FLOW_TYPE_F32)
    result.f32 = flow_from_order_f32(a.u);
  else if (to == FLOW_TYPE_F64)
    result.f64 = flow_from_order_f64(a.u);
  else
    result.u = from == FLOW_TYPE_F32 ? flow_order_f32(a.f32) : flow_order_f64(a.f64);
  return result;
}

static FlowScalar cast_float(FlowType to, double a) {
  FlowScalar result = {0};
  switch (to) {
  case FLOW_TYPE_BOOL: result.u = a != 0; break;
  case FLOW_TYPE_I8: result.i = (gint64)flow_saturate_i8(a); break;
  case FLOW_TYPE_I16: result.i = flow_saturate_i16(a); break;
  case FLOW_TYPE_I32: result.i = flow_saturate_i32(a); break;
  case FLOW_TYPE_I64: result.i = flow_saturate_i64(a); break;
  case FLOW_TYPE_U8: result.u = flow_saturate_u8(a); break;
  case FLOW_TYPE_U16: result.u = flow_saturate_u16(a); break;
  case FLOW_TYPE_U32: result.u = flow_saturate_u32(a); break;
  case FLOW_TYPE_U64: result.u = flow_saturate_u64(a); break;
  case FLOW_TYPE_F32: result.f32 = (float)a; break;
  default: result.f64 = a; break;
  }
  return result;
}

FlowScalar flow_op_compute_cast(FlowType to, FlowType from, FlowScalar a) {
  to = flow_type_physical(to);
  if (flow_type_is_float(from))
    return cast_float(to, from == FLOW_TYPE_F32 ? a.f32 : a.f64);
  FlowScalar result = {0};
  if (to == FLOW_TYPE_BOOL)
    result.u = a.u != 0;
  else if (to == FLOW_TYPE_F32)
    result.f32 = from == FLOW_TYPE_U64 ? (float)a.u : (float)a.i;
  else if (to == FLOW_TYPE_F64)
    result.f64 = from == FLOW_TYPE_U64 ? (double)a.u : (double)a.i;
  else
    result = flow_scalar_load(to, &a);
  return result;
}
