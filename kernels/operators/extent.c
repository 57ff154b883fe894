#include "kernels/operators/extent.h"

#include "common/expr/conversion.h"
#include "common/types/error.h"
#include "common/types/text.h"

gboolean flow_time_init(FlowTime *time, const char *text, FlowAggregation *aggregation, GError **error) {
  *time = (FlowTime){FLOW_TYPE_I64, .is_set = !flow_syntax_is_blank(text)};
  if (!time->is_set)
    return TRUE;
  time->syntax = flow_parse_expression(text, error);
  if (!time->syntax || !flow_aggregation_add_argument(aggregation, time->syntax, &time->argument, &time->type, error))
    return FALSE;
  if (time->type == FLOW_TYPE_STRING || time->type == FLOW_TYPE_BOOL)
    return flow_syntax_fail(time->syntax, error, "time must be a timestamp or a number, but this is a %s.%s",
                            flow_type_name(time->type),
                            time->type == FLOW_TYPE_STRING ? " timestamp(x) reads text as a time." : "");
  return TRUE;
}

void flow_time_clear(FlowTime *time) {
  g_clear_pointer(&time->syntax, flow_syntax_free);
}

FlowTerm flow_time_read(const FlowTime *time, FlowBuilder *builder, const FlowLiftedRow *row) {
  FlowTerm term = flow_lifted_argument(row, time->argument);
  term.value = flow_build_cast(builder, flow_time_working_type(time), term.value);
  FlowRef fits = flow_build_bool(builder, TRUE);
  if (flow_type_is_float(time->type)) {
    FlowRef size = flow_build_unary(builder, FLOW_OP_ABSOLUTE, term.value);
    fits = flow_build_binary(builder, FLOW_OP_LESS, size, flow_build_f64(builder, INFINITY));
  } else if (time->type == FLOW_TYPE_U64) {
    fits = flow_build_binary(builder, FLOW_OP_LESS_EQUAL, flow_build_i64(builder, 0), term.value);
  }
  return (FlowTerm){term.value, flow_build_binary(builder, FLOW_OP_LOGICAL_AND, term.valid, fits)};
}

char *flow_time_format(const FlowTime *time, FlowScalar value) {
  char text[FLOW_TEXT_CAPACITY];
  FlowType type = time->type == FLOW_TYPE_TIMESTAMP ? time->type : flow_time_working_type(time);
  return g_strndup(text, flow_text_format(type, value, text));
}

typedef struct {
  FlowType type; /* i64 or f64 */
  FlowScalar value;
  gboolean has_unit;
} Extent;

static gboolean parse_extent(const char *name, const char *text, gboolean has_time, gboolean may_be_zero,
                             Extent *extent, GError **error) {
  g_autoptr(FlowSyntax) syntax = flow_parse_expression(text, NULL);
  if (syntax && syntax->kind == FLOW_SYNTAX_LITERAL && (syntax->type == FLOW_TYPE_I64 || syntax->type == FLOW_TYPE_F64))
    *extent = (Extent){syntax->type, syntax->value, syntax->has_unit};
  else
    *extent = (Extent){FLOW_TYPE_I64, .value.i = -1};
  double number = flow_op_compute_cast(FLOW_TYPE_F64, extent->type, extent->value).f64;
  if (!(number > 0 || (may_be_zero && number == 0)) || isinf(number))
    return flow_fail(
        error, FLOW_ERROR_SETTING,
        "%s is '%s', but must be a number such as 1000 or 1e6, or a duration such as 10ms, 5s, 2min, 1h or "
        "7d, and %s.",
        name, text, may_be_zero ? "not negative" : "above 0");
  if (extent->has_unit && !has_time)
    return flow_fail(error, FLOW_ERROR_SETTING, "%s is the duration %s, so set time to the column that holds the time.",
                     name, text);
  if (extent->type == FLOW_TYPE_F64 && number == floor(number) && number < 0x1p63)
    *extent = (Extent){FLOW_TYPE_I64, .value.i = (gint64)number};
  if (extent->type == FLOW_TYPE_F64 && !has_time)
    return flow_fail(error, FLOW_ERROR_SETTING, "%s is %s, but must be a whole number of rows, below 2^63.", name,
                     text);
  return TRUE;
}

gboolean flow_extent_check(const char *name, const char *text, gboolean has_time, gboolean may_be_zero,
                           GError **error) {
  return !text || parse_extent(name, text, has_time, may_be_zero, &(Extent){0}, error);
}

gboolean flow_extent_read(const char *name, const char *text, const FlowTime *time, gboolean may_be_zero,
                          FlowScalar *value, GError **error) {
  Extent extent = {0};
  if (!text || !parse_extent(name, text, time->is_set, may_be_zero, &extent, error))
    return !text;
  if (time->type == FLOW_TYPE_TIMESTAMP && !extent.has_unit && extent.value.u != 0)
    return flow_fail(error, FLOW_ERROR_SETTING, "time is a timestamp, so %s needs a unit, as in %ss or %smin.", name,
                     text, text);
  if (flow_type_is_float(time->type) && extent.has_unit)
    return flow_fail(error, FLOW_ERROR_SETTING,
                     "time is a float, whose unit is not known, so %s cannot be the duration %s. Give it as a plain "
                     "number, or make time a timestamp, as in timestamp(seconds * 1s).%s",
                     name, text, flow_advise_on_column_type(time->syntax));
  if (!flow_type_is_float(time->type) && extent.type == FLOW_TYPE_F64)
    return flow_fail(error, FLOW_ERROR_SETTING, "time is an integer, so %s must be a whole number below 2^63, not %s.",
                     name, text);
  *value = flow_op_compute_cast(flow_time_working_type(time), extent.type, extent.value);
  return TRUE;
}
