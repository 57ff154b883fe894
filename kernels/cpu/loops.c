/* A loop for each row-wise operation and type, generated from the tables of operations.h. A strip has a fixed length
 * and unaliased pointers, which is all that the compiler needs in order to vectorise it. */
#include "kernels/cpu/loops.h"

#include "kernels/cpu/divisor.h"

/* NOLINTBEGIN(bugprone-macro-parentheses) */

/* Defines a FlowLoop whose rows are `value`, an expression of as many of a, b and c as it has operands. */
#define LOOP(name, arity, Result, First, Other, value)                                                                 \
  FLOW_INLINE void name##_strip(Result *restrict target, const First *restrict firsts, const Other *restrict seconds,  \
                                const Other *restrict thirds) {                                                        \
    for (gsize lane = 0; lane < FLOW_STRIP_ROWS; lane++) {                                                             \
      First a = firsts[lane];                                                                                          \
      G_GNUC_UNUSED Other b = arity > 1 ? seconds[lane] : 0;                                                           \
      G_GNUC_UNUSED Other c = arity > 2 ? thirds[lane] : 0;                                                            \
      target[lane] = (Result)(value);                                                                                  \
    }                                                                                                                  \
  }                                                                                                                    \
  G_GNUC_UNUSED static void name(void *target, const FlowVector *operands, gsize rows) {                               \
    FlowVector first = operands[0];                                                                                    \
    FlowVector second = operands[arity > 1];                                                                           \
    FlowVector third = operands[arity - 1];                                                                            \
    for (gsize row = 0; row < rows; row += FLOW_STRIP_ROWS)                                                            \
      name##_strip((Result *)target + row, FLOW_VECTOR_AT(First, first, row), FLOW_VECTOR_AT(Other, second, row),      \
                   FLOW_VECTOR_AT(Other, third, row));                                                                 \
  }

#define UNARY(TYPE, T, name) LOOP(name##_##T, 1, flow_##T, flow_##T, flow_##T, flow_##name##_##T(a))
#define BINARY(TYPE, T, name) LOOP(name##_##T, 2, flow_##T, flow_##T, flow_##T, flow_##name##_##T(a, b))
#define COMPARISON(TYPE, T, name) LOOP(name##_##T, 2, flow_bool, flow_##T, flow_##T, flow_##name##_##T(a, b))
#define DEFINE_UNARY(NAME, name, domain) FLOW_DOMAIN_##domain(UNARY, name)
#define DEFINE_BINARY(NAME, name, domain) FLOW_DOMAIN_##domain(BINARY, name)
#define DEFINE_COMPARISON(NAME, name, domain) FLOW_DOMAIN_##domain(COMPARISON, name)
FLOW_UNARY_OPERATIONS(DEFINE_UNARY)
FLOW_BINARY_OPERATIONS(DEFINE_BINARY)
FLOW_COMPARISON_OPERATIONS(DEFINE_COMPARISON)

#define CHOICE(T, ...) LOOP(choose_##T, 3, flow_##T, flow_bool, flow_##T, a ? b : c)
FLOW_EACH_SIZE(CHOICE, )

/* Maths functions. Those of libmvec are named by the x86-64 vector function ABI. */
#ifdef FLOW_HAVE_LIBMVEC
#if defined(__AVX512F__)
#define VECTOR_BYTES 64
#define SYMBOL_f32(arguments, name) "_ZGVeN16" arguments "_" #name "f"
#define SYMBOL_f64(arguments, name) "_ZGVeN8" arguments "_" #name
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#define SYMBOL_f32(arguments, name) "_ZGVdN8" arguments "_" #name "f"
#define SYMBOL_f64(arguments, name) "_ZGVdN4" arguments "_" #name
#else
#define VECTOR_BYTES 16
#define SYMBOL_f32(arguments, name) "_ZGVbN4" arguments "_" #name "f"
#define SYMBOL_f64(arguments, name) "_ZGVbN2" arguments "_" #name
#endif

typedef flow_f32 lanes_f32 __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(flow_f32)), may_alias));
typedef flow_f64 lanes_f64 __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(flow_f64)), may_alias));

