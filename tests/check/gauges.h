/* What the process holds, on the host and on the test device. Unlike a leak checker, these also see what stays
 * reachable. */
#pragma once

#include <gst/check/gstcheck.h>

/* The bytes that have been allocated and not freed. */
gint64 flow_gauge_heap(void);

/* Counted from the calls to the driver since flow_gauges_start(); all 0 on the CPU. */
typedef struct {
  gint64 builds;                     /* modules ever loaded, whether compiled or from the disk cache */
  gint64 modules, streams;           /* that exist */
  gint64 bytes;                      /* of device memory that has not been freed */
  gint64 pool_bytes;                 /* in use, by the driver's own account; 0 on the emulator */
  gint64 pinned_bytes, events;       /* that exist and do not wait in one of the GPU's pools */
  gint64 pooled_bytes, stream_users; /* pinned memory in those pools; elements that hold a stream */
} FlowGpuGauges;

/* Waits for the device first. */
FlowGpuGauges flow_gauge_gpu(void);
/* Makes each build last this much longer, so that other threads meet it. */
void flow_gauges_slow_builds(gulong microseconds);
/* Before anything has used the test device. */
void flow_gauges_start(void);

/* Starts the program again, if need be, without the allocators' caches, which would count as in use. */
void flow_gauges_exec_without_caches(char **argv);

#define FLOW_GAUGED_MAIN(name)                                                                                         \
  int main(int argc, char **argv) {                                                                                    \
    flow_gauges_exec_without_caches(argv);                                                                             \
    gst_check_init(&argc, &argv);                                                                                      \
    flow_gauges_start();                                                                                               \
    return gst_check_run_suite(name##_suite(), #name, __FILE__);                                                       \
  }
