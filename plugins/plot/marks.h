/* The lines, bars or dots of one series. Their cost grows with the rows only by a little arithmetic for each, since
 * what would fall on pixels that are already covered does not reach Cairo. */
#pragma once

#include <cairo.h>

#include "plugins/plot/scale.h"

G_BEGIN_DECLS

/* Asked now and then during long work, which is given up if it returns TRUE. */
typedef struct {
  gboolean (*is_stopping)(gpointer data);
  gpointer data;
} FlowInterruption;

/* The rectangle inside the axes, in pixels. */
typedef struct {
  int left, top, width, height;
  FlowScale x, y;
  double weight; /* 1 in a chart of the default size */
} FlowArea;

/* Draws column `column` of the points in the context's present colour. FALSE if it was interrupted. */
gboolean flow_marks_draw(cairo_t *cairo, const FlowArea *area, FlowChartKind kind, const FlowPlotPoints *points,
                         guint column, FlowInterruption interruption);

G_END_DECLS
