#include "common/expr/function.h"

static const FlowFunction *const sections[] = {
    flow_arithmetic_functions, flow_rounding_functions, flow_maths_functions,  flow_logic_functions,
    flow_cast_functions,       flow_calendar_functions, flow_string_functions, flow_position_functions,
};

const FlowFunction *flow_function_find(const char *name) {
  for (gsize i = 0; i < G_N_ELEMENTS(sections); i++) {
    for (const FlowFunction *function = sections[i]; function->name; function++) {
      if (g_str_equal(function->name, name))
        return function;
    }
  }
  return NULL;
}

void flow_function_list_names(GPtrArray *names) {
  static const char *const keywords[] = {"and", "or", "not", "in", "not in", NULL};
  for (gsize i = 0; i < G_N_ELEMENTS(sections); i++) {
    for (const FlowFunction *function = sections[i]; function->name; function++) {
      if (g_ascii_isalpha(*function->name) && !g_strv_contains(keywords, function->name))
        g_ptr_array_add(names, (gpointer)function->name);
    }
  }
}

static gboolean check_count(const FlowCall *call) {
  const char *kinds = call->function->arguments;
  guint most = strcspn(kinds, "?*");
  guint least = kinds[most] ? most - 1 : most;
  if (call->n_arguments >= least && (call->n_arguments <= most || kinds[most] == '*'))
    return TRUE;
  g_autofree char *wanted = kinds[most] == '?' ? g_strdup_printf("%u or %u arguments", least, most)
                                               : g_strdup_printf("%s%u argument%s", kinds[most] ? "at least " : "",
                                                                 least, least == 1 ? "" : "s");
  return flow_syntax_fail(call->place, call->error, "'%s' takes %s, not %u.", call->function->name, wanted,
                          call->n_arguments);
}

static const char *advice_for(const FlowCall *call, char kind, FlowType found) {
  if (g_str_equal(call->function->name, "^") && flow_type_is_float(found))
    return " For a power, write **.";
  if (kind == 'b')
    return " Compare it with something, as in x != 0.";
  if (kind == 't')
    return " Convert it with timestamp(x).";
  if (kind == 'i')
    return " Convert it with i64(x).";
  if (kind == 's')
    return "";
  if (kind == 'm')
    return " Convert it with a cast, such as f64(x) or timestamp(x).";
  return found == FLOW_TYPE_STRING ? " Convert it with a cast, such as f64(x)." : " Its nanoseconds are i64(x).";
}

static gboolean fail_argument(const FlowCall *call, const FlowValue *argument, char kind, const char *wanted) {
  gboolean is_about_text = kind == 's' || argument->type == FLOW_TYPE_STRING;
  return flow_syntax_fail(argument->place, call->error, "'%s' needs %s, but this has type %s.%s%s",
                          call->function->name, wanted, flow_type_name(argument->type),
                          advice_for(call, kind, argument->type),
                          is_about_text && !argument->is_weak ? flow_advise_on_column_type(argument->place) : "");
}

/* Text beside a timestamp is read as one. */
static gboolean check_number_or_time(const FlowCall *call, FlowValue *argument) {
  if (argument->type != FLOW_TYPE_STRING)
    return TRUE;
  for (guint i = 0; i < call->n_arguments; i++) {
    if (call->arguments[i].type == FLOW_TYPE_TIMESTAMP)
      return flow_value_convert(call->program, argument, FLOW_TYPE_TIMESTAMP, call->error);
  }
  return fail_argument(call, argument, 'm', "a number or timestamp");
}

static gboolean check_exact(const FlowCall *call, FlowValue *argument, char kind, FlowType type, const char *wanted) {
  if (argument->is_untyped)
    *argument = flow_value_cast(call->program, *argument, type);
  return argument->type == type || fail_argument(call, argument, kind, wanted);
}

