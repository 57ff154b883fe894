/* The names that a file's columns get. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* A new list in which an empty name is c0, c1... by its position, and repeats of `x` are x_2, x_3... `given` may be
 * NULL, for no names at all. */
GStrv flow_naming_make_distinct(GStrv given, guint count);
/* For a column in the property `setting` that is not among `names`. `subject` names the input. */
gboolean flow_naming_fail_unknown(const char *subject, GStrv names, const char *name, const char *setting,
                                  GError **error);
/* Fails in that way for the first of `wanted` that is not. */
gboolean flow_naming_check_known(const char *subject, GStrv names, GStrv wanted, const char *setting, GError **error);

G_END_DECLS
