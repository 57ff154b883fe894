/* The rules by which types meet, and the conversions between them. */
#pragma once

#include "common/expr/program.h"

G_BEGIN_DECLS

/* A bool counts as one. */
static inline gboolean flow_type_is_number(FlowType type) {
  return type != FLOW_TYPE_STRING && type != FLOW_TYPE_TIMESTAMP;
}

/* The type of arithmetic on these numbers: i64, u64, f32 or f64. */
FlowType flow_arithmetic_type(const FlowValue *values, guint count);
/* Likewise where the result must be a float. */
FlowType flow_float_type(const FlowValue *values, guint count);

/* As the cast functions do. Only a string or a bare null can become a string. */
FlowValue flow_value_cast(FlowProgram *program, FlowValue value, FlowType type);
/* A cast that the user did not write, so that a literal or parameter which spells no timestamp is an error. */
gboolean flow_value_convert(FlowProgram *program, FlowValue *value, FlowType type, GError **error);
/* Converts values to their common type. */
gboolean flow_values_unify(FlowProgram *program, FlowValue *values, guint count, GError **error);
/* Makes an i64 of a constant float that is whole, such as 1e9. Returns whether the value is now an integer or bool. */
gboolean flow_value_as_integer(FlowProgram *program, FlowValue *value);

/* For an error about text where a number is wanted, or the reverse: a sentence to add if `place` is a lone name, since
 * the fault then often lies in a file; else "". */
const char *flow_advise_on_column_type(const FlowSyntax *place);

G_END_DECLS
