/* Stands for profiler.c in a build without NVTX. */
#include "plugins/base/profiler.h"

atomic_bool flow_profiler_is_attached;

void flow_profiler_start(void) {}

void flow_profiler_begin_range(G_GNUC_UNUSED gpointer element) {}

void flow_profiler_end_range(void) {}
