/* NVTX ranges round each element's work, by which a profiler such as Nsight Systems names what launched a kernel. */
#pragma once

#include <gst/gst.h>

#include <stdatomic.h>

G_BEGIN_DECLS

extern atomic_bool flow_profiler_is_attached;

/* Looks for a profiler, once in a process. */
void flow_profiler_start(void);
/* These two need one to be attached. */
void flow_profiler_begin_range(gpointer element);
void flow_profiler_end_range(void);

/* A range with the element's name, until the end of the block. With no profiler it costs a load and two branches. */
#define FLOW_PROFILE(element)                                                                                          \
  G_GNUC_UNUSED __attribute__((cleanup(flow_profiler_leave))) const gboolean is_profiled = flow_profiler_enter(element)

static inline gboolean flow_profiler_enter(gpointer element) {
  if (G_LIKELY(!atomic_load_explicit(&flow_profiler_is_attached, memory_order_acquire)))
    return FALSE;
  flow_profiler_begin_range(element);
  return TRUE;
}

static inline void flow_profiler_leave(const gboolean *has_range) {
  if (G_UNLIKELY(*has_range))
    flow_profiler_end_range();
}

G_END_DECLS
