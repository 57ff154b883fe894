/* What a name in an expression means. */
#pragma once

#include "common/expr/program.h"

G_BEGIN_DECLS

/* A column or a parameter, else pi, nan or inf. A name that is both a column and a parameter is an error. */
gboolean flow_names_resolve(FlowProgram *program, const FlowSyntax *name, FlowValue *value, GError **error);
/* These set an error that offers the nearest name, and return FALSE. */
gboolean flow_names_fail_column(const FlowProgram *program, const FlowSyntax *name, GError **error);
gboolean flow_names_fail_function(const FlowSchema *input, const FlowSyntax *call, GError **error);

G_END_DECLS
