/* What each graph operation computes for one row. This file is compiled as C, for the CPU back end and for constant
 * folding, and as CUDA C++ at the head of every generated kernel.
 *
 * Every function is total: none traps or has undefined behaviour, because rows that are null or filtered out are
 * computed like any other. Names are flow_<operation>_<operand type>; operations.h lists them. */
#ifndef FLOW_SCALAR_H
#define FLOW_SCALAR_H

#ifdef __CUDACC_RTC__
#define FLOW_INLINE static __device__ __forceinline__
#else
#include <math.h>
#include <string.h>
#define FLOW_INLINE static inline __attribute__((always_inline, unused))
#endif

typedef unsigned char flow_bool;
typedef signed char flow_i8;
typedef short flow_i16;
typedef int flow_i32;
typedef long long flow_i64;
typedef unsigned char flow_u8;
typedef unsigned short flow_u16;
typedef unsigned int flow_u32;
typedef unsigned long long flow_u64;
typedef float flow_f32;
typedef double flow_f64;

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define FLOW_UNARY(name, T, body)                                                                                      \
  FLOW_INLINE flow_##T flow_##name##_##T(flow_##T a) {                                                                 \
    return (flow_##T)(body);                                                                                           \
  }
#define FLOW_BINARY(name, T, body)                                                                                     \
  FLOW_INLINE flow_##T flow_##name##_##T(flow_##T a, flow_##T b) {                                                     \
    return (flow_##T)(body);                                                                                           \
  }
#define FLOW_TEST(name, T, body)                                                                                       \
  FLOW_INLINE flow_bool flow_##name##_##T(flow_##T a, flow_##T b) {                                                    \
    return (flow_bool)(body);                                                                                          \
  }

#define FLOW_REINTERPRET(To, From)                                                                                     \
  FLOW_INLINE flow_##To flow_##To##_from_bits(flow_##From a) {                                                         \
    flow_##To result;                                                                                                  \
    memcpy(&result, &a, sizeof result);                                                                                \
    return result;                                                                                                     \
  }
FLOW_REINTERPRET(f32, u32)
FLOW_REINTERPRET(u32, f32)
FLOW_REINTERPRET(f64, u64)
FLOW_REINTERPRET(u64, f64)

/* An unsigned integer as wide as a float, which sorts as it does, with every NaN as one value above all numbers.
 * Negative floats sort in the reverse order of their bits. */
