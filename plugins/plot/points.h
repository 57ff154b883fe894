/* The rows that a chart shows, as doubles on the host. */
#pragma once

#include "common/batch/batch.h"
#include "plugins/plot/series.h"

G_BEGIN_DECLS

/* Column 0 is x, and the others are the series. A null or an infinity is held as NaN, a timestamp as its nanoseconds,
 * and a string as its code in `categories`. */
typedef struct {
  FlowSchema *schema;
  double *columns[1 + FLOW_MOST_SERIES];
  gint64 rows, capacity;
  FlowDictionary *categories; /* in the order in which they first came */
} FlowPlotPoints;

FlowPlotPoints *flow_plot_points_new(FlowSchema *schema);
void flow_plot_points_free(FlowPlotPoints *points);

/* Whether the columns differ in no more than their types of numbers. */
gboolean flow_plot_points_suit_schema(const FlowPlotPoints *points, const FlowSchema *schema);
/* Goes on with those columns. FALSE, with nothing changed, if they do not suit. */
gboolean flow_plot_points_adopt_schema(FlowPlotPoints *points, FlowSchema *schema);
/* The batch is stored on the host. */
gboolean flow_plot_points_append(FlowPlotPoints *points, const FlowBatch *batch, GError **error);
/* Forgets all rows but the last few, and the categories that those do not use. */
void flow_plot_points_keep_last(FlowPlotPoints *points, gint64 rows);

G_END_DECLS
