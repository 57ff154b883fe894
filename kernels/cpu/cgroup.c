#include "kernels/cpu/cgroup.h"

#include <math.h>
#include <string.h>

double flow_cgroup_find_limit(const char *controller, FlowLimitReader read_limit) {
  double least = INFINITY;
  g_autofree char *text = NULL;
  g_auto(GStrv) lines = g_strsplit(g_file_get_contents("/proc/self/cgroup", &text, NULL, NULL) ? text : "", "\n", -1);
  for (char **line = lines; *line; line++) {
    g_auto(GStrv) fields = g_strsplit(*line, ":", 3); /* number:controllers:group */
    if (g_strv_length(fields) < 3)
      continue;
    g_auto(GStrv) controllers = g_strsplit(fields[1], ",", -1);
    gboolean is_unified = !*controllers;
    if (!is_unified && !g_strv_contains((const char *const *)controllers, controller))
      continue;
    /* A container may see only the root. */
    char *group = fields[2];
    for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
      *end = '\0';
      g_autofree char *folder = g_build_filename("/sys/fs/cgroup", is_unified ? "" : controller, group, NULL);
      least = fmin(least, read_limit(folder, is_unified));
    }
  }
  return least;
}
