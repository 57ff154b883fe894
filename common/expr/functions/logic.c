/* Comparisons, three-valued logic, and the functions that choose between values. */
#include "common/expr/function.h"
#include "common/expr/string-value.h"

/* For floats, `a > b` is `b < a` and not the opposite of `a <= b`. */
enum { SWAPPED = 1U << 16 };

/* Compares a u64 with a signed integer, either way round, without wrapping the negative ones. */
static FlowRef compare_mixed(const FlowCall *call, FlowOp op, const FlowValue *a, const FlowValue *b) {
  FlowBuilder *builder = call->program->builder;
  gboolean is_signed_first = flow_type_is_signed(a->type);
  FlowRef signed_value = flow_build_cast(builder, FLOW_TYPE_I64, (is_signed_first ? a : b)->term.value);
  FlowRef is_negative = flow_call_with_integer(call, FLOW_OP_LESS, signed_value, 0);
  gboolean if_negative = op == FLOW_OP_NOT_EQUAL || (op != FLOW_OP_EQUAL && is_signed_first);
  FlowRef left = flow_build_cast(builder, FLOW_TYPE_U64, a->term.value);
  FlowRef right = flow_build_cast(builder, FLOW_TYPE_U64, b->term.value);
  FlowRef otherwise = flow_call_binary(call, op, left, right);
  return flow_build_if(builder, is_negative, flow_build_bool(builder, if_negative), otherwise);
}

/* For two numbers, or two values of one type. */
static FlowRef compare(const FlowCall *call, FlowOp op, FlowValue a, FlowValue b) {
  if (a.type == FLOW_TYPE_STRING)
    flow_strings_as_integers(call->program, &a, &b, op == FLOW_OP_LESS || op == FLOW_OP_LESS_EQUAL);
  FlowType type = flow_arithmetic_type((FlowValue[]){a, b}, 2);
  if (type == FLOW_TYPE_U64 && (flow_type_is_signed(a.type) || flow_type_is_signed(b.type)))
    return compare_mixed(call, op, &a, &b);
  FlowRef left = flow_build_cast(call->program->builder, type, a.term.value);
  FlowRef right = flow_build_cast(call->program->builder, type, b.term.value);
  return flow_call_binary(call, op, left, right);
}

static gboolean lower_comparison(FlowCall *call) {
  FlowValue *sides = call->arguments;
  gboolean are_numbers = flow_type_is_number(sides[0].type) && flow_type_is_number(sides[1].type);
  if (!are_numbers && !flow_values_unify(call->program, sides, 2, call->error))
    return FALSE;
  guint first = call->function->variant & SWAPPED ? 1 : 0;
  FlowOp op = call->function->variant & ~SWAPPED;
  return flow_call_return(call, FLOW_TYPE_BOOL, compare(call, op, sides[first], sides[1 - first]));
}

static gboolean lower_not(FlowCall *call) {
  return flow_call_return(call, FLOW_TYPE_BOOL,
                          flow_call_unary(call, FLOW_OP_LOGICAL_NOT, call->arguments[0].term.value));
}

/* Whether this side settles `op` whatever the other is: a false for `and`, a true for `or`. */
static FlowRef is_decisive(const FlowCall *call, FlowOp op, FlowTerm side) {
  FlowRef decides = op == FLOW_OP_LOGICAL_OR ? side.value : flow_call_unary(call, FLOW_OP_LOGICAL_NOT, side.value);
  return flow_call_binary(call, FLOW_OP_LOGICAL_AND, side.valid, decides);
}

static FlowTerm connect(const FlowCall *call, FlowOp op, FlowTerm a, FlowTerm b) {
  FlowTerm result = {flow_call_binary(call, op, a.value, b.value), a.valid};
  if (a.valid == b.valid)
    return result;
  result.valid = flow_call_binary(call, FLOW_OP_LOGICAL_AND, a.valid, b.valid);
  result.valid = flow_call_binary(call, FLOW_OP_LOGICAL_OR, result.valid, is_decisive(call, op, a));
  result.valid = flow_call_binary(call, FLOW_OP_LOGICAL_OR, result.valid, is_decisive(call, op, b));
  return result;
}

static gboolean lower_connective(FlowCall *call) {
  call->result.type = FLOW_TYPE_BOOL;
  call->result.term = connect(call, call->function->variant, call->arguments[0].term, call->arguments[1].term);
  return TRUE;
}

/* The variant is whether it is `not in`. */
static gboolean lower_membership(FlowCall *call) {
  FlowTerm found = {flow_build_bool(call->program->builder, FALSE), call->result.term.valid};
  for (guint i = 1; i < call->n_arguments; i++) {
    FlowValue sides[2] = {call->arguments[0], call->arguments[i]};
    FlowValue equal = {0};
    if (!flow_function_call(call->program, "==", call->place, sides, 2, &equal, call->error))
      return FALSE;
    found = i == 1 ? equal.term : connect(call, FLOW_OP_LOGICAL_OR, found, equal.term);
  }
  flow_call_require(call, found.valid);
  return flow_call_return(call, FLOW_TYPE_BOOL,
                          call->function->variant ? flow_call_unary(call, FLOW_OP_LOGICAL_NOT, found.value)
                                                  : found.value);
}

/* For two values of one type. */
static FlowValue choose(const FlowCall *call, FlowRef condition, FlowValue then, FlowValue otherwise) {
  FlowScalar known = {0};
  if (flow_program_node_constant(call->program, condition, &known))
    return known.u ? then : otherwise;
  if (then.type == FLOW_TYPE_STRING)
    flow_strings_merge(call->program, &then, &otherwise);
  then.term.value = flow_build_if(call->program->builder, condition, then.term.value, otherwise.term.value);
  then.term.valid = flow_build_if(call->program->builder, condition, then.term.valid, otherwise.term.valid);
  return then;
}

