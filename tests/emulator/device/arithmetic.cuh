/* CUDA's arithmetic functions. Those of the maths library are the host's, so their last bits are not a GPU's. */
#pragma once

#define EMULATOR_UNARY(name)                                                                                           \
  extern "C" double name(double);                                                                                      \
  extern "C" float name##f(float);
#define EMULATOR_BINARY(name)                                                                                          \
  extern "C" double name(double, double);                                                                              \
  extern "C" float name##f(float, float);

/* clang-format off */
EMULATOR_UNARY(fabs) EMULATOR_UNARY(floor) EMULATOR_UNARY(ceil) EMULATOR_UNARY(round) EMULATOR_UNARY(sqrt)
EMULATOR_UNARY(cbrt) EMULATOR_UNARY(exp) EMULATOR_UNARY(expm1) EMULATOR_UNARY(log) EMULATOR_UNARY(log2)
EMULATOR_UNARY(log10) EMULATOR_UNARY(log1p) EMULATOR_UNARY(sin) EMULATOR_UNARY(cos) EMULATOR_UNARY(tan)
EMULATOR_UNARY(asin) EMULATOR_UNARY(acos) EMULATOR_UNARY(atan) EMULATOR_UNARY(sinh) EMULATOR_UNARY(cosh)
EMULATOR_UNARY(tanh) EMULATOR_UNARY(erf) EMULATOR_UNARY(erfc)
EMULATOR_BINARY(pow) EMULATOR_BINARY(atan2) EMULATOR_BINARY(hypot) EMULATOR_BINARY(fmod) EMULATOR_BINARY(fmax)
EMULATOR_BINARY(fmin) EMULATOR_BINARY(copysign)
    /* clang-format on */

    inline float fabs(float a) {
  return fabsf(a);
}
inline float fmax(float a, float b) {
  return fmaxf(a, b);
}
inline float hypot(float a, float b) {
  return hypotf(a, b);
}
inline float __expf(float a) {
  return expf(a);
}
extern "C" double fma(double, double, double);
extern "C" float fmaf(float, float, float);

/* Of integers. A signed and an unsigned one compare as unsigned. */
template <typename A, typename B, typename Both = decltype(A() | B())> Both min(A a, B b) {
  return (Both)a < (Both)b ? a : b;
}
template <typename A, typename B, typename Both = decltype(A() | B())> Both max(A a, B b) {
  return (Both)a > (Both)b ? a : b;
}

inline int __popc(unsigned bits) {
  return __builtin_popcount(bits);
}
inline int __popcll(unsigned long long bits) {
  return __builtin_popcountll(bits);
}
inline int __ffs(int bits) {
  return __builtin_ffs(bits);
}
inline int __double2loint(double value) {
  return (int)__builtin_bit_cast(long long, value);
}
inline int __double2hiint(double value) {
  return (int)(__builtin_bit_cast(long long, value) >> 32);
}
