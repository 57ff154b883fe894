#include "common/batch/mixture.h"
#include "kernels/cpu/primitives.h"

const FlowMixtureMethods flow_cpu_mixture = {0};
