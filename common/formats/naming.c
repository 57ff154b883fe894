#include "common/formats/naming.h"

#include "common/formats/escape.h"
#include "common/types/error.h"
#include "common/types/suggest.h"

#include <string.h>

GStrv flow_naming_make_distinct(GStrv given, guint count) {
  GStrv names = g_new0(char *, count + 1);
  /* Each name that is taken, with the last suffix that a repeat of it was given. The file's own names come first, so
   * that no made-up name displaces one. */
  g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
  for (guint i = 0; given && i < count; i++) {
    if (*given[i] && !g_hash_table_contains(taken, given[i])) {
      names[i] = g_strdup(given[i]);
      g_hash_table_insert(taken, names[i], GUINT_TO_POINTER(1));
    }
  }
  for (guint i = 0; i < count; i++) {
    if (names[i])
      continue;
    names[i] = given && *given[i] ? g_strdup(given[i]) : g_strdup_printf("c%u", i);
    gpointer stem = NULL;
    gpointer suffix = NULL;
    g_hash_table_lookup_extended(taken, names[i], &stem, &suffix);
    while (g_hash_table_contains(taken, names[i])) {
      suffix = GUINT_TO_POINTER(GPOINTER_TO_UINT(suffix) + 1);
      g_hash_table_insert(taken, stem, suffix);
      g_free(names[i]);
      names[i] = g_strdup_printf("%s_%u", (char *)stem, GPOINTER_TO_UINT(suffix));
    }
    g_hash_table_insert(taken, names[i], GUINT_TO_POINTER(1));
  }
  return names;
}

gboolean flow_naming_fail_unknown(const char *subject, GStrv names, const char *name, const char *setting,
                                  GError **error) {
  const char *nearest = flow_suggest(name, (const char *const *)names, g_strv_length(names));
  g_autofree char *offered = nearest ? g_strdup(nearest) : g_strjoinv(", ", names);
  g_autofree char *shown = flow_escape_quote(offered, strlen(offered));
  return flow_fail(error, FLOW_ERROR_SETTING, "%s has no column '%s', which is in %s. %s %s%s", subject, name, setting,
                   nearest ? "Did you mean" : "Its columns are", shown, nearest ? "?" : ".");
}

gboolean flow_naming_check_known(const char *subject, GStrv names, GStrv wanted, const char *setting, GError **error) {
  g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
  for (guint i = 0; *wanted && names[i]; i++)
    g_hash_table_add(known, names[i]);
  for (guint i = 0; wanted[i]; i++)
    if (!g_hash_table_contains(known, wanted[i]))
      return flow_naming_fail_unknown(subject, names, wanted[i], setting, error);
  return TRUE;
}
