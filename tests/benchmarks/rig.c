#include "tests/benchmarks/rig.h"

#include <stdlib.h>
#include <time.h>

#include "common/types/error.h"

double rig_now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec * 1e3 + (double)time.tv_nsec * 1e-6;
}

static int compare_times(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

void rig_print_times(double *times, gint count) {
  g_print("runs ms:");
  for (gint index = 0; index < count; index++)
    g_print(" %.4f", times[index]);
  qsort(times, count, sizeof *times, compare_times);
  g_print("\nmedian ms: %.4f\n", (times[(count - 1) / 2] + times[count / 2]) / 2);
}

/* A lone element is parsed as itself, not as a pipeline. */
GstElement *rig_build_pipeline(const char *description, GError **error) {
  g_autofree char *wrapped = g_strdup_printf("pipeline.( %s )", description);
  GstElement *pipeline = gst_parse_launch_full(wrapped, NULL, GST_PARSE_FLAG_FATAL_ERRORS, error);
  return pipeline ? gst_object_ref_sink(pipeline) : NULL;
}

gboolean rig_attach(GstElement *pipeline, GstPad *ours, GError **error) {
  gboolean is_source = GST_PAD_IS_SRC(ours);
  g_autoptr(GstPad) theirs = gst_bin_find_unlinked_pad(GST_BIN(pipeline), is_source ? GST_PAD_SINK : GST_PAD_SRC);
  if (!theirs)
    return flow_fail(error, FLOW_ERROR_SETTING, "The pipeline must have no %s.", is_source ? "source" : "sink");
  gst_pad_set_active(ours, TRUE);
  gst_pad_link_full(is_source ? ours : theirs, is_source ? theirs : ours, GST_PAD_LINK_CHECK_NOTHING);
  return TRUE;
}

void rig_begin_stream(GstPad *pad, GstCaps *caps) {
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  gst_pad_push_event(pad, gst_event_new_stream_start("benchmark"));
  gst_pad_push_event(pad, gst_event_new_caps(caps));
  gst_pad_push_event(pad, gst_event_new_segment(&segment));
}

gboolean rig_finish(GstElement *pipeline, GError **error) {
  g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
  g_autoptr(GstMessage) message =
      gst_bus_timed_pop_filtered(bus, GST_CLOCK_TIME_NONE, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
  gst_element_set_state(pipeline, GST_STATE_NULL);
  if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_EOS)
    return TRUE;
  gst_message_parse_error(message, error, NULL);
  return FALSE;
}
