#include "common/batch/sorting.h"
#include "kernels/cuda/primitives.h"

const FlowSortingMethods flow_cuda_sorting = {0};
