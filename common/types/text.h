/* Single values as text, whatever the locale. Parsers take the whole of `length` bytes, or return FALSE. */
#pragma once

#include "common/types/type.h"

G_BEGIN_DECLS

/* Room for any number, bool or timestamp. */
#define FLOW_TEXT_CAPACITY 48

/* Any type but string. Numbers must fit their type; a bool is true, false (in any case), 1 or 0; timestamps are ISO
 * 8601 dates or times, UTC unless they say. */
gboolean flow_text_parse(FlowType type, const char *text, gsize length, FlowScalar *value);
/* Any type but string; floats get the shortest digits that read back exactly. Returns the length; adds no NUL. */
gsize flow_text_format(FlowType type, FlowScalar value, char text[FLOW_TEXT_CAPACITY]);
/* A whole number that is not negative, as `1000` or `1e6`. */
gboolean flow_text_parse_count(const char *text, gint64 *count);

G_END_DECLS
