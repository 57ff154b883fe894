/* Quality of service: which frames a sink would get too late to show. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

typedef struct {
  GstElement *element;
  GstSegment segment;
  guint64 shown, dropped;
  /* What the sink last said, under the element's lock. */
  GstClockTime earliest; /* running time */
  gdouble proportion;
} FlowLateness;

void flow_lateness_reset(FlowLateness *lateness, GstElement *element);
/* Takes note of segments and, from any thread, of QoS events. */
void flow_lateness_observe(FlowLateness *lateness, GstEvent *event);
/* Whether to drop a frame with these timestamps. If so, it posts a QoS message. */
gboolean flow_lateness_drops(FlowLateness *lateness, GstBuffer *frame);

G_END_DECLS
