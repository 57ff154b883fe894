/* The events by which an exchange tells a window downstream whose rows are coming, and how far each sender has got. */
#pragma once

#include <gst/gst.h>

#include "common/batch/batch.h"

G_BEGIN_DECLS

typedef struct {
  guint rank, count;  /* the rows that follow are from this one of so many */
  gboolean is_mixed;  /* they were merged by another exchange before */
  gboolean has_ended; /* none will follow */
  /* Or NULL. A row that the sender gave to another rank, for its time alone. An element between must compute its own
   * output for it, or drop the event. */
  FlowBatch *pace;
} FlowSenderNews;

/* What an element must say in place of any news, unless each buffer's rows leave before the next event: that the times
 * of its rows promise nothing until EOS. */
#define FLOW_NEWS_OF_DISORDER ((FlowSenderNews){.count = 1, .is_mixed = TRUE})

GstEvent *flow_event_new_sender_news(const FlowSenderNews *news);
/* FALSE for any other event. The pace is borrowed. */
gboolean flow_event_parse_sender_news(GstEvent *event, FlowSenderNews *news);
gboolean flow_event_is_pace(GstEvent *event);

G_END_DECLS
