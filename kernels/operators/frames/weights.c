#include "kernels/operators/frames/weights.h"

#include "common/types/error.h"

#include <float.h>
#include <math.h>

static gint64 size_of(const FlowMatrix *weights) {
  return weights->width * weights->height;
}

/* A sum that is only rounding, such as 0.1 + 0.2 - 0.3, counts as zero. */
gboolean flow_weights_normalize(FlowMatrix *weights, GError **error) {
  long double sum = 0;
  long double magnitude = 0;
  for (gint64 i = 0; i < size_of(weights); i++) {
    sum += weights->values[i];
    magnitude += fabs(weights->values[i]);
  }
  if (fabsl(sum) <= 2 * DBL_EPSILON * magnitude)
    return flow_fail(error, FLOW_ERROR_SETTING,
                     "The kernel's weights add up to 0, so it cannot be normalised. Unset normalize.");
  for (gint64 i = 0; i < size_of(weights); i++)
    weights->values[i] = (double)(weights->values[i] / sum);
  return TRUE;
}

FlowMatrix *flow_weights_flip(const FlowMatrix *weights, FlowType type) {
  FlowMatrix *flipped = flow_matrix_new(weights->width, weights->height);
  for (gint64 i = 0; i < size_of(weights); i++) {
    double weight = weights->values[size_of(weights) - 1 - i];
    flipped->values[i] = type == FLOW_TYPE_F32 ? (float)weight : weight;
  }
  return flipped;
}

FlowMatrix *flow_weights_mark(const FlowMatrix *weights) {
  FlowMatrix *marks = flow_matrix_new(weights->width, weights->height);
  for (gint64 i = 0; i < size_of(weights); i++)
    marks->values[i] = weights->values[i] != 0;
  return marks;
}

gint64 flow_weights_count(const FlowMatrix *weights) {
  gint64 count = 0;
  for (gint64 i = 0; i < size_of(weights); i++)
    count += weights->values[i] != 0;
  return count;
}

/* The line and the column are those through the largest weight. Each weight must match by itself, so zeros stay so. */
gboolean flow_weights_separate(const FlowMatrix *weights, FlowType type, FlowMatrix **line, FlowMatrix **column) {
  const double *values = weights->values;
  gint64 width = weights->width;
  gint64 largest = 0;
  for (gint64 i = 0; i < size_of(weights); i++)
    largest = fabs(values[i]) > fabs(values[largest]) ? i : largest;
  if (values[largest] == 0)
    return FALSE;
  g_autofree FlowMatrix *across = flow_matrix_new(width, 1);
  g_autofree FlowMatrix *down = flow_matrix_new(1, weights->height);
  memcpy(across->values, values + largest / width * width, (gsize)width * sizeof *values);
  for (gint64 y = 0; y < weights->height; y++)
    down->values[y] = values[y * width + largest % width] / values[largest];
  double tolerance = type == FLOW_TYPE_F32 ? 4 * FLT_EPSILON : 64 * DBL_EPSILON;
  for (gint64 i = 0; i < size_of(weights); i++)
    if (fabs(down->values[i / width] * across->values[i % width] - values[i]) > tolerance * fabs(values[i]))
      return FALSE;
  *line = g_steal_pointer(&across);
  *column = g_steal_pointer(&down);
  return TRUE;
}
