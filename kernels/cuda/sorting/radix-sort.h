/* CUB's radix sort, which nvcc compiles ahead of time. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
  void *scratch; /* if NULL, only `scratch_bytes` is set */
  size_t scratch_bytes;
  const uint64_t *keys;
  uint64_t *sorted_keys;
  const int64_t *values;
  int64_t *sorted_values;
  int64_t rows;
  int bits;
  void *stream; /* a CUstream of the current context */
} FlowRadixSort;

/* Stable. Returns NULL, or CUDA's description of the failure. */
const char *flow_radix_sort(FlowRadixSort *sort);

#ifdef __cplusplus
}
#endif
