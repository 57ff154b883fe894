#include "plugins/media/schedule.h"

/* Some containers round durations to this. */
#define ROUNDING GST_MSECOND

void flow_schedule_observe(FlowSchedule *schedule, GstEvent *event) {
  if (GST_EVENT_TYPE(event) == GST_EVENT_SEGMENT) {
    const GstSegment *segment = NULL;
    gst_event_parse_segment(event, &segment);
    *schedule = (FlowSchedule){.anchor = segment->format == GST_FORMAT_TIME ? segment->start : 0};
  } else if (GST_EVENT_TYPE(event) == GST_EVENT_GAP && !schedule->has_begun) {
    /* One with no end comes from an operator that holds back the first rows. */
    GstClockTime time = 0;
    GstClockTime duration = 0;
    gst_event_parse_gap(event, &time, &duration);
    if (!GST_CLOCK_TIME_IS_VALID(duration))
      *schedule = (FlowSchedule){time, .has_begun = TRUE, .is_regrouped = TRUE};
  }
}

static GstClockTime span_of(const FlowMediaFormat *format, guint64 count) {
  if (!format->is_video)
    return gst_util_uint64_scale(count, GST_SECOND, (guint64)format->audio.rate);
  return format->video.fps_n > 0
             ? gst_util_uint64_scale(count, GST_SECOND * (guint64)format->video.fps_d, (guint64)format->video.fps_n)
             : 0;
}

void flow_schedule_settle(FlowSchedule *schedule, const FlowMediaFormat *format) {
  schedule->anchor += span_of(format, schedule->count);
  schedule->count = 0;
}

static gboolean lasts_as_long(const FlowMediaFormat *format, GstBuffer *model, guint64 count) {
  GstClockTime duration = GST_BUFFER_DURATION(model);
  return !GST_CLOCK_TIME_IS_VALID(duration) || ABS(GST_CLOCK_DIFF(duration, span_of(format, count))) <= ROUNDING;
}

GstBuffer *flow_schedule_stamp(FlowSchedule *schedule, const FlowMediaFormat *format, GstBuffer *model, guint64 count) {
  schedule->is_regrouped |= !format->is_video && model && !lasts_as_long(format, model, count);
  gboolean is_own = model && (format->is_video || !schedule->is_regrouped);
  if (model && GST_BUFFER_PTS_IS_VALID(model) && (is_own || !schedule->has_begun)) {
    schedule->anchor = GST_BUFFER_PTS(model);
    schedule->count = 0;
  }
  GstBuffer *stamp = is_own ? gst_buffer_ref(model) : gst_buffer_new();
  if (!is_own) {
    GstClockTime begin = span_of(format, schedule->count);
    GstClockTime duration = span_of(format, schedule->count + count) - begin;
    GST_BUFFER_PTS(stamp) = schedule->anchor + begin;
    GST_BUFFER_DURATION(stamp) = duration > 0 ? duration : GST_CLOCK_TIME_NONE;
  }
  schedule->count += count;
  schedule->has_begun = TRUE;
  return stamp;
}
