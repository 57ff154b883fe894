/* Stands for <stdint.h> and <limits.h> in a user's kernel. The types are those that libcu++ gives under NVRTC, so that
 * a file may include both. */
#pragma once

#include "kernels/cuda/device/custom-basics.cuh"

#define FLOW_DECLARE_INTEGERS(name, type)                                                                              \
  typedef signed type name;                                                                                            \
  typedef unsigned type u##name;                                                                                       \
  namespace std {                                                                                                      \
  using ::name;                                                                                                        \
  using ::u##name;                                                                                                     \
  }
FLOW_DECLARE_INTEGERS(int8_t, char)
FLOW_DECLARE_INTEGERS(int16_t, short)
FLOW_DECLARE_INTEGERS(int32_t, int)
FLOW_DECLARE_INTEGERS(int64_t, long long)
FLOW_DECLARE_INTEGERS(intptr_t, long long)
FLOW_DECLARE_INTEGERS(intmax_t, long long)

#define CHAR_BIT 8
#define SCHAR_MIN (-SCHAR_MAX - 1)
#define SCHAR_MAX 127
#define UCHAR_MAX 255
#define SHRT_MIN (-SHRT_MAX - 1)
#define SHRT_MAX 32767
#define USHRT_MAX 65535
#define INT_MIN (-INT_MAX - 1)
#define INT_MAX 2147483647
#define UINT_MAX 4294967295U
#define LONG_MIN (-LONG_MAX - 1)
#define LONG_MAX 9223372036854775807L
#define ULONG_MAX 18446744073709551615UL
#define LLONG_MIN (-LLONG_MAX - 1)
#define LLONG_MAX 9223372036854775807LL
#define ULLONG_MAX 18446744073709551615ULL

#define INT8_MIN SCHAR_MIN
#define INT8_MAX SCHAR_MAX
#define UINT8_MAX UCHAR_MAX
#define INT16_MIN SHRT_MIN
#define INT16_MAX SHRT_MAX
#define UINT16_MAX USHRT_MAX
#define INT32_MIN INT_MIN
#define INT32_MAX INT_MAX
#define UINT32_MAX UINT_MAX
#define INT64_MIN LLONG_MIN
#define INT64_MAX LLONG_MAX
#define UINT64_MAX ULLONG_MAX
#define SIZE_MAX ULONG_MAX

#define INT32_C(value) value
#define UINT32_C(value) value##U
#define INT64_C(value) value##LL
#define UINT64_C(value) value##ULL
