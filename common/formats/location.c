#include "common/formats/location.h"

#include "common/types/decimal.h"

#include <errno.h>
#include <string.h>

/* As many as Linux follows. */
enum { MOST_LINKS = 40 };

static int descriptor_in_name(const char *path) {
  static const char *const folders[] = {"/dev/fd/", "/proc/self/fd/"};
  guint64 number = 0;
  for (gsize i = 0; i < G_N_ELEMENTS(folders); i++)
    if (g_str_has_prefix(path, folders[i]) &&
        flow_decimal_parse_within(path + strlen(folders[i]), 0, G_MAXINT, &number))
      return (int)number;
  return -1;
}

char *flow_location_follow_links(const char *location) {
  char *path = g_strdup(location);
  for (int links = 0; links < MOST_LINKS && descriptor_in_name(path) < 0; links++) {
    g_autofree char *target = g_file_read_link(path, NULL);
    if (!target)
      break;
    g_autofree char *folder = g_path_get_dirname(path);
    g_free(path);
    path = g_path_is_absolute(target) ? g_steal_pointer(&target) : g_build_filename(folder, target, NULL);
  }
  return path;
}

int flow_location_descriptor(const char *location, int standard) {
  if (strcmp(location, "-") == 0)
    return standard;
  g_autofree char *path = flow_location_follow_links(location);
  return descriptor_in_name(path);
}

gboolean flow_location_fail(GError **error, FlowError code, const char *location) {
  int cause = errno;
  gboolean is_read = code == FLOW_ERROR_READ;
  const char *standard = is_read ? "standard input" : "standard output";
  g_autofree char *name = g_filename_display_name(strcmp(location, "-") == 0 ? standard : location);
  return flow_fail(error, is_read && cause == ENOENT ? FLOW_ERROR_NOT_FOUND : code, "Could not %s %s: %s.",
                   is_read ? "read" : "write", name, g_strerror(cause));
}
