/* A cast for each type, under the type's name. */
#include "common/expr/function.h"

static gboolean lower_cast(FlowCall *call) {
  FlowType type = call->function->variant;
  FlowValue *value = &call->arguments[0];
  if (type == FLOW_TYPE_STRING && value->type != FLOW_TYPE_STRING && !value->is_untyped)
    return flow_syntax_fail(call->place, call->error, "A cast from %s to string is not supported.",
                            flow_type_name(value->type));
  *value = flow_value_cast(call->program, *value, type);
  call->result.dictionary = value->dictionary;
  call->result.is_weak = FALSE;
  return flow_call_return(call, type, value->term.value);
}

const FlowFunction flow_cast_functions[] = {
    {"bool", "a", .lower = lower_cast, .variant = FLOW_TYPE_BOOL},
    {"i8", "a", .lower = lower_cast, .variant = FLOW_TYPE_I8},
    {"i16", "a", .lower = lower_cast, .variant = FLOW_TYPE_I16},
    {"i32", "a", .lower = lower_cast, .variant = FLOW_TYPE_I32},
    {"i64", "a", .lower = lower_cast, .variant = FLOW_TYPE_I64},
    {"u8", "a", .lower = lower_cast, .variant = FLOW_TYPE_U8},
    {"u16", "a", .lower = lower_cast, .variant = FLOW_TYPE_U16},
    {"u32", "a", .lower = lower_cast, .variant = FLOW_TYPE_U32},
    {"u64", "a", .lower = lower_cast, .variant = FLOW_TYPE_U64},
    {"f32", "a", .lower = lower_cast, .variant = FLOW_TYPE_F32},
    {"f64", "a", .lower = lower_cast, .variant = FLOW_TYPE_F64},
    {"timestamp", "a", .lower = lower_cast, .variant = FLOW_TYPE_TIMESTAMP},
    {"string", "a", .lower = lower_cast, .variant = FLOW_TYPE_STRING},
    {0},
};