static gboolean return_chosen(FlowCall *call, FlowValue chosen) {
  call->result.dictionary = chosen.dictionary;
  if (call->function->handles_nulls)
    flow_call_require(call, chosen.term.valid);
  return flow_call_return(call, chosen.type, chosen.term.value);
}

static gboolean lower_if(FlowCall *call) {
  FlowValue *arguments = call->arguments;
  FlowRef is_true = flow_call_binary(call, FLOW_OP_LOGICAL_AND, arguments[0].term.valid, arguments[0].term.value);
  return flow_values_unify(call->program, arguments + 1, 2, call->error) &&
         return_chosen(call, choose(call, is_true, arguments[1], arguments[2]));
}

static gboolean lower_coalesce(FlowCall *call) {
  if (!flow_values_unify(call->program, call->arguments, call->n_arguments, call->error))
    return FALSE;
  FlowValue result = call->arguments[call->n_arguments - 1];
  for (guint i = call->n_arguments - 1; i-- > 0;) {
    FlowValue present = call->arguments[i];
    present.term.valid = flow_build_bool(call->program->builder, TRUE);
    result = choose(call, call->arguments[i].term.valid, present, result);
  }
  return return_chosen(call, result);
}

/* FLOW_OP_MINIMUM or FLOW_OP_MAXIMUM of two values of one type. */
static FlowValue extreme(const FlowCall *call, FlowOp op, FlowValue a, FlowValue b) {
  if (a.type == FLOW_TYPE_STRING) {
    FlowRef is_less = compare(call, FLOW_OP_LESS, a, b);
    return op == FLOW_OP_MINIMUM ? choose(call, is_less, a, b) : choose(call, is_less, b, a);
  }
  FlowBuilder *builder = call->program->builder;
  FlowType wide = flow_arithmetic_type(&a, 1);
  FlowRef left = flow_build_cast(builder, wide, a.term.value);
  FlowRef right = flow_build_cast(builder, wide, b.term.value);
  a.term.value = flow_build_cast(builder, a.type, flow_call_binary(call, op, left, right));
  return a;
}

static gboolean lower_extreme(FlowCall *call) {
  if (!flow_values_unify(call->program, call->arguments, call->n_arguments, call->error))
    return FALSE;
  FlowValue result = call->arguments[0];
  for (guint i = 1; i < call->n_arguments; i++)
    result = extreme(call, call->function->variant, result, call->arguments[i]);
  return return_chosen(call, result);
}

static gboolean lower_clamp(FlowCall *call) {
  if (!flow_values_unify(call->program, call->arguments, 3, call->error))
    return FALSE;
  FlowValue raised = extreme(call, FLOW_OP_MAXIMUM, call->arguments[0], call->arguments[1]);
  FlowValue high = call->arguments[2];
  if (!flow_type_is_float(high.type))
    return return_chosen(call, extreme(call, FLOW_OP_MINIMUM, raised, high));
  /* The minimum would turn NaN into the upper bound. */
  return return_chosen(call, choose(call, compare(call, FLOW_OP_LESS, high, raised), high, raised));
}

static gboolean lower_is_null(FlowCall *call) {
  return flow_call_return(call, FLOW_TYPE_BOOL,
                          flow_call_unary(call, FLOW_OP_LOGICAL_NOT, call->arguments[0].term.valid));
}

static gboolean lower_is_nan(FlowCall *call) {
  return flow_call_return(call, FLOW_TYPE_BOOL,
                          compare(call, FLOW_OP_NOT_EQUAL, call->arguments[0], call->arguments[0]));
}

const FlowFunction flow_logic_functions[] = {
    {"==", "aa", .lower = lower_comparison, .variant = FLOW_OP_EQUAL},
    {"!=", "aa", .lower = lower_comparison, .variant = FLOW_OP_NOT_EQUAL},
    {"<", "aa", .lower = lower_comparison, .variant = FLOW_OP_LESS},
    {"<=", "aa", .lower = lower_comparison, .variant = FLOW_OP_LESS_EQUAL},
    {">", "aa", .lower = lower_comparison, .variant = FLOW_OP_LESS | SWAPPED},
    {">=", "aa", .lower = lower_comparison, .variant = FLOW_OP_LESS_EQUAL | SWAPPED},
    {"not", "b", .lower = lower_not},
    {"and", "bb", .lower = lower_connective, .variant = FLOW_OP_LOGICAL_AND, .handles_nulls = TRUE},
    {"or", "bb", .lower = lower_connective, .variant = FLOW_OP_LOGICAL_OR, .handles_nulls = TRUE},
    {"in", "aa*", .lower = lower_membership, .variant = FALSE, .handles_nulls = TRUE},
    {"not in", "aa*", .lower = lower_membership, .variant = TRUE, .handles_nulls = TRUE},
    {"? :", "baa", .lower = lower_if, .handles_nulls = TRUE},
    {"if", "baa", .lower = lower_if, .handles_nulls = TRUE},
    {"coalesce", "aa*", .lower = lower_coalesce, .handles_nulls = TRUE},
    {"min", "aaa*", .lower = lower_extreme, .variant = FLOW_OP_MINIMUM},
    {"max", "aaa*", .lower = lower_extreme, .variant = FLOW_OP_MAXIMUM},
    {"clamp", "aaa", .lower = lower_clamp},
    {"is_null", "a", .lower = lower_is_null, .handles_nulls = TRUE},
    {"is_nan", "n", .lower = lower_is_nan},
    {0},
};
