/* Stands for <math.h> and <float.h> in a user's kernel. NVRTC itself declares the functions, but not in std. */
#pragma once

#include "kernels/cuda/device/custom-basics.cuh"

/* The first is a constant expression, but not every NVRTC 12 has it. */
#if __CUDACC_VER_MAJOR__ != 12
#define FLOW_FLOAT_OF(bits) __builtin_bit_cast(float, bits)
#else
#define FLOW_FLOAT_OF(bits) __int_as_float(bits)
#endif
#define INFINITY FLOW_FLOAT_OF(0x7f800000)
#define NAN FLOW_FLOAT_OF(0x7fc00000)
#define HUGE_VAL ((double)INFINITY)
#define HUGE_VALF INFINITY

#define M_E 2.71828182845904523536
#define M_LOG2E 1.44269504088896340736
#define M_LOG10E 0.43429448190325182765
#define M_LN2 0.69314718055994530942
#define M_LN10 2.30258509299404568402
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.78539816339744830962
#define M_1_PI 0.31830988618379067154
#define M_2_PI 0.63661977236758134308
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440

#define FLT_MIN 0x1p-126F
#define FLT_MAX 0x1.fffffep127F
#define FLT_EPSILON 0x1p-23F
#define DBL_MIN 0x1p-1022
#define DBL_MAX 0x1.fffffffffffffp1023
#define DBL_EPSILON 0x1p-52

#define FLOW_IN_STD(name)                                                                                              \
  using ::name;                                                                                                        \
  using ::name##f;

namespace std {
using ::isfinite;
using ::isinf;
using ::isnan;
using ::signbit;
/* clang-format off */
FLOW_IN_STD(acos) FLOW_IN_STD(acosh) FLOW_IN_STD(asin) FLOW_IN_STD(asinh) FLOW_IN_STD(atan) FLOW_IN_STD(atan2)
FLOW_IN_STD(atanh) FLOW_IN_STD(cbrt) FLOW_IN_STD(ceil) FLOW_IN_STD(copysign) FLOW_IN_STD(cos) FLOW_IN_STD(cosh)
FLOW_IN_STD(erf) FLOW_IN_STD(erfc) FLOW_IN_STD(exp) FLOW_IN_STD(exp2) FLOW_IN_STD(expm1) FLOW_IN_STD(fabs)
FLOW_IN_STD(fdim) FLOW_IN_STD(floor) FLOW_IN_STD(fma) FLOW_IN_STD(fmax) FLOW_IN_STD(fmin) FLOW_IN_STD(fmod)
FLOW_IN_STD(frexp) FLOW_IN_STD(hypot) FLOW_IN_STD(ldexp) FLOW_IN_STD(lgamma) FLOW_IN_STD(llrint) FLOW_IN_STD(llround)
FLOW_IN_STD(log) FLOW_IN_STD(log10) FLOW_IN_STD(log1p) FLOW_IN_STD(log2) FLOW_IN_STD(lrint) FLOW_IN_STD(lround)
FLOW_IN_STD(modf) FLOW_IN_STD(nearbyint) FLOW_IN_STD(nextafter) FLOW_IN_STD(pow) FLOW_IN_STD(remainder)
FLOW_IN_STD(rint) FLOW_IN_STD(round) FLOW_IN_STD(sin) FLOW_IN_STD(sinh) FLOW_IN_STD(sqrt) FLOW_IN_STD(tan)
FLOW_IN_STD(tanh) FLOW_IN_STD(tgamma) FLOW_IN_STD(trunc)
} // namespace std
/* clang-format on */