static gboolean check_argument(const FlowCall *call, FlowValue *argument, char kind) {
  switch (kind) {
  case 'b': return check_exact(call, argument, kind, FLOW_TYPE_BOOL, "a bool");
  case 's': return check_exact(call, argument, kind, FLOW_TYPE_STRING, "a string");
  case 't': return check_exact(call, argument, kind, FLOW_TYPE_TIMESTAMP, "a timestamp");
  case 'i': return flow_value_as_integer(call->program, argument) || fail_argument(call, argument, kind, "an integer");
  case 'n': return flow_type_is_number(argument->type) || fail_argument(call, argument, kind, "a number");
  case 'm': return check_number_or_time(call, argument);
  default: return TRUE;
  }
}

gboolean flow_function_call(FlowProgram *program, const char *name, const FlowSyntax *place, FlowValue *arguments,
                            guint n_arguments, FlowValue *result, GError **error) {
  const FlowFunction *function = flow_function_find(name);
  FlowValue start = {.term.valid = flow_build_bool(program->builder, TRUE), .is_weak = n_arguments > 0, .place = place};
  FlowCall call = {function, program, place, arguments, n_arguments, start, error};
  if (!check_count(&call))
    return FALSE;
  gsize n_kinds = strcspn(function->arguments, "?*");
  for (guint i = 0; i < n_arguments; i++) {
    if (!check_argument(&call, &arguments[i], function->arguments[MIN(i, n_kinds - 1)]))
      return FALSE;
    call.result.is_weak &= arguments[i].is_weak;
    call.result.reads_item |= arguments[i].reads_item;
  }
  if (!function->lower(&call))
    return FALSE;
  for (guint i = 0; !function->handles_nulls && i < n_arguments; i++)
    flow_call_require(&call, arguments[i].term.valid);
  *result = call.result;
  return TRUE;
}

gboolean flow_call_return(FlowCall *call, FlowType type, FlowRef value) {
  call->result.type = type;
  call->result.term.value = flow_build_cast(call->program->builder, type, value);
  return TRUE;
}

void flow_call_require(FlowCall *call, FlowRef condition) {
  call->result.term.valid = flow_call_binary(call, FLOW_OP_LOGICAL_AND, call->result.term.valid, condition);
}

FlowRef flow_call_argument(const FlowCall *call, guint argument, FlowType type) {
  return flow_build_cast(call->program->builder, type, call->arguments[argument].term.value);
}

FlowRef flow_call_number(const FlowCall *call, FlowType type, double number) {
  return flow_build_cast(call->program->builder, type, flow_build_f64(call->program->builder, number));
}

/* A unary operation repeats its operand. */
static gboolean fold_maths(const FlowCall *call, FlowOp op, FlowRef left, FlowRef right, FlowRef *folded) {
  FlowScalar a = {0};
  FlowScalar b = {0};
  if (!flow_op_is_maths(op) || !flow_program_node_constant(call->program, left, &a) ||
      !flow_program_node_constant(call->program, right, &b))
    return FALSE;
  FlowType type = flow_builder_node(call->program->builder, left)->type;
  *folded = flow_build_constant(call->program->builder, type, flow_op_compute(op, type, a, b));
  return TRUE;
}

FlowRef flow_call_unary(const FlowCall *call, FlowOp op, FlowRef operand) {
  FlowRef folded = 0;
  return fold_maths(call, op, operand, operand, &folded) ? folded
                                                         : flow_build_unary(call->program->builder, op, operand);
}

FlowRef flow_call_binary(const FlowCall *call, FlowOp op, FlowRef left, FlowRef right) {
  FlowRef folded = 0;
  return fold_maths(call, op, left, right, &folded) ? folded
                                                    : flow_build_binary(call->program->builder, op, left, right);
}

FlowRef flow_call_with_integer(const FlowCall *call, FlowOp op, FlowRef left, guint64 right) {
  return flow_build_with(call->program->builder, op, left, (gint64)right);
}
