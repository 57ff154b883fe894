/* Checks the names and types in syntax, and lowers it into a program. */
#pragma once

#include "common/expr/program.h"

G_BEGIN_DECLS

gboolean flow_check(FlowProgram *program, const FlowSyntax *syntax, FlowValue *value, GError **error);
/* Checks each operand of `syntax`. Returns a new array of their values, or NULL. */
FlowValue *flow_check_operands(FlowProgram *program, const FlowSyntax *syntax, GError **error);
/* Fails if the value depends on the row. The constant's text belongs to the program. */
gboolean flow_check_constant(const FlowProgram *program, const FlowValue *value, FlowConstant *constant,
                             GError **error);

G_END_DECLS
