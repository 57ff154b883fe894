/* The signature that a user's kernel must have: as a check for the compiler, and in words for the user. */
#pragma once

#include "common/batch/custom.h"

G_BEGIN_DECLS

/* Source to follow the user's, which compiles only if the function takes these arguments. */
char *flow_signature_check(const char *function, const FlowArgument *arguments, guint n_arguments);
/* A declaration that would pass. */
char *flow_signature_describe(const char *function, const FlowArgument *arguments, guint n_arguments);

G_END_DECLS
