/* For a build without the CUDA back end, in which there is no GPU to hold anything. */
#include "tests/check/gauges.h"

FlowGpuGauges flow_gauge_gpu(void) {
  return (FlowGpuGauges){0};
}

void flow_gauges_slow_builds(G_GNUC_UNUSED gulong microseconds) {}

void flow_gauges_start(void) {}
