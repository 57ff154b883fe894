#include "common/batch/stats.h"

#include <stdatomic.h>
#include <time.h>

static _Atomic FlowStatObserver observer;

void flow_stats_set_observer(FlowStatObserver new_observer) {
  observer = new_observer;
}

gboolean flow_stats_enabled(void) {
  return observer != NULL;
}

void flow_stats_deliver(const FlowStat *stat) {
  FlowStatObserver current = observer;
  if (current)
    current(stat);
}

void flow_stats_report(const FlowStream *stream, FlowStatKind kind, const char *kernel, const char *trail,
                       gint64 amount) {
  flow_stats_deliver(&(FlowStat){kind, stream->device, stream->owner, kernel, trail, .amount = amount});
}

gint64 flow_stats_clock(void) {
  struct timespec now = {0};
  if (flow_stats_enabled())
    clock_gettime(CLOCK_MONOTONIC, &now);
  return (gint64)now.tv_sec * 1000000000 + now.tv_nsec;
}

const char *flow_stats_keep_trail(const char *text) {
  static GMutex lock;
  static GHashTable *trails;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
  if (!trails)
    trails = g_hash_table_new(g_str_hash, g_str_equal);
  char *kept = g_hash_table_lookup(trails, text);
  if (!kept && g_hash_table_size(trails) < FLOW_MOST_TRAILS) {
    kept = g_strdup(text);
    g_hash_table_add(trails, kept);
  }
  return kept ? kept : "...";
}

const char *flow_stats_extend_trail(const char *trail, const FlowStream *stream) {
  if (!flow_stats_enabled())
    return NULL;
  if (!trail)
    return flow_stats_keep_trail(stream->owner);
  g_autofree char *longer = g_strconcat(trail, " ! ", stream->owner, NULL);
  return flow_stats_keep_trail(longer);
}
