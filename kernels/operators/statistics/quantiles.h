/* Quantiles of groups of values, interpolated as NumPy's default method does. */
#pragma once

#include "kernels/operators/statistics/selection.h"

G_BEGIN_DECLS

typedef struct {
  double fraction;
  gboolean is_median; /* the mean of two values, which may round otherwise than a step from one to the other */
} FlowQuantile;

/* The population has the orders of values of `type`. Gives one array, with the first quantile of every group, then the
 * second, and so on: the bits of a timestamp if the values are, else of an f64. An empty group's may be anything. */
FlowArrays *flow_population_quantiles(const FlowPopulation *population, FlowWorkspace *outer, FlowType type,
                                      const FlowQuantile *quantiles, guint count);

G_END_DECLS
