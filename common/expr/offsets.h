/* Checks and lowers a neighbour, a[dx, dy]. */
#pragma once

#include "common/expr/program.h"

G_BEGIN_DECLS

gboolean flow_check_neighbour(FlowProgram *program, const FlowSyntax *syntax, FlowValue *value, GError **error);

G_END_DECLS
