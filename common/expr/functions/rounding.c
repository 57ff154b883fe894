/* Rounding, which keeps integers as integers and floats as floats. */
#include "common/expr/function.h"

/* Ten to this power is an i64, and is exact as an f64. */
enum { MOST_DIGITS = 18 };

static gboolean lower_to_whole(FlowCall *call) {
  FlowType type = flow_arithmetic_type(call->arguments, 1);
  if (!flow_type_is_float(type))
    return flow_call_return(call, type, call->arguments[0].term.value);
  return flow_call_return(call, type,
                          flow_call_unary(call, call->function->variant, flow_call_argument(call, 0, type)));
}

/* To the nearest multiple of an even `unit`. */
static FlowRef round_integer(const FlowCall *call, FlowRef x, guint64 unit) {
  FlowBuilder *builder = call->program->builder;
  FlowRef rest = flow_call_with_integer(call, FLOW_OP_MODULO, x, unit);
  FlowRef goes_down = flow_build_if(builder, flow_call_with_integer(call, FLOW_OP_LESS, x, 0),
                                    flow_call_with_integer(call, FLOW_OP_LESS_EQUAL, rest, unit / 2),
                                    flow_call_with_integer(call, FLOW_OP_LESS, rest, unit / 2));
  FlowRef below = flow_call_binary(call, FLOW_OP_SUBTRACT, x, rest);
  return flow_build_if(builder, goes_down, below, flow_call_with_integer(call, FLOW_OP_ADD, below, unit));
}

typedef struct {
  FlowRef high, low;
} Halves;

/* Veltkamp's method: two f64 of at most 26 bits each, whose products are exact. */
static Halves split(const FlowCall *call, FlowRef x) {
  FlowRef spread = flow_call_binary(call, FLOW_OP_MULTIPLY, x, flow_call_number(call, FLOW_TYPE_F64, 0x1p27 + 1));
  FlowRef high = flow_call_binary(call, FLOW_OP_SUBTRACT, spread, flow_call_binary(call, FLOW_OP_SUBTRACT, spread, x));
  return (Halves){high, flow_call_binary(call, FLOW_OP_SUBTRACT, x, high)};
}

/* `a * b - near`, with the right sign however small it is, where `near` is close to the product. */
static FlowRef excess_of_product(const FlowCall *call, FlowRef a, FlowRef b, FlowRef near) {
  Halves left = split(call, a);
  Halves right = split(call, b);
  const FlowRef factors[][2] = {
      {left.high, right.high}, {left.high, right.low}, {left.low, right.high}, {left.low, right.low}};
  FlowRef sum = flow_call_unary(call, FLOW_OP_NEGATE, near);
  for (gsize i = 0; i < G_N_ELEMENTS(factors); i++)
    sum = flow_call_binary(call, FLOW_OP_ADD, sum,
                           flow_call_binary(call, FLOW_OP_MULTIPLY, factors[i][0], factors[i][1]));
  return sum;
}

/* From 2^52 on, scaling itself rounds to a whole number, but takes a tie to the even one. `error` is what it added. */
static FlowRef move_tie_up(const FlowCall *call, FlowRef scaled, FlowRef error) {
  FlowRef is_tie = flow_call_binary(call, FLOW_OP_EQUAL, error, flow_call_number(call, FLOW_TYPE_F64, -0.5));
  FlowRef next = flow_call_binary(call, FLOW_OP_ADD, scaled, flow_call_number(call, FLOW_TYPE_F64, 1));
  return flow_build_if(call->program->builder, is_tie, next, scaled);
}

static FlowRef is_below(const FlowCall *call, FlowRef x, double limit) {
  return flow_call_binary(call, FLOW_OP_LESS, x, flow_call_number(call, FLOW_TYPE_F64, limit));
}

/* Scaling may round a value up to a tie, as it does 2.675 to 267.5, so one that it has rounded up is moved back a step.
 * A value that is too large to have such digits stays as it is, and so does a zero, with its sign. */
static FlowRef round_f64(const FlowCall *call, FlowRef x, guint64 power, gboolean has_decimals) {
  FlowBuilder *builder = call->program->builder;
  FlowRef zero = flow_call_number(call, FLOW_TYPE_F64, 0);
  FlowRef scale = flow_call_number(call, FLOW_TYPE_F64, (double)power);
  FlowRef size = flow_call_unary(call, FLOW_OP_ABSOLUTE, x);
  FlowRef scaled = flow_call_binary(call, has_decimals ? FLOW_OP_MULTIPLY : FLOW_OP_DIVIDE, size, scale);
  FlowRef error = has_decimals ? flow_call_unary(call, FLOW_OP_NEGATE, excess_of_product(call, size, scale, scaled))
                               : excess_of_product(call, scaled, scale, size);
  FlowRef lesser = flow_call_binary(call, FLOW_OP_MULTIPLY, scaled, flow_call_number(call, FLOW_TYPE_F64, 1 - 0x1p-53));
  FlowRef has_grown = flow_call_binary(call, FLOW_OP_LESS, zero, error);
  FlowRef whole = flow_call_unary(call, FLOW_OP_ROUND, flow_build_if(builder, has_grown, lesser, scaled));
  /* No quotient that large is a tie. */
  whole = flow_build_if(builder, is_below(call, scaled, 0x1p52), whole,
                        has_decimals ? move_tie_up(call, scaled, error) : scaled);
  FlowRef rounded = flow_call_binary(call, has_decimals ? FLOW_OP_DIVIDE : FLOW_OP_MULTIPLY, whole, scale);
  rounded = flow_build_if(builder, is_below(call, x, 0), flow_call_unary(call, FLOW_OP_NEGATE, rounded), rounded);
  FlowRef has_digits = flow_call_binary(call, FLOW_OP_LOGICAL_AND, flow_call_binary(call, FLOW_OP_LESS, zero, size),
                                        is_below(call, scaled, 0x1p53));
  return flow_build_if(builder, has_digits, rounded, x);
}

static gboolean lower_round(FlowCall *call) {
  if (call->n_arguments == 1)
    return lower_to_whole(call);
  FlowValue *given = &call->arguments[1];
  FlowScalar digits = {0};
  if (!flow_value_as_integer(call->program, given) ||
      !flow_program_node_constant(call->program, flow_call_argument(call, 1, FLOW_TYPE_F64), &digits) ||
      digits.f64 < -MOST_DIGITS || digits.f64 > MOST_DIGITS)
    return flow_syntax_fail(given->place, call->error,
                            "The digits to round to must be a whole constant from -%d to %d, and no parameter.",
                            MOST_DIGITS, MOST_DIGITS);
  guint64 power = 1;
  for (int i = 0; i < ABS((int)digits.f64); i++)
    power *= 10;
  FlowType type = flow_arithmetic_type(call->arguments, 1);
  FlowRef x = flow_call_argument(call, 0, flow_type_is_float(type) ? FLOW_TYPE_F64 : type);
  if (flow_type_is_float(type))
    return flow_call_return(call, type,
                            flow_build_cast(call->program->builder, type, round_f64(call, x, power, digits.f64 > 0)));
  return flow_call_return(call, type, digits.f64 < 0 ? round_integer(call, x, power) : x);
}

const FlowFunction flow_rounding_functions[] = {
    {"floor", "n", .lower = lower_to_whole, .variant = FLOW_OP_FLOOR},
    {"ceil", "n", .lower = lower_to_whole, .variant = FLOW_OP_CEIL},
    {"round", "nn?", .lower = lower_round, .variant = FLOW_OP_ROUND},
    {0},
};
