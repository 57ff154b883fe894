/* Arithmetic and bitwise operators, and the functions that keep integers as integers. */
#include "common/expr/function.h"

/* Constant powers of an integer up to this are multiplied out. */
enum { MOST_MULTIPLIED_POWER = 16 };

static FlowType arithmetic_type(const FlowCall *call) {
  return flow_arithmetic_type(call->arguments, call->n_arguments);
}

static gboolean return_binary(FlowCall *call, FlowOp op, FlowType type) {
  FlowRef left = flow_call_argument(call, 0, type);
  FlowRef right = flow_call_argument(call, 1, type);
  return flow_call_return(call, type, flow_call_binary(call, op, left, right));
}

static gboolean lower_binary(FlowCall *call) {
  return return_binary(call, call->function->variant, arithmetic_type(call));
}

static gboolean lower_unary(FlowCall *call) {
  FlowType type = arithmetic_type(call);
  return flow_call_return(call, type,
                          flow_call_unary(call, call->function->variant, flow_call_argument(call, 0, type)));
}

static gboolean lower_sign_prefix(FlowCall *call) {
  const FlowValue *operand = &call->arguments[0];
  if (operand->type == FLOW_TYPE_TIMESTAMP)
    return flow_syntax_fail(call->place, call->error, "A timestamp cannot take a sign.");
  FlowType type = arithmetic_type(call);
  if (call->function->variant == FLOW_OP_ADD)
    return flow_call_return(call, type, operand->term.value);
  /* The digits of the least i64 are a u64 until the minus sign reaches them. */
  if (operand->place->kind == FLOW_SYNTAX_LITERAL && type == FLOW_TYPE_U64) {
    if (operand->place->value.i != G_MININT64)
      return flow_syntax_fail(call->place, call->error, "This integer does not fit in 64 bits.");
    type = FLOW_TYPE_I64;
  }
  return flow_call_return(call, type, flow_call_unary(call, FLOW_OP_NEGATE, flow_call_argument(call, 0, type)));
}

static gboolean lower_sum(FlowCall *call) {
  if (call->n_arguments == 1)
    return lower_sign_prefix(call);
  FlowOp op = call->function->variant;
  FlowValue *left = &call->arguments[0];
  FlowValue *right = &call->arguments[1];
  gboolean is_left_time = left->type == FLOW_TYPE_TIMESTAMP;
  gboolean is_right_time = right->type == FLOW_TYPE_TIMESTAMP;
  if (!is_left_time && !is_right_time)
    return lower_binary(call);
  if (is_right_time && op == FLOW_OP_ADD && is_left_time)
    return flow_syntax_fail(call->place, call->error, "Two timestamps cannot be added. Add a duration, such as 1h.");
  if (is_right_time && op == FLOW_OP_SUBTRACT && !is_left_time && !left->is_untyped)
    return flow_syntax_fail(call->place, call->error, "A timestamp cannot be subtracted from a number.");
  *left = flow_value_cast(call->program, *left, FLOW_TYPE_I64);
  *right = flow_value_cast(call->program, *right, FLOW_TYPE_I64);
  return return_binary(call, op, is_right_time && op == FLOW_OP_SUBTRACT ? FLOW_TYPE_I64 : FLOW_TYPE_TIMESTAMP);
}

static gboolean lower_divide(FlowCall *call) {
  return return_binary(call, FLOW_OP_DIVIDE, flow_float_type(call->arguments, 2));
}

static gboolean lower_floored(FlowCall *call) {
  if (!flow_type_is_float(call->arguments[1].type))
    flow_call_require(call, flow_call_argument(call, 1, FLOW_TYPE_BOOL));
  return lower_binary(call);
}

static FlowRef multiply_out(const FlowCall *call, FlowType type, guint64 exponent) {
  FlowRef base = flow_call_argument(call, 0, type);
  FlowRef result = exponent == 0 ? flow_call_number(call, type, 1) : base;
  for (guint bit = g_bit_storage(exponent) - 1; bit-- > 0;) {
    result = flow_call_binary(call, FLOW_OP_MULTIPLY, result, result);
    if (exponent >> bit & 1)
      result = flow_call_binary(call, FLOW_OP_MULTIPLY, result, base);
  }
  return result;
}

