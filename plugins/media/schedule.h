/* The timestamps of video or audio that goes out. A buffer keeps those that its rows came with. Rows that have none of
 * their own, being made from a table or regrouped on the way, follow the buffer before at the format's rate. */
#pragma once

#include "plugins/media/formats.h"

G_BEGIN_DECLS

/* Starts as zeros. */
typedef struct {
  GstClockTime anchor;
  guint64 count; /* of frames or samples since then */
  gboolean has_begun;
  gboolean is_regrouped; /* so that later samples are not those of the buffer in which they come */
} FlowSchedule;

/* Takes note of segments and gaps. */
void flow_schedule_observe(FlowSchedule *schedule, GstEvent *event);
/* Before the format changes. */
void flow_schedule_settle(FlowSchedule *schedule, const FlowMediaFormat *format);
/* A buffer with the timestamps, flags and metas for the next `count` frames or samples. `model` is the buffer in which
 * they came if they were media of this kind, and are the first to come in it; else NULL. */
GstBuffer *flow_schedule_stamp(FlowSchedule *schedule, const FlowMediaFormat *format, GstBuffer *model, guint64 count);

G_END_DECLS
