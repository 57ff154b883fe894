/* Lowers work on strings to string steps and lookups in their tables. Work on literals is done at once. */
#pragma once

#include "common/expr/program.h"

G_BEGIN_DECLS

/* A step from FLOW_STRING_LENGTH on, of which `step` gives only `op` and `parsed`. `other` may be NULL. */
FlowRef flow_string_compute(FlowProgram *program, FlowStringStep step, const FlowValue *subject,
                            const FlowValue *other);
FlowValue flow_string_in_case(FlowProgram *program, FlowStringOp op, FlowValue subject);
/* Gives two strings one dictionary. */
void flow_strings_merge(FlowProgram *program, FlowValue *a, FlowValue *b);
/* Replaces two strings by integers that are equal where the strings are and, if `ordered`, in the same order. */
void flow_strings_as_integers(FlowProgram *program, FlowValue *a, FlowValue *b, gboolean ordered);

G_END_DECLS
