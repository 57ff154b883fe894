/* The range of values that each axis of a chart covers. */
#pragma once

#include "plugins/plot/points.h"

G_BEGIN_DECLS

typedef enum { FLOW_CHART_LINE, FLOW_CHART_BAR, FLOW_CHART_SCATTER } FlowChartKind;

/* `low` is below `high`, and both are finite, though their difference need not be. */
typedef struct {
  double low, high;
  gboolean is_whole; /* no value lies between two integers, so no tick should */
  double slot;       /* the room that the bars of one row have */
} FlowScale;

FlowScale flow_scale_of_x(const FlowPlotPoints *points, FlowChartKind kind);
/* `low` and `high` fix an end, unless they are NaN. */
FlowScale flow_scale_of_y(const FlowPlotPoints *points, FlowChartKind kind, double low, double high);

/* Halved, so that it cannot overflow. */
static inline double flow_scale_half_length(const FlowScale *scale) {
  return scale->high / 2 - scale->low / 2;
}

/* 0 at the low end and 1 at the high end. */
static inline double flow_scale_fraction(const FlowScale *scale, double value) {
  return (value / 2 - scale->low / 2) / flow_scale_half_length(scale);
}

G_END_DECLS
