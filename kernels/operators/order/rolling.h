/* Aggregates over the rows up to each, as far back as a number of rows or a length of time. */
#pragma once

#include "common/expr/parameters.h"
#include "kernels/operators/transform.h"

G_BEGIN_DECLS

typedef struct {
  const char *expr, *by, *time, *size;
  gboolean runs;
  gint64 least_rows; /* a window with fewer gives nulls */
} FlowRollingSettings;

FlowTransform *flow_rolling_new(FlowSchema *input, const FlowRollingSettings *settings, FlowParameters *parameters,
                                GError **error);

G_END_DECLS
