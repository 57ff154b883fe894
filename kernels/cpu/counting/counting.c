#include "common/batch/counting.h"
#include "kernels/cpu/primitives.h"

const FlowCountingMethods flow_cpu_counting = {0};
