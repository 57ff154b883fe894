/* Functions of strings. Their variants are FlowStringOps. */
#include "common/expr/function.h"
#include "common/expr/string-value.h"

static gboolean lower_case_change(FlowCall *call) {
  FlowValue changed = flow_string_in_case(call->program, call->function->variant, call->arguments[0]);
  call->result.dictionary = changed.dictionary;
  return flow_call_return(call, FLOW_TYPE_STRING, changed.term.value);
}

static gboolean lower_length(FlowCall *call) {
  FlowStringStep step = {.op = FLOW_STRING_LENGTH};
  return flow_call_return(call, FLOW_TYPE_I64, flow_string_compute(call->program, step, &call->arguments[0], NULL));
}

static gboolean lower_search(FlowCall *call) {
  const FlowValue *sought = &call->arguments[1];
  if (!flow_program_has_one_string(call->program, sought->dictionary))
    return flow_syntax_fail(sought->place, call->error, "The second argument of '%s' must be a literal or a parameter.",
                            call->function->name);
  FlowStringStep step = {.op = call->function->variant};
  return flow_call_return(call, FLOW_TYPE_BOOL, flow_string_compute(call->program, step, &call->arguments[0], sought));
}

const FlowFunction flow_string_functions[] = {
    {"lower", "s", .lower = lower_case_change, .variant = FLOW_STRING_LOWER},
    {"upper", "s", .lower = lower_case_change, .variant = FLOW_STRING_UPPER},
    {"length", "s", .lower = lower_length},
    {"contains", "ss", .lower = lower_search, .variant = FLOW_STRING_CONTAINS},
    {"starts_with", "ss", .lower = lower_search, .variant = FLOW_STRING_STARTS_WITH},
    {0},
};
