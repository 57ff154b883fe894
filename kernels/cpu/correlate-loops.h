/* The inner loop of a correlation, for each instruction set. */
#pragma once

#include "common/batch/correlation.h"

G_BEGIN_DECLS

/* Writes `count` results that follow each other in a line. `values` is the first one's corner. */
typedef void FlowCorrelateLine(const FlowCorrelation *correlation, const void *values, void *results, gint64 count);

extern FlowCorrelateLine flow_correlate_line_baseline, flow_correlate_line_avx2, flow_correlate_line_avx512;

G_END_DECLS
