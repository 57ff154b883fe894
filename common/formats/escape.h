/* Text from the input, made safe to show on one line of a terminal. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* Appends `text`, with control characters and bytes that are not UTF-8 as `\n`, `\t`, `\r` or `\xNN`, and those that
 * steer the direction of text as `\uNNNN`. Returns the number of terminal columns that it takes. */
gsize flow_escape_append(GString *output, const char *text, gsize length);
/* For messages: escaped, in single quotes, and shortened if it is long. */
char *flow_escape_quote(const char *text, gsize length);

G_END_DECLS
