/* Timestamps as ISO 8601 text, for text.c. */
#pragma once

#include "common/types/text.h"

G_BEGIN_DECLS

gboolean flow_timestamp_parse(const char *text, gsize length, gint64 *nanoseconds);
/* Returns the length that it wrote. */
gsize flow_timestamp_format(gint64 nanoseconds, char text[FLOW_TEXT_CAPACITY]);

G_END_DECLS
