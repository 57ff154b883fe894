#include "common/batch/counting.h"
#include "kernels/cuda/primitives.h"

const FlowCountingMethods flow_cuda_counting = {0};
