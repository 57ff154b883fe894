/* What the kernels that read a mixture's points share. The generated text defines FLOW_REAL, FLOW_DIMENSIONS,
 * FLOW_IS_FULL and FLOW_POINT_ROOTS. */
#pragma once

#include "kernels/cuda/device/mixture-launch.h"
#include "kernels/cuda/device/rows.cuh"

using Real = FLOW_REAL;
constexpr int DIMENSIONS = FLOW_DIMENSIONS;
constexpr bool IS_FULL = FLOW_IS_FULL;
constexpr int MATRIX = IS_FULL ? DIMENSIONS * (DIMENSIONS + 1) / 2 : DIMENSIONS;

struct Point {
  Real at[DIMENSIONS];
};

/* Places in a component's table. */
enum { CENTRE = 0, OFFSET = DIMENSIONS, WHITENING = 2 * DIMENSIONS, PEAK = WHITENING + MATRIX };

struct alignas(16) Table {
  Real values[PEAK + 1];

  Real operator[](int place) const { return values[place]; }
};

/* A table that is read as it is needed. The compiler loads each 16 bytes once, but would not by itself use loads that
 * wide. */
struct StoredTable {
  const Table *table;

  Real operator[](int place) const {
    constexpr int WIDTH = sizeof(uint4) / sizeof(Real);
    const uint4 word = __ldg(reinterpret_cast<const uint4 *>(table) + place / WIDTH);
    Real values[WIDTH];
    memcpy(values, &word, sizeof word);
    return values[place % WIDTH];
  }
};

FLOW_INLINE flow_f32 multiply_add(flow_f32 a, flow_f32 b, flow_f32 c) {
  return fmaf(a, b, c);
}
FLOW_INLINE flow_f64 multiply_add(flow_f64 a, flow_f64 b, flow_f64 c) {
  return fma(a, b, c);
}

/* Of a number that is not above 0. The quick one loses digits only where the result is too small to count. */
FLOW_INLINE flow_f32 exponential(flow_f32 a) {
  return __expf(a);
}
FLOW_INLINE flow_f64 exponential(flow_f64 a) {
  return exp(a);
}

FLOW_INLINE flow_f32 logarithm(flow_f32 a) {
  return logf(a);
}
FLOW_INLINE flow_f64 logarithm(flow_f64 a) {
  return log(a);
}

/* Makes the greatest number of infinity and of NaN. */
FLOW_INLINE flow_f32 saturate(flow_f32 a) {
  return fminf(a, 0x1.fffffep127F);
}
FLOW_INLINE flow_f64 saturate(flow_f64 a) {
  return fmin(a, 0x1.fffffffffffffp1023);
}

FLOW_INLINE Real not_a_number() {
  return flow_f32_from_bits(0x7fc00000U);
}

FLOW_INLINE Point point_of(const Row &row) {
  Point point;
#define TAKE(column, root) point.at[column] = row.root;
  FLOW_POINT_ROOTS(TAKE)
#undef TAKE
  return point;
}

FLOW_INLINE StoredTable find_table(const FlowMixtureLaunch &launch, int component) {
  const char *first = reinterpret_cast<const char *>(launch.head) + flow_mixture_table_at(launch.shape, 0);
  return {reinterpret_cast<const Table *>(first) + component};
}

/* Whitens a point, and returns the log of the component's weighted density there. Every kernel gets the same bits. */
template <typename AnyTable> FLOW_INLINE Real whiten(const AnyTable &table, Point point, Point &whitened) {
  Real distance = 0;
#pragma unroll
  for (int i = 0; i < DIMENSIONS; i++) {
    point.at[i] -= table[CENTRE + i];
    Real z = table[OFFSET + i];
#pragma unroll
    for (int j = IS_FULL ? 0 : i; j <= i; j++)
      z = multiply_add(table[WHITENING + (IS_FULL ? i * (i + 1) / 2 + j : i)], point.at[j], z);
    whitened.at[i] = z;
    distance = multiply_add(z, z, distance);
  }
  return multiply_add((Real)-0.5, saturate(distance), table[PEAK]);
}
