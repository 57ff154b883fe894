#include "common/expr/conversion.h"

#include "common/expr/string-value.h"

static gboolean has_type(const FlowValue *values, guint count, FlowType type, gboolean counts_weak) {
  for (guint i = 0; i < count; i++) {
    if (values[i].type == type && (counts_weak || !values[i].is_weak))
      return TRUE;
  }
  return FALSE;
}

FlowType flow_float_type(const FlowValue *values, guint count) {
  gboolean is_narrow = has_type(values, count, FLOW_TYPE_F32, TRUE) && !has_type(values, count, FLOW_TYPE_F64, FALSE);
  return is_narrow ? FLOW_TYPE_F32 : FLOW_TYPE_F64;
}

FlowType flow_arithmetic_type(const FlowValue *values, guint count) {
  if (has_type(values, count, FLOW_TYPE_F32, TRUE) || has_type(values, count, FLOW_TYPE_F64, TRUE))
    return flow_float_type(values, count);
  return has_type(values, count, FLOW_TYPE_U64, TRUE) ? FLOW_TYPE_U64 : FLOW_TYPE_I64;
}

const char *flow_advise_on_column_type(const FlowSyntax *place) {
  return place->kind == FLOW_SYNTAX_NAME
             ? " If the column comes from a file, its cells chose its type; the reader's `types` can set another."
             : "";
}

static gboolean fail_mixed_types(const FlowValue *first, const FlowValue *second, GError **error) {
  const FlowValue *from_rows = first->is_weak ? second : first;
  gboolean is_about_text = first->type == FLOW_TYPE_STRING || second->type == FLOW_TYPE_STRING;
  /* Without quotes, a date is a subtraction. */
  gboolean may_be_date = !is_about_text && (first->type == FLOW_TYPE_TIMESTAMP ? second : first)->is_weak;
  return flow_syntax_fail(second->place, error, "Types %s and %s do not go together. %s one of them, as in %s(x).%s",
                          flow_type_name(first->type), flow_type_name(second->type),
                          may_be_date ? "Put a date in single quotes, or cast" : "Cast",
                          flow_type_name(flow_type_is_number(first->type) ? first->type : second->type),
                          is_about_text && !from_rows->is_weak ? flow_advise_on_column_type(from_rows->place) : "");
}

/* The type that can stand for any of the values: their own if they have one type, that of their arithmetic if they are
 * numbers, or timestamp for timestamps and text. */
static gboolean find_common_type(const FlowValue *values, guint count, FlowType *type, GError **error) {
  const FlowValue *first = NULL;
  gboolean differ = FALSE;
  for (const FlowValue *value = values; value < values + count; value++) {
    if (value->is_untyped)
      continue;
    first = first ? first : value;
    differ |= value->type != first->type;
    if (flow_type_is_number(value->type) != flow_type_is_number(first->type))
      return fail_mixed_types(first, value, error);
  }
  if (!differ)
    *type = first ? first->type : FLOW_TYPE_I64;
  else
    *type = flow_type_is_number(first->type) ? flow_arithmetic_type(values, count) : FLOW_TYPE_TIMESTAMP;
  return TRUE;
}

/* Clamps an integer to the values that `type` has. The builder drops a bound that the node's range already keeps. */
static FlowRef saturate(FlowBuilder *builder, FlowRef integer, FlowType type) {
  guint bits = 8 * flow_type_size(type) - !flow_type_is_unsigned(type);
  guint64 greatest = G_MAXUINT64 >> (64 - bits);
  if (flow_builder_node(builder, integer)->type == FLOW_TYPE_U64)
    return flow_build_binary(builder, FLOW_OP_MINIMUM, integer, flow_build_u64(builder, greatest));
  gint64 high = (gint64)MIN(greatest, G_MAXINT64);
  gint64 low = flow_type_is_unsigned(type) ? 0 : -high - 1;
  FlowRef wide = flow_build_cast(builder, FLOW_TYPE_I64, integer);
  FlowRef raised = flow_build_binary(builder, FLOW_OP_MAXIMUM, wide, flow_build_i64(builder, low));
  return flow_build_binary(builder, FLOW_OP_MINIMUM, raised, flow_build_i64(builder, high));
}

