/* The third parameter of sort-segments.cuh. Compiled as C for the host, and as CUDA C++. */
#ifndef FLOW_SORT_LAUNCH_H
#define FLOW_SORT_LAUNCH_H

#include "common/expr/scalar.h"

enum { FLOW_SORT_DIGIT_BITS = 8, FLOW_SORT_DIGITS = 1 << FLOW_SORT_DIGIT_BITS, FLOW_SORT_MOST_OUTPUTS = 16 };

typedef struct {
  char *outputs[FLOW_SORT_MOST_OUTPUTS];
  const flow_u64 *starts; /* of uneven segments */
  flow_i64 segments;
  flow_i64 share; /* a block takes the segments that start in this many rows */
} FlowSortLaunch;

#endif
