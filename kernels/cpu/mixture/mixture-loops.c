/* Makes the loops of typed-loops.h for both types. Unlike users' arithmetic, these fuse multiplications with additions
 * where the processor can. */
#include "kernels/cpu/mixture/mixture-loops.h"

#include <float.h>

#ifdef __FMA__
#include <immintrin.h>
#endif

#if defined(__AVX512F__)
#define VECTOR_BYTES 64
#define MULTIPLY_ADD(a, b, c) G_PASTE(_mm512_fmadd_, PACKED)(a, b, c)
#elif defined(__AVX2__) && defined(__FMA__)
#define VECTOR_BYTES 32
#define MULTIPLY_ADD(a, b, c) G_PASTE(_mm256_fmadd_, PACKED)(a, b, c)
#else
#define VECTOR_BYTES 16
#define MULTIPLY_ADD(a, b, c) ((a) * (b) + (c))
#endif

/* Vectors in hand at once, which hides the latency of arithmetic. */
enum { HAND = 4 };

#define Real flow_f32
#define Whole flow_i32
#define TYPE FLOW_TYPE_F32
#define GREATEST FLT_MAX
#define PACKED ps
#define TYPED(name) name##_f32
#include "kernels/cpu/mixture/typed-loops.h"

#define Real flow_f64
#define Whole flow_i64
#define TYPE FLOW_TYPE_F64
#define GREATEST DBL_MAX
#define PACKED pd
#define TYPED(name) name##_f64
#include "kernels/cpu/mixture/typed-loops.h" /* NOLINT(readability-duplicate-include) */

const FlowMixtureLoops G_PASTE(flow_mixture_loops_, FLOW_VARIANT) = {{score_f32, add_f32}, {score_f64, add_f64}};
