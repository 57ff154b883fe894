/* Where back ends report what they do. Nothing is measured unless an observer, the flowstats tracer, is set. */
#pragma once

#include "common/batch/device.h"

G_BEGIN_DECLS

typedef enum {
  FLOW_STAT_LAUNCH,      /* one pass of a kernel; `amount` is its rows */
  FLOW_STAT_TIME,        /* nanoseconds that a launch ran; on a GPU it comes later, from any thread */
  FLOW_STAT_COMPILATION, /* NVRTC compiled the kernel; nanoseconds */
  FLOW_STAT_CACHE_LOAD,  /* the kernel came from the disk cache; nanoseconds */
  FLOW_STAT_UPLOAD,      /* bytes of columns or tables */
  FLOW_STAT_DOWNLOAD,    /* bytes of columns */
  FLOW_STAT_WAIT,        /* the host waited for values or a size; nanoseconds */
  FLOW_STAT_THROTTLE,    /* the host was held back because it was far ahead of the GPU; nanoseconds */
} FlowStatKind;

/* `owner` lasts until the observer returns, and the other strings as long as the process. */
typedef struct {
  FlowStatKind kind;
  const FlowDevice *device;
  const char *owner;  /* the element that owns the stream */
  const char *kernel; /* "evaluate", "compact", "reduce", "keyed-reduce", "sort"...; NULL for transfers and waits */
  const char *trail;  /* the elements upstream that are fused into the kernel, joined by " ! ", or NULL */
  gint64 amount;
  gint64 began; /* of FLOW_STAT_TIME: nanoseconds on a clock of the device's own */
} FlowStat;

/* Called from any thread. */
typedef void (*FlowStatObserver)(const FlowStat *stat);

void flow_stats_set_observer(FlowStatObserver observer);
gboolean flow_stats_enabled(void);
void flow_stats_deliver(const FlowStat *stat);
void flow_stats_report(const FlowStream *stream, FlowStatKind kind, const char *kernel, const char *trail,
                       gint64 amount);
/* A monotonic clock in nanoseconds; 0 when nothing is observed. */
gint64 flow_stats_clock(void);

enum { FLOW_MOST_TRAILS = 1 << 16 };

/* A copy that lasts as long as the process, since views do not count references to their trails. A process may make
 * elements with new names for ever, so after FLOW_MOST_TRAILS different texts any other becomes "...". */
const char *flow_stats_keep_trail(const char *text);
/* `trail` with the stream's owner added, for a view to which the owner has deferred work; NULL when nothing is
 * observed. */
const char *flow_stats_extend_trail(const char *trail, const FlowStream *stream);

G_END_DECLS
