#include "kernels/cpu/capacity.h"

#include "kernels/cpu/cgroup.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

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

static double read_memory_limit(const char *folder, gboolean is_unified) {
  g_autofree char *path = g_build_filename(folder, is_unified ? "memory.max" : "memory.limit_in_bytes", NULL);
  return (double)read_number(path, "", UNKNOWN);
}

static guint64 find_group_limit(void) {
  return (guint64)fmin(flow_cgroup_find_limit("memory", read_memory_limit), (double)UNKNOWN);
}

FlowCapacity flow_capacity_measure(void) {
  guint64 resident = read_number("/proc/self/status", "RssAnon:", 0) * 1024;
  guint64 available = read_number("/proc/meminfo", "MemAvailable:", UNKNOWN / 1024) * 1024;
  guint64 swap = read_number("/proc/meminfo", "SwapFree:", 0) * 1024;
  guint64 limit = find_group_limit();
  guint64 most = MIN(resident + available + swap, limit);
  return (FlowCapacity){resident, most - most / 16};
}

guint64 flow_capacity_total(void) {
  static gsize total;
  if (g_once_init_enter(&total)) {
    guint64 physical = (guint64)sysconf(_SC_PHYS_PAGES) * (guint64)sysconf(_SC_PAGESIZE);
    guint64 limit = find_group_limit();
    g_once_init_leave(&total, MAX(MIN(physical, limit), 1));
  }
  return total;
}
