#include "plugins/base/alarm.h"

static void ring(GstElement *element, gpointer data) {
  FlowAlarm *alarm = data;
  GstPad *pad = flow_element_get_sink_pad(FLOW_ELEMENT(element));
  GST_PAD_STREAM_LOCK(pad);
  /* It may have been cancelled, or set for later, while this waited for the lock. */
  if (!flow_element_is_stopping(alarm->element) && alarm->entry &&
      gst_clock_get_time(alarm->clock) >= gst_clock_id_get_time(alarm->entry)) {
    flow_alarm_cancel(alarm);
    flow_element_run(alarm->element, alarm->hook);
  }
  GST_PAD_STREAM_UNLOCK(pad);
}

/* The clock's thread serves the whole process, so it must not wait for a lock or a push. */
static gboolean on_time(G_GNUC_UNUSED GstClock *clock, G_GNUC_UNUSED GstClockTime time, G_GNUC_UNUSED GstClockID entry,
                        gpointer data) {
  FlowAlarm *alarm = data;
  gst_element_call_async(GST_ELEMENT(alarm->element), ring, alarm, NULL);
  return TRUE;
}

static void release_element(gpointer data) {
  FlowAlarm *alarm = data;
  gst_object_unref(alarm->element);
}

void flow_alarm_set(FlowAlarm *alarm, gint64 time) {
  flow_alarm_cancel(alarm);
  GstClockTime delay = (GstClockTime)MAX(time - g_get_monotonic_time(), 0) * GST_USECOND;
  alarm->clock = gst_system_clock_obtain();
  alarm->entry = gst_clock_new_single_shot_id(alarm->clock, gst_clock_get_time(alarm->clock) + delay);
  gst_object_ref(alarm->element);
  gst_clock_id_wait_async(alarm->entry, on_time, alarm, release_element);
}

void flow_alarm_cancel(FlowAlarm *alarm) {
  if (!alarm->entry)
    return;
  gst_clock_id_unschedule(alarm->entry);
  g_clear_pointer(&alarm->entry, gst_clock_id_unref);
  gst_clear_object(&alarm->clock);
}