/* `valid` is false where the cast itself gives null. */
static FlowTerm cast_term(FlowProgram *program, const FlowValue *value, FlowType type) {
  FlowBuilder *builder = program->builder;
  FlowTerm term = {value->term.value, flow_build_bool(builder, TRUE)};
  if (value->type == FLOW_TYPE_STRING) {
    term.value = flow_string_compute(program, (FlowStringStep){FLOW_STRING_PARSE, .parsed = type}, value, NULL);
    term.valid = flow_string_compute(program, (FlowStringStep){FLOW_STRING_PARSES, .parsed = type}, value, NULL);
  } else if (flow_type_is_integer(flow_type_physical(type))) {
    if (flow_type_is_float(value->type))
      term.valid = flow_build_binary(builder, FLOW_OP_EQUAL, term.value, term.value);
    else
      term.value = saturate(builder, term.value, type);
  }
  term.value = flow_build_cast(builder, type, term.value);
  return term;
}

FlowValue flow_value_cast(FlowProgram *program, FlowValue value, FlowType type) {
  if (value.is_untyped) {
    FlowValue null = flow_program_constant(program, &(FlowConstant){.type = type, .is_null = TRUE});
    null.place = value.place;
    return null;
  }
  if (value.type == type)
    return value;
  g_assert(type != FLOW_TYPE_STRING);
  FlowTerm term = cast_term(program, &value, type);
  value.type = type;
  value.term.value = term.value;
  value.term.valid = flow_build_binary(program->builder, FLOW_OP_LOGICAL_AND, value.term.valid, term.valid);
  return value;
}

static gboolean check_timestamp_text(FlowProgram *program, const FlowValue *value, GError **error) {
  const FlowStringStep *step = flow_program_step(program, value->dictionary);
  const char *text = step->text;
  if (step->op == FLOW_STRING_PARAMETER) {
    text = flow_parameters_value(program->parameters, step->subject)->text;
    flow_parameters_require_timestamp(program->parameters, step->subject);
  }
  FlowStringStep parses = {FLOW_STRING_PARSES, .parsed = FLOW_TYPE_TIMESTAMP};
  if (!text || flow_string_step_compute(&parses, (FlowText){text, strlen(text)}, (FlowText){0}).u)
    return TRUE;
  return flow_syntax_fail(value->place, error,
                          "'%s' is not a timestamp from 1678 to 2261, such as '2024-03-01' or '2024-03-01 17:30:00'.",
                          text);
}

gboolean flow_value_convert(FlowProgram *program, FlowValue *value, FlowType type, GError **error) {
  gboolean is_time_text = value->type == FLOW_TYPE_STRING && type == FLOW_TYPE_TIMESTAMP;
  if (is_time_text && !value->reads_item && !check_timestamp_text(program, value, error))
    return FALSE;
  *value = flow_value_cast(program, *value, type);
  return TRUE;
}

gboolean flow_values_unify(FlowProgram *program, FlowValue *values, guint count, GError **error) {
  FlowType type = FLOW_TYPE_I64;
  gboolean unified = find_common_type(values, count, &type, error);
  for (guint i = 0; unified && i < count; i++)
    unified = flow_value_convert(program, &values[i], type, error);
  return unified;
}

gboolean flow_value_as_integer(FlowProgram *program, FlowValue *value) {
  FlowScalar constant = {0};
  if (flow_type_is_float(value->type) && !value->reads_item &&
      flow_program_node_constant(program, value->term.value, &constant)) {
    double number = flow_op_compute_cast(FLOW_TYPE_F64, value->type, constant).f64;
    if (number == floor(number) && fabs(number) < 0x1p63)
      *value = flow_value_cast(program, *value, FLOW_TYPE_I64);
  }
  return value->type == FLOW_TYPE_BOOL || flow_type_is_integer(value->type);
}
