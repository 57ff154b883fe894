/* The parts of a timestamp, in UTC. Division floors, so times before 1970 need no care of their own. */
#include "common/expr/function.h"

#define SECOND G_GUINT64_CONSTANT(1000000000)

enum { SECONDS_A_MINUTE = 60, SECONDS_AN_HOUR = 3600, SECONDS_A_DAY = 86400 };

/* The fields of FLOW_OP_CALENDAR_DATE's result. */
enum { DAY_SHIFT = 0, MONTH_SHIFT = 5, YEAR_SHIFT = 9 };

static FlowRef count_since_epoch(const FlowCall *call, guint64 seconds) {
  return flow_call_with_integer(call, FLOW_OP_FLOOR_DIVIDE, call->arguments[0].term.value, seconds * SECOND);
}

static gboolean lower_date_part(FlowCall *call) {
  guint shift = call->function->variant;
  FlowRef date = flow_call_unary(call, FLOW_OP_CALENDAR_DATE, count_since_epoch(call, SECONDS_A_DAY));
  FlowRef part = flow_call_with_integer(call, FLOW_OP_SHIFT_RIGHT, date, shift);
  if (shift != YEAR_SHIFT)
    part = flow_call_with_integer(call, FLOW_OP_BIT_AND, part, shift == MONTH_SHIFT ? 15 : 31);
  return flow_call_return(call, FLOW_TYPE_I64, part);
}

static gboolean lower_time_part(FlowCall *call) {
  guint seconds = call->function->variant;
  FlowRef count = count_since_epoch(call, seconds);
  return flow_call_return(call, FLOW_TYPE_I64,
                          flow_call_with_integer(call, FLOW_OP_MODULO, count, seconds == SECONDS_AN_HOUR ? 24 : 60));
}

static gboolean lower_weekday(FlowCall *call) {
  /* 1970 began on a Thursday. */
  FlowRef since_monday = flow_call_with_integer(call, FLOW_OP_ADD, count_since_epoch(call, SECONDS_A_DAY), 3);
  FlowRef in_week = flow_call_with_integer(call, FLOW_OP_MODULO, since_monday, 7);
  return flow_call_return(call, FLOW_TYPE_I64, flow_call_with_integer(call, FLOW_OP_ADD, in_week, 1));
}

static gboolean lower_time_bucket(FlowCall *call) {
  FlowValue *width = &call->arguments[0];
  FlowType type = call->arguments[1].type;
  if (type == FLOW_TYPE_TIMESTAMP)
    *width = flow_value_cast(call->program, *width, FLOW_TYPE_I64);
  else if (!flow_type_is_float(type))
    flow_value_as_integer(call->program, width);
  FlowRef is_positive = flow_call_binary(call, FLOW_OP_LESS, flow_call_number(call, FLOW_TYPE_F64, 0),
                                         flow_call_argument(call, 0, FLOW_TYPE_F64));
  FlowConstant known = {0};
  if (!width->reads_item && flow_program_get_constant(call->program, width, &known) && !known.is_null &&
      !flow_node_is_true(flow_builder_node(call->program->builder, is_positive)))
    return flow_syntax_fail(width->place, call->error, "The width of a bucket must be above zero.");
  flow_call_require(call, is_positive);

  type = type == FLOW_TYPE_TIMESTAMP ? type : flow_arithmetic_type(call->arguments, 2);
  FlowRef size = flow_call_argument(call, 0, type);
  FlowRef bucket = flow_call_binary(call, FLOW_OP_FLOOR_DIVIDE, flow_call_argument(call, 1, type), size);
  return flow_call_return(call, type, flow_call_binary(call, FLOW_OP_MULTIPLY, bucket, size));
}

const FlowFunction flow_calendar_functions[] = {
    {"year", "t", .lower = lower_date_part, .variant = YEAR_SHIFT},
    {"month", "t", .lower = lower_date_part, .variant = MONTH_SHIFT},
    {"day", "t", .lower = lower_date_part, .variant = DAY_SHIFT},
    {"hour", "t", .lower = lower_time_part, .variant = SECONDS_AN_HOUR},
    {"minute", "t", .lower = lower_time_part, .variant = SECONDS_A_MINUTE},
    {"second", "t", .lower = lower_time_part, .variant = 1},
    {"weekday", "t", .lower = lower_weekday},
    {"time_bucket", "nm", .lower = lower_time_bucket},
    {0},
};
