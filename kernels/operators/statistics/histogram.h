/* Histograms of a stream, of each key's rows, or of each run of equal keys. */
#pragma once

#include "common/expr/parameters.h"
#include "kernels/operators/statistics/bins.h"
#include "kernels/operators/transform.h"

G_BEGIN_DECLS

typedef struct {
  const char *expr, *by; /* `by` may be blank, unless there are runs */
  FlowBins bins;         /* as flow_bins_read() gave them */
  gboolean runs, broadcasts;
} FlowHistogramSettings;

/* A row for every bin of each group or, if it broadcasts, the input's rows with `count` and `cumulative`. */
FlowTransform *flow_histogram_new(FlowSchema *input, const FlowHistogramSettings *settings, FlowParameters *parameters,
                                  GError **error);

G_END_DECLS
