#include "common/batch/sorting.h"
#include "kernels/cpu/primitives.h"

const FlowSortingMethods flow_cpu_sorting = {0};
