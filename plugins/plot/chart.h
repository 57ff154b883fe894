/* Lays out and draws a whole chart: title, legend, axes and marks. */
#pragma once

#include "plugins/plot/marks.h"

G_BEGIN_DECLS

typedef struct {
  FlowChartKind kind;
  const char *title;    /* or NULL */
  double y_low, y_high; /* NaN for an end that follows the values */
  FlowInterruption interruption;
} FlowChart;

/* Fills `pixels`, which are rows of CAIRO_FORMAT_RGB24 with no padding. FALSE with no error if it was interrupted. */
gboolean flow_chart_draw(const FlowChart *chart, const FlowPlotPoints *points, guint8 *pixels, int width, int height,
                         GError **error);

G_END_DECLS
