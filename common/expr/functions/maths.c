/* Functions whose results are floats. */
#include "common/expr/function.h"

static gboolean lower_unary(FlowCall *call) {
  FlowType type = flow_float_type(call->arguments, 1);
  return flow_call_return(call, type,
                          flow_call_unary(call, call->function->variant, flow_call_argument(call, 0, type)));
}

static gboolean lower_binary(FlowCall *call) {
  FlowType type = flow_float_type(call->arguments, 2);
  FlowRef first = flow_call_argument(call, 0, type);
  FlowRef second = flow_call_argument(call, 1, type);
  return flow_call_return(call, type, flow_call_binary(call, call->function->variant, first, second));
}

/* Through erfc, which keeps its digits in the lower tail. */
static gboolean lower_normcdf(FlowCall *call) {
  FlowType type = flow_float_type(call->arguments, 1);
  FlowRef x = flow_call_argument(call, 0, type);
  FlowRef scaled = flow_call_binary(call, FLOW_OP_MULTIPLY, x, flow_call_number(call, type, -M_SQRT1_2));
  FlowRef twice = flow_call_unary(call, FLOW_OP_ERFC, scaled);
  return flow_call_return(call, type,
                          flow_call_binary(call, FLOW_OP_MULTIPLY, twice, flow_call_number(call, type, 0.5)));
}

#define UNARY(NAME, name) {#name, "n", .lower = lower_unary, .variant = FLOW_OP_##NAME},

/* clang-format off */
const FlowFunction flow_maths_functions[] = {
    FLOW_UNARY_MATHS(UNARY)
    {"sqrt", "n", .lower = lower_unary, .variant = FLOW_OP_SQRT},
    {"atan2", "nn", .lower = lower_binary, .variant = FLOW_OP_ATAN2},
    {"hypot", "nn", .lower = lower_binary, .variant = FLOW_OP_HYPOT},
    {"normcdf", "n", .lower = lower_normcdf},
    {0},
};
/* clang-format on */
