/* The parameters of paint.cuh. Compiled as C for the host, and as CUDA C++. */
#ifndef FLOW_PAINT_LAUNCH_H
#define FLOW_PAINT_LAUNCH_H

#include "common/expr/scalar.h"

typedef struct {
  char *memory;
} FlowPaintLaunch;

#endif
