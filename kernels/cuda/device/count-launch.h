/* The parameters of count.cuh. Compiled as C for the host, and as CUDA C++. */
#ifndef FLOW_COUNT_LAUNCH_H
#define FLOW_COUNT_LAUNCH_H

#include "common/expr/scalar.h"

typedef struct {
  flow_u64 *totals;
  flow_u32 cells;
  flow_u32 copies; /* of each cell in shared memory: a power of two, up to a warp */
} FlowCountLaunch;

#endif
