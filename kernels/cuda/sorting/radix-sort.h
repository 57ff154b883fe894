/* CUB's radix sort, which nvcc compiles ahead of time. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The type of the keys, and of the values if there are any. Each kind takes seconds to compile. All but the first have
 * fewer than 2^32 rows. */
typedef enum {
  FLOW_RADIX_U64_WITH_I64,
  FLOW_RADIX_U64_WITH_U32,
  FLOW_RADIX_U32_WITH_I64,
  FLOW_RADIX_U32_WITH_U32,
  FLOW_RADIX_U32,
  FLOW_RADIX_I32,
  FLOW_RADIX_F32,
  FLOW_RADIX_F64,
} FlowRadixKind;

static inline size_t flow_radix_key_size(FlowRadixKind kind) {
  const int is_wide = kind == FLOW_RADIX_U64_WITH_I64 || kind == FLOW_RADIX_U64_WITH_U32 || kind == FLOW_RADIX_F64;
  return is_wide ? sizeof(uint64_t) : sizeof(uint32_t);
}

/* 0 if there are none. */
static inline size_t flow_radix_value_size(FlowRadixKind kind) {
  if (kind == FLOW_RADIX_U64_WITH_I64 || kind == FLOW_RADIX_U32_WITH_I64)
    return sizeof(int64_t);
  return kind == FLOW_RADIX_U64_WITH_U32 || kind == FLOW_RADIX_U32_WITH_U32 ? sizeof(uint32_t) : 0;
}

typedef struct {
  FlowRadixKind kind;
  void *scratch; /* if NULL, only `scratch_bytes` is set */
  size_t scratch_bytes;
  const void *keys, *values;
  void *sorted_keys, *sorted_values;
  int64_t rows;
  int bits;
  void *stream; /* a CUstream of the current context */
} FlowRadixSort;

/* Stable. Returns NULL, or CUDA's description of the failure. */
const char *flow_radix_sort(FlowRadixSort *sort);

#ifdef __cplusplus
}
#endif