#define FLOW_ORDER(T, Bits, Signed, width, nan)                                                                        \
  FLOW_INLINE flow_u64 flow_order_##T(flow_##T a) {                                                                    \
    const flow_##Bits bits = a == a ? flow_##Bits##_from_bits(a) : (nan);                                              \
    return bits ^ ((flow_##Bits)((flow_##Signed)bits >> ((width)-1)) | (flow_##Bits)1 << ((width)-1));                 \
  }                                                                                                                    \
  FLOW_INLINE flow_##T flow_from_order_##T(flow_u64 a) {                                                               \
    const flow_##Bits order = (flow_##Bits)a;                                                                          \
    return flow_##T##_from_bits(                                                                                       \
        order ^ ((flow_##Bits)((flow_##Signed) ~order >> ((width)-1)) | (flow_##Bits)1 << ((width)-1)));               \
  }
FLOW_ORDER(f32, u32, i32, 32, 0x7fc00000U)
FLOW_ORDER(f64, u64, i64, 64, 0x7ff8ULL << 48)

/* A float becomes an integer by truncating and saturating; NaN gives 0. */
#define FLOW_SATURATE(T, low, high)                                                                                    \
  FLOW_INLINE flow_##T flow_saturate_##T(flow_f64 a) {                                                                 \
    return (flow_##T)(a >= (flow_f64)(high) ? (high) : a > (flow_f64)(low) ? (flow_##T)a : a == a ? (low) : 0);        \
  }
FLOW_SATURATE(i8, -128, 127)
FLOW_SATURATE(i16, -32768, 32767)
FLOW_SATURATE(i32, -2147483647 - 1, 2147483647)
FLOW_SATURATE(i64, -9223372036854775807LL - 1, 9223372036854775807LL)
FLOW_SATURATE(u8, 0, 255)
FLOW_SATURATE(u16, 0, 65535)
FLOW_SATURATE(u32, 0U, 4294967295U)
FLOW_SATURATE(u64, 0ULL, 18446744073709551615ULL)

#define FLOW_COMPARISONS(T)                                                                                            \
  FLOW_TEST(equal, T, a == b)                                                                                          \
  FLOW_TEST(not_equal, T, a != b)                                                                                      \
  FLOW_TEST(less, T, a < b)                                                                                            \
  FLOW_TEST(less_equal, T, a <= b)

FLOW_UNARY(logical_not, bool, a ^ 1)
FLOW_BINARY(logical_and, bool, (a & b))
FLOW_BINARY(logical_or, bool, a | b)

/* Integers wrap. A shift by a count outside 0 to 63 shifts every bit out. */
#define FLOW_INTEGER_OPERATIONS(T)                                                                                     \
  FLOW_COMPARISONS(T)                                                                                                  \
  FLOW_UNARY(negate, T, 0 - (flow_u64)a)                                                                               \
  FLOW_BINARY(add, T, (flow_u64)a + (flow_u64)b)                                                                       \
  FLOW_BINARY(subtract, T, (flow_u64)a - (flow_u64)b)                                                                  \
  FLOW_BINARY(multiply, T, ((flow_u64)a) * ((flow_u64)b))                                                              \
  FLOW_BINARY(minimum, T, b < a ? b : a)                                                                               \
  FLOW_BINARY(maximum, T, b > a ? b : a)                                                                               \
  FLOW_UNARY(bit_not, T, ~a)                                                                                           \
  FLOW_BINARY(bit_and, T, (a & b))                                                                                     \
  FLOW_BINARY(bit_or, T, a | b)                                                                                        \
  FLOW_BINARY(bit_xor, T, a ^ b)                                                                                       \
  FLOW_BINARY(shift_left, T, (flow_u64)b < 64 ? (flow_u64)a << (b & 63) : 0)
FLOW_INTEGER_OPERATIONS(i64)
FLOW_INTEGER_OPERATIONS(u64)

FLOW_UNARY(absolute, i64, a < 0 ? flow_negate_i64(a) : a)
FLOW_UNARY(absolute, u64, a)
FLOW_BINARY(shift_right, i64, a >> ((flow_u64)b < 64 ? b : 63))
FLOW_BINARY(shift_right, u64, b < 64 ? a >> (b & 63) : 0)

/* Division floors, and by zero gives 0. */
FLOW_BINARY(floor_divide, u64, b ? a / b : 0)
FLOW_BINARY(modulo, u64, b ? a % b : 0)
FLOW_BINARY(floor_divide, i64, b == 0 ? 0 : b == -1 ? flow_negate_i64(a) : a / b - (a % b != 0 && (a ^ b) < 0))
FLOW_BINARY(modulo, i64, b == 0 || b == -1 ? 0 : a % b + (a % b != 0 && (a ^ b) < 0 ? b : 0))

FLOW_INLINE flow_u64 flow_integer_power_u64(flow_u64 base, flow_u64 exponent) {
  flow_u64 result = 1;
  for (; exponent; exponent >>= 1, base *= base)
    result *= exponent & 1 ? base : 1;
  return result;
}
/* A negative exponent gives the true result, truncated. */
FLOW_BINARY(integer_power, i64, b >= 0 || a == 1 || a == -1 ? flow_integer_power_u64((flow_u64)a, (flow_u64)b) : 0)

/* The finaliser of SplitMix64: a bijection whose output bits each depend on every input bit. */
FLOW_INLINE flow_u64 flow_mix_u64(flow_u64 a) {
  a = (a ^ (a >> 30)) * 0xbf58476d1ce4e5b9ULL;
  a = (a ^ (a >> 27)) * 0x94d049bb133111ebULL;
  return a ^ (a >> 31);
}

/* The Gregorian date of a count of days since 1970, as year * 512 + month * 32 + day, for the days that a timestamp
 * can hold. Years are counted from 1 March 1600, so that a leap day is the last day of its year. */
FLOW_INLINE flow_i64 flow_calendar_date_i64(flow_i64 days) {
  flow_u32 quarter_days = 4 * ((flow_u32)days + 135080) + 3;
  flow_u32 century = quarter_days / 146097;
  flow_u32 in_century = quarter_days % 146097 | 3;
  flow_u32 day_of_year = in_century % 1461 / 4;
  flow_u32 months = (5 * day_of_year + 2) / 153;
  flow_u32 day = day_of_year - (153 * months + 2) / 5 + 1;
  flow_u32 year = 1600 + 100 * century + in_century / 1461 + (months >= 10);
  flow_u32 date = year * 512 + (months >= 10 ? months - 9 : months + 3) * 32 + day;
  return date;
}

/* Functions of the maths library, named alike in C and CUDA, and within a few ULP of each other. */
/* clang-format off */
#define FLOW_UNARY_MATHS(X) \
  X(CBRT, cbrt) X(EXP, exp) X(EXPM1, expm1) X(LOG, log) X(LOG2, log2) X(LOG10, log10) X(LOG1P, log1p) X(SIN, sin) \
  X(COS, cos) X(TAN, tan) X(ASIN, asin) X(ACOS, acos) X(ATAN, atan) X(SINH, sinh) X(COSH, cosh) X(TANH, tanh) \
  X(ERF, erf) X(ERFC, erfc)
/* clang-format on */
#define FLOW_BINARY_MATHS(X) X(POW, pow) X(ATAN2, atan2) X(HYPOT, hypot)

#ifdef __CUDACC_RTC__
/* CUDA's may round the greatest number up to infinity, even where the other side is too short to count. */
template <typename T> FLOW_INLINE T flow_hypotenuse(T a, T b) {
  const T longer = fmax(fabs(a), fabs(b));
  return fabs(a) < longer * (T)0x1p-28 || fabs(b) < longer * (T)0x1p-28 ? longer : hypot(a, b);
}
#define hypot(a, b) flow_hypotenuse(a, b)
#define hypotf(a, b) flow_hypotenuse(a, b)
#endif

#define FLOW_DEFINE_UNARY_MATHS(NAME, name) FLOW_UNARY(name, f32, name##f(a)) FLOW_UNARY(name, f64, name(a))
#define FLOW_DEFINE_BINARY_MATHS(NAME, name) FLOW_BINARY(name, f32, name##f(a, b)) FLOW_BINARY(name, f64, name(a, b))
FLOW_UNARY_MATHS(FLOW_DEFINE_UNARY_MATHS)
FLOW_BINARY_MATHS(FLOW_DEFINE_BINARY_MATHS)

/* In `minimum` and `maximum` NaN ranks above every number. `floor_divide` and `modulo` agree with NumPy's. */
#define FLOW_FLOAT_OPERATIONS(T, f)                                                                                    \
  FLOW_COMPARISONS(T)                                                                                                  \
  FLOW_UNARY(negate, T, -a)                                                                                            \
  FLOW_UNARY(floor, T, floor##f(a))                                                                                    \
  FLOW_UNARY(ceil, T, ceil##f(a))                                                                                      \
  FLOW_UNARY(round, T, round##f(a))                                                                                    \
  FLOW_UNARY(sqrt, T, sqrt##f(a))                                                                                      \
  FLOW_BINARY(add, T, a + b)                                                                                           \
  FLOW_BINARY(subtract, T, a - b)                                                                                      \
  FLOW_BINARY(multiply, T, (a * b))                                                                                    \
  FLOW_BINARY(divide, T, a / b)                                                                                        \
  FLOW_BINARY(minimum, T, ((b < a) | (a != a)) ? b : a)                                                                \
  FLOW_BINARY(maximum, T, ((b > a) | (b != b)) ? b : a)                                                                \
  FLOW_INLINE flow_##T flow_modulo_##T(flow_##T a, flow_##T b) {                                                       \
    flow_##T rest = fmod##f(a, b);                                                                                     \
    return rest == 0 ? copysign##f((flow_##T)0, b) : (rest < 0) != (b < 0) ? rest + b : rest;                          \
  }                                                                                                                    \
  FLOW_INLINE flow_##T flow_floor_divide_##T(flow_##T a, flow_##T b) {                                                 \
    if (b == 0)                                                                                                        \
      return a / b;                                                                                                    \
    flow_##T rest = fmod##f(a, b);                                                                                     \
    flow_##T near = (a - rest) / b - (flow_##T)(rest != 0 && (rest < 0) != (b < 0));                                   \
    flow_##T below = floor##f(near);                                                                                   \
    return near == 0 ? copysign##f((flow_##T)0, a / b) : near - below > (flow_##T)0.5 ? below + 1 : below;             \
  }
FLOW_FLOAT_OPERATIONS(f32, f)
FLOW_FLOAT_OPERATIONS(f64, )
/* Not fabs(): CUDA 13.0's assembler takes `fabsf(a) >= 0` to be true even of NaN, and so may `(float)fabs(a) >= 0`. */
FLOW_UNARY(absolute, f32, flow_f32_from_bits(flow_u32_from_bits(a) << 1 >> 1))
FLOW_UNARY(absolute, f64, flow_f64_from_bits(flow_u64_from_bits(a) << 1 >> 1))
/* NOLINTEND(bugprone-macro-parentheses) */

/* The first place from `low` to before `high` whose u64 is not below `value`, else `high`. Those u64s must not fall.
 * Both bounds are first brought within the `length` that there are. */
FLOW_INLINE flow_i64 flow_search(const char *first, flow_i64 stride, flow_i64 length, flow_u64 value, flow_i64 low,
                                 flow_i64 high) {
  high = flow_maximum_i64(flow_minimum_i64(high, length), 0);
  low = flow_maximum_i64(flow_minimum_i64(low, high), 0);
  while (low < high) {
    flow_i64 middle = low + (high - low) / 2;
    flow_bool is_below = *(const flow_u64 *)(first + middle * stride) < value;
    low = is_below ? middle + 1 : low;
    high = is_below ? high : middle;
  }
  return low;
}

/* A selection records which rows a compaction kept. Each span of 256 input rows has five 64-bit words: the number of
 * rows kept before the span, then a bit for each row, lowest first, zero past the last row. */
enum { FLOW_SELECTION_SPAN = 256, FLOW_SELECTION_WORDS = 5 };

/* The input position of the kept row number `index`; some position in the last span if there is no such row. */
FLOW_INLINE flow_i64 flow_selected_position(const flow_u64 *selection, flow_i64 spans, flow_i64 index) {
  flow_i64 span = 0;
  for (flow_i64 end = spans; end - span > 1;) {
    flow_i64 middle = span + (end - span) / 2;
    if (selection[middle * FLOW_SELECTION_WORDS] <= (flow_u64)index)
      span = middle;
    else
      end = middle;
  }
  if (spans == 0)
    return 0;
  const flow_u64 *words = selection + span * FLOW_SELECTION_WORDS;
  flow_u64 skip = (flow_u64)index - words[0];
  int position = 0;
  for (int width = 64; width > 0;) {
    flow_u64 bits = words[1 + position / 64] >> position % 64 << (64 - width);
#ifdef __CUDACC_RTC__
    flow_u64 kept = (flow_u64)__popcll(bits);
#else
    flow_u64 kept = (flow_u64)__builtin_popcountll(bits);
#endif
    flow_bool beyond = kept <= skip && position + width < FLOW_SELECTION_SPAN;
    skip -= beyond ? kept : 0;
    position += beyond ? width : 0;
    width = beyond && width == 64 ? 64 : width / 2;
  }
  return span * FLOW_SELECTION_SPAN + position;
}

#endif