static gboolean lower_float_power(FlowCall *call) {
  FlowType type = flow_float_type(call->arguments, 2);
  /* A square is rounded once, so it is as exact as pow; a cube is not. */
  if (flow_call_argument(call, 1, type) == flow_call_number(call, type, 2))
    return flow_call_return(call, type, multiply_out(call, type, 2));
  return return_binary(call, FLOW_OP_POW, type);
}

static gboolean lower_power(FlowCall *call) {
  FlowType type = arithmetic_type(call);
  FlowScalar exponent = {0};
  gboolean is_constant = flow_program_node_constant(call->program, call->arguments[1].term.value, &exponent);
  gboolean is_negative_literal =
      call->arguments[1].is_weak && flow_type_is_signed(call->arguments[1].type) && exponent.i < 0;
  if (flow_type_is_float(type) || is_negative_literal)
    return lower_float_power(call);
  if (is_constant && exponent.u <= MOST_MULTIPLIED_POWER)
    return flow_call_return(call, type, multiply_out(call, type, exponent.u));
  /* A negative power of zero divides by it. */
  FlowRef is_raised =
      flow_call_binary(call, FLOW_OP_LESS_EQUAL, flow_call_number(call, type, 0), flow_call_argument(call, 1, type));
  flow_call_require(call,
                    flow_call_binary(call, FLOW_OP_LOGICAL_OR, is_raised, flow_call_argument(call, 0, FLOW_TYPE_BOOL)));
  return return_binary(call, FLOW_OP_INTEGER_POWER, type);
}

static gboolean lower_bitwise(FlowCall *call) {
  gboolean are_bools = call->arguments[0].type == FLOW_TYPE_BOOL && call->arguments[1].type == FLOW_TYPE_BOOL;
  lower_binary(call);
  return !are_bools || flow_call_return(call, FLOW_TYPE_BOOL, call->result.term.value);
}

static gboolean lower_invert(FlowCall *call) {
  if (call->arguments[0].type != FLOW_TYPE_BOOL)
    return lower_unary(call);
  return flow_call_return(call, FLOW_TYPE_BOOL,
                          flow_call_unary(call, FLOW_OP_LOGICAL_NOT, call->arguments[0].term.value));
}

static gboolean lower_sign(FlowCall *call) {
  FlowBuilder *builder = call->program->builder;
  FlowType type = arithmetic_type(call);
  FlowRef x = flow_call_argument(call, 0, type);
  FlowRef zero = flow_call_number(call, type, 0);
  FlowRef zero_or_nan = flow_type_is_float(type) ? flow_call_unary(call, FLOW_OP_ABSOLUTE, x) : zero;
  FlowRef is_negative = flow_call_binary(call, FLOW_OP_LESS, x, zero);
  FlowRef not_positive = flow_build_if(builder, is_negative, flow_call_number(call, type, -1), zero_or_nan);
  FlowRef is_positive = flow_call_binary(call, FLOW_OP_LESS, zero, x);
  return flow_call_return(call, type,
                          flow_build_if(builder, is_positive, flow_call_number(call, type, 1), not_positive));
}

const FlowFunction flow_arithmetic_functions[] = {
    {"+", "mm?", .lower = lower_sum, .variant = FLOW_OP_ADD},
    {"-", "mm?", .lower = lower_sum, .variant = FLOW_OP_SUBTRACT},
    {"*", "nn", .lower = lower_binary, .variant = FLOW_OP_MULTIPLY},
    {"/", "nn", .lower = lower_divide},
    {"//", "nn", .lower = lower_floored, .variant = FLOW_OP_FLOOR_DIVIDE},
    {"%", "nn", .lower = lower_floored, .variant = FLOW_OP_MODULO},
    {"**", "nn", .lower = lower_power},
    {"pow", "nn", .lower = lower_float_power},
    {"&", "ii", .lower = lower_bitwise, .variant = FLOW_OP_BIT_AND},
    {"|", "ii", .lower = lower_bitwise, .variant = FLOW_OP_BIT_OR},
    {"^", "ii", .lower = lower_bitwise, .variant = FLOW_OP_BIT_XOR},
    {"~", "i", .lower = lower_invert, .variant = FLOW_OP_BIT_NOT},
    {"<<", "ii", .lower = lower_binary, .variant = FLOW_OP_SHIFT_LEFT},
    {">>", "ii", .lower = lower_binary, .variant = FLOW_OP_SHIFT_RIGHT},
    {"abs", "n", .lower = lower_unary, .variant = FLOW_OP_ABSOLUTE},
    {"sign", "n", .lower = lower_sign},
    {0},
};
