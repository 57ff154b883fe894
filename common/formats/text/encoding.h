/* Text of any encoding as UTF-8, with no byte order mark.
 *
 * Unless `encoding` is set, a byte order mark or the pattern of NULs tells UTF-16 and UTF-32. Other text is UTF-8 if
 * its first character outside ASCII is, and else Windows-1252. What is taken for UTF-8 is passed on unchecked. */
#pragma once

#include "common/formats/format.h"

G_BEGIN_DECLS

/* `encoding` may be NULL. */
gboolean flow_encoding_check(const char *encoding, GError **error);
/* A layer over an input that is peekable, and not yet read. It borrows both arguments. */
FlowInput *flow_encoding_input_new(FlowInput *below, const FlowFormatOptions *options);
/* Lets it warn if it falls back on Windows-1252. */
void flow_encoding_input_allow_warning(FlowInput *input);

G_END_DECLS
