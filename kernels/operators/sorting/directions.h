/* Lists of sort keys, such as `luma desc, id`. */
#pragma once

#include "common/expr/syntax.h"

G_BEGIN_DECLS

/* As flow_parse_items(), but each item may end in `asc` or `desc`. Appends to `descends` a gboolean for each. */
GPtrArray *flow_parse_sort_keys(const char *text, GArray *descends, GError **error);

G_END_DECLS
