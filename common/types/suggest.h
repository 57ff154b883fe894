/* "Did you mean": the known name nearest to a misspelt one. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* One of `names`, or NULL if none is near enough to help. */
const char *flow_suggest(const char *wrong, const char *const *names, gsize n_names);

G_END_DECLS