#define LANES(T, operand) (*(const lanes_##T *)FLOW_VECTOR_AT(flow_##T, operands[operand], row))
#define MATHS_LOOP(T, name, ...)                                                                                       \
  G_GNUC_UNUSED static void name##_##T(void *target, const FlowVector *operands, gsize rows) {                         \
    for (gsize row = 0; row < rows; row += VECTOR_BYTES / sizeof(flow_##T))                                            \
      *(lanes_##T *)((flow_##T *)target + row) = flow_libmvec_##name##_##T(__VA_ARGS__);                               \
  }
#define UNARY_MATHS(TYPE, T, name)                                                                                     \
  extern lanes_##T flow_libmvec_##name##_##T(lanes_##T) __asm__(SYMBOL_##T("v", name));                                \
  MATHS_LOOP(T, name, LANES(T, 0))
#define BINARY_MATHS(TYPE, T, name)                                                                                    \
  extern lanes_##T flow_libmvec_##name##_##T(lanes_##T, lanes_##T) __asm__(SYMBOL_##T("vv", name));                    \
  MATHS_LOOP(T, name, LANES(T, 0), LANES(T, 1))
#else
#define UNARY_MATHS UNARY
#define BINARY_MATHS BINARY
#endif

#define DEFINE_UNARY_MATHS(NAME, name) FLOW_DOMAIN_FLOAT(UNARY_MATHS, name)
#define DEFINE_BINARY_MATHS(NAME, name) FLOW_DOMAIN_FLOAT(BINARY_MATHS, name)
FLOW_UNARY_MATHS(DEFINE_UNARY_MATHS)
FLOW_BINARY_MATHS(DEFINE_BINARY_MATHS)

/* Casts. X(TYPE, type, kind, unsigned type of the same size) */
/* clang-format off */
#define EACH_TYPE(X) \
  X(BOOL, bool, INTEGER, u8) X(I8, i8, INTEGER, u8) X(I16, i16, INTEGER, u16) X(I32, i32, INTEGER, u32) \
  X(I64, i64, INTEGER, u64) X(U8, u8, INTEGER, u8) X(U16, u16, INTEGER, u16) X(U32, u32, INTEGER, u32) \
  X(U64, u64, INTEGER, u64) X(F32, f32, FLOAT, u32) X(F64, f64, FLOAT, u64)
#define EACH_INTEGER(X, ...) \
  X(I8, i8, __VA_ARGS__) X(I16, i16, __VA_ARGS__) X(I32, i32, __VA_ARGS__) X(I64, i64, __VA_ARGS__) \
  X(U8, u8, __VA_ARGS__) X(U16, u16, __VA_ARGS__) X(U32, u32, __VA_ARGS__) X(U64, u64, __VA_ARGS__)
/* clang-format on */

#define CAST(To, From, value) LOOP(cast_##From##_##To, 1, flow_##To, flow_##From, flow_##From, value)
#define CONVERT(TO, To, From) CAST(To, From, a)
#define INTEGER_TO_INTEGER CONVERT
#define FLOAT_TO_INTEGER(TO, To, From) CAST(To, From, flow_saturate_##To(a))
#define DEFINE_CASTS(FROM, From, kind, ...)                                                                            \
  CAST(bool, From, a != 0) EACH_INTEGER(kind##_TO_INTEGER, From) FLOW_DOMAIN_FLOAT(CONVERT, From)
EACH_TYPE(DEFINE_CASTS) /* NOLINT(bugprone-signed-char-misuse,cert-str34-c): an i8 is a number */

#define ORDERS(TYPE, T, ...)                                                                                           \
  LOOP(order_##T, 1, flow_u64, flow_##T, flow_##T, flow_order_##T(a))                                                  \
  LOOP(from_order_##T, 1, flow_##T, flow_u64, flow_u64, flow_from_order_##T(a))
FLOW_DOMAIN_FLOAT(ORDERS, )

/* Before AVX-512 there are no vector instructions that multiply or convert 64-bit integers, and none ever divide them.
 * The quotient of two narrow ones is never so near a whole number that an f64 rounds to it. */
FLOW_INLINE flow_i64 narrow_product(flow_i64 a, flow_i64 b) {
  return (flow_i64)(flow_i32)a * (flow_i32)b;
}

FLOW_INLINE flow_i32 narrow_quotient(flow_i32 a, flow_i32 b) {
  return (flow_i32)floor((flow_f64)(b ? a : 0) / (b ? b : 1));
}

FLOW_INLINE flow_i32 narrow_remainder(flow_i32 a, flow_i32 b) {
  return b ? (flow_i32)((flow_u32)a - (flow_u32)narrow_quotient(a, b) * (flow_u32)b) : 0;
}

LOOP(narrow_multiply, 2, flow_i64, flow_i64, flow_i64, narrow_product(a, b))
LOOP(narrow_floor_divide, 2, flow_i64, flow_i64, flow_i64, narrow_quotient((flow_i32)a, (flow_i32)b))
LOOP(narrow_modulo, 2, flow_i64, flow_i64, flow_i64, narrow_remainder((flow_i32)a, (flow_i32)b))
LOOP(narrow_to_f32, 1, flow_f32, flow_i64, flow_i64, (flow_i32)a)
LOOP(narrow_to_f64, 1, flow_f64, flow_i64, flow_i64, (flow_i32)a)

/* For a negative a, a // b is ~(~a // b). */
FLOW_INLINE flow_u64 find_quotient(FlowType type, FlowDivisor divisor, flow_u64 dividend) {
  flow_u64 sign = type == FLOW_TYPE_I64 ? (flow_u64)((flow_i64)dividend >> 63) : 0;
  return flow_divisor_divide(divisor, dividend ^ sign) ^ sign;
}

/* Whether a strip's values all lie between its first and its last. */
FLOW_INLINE gboolean lies_between_ends(FlowType type, const flow_u64 *strip) {
  flow_u64 sign = type == FLOW_TYPE_I64 ? (flow_u64)1 << 63 : 0;
  flow_u64 width = strip[FLOW_STRIP_ROWS - 1] - strip[0];
  flow_u64 outside = (strip[FLOW_STRIP_ROWS - 1] ^ sign) < (strip[0] ^ sign);
  for (gsize lane = 0; lane < FLOW_STRIP_ROWS; lane++)
    outside |= 0 - (flow_u64)(strip[lane] - strip[0] > width);
  return !outside;
}

/* Divides by a reciprocal if the divisor is positive and the same for every row. Times and counts often give a whole
 * strip one quotient. */
FLOW_INLINE void divide(FlowOp op, FlowType type, FlowLoop otherwise, flow_u64 *restrict target,
                        const FlowVector *operands, gsize rows) {
  flow_u64 value = *(const flow_u64 *)operands[1].data;
  if (operands[1].mask || (flow_i64)value <= 0) {
    otherwise(target, operands, rows);
    return;
  }
  FlowDivisor divisor = flow_divisor_of(value);
  for (gsize row = 0; row < rows; row += FLOW_STRIP_ROWS, target += FLOW_STRIP_ROWS) {
    const flow_u64 *strip = FLOW_VECTOR_AT(flow_u64, operands[0], row);
    flow_u64 first = find_quotient(type, divisor, strip[0]);
    if (first == find_quotient(type, divisor, strip[FLOW_STRIP_ROWS - 1]) && lies_between_ends(type, strip))
      for (gsize lane = 0; lane < FLOW_STRIP_ROWS; lane++)
        target[lane] = op == FLOW_OP_MODULO ? strip[lane] - first * value : first;
    else
      for (gsize lane = 0; lane < FLOW_STRIP_ROWS; lane++) {
        flow_u64 quotient = find_quotient(type, divisor, strip[lane]);
        target[lane] = op == FLOW_OP_MODULO ? strip[lane] - quotient * value : quotient;
      }
  }
}

#define DIVISION(TYPE, T, NAME, name)                                                                                  \
  static void fast_##name##_##T(void *target, const FlowVector *operands, gsize rows) {                                \
    divide(FLOW_OP_##NAME, FLOW_TYPE_##TYPE, name##_##T, target, operands, rows);                                      \
  }
FLOW_DOMAIN_INTEGER(DIVISION, FLOOR_DIVIDE, floor_divide)
FLOW_DOMAIN_INTEGER(DIVISION, MODULO, modulo)

/* libmvec's misses some powers of ten, such as 1e7, and so floor(log10(x)) would too. */
LOOP(exact_log10_f64, 1, flow_f64, flow_f64, flow_f64, flow_log10_f64(a))

/* The library's cube root of 27 is not 3. A step of Newton's method mends that. */
FLOW_INLINE flow_f64 refine_cube_root(flow_f64 cube, flow_f64 root) {
  flow_f64 step = (root - cube / (root * root)) / 3;
  return isnan(step) ? root : root - step;
}

#define CUBE_ROOT(TYPE, T, ...)                                                                                        \
  LOOP(refine_cbrt_##T, 2, flow_##T, flow_##T, flow_##T, refine_cube_root(a, b))                                       \
  static void exact_cbrt_##T(void *target, const FlowVector *operands, gsize rows) {                                   \
    flow_##T roots[FLOW_BLOCK_ROWS];                                                                                   \
    cbrt_##T(roots, operands, rows);                                                                                   \
    refine_cbrt_##T(target, (FlowVector[]){operands[0], flow_vector_varying(roots)}, rows);                            \
  }
FLOW_DOMAIN_FLOAT(CUBE_ROOT, )

/* The table takes these in place of the generated loops. */
#define floor_divide_i64 fast_floor_divide_i64
#define floor_divide_u64 fast_floor_divide_u64
#define modulo_i64 fast_modulo_i64
#define modulo_u64 fast_modulo_u64
#define log10_f64 exact_log10_f64
#define cbrt_f32 exact_cbrt_f32
#define cbrt_f64 exact_cbrt_f64

#define ENTRY(TYPE, T, NAME, name) [FLOW_OP_##NAME][FLOW_TYPE_##TYPE] = name##_##T,
#define ENTRIES(NAME, name, domain) FLOW_DOMAIN_##domain(ENTRY, NAME, name)
#define MATHS_ENTRIES(NAME, name) ENTRIES(NAME, name, FLOAT)
#define CHOICE_ENTRY(TYPE, T, kind, Bits) ENTRY(TYPE, Bits, IF, choose)
#define CAST_ENTRY(TO, To, FROM, From) [FLOW_TYPE_##FROM][FLOW_TYPE_##TO] = cast_##From##_##To,
#define CAST_ENTRIES(FROM, From, ...)                                                                                  \
  FLOW_DOMAIN_BOOL(CAST_ENTRY, FROM, From)                                                                             \
  EACH_INTEGER(CAST_ENTRY, FROM, From) FLOW_DOMAIN_FLOAT(CAST_ENTRY, FROM, From)

/* clang-format off */
const FlowLoops G_PASTE(flow_loops_, FLOW_VARIANT) = {
    .operations = {
        FLOW_UNARY_OPERATIONS(ENTRIES)
        FLOW_BINARY_OPERATIONS(ENTRIES)
        FLOW_COMPARISON_OPERATIONS(ENTRIES)
        FLOW_UNARY_MATHS(MATHS_ENTRIES)
        FLOW_BINARY_MATHS(MATHS_ENTRIES)
        EACH_TYPE(CHOICE_ENTRY)
        ENTRIES(ORDER, order, FLOAT)
    },
    .casts = {EACH_TYPE(CAST_ENTRIES)},
    .from_orders = {[FLOW_TYPE_F32] = from_order_f32, [FLOW_TYPE_F64] = from_order_f64},
    .narrow_operations = {
        [FLOW_OP_MULTIPLY] = narrow_multiply,
        [FLOW_OP_FLOOR_DIVIDE] = narrow_floor_divide,
        [FLOW_OP_MODULO] = narrow_modulo,
    },
    .narrow_casts = {[FLOW_TYPE_F32] = narrow_to_f32, [FLOW_TYPE_F64] = narrow_to_f64},
};
/* clang-format on */

/* NOLINTEND(bugprone-macro-parentheses) */
