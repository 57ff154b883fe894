/* What NVRTC declares by itself, and only users' kernels need. It comes before each of those. */
#pragma once

#define __host__
#define __trap emulator_trap

typedef __SIZE_TYPE__ size_t;
typedef __PTRDIFF_TYPE__ ptrdiff_t;

#undef memcpy
extern "C" void *memcpy(void *, const void *, size_t);
extern "C" void *memset(void *, int, size_t);
extern "C" int printf(const char *, ...);

#define EMULATOR_GENERIC(name, result)                                                                                 \
  template <typename T> auto name(T a) {                                                                               \
    return result;                                                                                                     \
  }
#define EMULATOR_ROUNDING(name, type)                                                                                  \
  extern "C" type name(double);                                                                                        \
  extern "C" type name##f(float);
#define EMULATOR_WITH(name, double_type, float_type)                                                                   \
  extern "C" double name(double, double_type);                                                                         \
  extern "C" float name##f(float, float_type);

/* clang-format off */
EMULATOR_GENERIC(abs, a < 0 ? -a : a) EMULATOR_GENERIC(signbit, __builtin_signbit(a) != 0)
EMULATOR_GENERIC(isnan, __builtin_isnan(a) != 0) EMULATOR_GENERIC(isinf, __builtin_isinf(a) != 0)
EMULATOR_GENERIC(isfinite, __builtin_isfinite(a) != 0)
EMULATOR_UNARY(acosh) EMULATOR_UNARY(asinh) EMULATOR_UNARY(atanh) EMULATOR_UNARY(exp2) EMULATOR_UNARY(lgamma)
EMULATOR_UNARY(tgamma) EMULATOR_UNARY(nearbyint) EMULATOR_UNARY(rint) EMULATOR_UNARY(trunc)
EMULATOR_BINARY(fdim) EMULATOR_BINARY(nextafter) EMULATOR_BINARY(remainder)
EMULATOR_ROUNDING(lrint, long) EMULATOR_ROUNDING(lround, long)
EMULATOR_ROUNDING(llrint, long long) EMULATOR_ROUNDING(llround, long long)
EMULATOR_WITH(frexp, int *, int *) EMULATOR_WITH(ldexp, int, int) EMULATOR_WITH(modf, double *, float *)
