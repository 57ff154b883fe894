#include "plugins/media/lateness.h"

void flow_lateness_reset(FlowLateness *lateness, GstElement *element) {
  GST_OBJECT_LOCK(element);
  lateness->shown = lateness->dropped = 0;
  lateness->earliest = GST_CLOCK_TIME_NONE;
  GST_OBJECT_UNLOCK(element);
  lateness->element = element;
  gst_segment_init(&lateness->segment, GST_FORMAT_TIME);
}

void flow_lateness_observe(FlowLateness *lateness, GstEvent *event) {
  if (GST_EVENT_TYPE(event) == GST_EVENT_SEGMENT)
    gst_event_copy_segment(event, &lateness->segment);
  if (GST_EVENT_TYPE(event) != GST_EVENT_QOS)
    return;
  GstClockTimeDiff jitter = 0;
  GstClockTime time = 0;
  GST_OBJECT_LOCK(lateness->element);
  gst_event_parse_qos(event, NULL, &lateness->proportion, &jitter, &time);
  lateness->earliest = GST_CLOCK_TIME_IS_VALID(time) ? time + (GstClockTime)jitter : time;
  GST_OBJECT_UNLOCK(lateness->element);
}

gboolean flow_lateness_drops(FlowLateness *lateness, GstBuffer *frame) {
  GST_OBJECT_LOCK(lateness->element);
  GstClockTime earliest = lateness->earliest;
  gdouble proportion = lateness->proportion;
  GST_OBJECT_UNLOCK(lateness->element);
  const GstSegment *segment = &lateness->segment;
  GstClockTime stamp = GST_BUFFER_PTS(frame);
  GstClockTime duration = GST_BUFFER_DURATION(frame);
  GstClockTime time = segment->format == GST_FORMAT_TIME ? gst_segment_to_running_time(segment, GST_FORMAT_TIME, stamp)
                                                         : GST_CLOCK_TIME_NONE;
  if (!GST_CLOCK_TIME_IS_VALID(earliest) || !GST_CLOCK_TIME_IS_VALID(time) ||
      time + (GST_CLOCK_TIME_IS_VALID(duration) ? duration : 0) >= earliest) {
    lateness->shown++;
    return FALSE;
  }
  GstMessage *message =
      gst_message_new_qos(GST_OBJECT(lateness->element), FALSE, time,
                          gst_segment_to_stream_time(segment, GST_FORMAT_TIME, stamp), stamp, duration);
  gst_message_set_qos_values(message, GST_CLOCK_DIFF(time, earliest), proportion, 1000000);
  gst_message_set_qos_stats(message, GST_FORMAT_BUFFERS, lateness->shown, ++lateness->dropped);
  gst_element_post_message(lateness->element, message);
  return TRUE;
}
