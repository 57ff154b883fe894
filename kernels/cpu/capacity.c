#include "kernels/cpu/capacity.h"

#include <string.h>

#define UNKNOWN ((guint64)1 << 52)

/* The number after `label` in a file. */
static guint64 read_number(const char *path, const char *label, guint64 fallback) {
  g_autofree char *text = NULL;
  const char *found = g_file_get_contents(path, &text, NULL, NULL) ? strstr(text, label) : NULL;
  if (!found)
    return fallback;
  char *end = NULL;
  guint64 number = g_ascii_strtoull(found + strlen(label), &end, 10);
  return end > found + strlen(label) ? number : fallback;
}

/* The least limit of a control group and those above it. A container may see only the root. */
static guint64 read_limits(const char *root, char *group, const char *file) {
  guint64 least = UNKNOWN;
  for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
    *end = '\0';
    g_autofree char *path = g_build_filename(root, group, file, NULL);
    guint64 limit = read_number(path, "", UNKNOWN);
    least = MIN(least, limit);
  }
  return least;
}

static guint64 find_limit(void) {
  g_autofree char *text = NULL;
  guint64 least = UNKNOWN;
  if (!g_file_get_contents("/proc/self/cgroup", &text, NULL, NULL))
    return least;
  g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
  for (char **line = lines; *line; line++) {
    g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
    guint64 limit = UNKNOWN;
    if (g_strv_length(fields) == 3 && !*fields[1])
      limit = read_limits("/sys/fs/cgroup", fields[2], "memory.max");
    else if (g_strv_length(fields) == 3 && g_str_equal(fields[1], "memory"))
      limit = read_limits("/sys/fs/cgroup/memory", fields[2], "memory.limit_in_bytes");
    least = MIN(least, limit);
  }
  return least;
}

FlowCapacity flow_capacity_measure(void) {
  guint64 resident = read_number("/proc/self/status", "RssAnon:", 0) * 1024;
  guint64 available = read_number("/proc/meminfo", "MemAvailable:", UNKNOWN / 1024) * 1024;
  guint64 swap = read_number("/proc/meminfo", "SwapFree:", 0) * 1024;
  guint64 limit = find_limit();
  guint64 most = MIN(resident + available + swap, limit);
  return (FlowCapacity){resident, most - most / 16};
}
