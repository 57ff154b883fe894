/* Errors that point at a place in an expression's text. */
#pragma once

#include "common/types/error.h"

G_BEGIN_DECLS

/* Sets a FLOW_ERROR_EXPRESSION: the message, the line of `source` (which is UTF-8) that holds byte `begin`, and carets
 * under the bytes up to `end`. Returns FALSE. */
gboolean flow_fail_at(const char *source, gsize begin, gsize end, GError **error, const char *format, ...)
    G_GNUC_PRINTF(5, 6);

G_END_DECLS
