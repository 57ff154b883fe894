/* The operations that graph nodes perform. Back ends and the constant folder are generated from these tables. */
#pragma once

#include "common/expr/scalar.h"
#include "common/types/type.h"

G_BEGIN_DECLS

/* A domain is the operand types for which scalar.h defines an operation: it expands X(TYPE, type, ...) for each. */
#define FLOW_DOMAIN_BOOL(X, ...) X(BOOL, bool, __VA_ARGS__)
#define FLOW_DOMAIN_I64(X, ...) X(I64, i64, __VA_ARGS__)
#define FLOW_DOMAIN_U64(X, ...) X(U64, u64, __VA_ARGS__)
#define FLOW_DOMAIN_INTEGER(X, ...) X(I64, i64, __VA_ARGS__) X(U64, u64, __VA_ARGS__)
#define FLOW_DOMAIN_FLOAT(X, ...) X(F32, f32, __VA_ARGS__) X(F64, f64, __VA_ARGS__)
#define FLOW_DOMAIN_NUMBER(X, ...) FLOW_DOMAIN_INTEGER(X, __VA_ARGS__) FLOW_DOMAIN_FLOAT(X, __VA_ARGS__)

/* X(NAME, name, domain). The operands have one type, which is also the result's, but a comparison gives a bool. These
 * give the same bits on every device, unlike FLOW_UNARY_MATHS and FLOW_BINARY_MATHS, whose domain is FLOAT. */
/* clang-format off */
#define FLOW_UNARY_OPERATIONS(X) \
  X(LOGICAL_NOT, logical_not, BOOL) \
  X(NEGATE, negate, NUMBER) \
  X(ABSOLUTE, absolute, NUMBER) \
  X(BIT_NOT, bit_not, INTEGER) \
  X(MIX, mix, U64) \
  X(CALENDAR_DATE, calendar_date, I64) \
  X(FLOOR, floor, FLOAT) \
  X(CEIL, ceil, FLOAT) \
  X(ROUND, round, FLOAT) \
  X(SQRT, sqrt, FLOAT)
#define FLOW_BINARY_OPERATIONS(X) \
  X(LOGICAL_AND, logical_and, BOOL) \
  X(LOGICAL_OR, logical_or, BOOL) \
  X(ADD, add, NUMBER) \
  X(SUBTRACT, subtract, NUMBER) \
  X(MULTIPLY, multiply, NUMBER) \
  X(DIVIDE, divide, FLOAT) \
  X(FLOOR_DIVIDE, floor_divide, NUMBER) \
  X(MODULO, modulo, NUMBER) \
  X(INTEGER_POWER, integer_power, INTEGER) \
  X(MINIMUM, minimum, NUMBER) \
  X(MAXIMUM, maximum, NUMBER) \
  X(BIT_AND, bit_and, INTEGER) \
  X(BIT_OR, bit_or, INTEGER) \
  X(BIT_XOR, bit_xor, INTEGER) \
  X(SHIFT_LEFT, shift_left, INTEGER) \
  X(SHIFT_RIGHT, shift_right, INTEGER)
#define FLOW_COMPARISON_OPERATIONS(X) \
  X(EQUAL, equal, NUMBER) \
  X(NOT_EQUAL, not_equal, NUMBER) \
  X(LESS, less, NUMBER) \
  X(LESS_EQUAL, less_equal, NUMBER)

#define FLOW_OP_ENUMERATOR(NAME, ...) FLOW_OP_##NAME,
typedef enum {
  FLOW_OP_CONSTANT, /* `constant` */
  FLOW_OP_INPUT,    /* root number `slot` of the graph that this one will be composed with; never reaches a back end */
  /* Likewise, but for another row: the one that is its `neighbour`, or that has an i64 operand as its index. */
  FLOW_OP_INPUT_NEIGHBOUR,
  FLOW_OP_INPUT_AT,
  FLOW_OP_INDEX,    /* i64: the view's `start` plus the row's place in the view */
  FLOW_OP_STATE,       /* u64: word number `slot` of a scan's record, once the row has entered it */
  FLOW_OP_PRIOR_STATE, /* u64: likewise, just before */

  /* These read binding number `slot`. */
  FLOW_OP_SCALAR,     /* its `scalar` */
  FLOW_OP_COLUMN,     /* its element at the row's index */
  FLOW_OP_COLUMN_BIT, /* bool: its bit at the row's index */
  FLOW_OP_GATHER,     /* its element at an i64 operand; 0 if that is not below its `length`, or is negative */
  FLOW_OP_GATHER_BIT, /* bool: likewise, its bit */
  FLOW_OP_NEIGHBOUR,  /* likewise, its element at flow_neighbour_index() of `neighbour` and an i64 operand */
  FLOW_OP_SELECTED,   /* i64: flow_selected_position() of an i64 operand, in a selection of `length` spans */
  FLOW_OP_SEARCH,     /* i64: flow_search() of its u64s for a u64 operand, between two i64 operands */

  FLOW_OP_AXIS,        /* i64: operand / `axis.stride` % `axis.size`, for an i64 operand that is not negative */
  FLOW_OP_IF,          /* a bool, then two operands of any one type */
  FLOW_OP_CAST,        /* to bool: not zero; float to integer: flow_saturate_*(); else as in C, so integers wrap */
  FLOW_OP_REINTERPRET, /* the same bits: f32 to or from u32, f64 to or from u64 */
  FLOW_OP_ORDER,       /* a float to or from a u64, by flow_order_*() or flow_from_order_*() */

  FLOW_UNARY_OPERATIONS(FLOW_OP_ENUMERATOR)
  FLOW_BINARY_OPERATIONS(FLOW_OP_ENUMERATOR)
  FLOW_COMPARISON_OPERATIONS(FLOW_OP_ENUMERATOR)
  FLOW_UNARY_MATHS(FLOW_OP_ENUMERATOR)
  FLOW_BINARY_MATHS(FLOW_OP_ENUMERATOR)
  FLOW_N_OPS,
} FlowOp;
/* clang-format on */

guint flow_op_arity(FlowOp op);
/* The name in scalar.h, for the operations in the tables; else NULL. */
const char *flow_op_name(FlowOp op);
gboolean flow_op_has_slot(FlowOp op);
gboolean flow_op_is_comparison(FlowOp op);
/* Whether the result may differ by a few ULP between devices. */
gboolean flow_op_is_maths(FlowOp op);
/* Whether an operation of the tables is defined for operands of this type. */
gboolean flow_op_accepts(FlowOp op, FlowType type);

/* Computes an operation of the tables on the host. A unary one ignores `b`. */
FlowScalar flow_op_compute(FlowOp op, FlowType type, FlowScalar a, FlowScalar b);
/* Computes FLOW_OP_ORDER on the host. */
FlowScalar flow_op_compute_order(FlowType to, FlowType from, FlowScalar a);
/* Computes FLOW_OP_CAST on the host. */
FlowScalar flow_op_compute_cast(FlowType to, FlowType from, FlowScalar a);

G_END_DECLS
