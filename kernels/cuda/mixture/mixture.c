#include "common/batch/mixture.h"
#include "kernels/cuda/primitives.h"

const FlowMixtureMethods flow_cuda_mixture = {0};
