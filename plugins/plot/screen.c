#include "plugins/plot/screen.h"

#define DEFAULT_WIDTH 800
#define DEFAULT_HEIGHT 450
/* A little under a frame of video at 60 Hz, so that each of those has its chart. */
#define LEAST_INTERVAL (15 * GST_MSECOND)
/* Between frames of rows that have no timestamps. */
#define UNTIMED_INTERVAL (40 * GST_MSECOND)

void flow_screen_rewind(FlowScreen *screen) {
  screen->time = screen->duration = GST_CLOCK_TIME_NONE;
  screen->has_frame = FALSE;
}

/* Size */

/* Where only one side is given, the other keeps the default shape. */
static void choose_size(GstStructure *structure) {
  int width = DEFAULT_WIDTH;
  int height = 0;
  if (gst_structure_get_int(structure, "height", &height))
    width = height * DEFAULT_WIDTH / DEFAULT_HEIGHT;
  gst_structure_fixate_field_nearest_int(structure, "width", width);
  gst_structure_get_int(structure, "width", &width);
  gst_structure_fixate_field_nearest_int(structure, "height", width * DEFAULT_HEIGHT / DEFAULT_WIDTH);
  if (gst_structure_has_field(structure, "pixel-aspect-ratio"))
    gst_structure_fixate_field_nearest_fraction(structure, "pixel-aspect-ratio", 1, 1);
  else
    gst_structure_set(structure, "pixel-aspect-ratio", GST_TYPE_FRACTION, 1, 1, NULL);
}

gboolean flow_screen_negotiate(FlowScreen *screen, GError **error) {
  GstPad *pad = flow_element_get_source_pad(screen->element);
  gst_pad_check_reconfigure(pad);
  g_autoptr(GstCaps) possible = gst_pad_get_pad_template_caps(pad);
  g_autoptr(GstCaps) wanted = gst_pad_peer_query_caps(pad, possible);
  g_autoptr(GstCaps) caps = gst_caps_intersect_full(wanted, possible, GST_CAPS_INTERSECT_FIRST);
  if (!gst_caps_is_empty(caps)) {
    caps = gst_caps_make_writable(gst_caps_truncate(caps));
    choose_size(gst_caps_get_structure(caps, 0));
    caps = gst_caps_fixate(caps);
    if (gst_video_info_from_caps(&screen->video, caps))
      return flow_element_set_caps(screen->element, caps, error);
  }
  return flow_fail(
      error, FLOW_ERROR_SETTING,
      "The next element does not take %s. Put videoconvert before it, and videorate for a fixed frame rate.",
      FLOW_SCREEN_CAPS);
}

/* Time */

void flow_screen_follow(FlowScreen *screen, GstBuffer *input) {
  screen->time = GST_BUFFER_PTS(input);
  screen->duration = GST_BUFFER_DURATION(input);
}

gboolean flow_screen_is_due(const FlowScreen *screen) {
  if (!screen->has_frame)
    return TRUE;
  if (GST_CLOCK_TIME_IS_VALID(screen->time))
    return screen->time < screen->frame_time || screen->time - screen->frame_time >= LEAST_INTERVAL;
  return (GstClockTime)(g_get_monotonic_time() - screen->pushed_at) * GST_USECOND >= UNTIMED_INTERVAL;
}

/* The timestamp that a sink would show at once, or the start of the segment if the pipeline is not playing. */
static GstClockTime find_present(const FlowScreen *screen) {
  GstPad *pad = flow_element_get_source_pad(screen->element);
  g_autoptr(GstEvent) event = gst_pad_get_sticky_event(pad, GST_EVENT_SEGMENT, 0);
  if (!event)
    return 0;
  const GstSegment *segment = NULL;
  gst_event_parse_segment(event, &segment);
  GstElement *element = GST_ELEMENT(screen->element);
  GST_OBJECT_LOCK(element);
  gboolean is_playing = GST_STATE(element) == GST_STATE_PLAYING;
  GST_OBJECT_UNLOCK(element);
  GstClockTime running = is_playing ? gst_element_get_current_running_time(element) : GST_CLOCK_TIME_NONE;
  GstClockTime present = gst_segment_position_from_running_time(segment, GST_FORMAT_TIME, running);
  return GST_CLOCK_TIME_IS_VALID(present) ? present : segment->start;
}

static void stamp(FlowScreen *screen, GstBuffer *frame, gboolean is_overdue) {
  GstClockTime time = screen->time;
  if (!GST_CLOCK_TIME_IS_VALID(time))
    time = screen->has_frame ? screen->frame_end : 0;
  /* A window drops a frame that is late. */
  if (is_overdue || !GST_CLOCK_TIME_IS_VALID(screen->time)) {
    GstClockTime present = find_present(screen);
    time = MAX(time, present);
  }
  GST_BUFFER_PTS(frame) = screen->frame_time = time;
  GST_BUFFER_DURATION(frame) =
      GST_CLOCK_TIME_IS_VALID(screen->duration) ? MAX(screen->duration, LEAST_INTERVAL) : UNTIMED_INTERVAL;
  screen->frame_end = time + GST_BUFFER_DURATION(frame);
  screen->has_frame = TRUE;
}

gboolean flow_screen_show(FlowScreen *screen, const FlowChart *chart, const FlowPlotPoints *points, gboolean is_overdue,
                          GError **error) {
  if (gst_pad_needs_reconfigure(flow_element_get_source_pad(screen->element)) && !flow_screen_negotiate(screen, error))
    return FALSE;
  const GstVideoInfo *video = &screen->video;
  g_autofree guint8 *pixels = g_try_malloc(video->size);
  if (!pixels)
    return flow_fail(error, FLOW_ERROR_MEMORY, "There is no memory for a frame of %d by %d pixels.", video->width,
                     video->height);
  if (!flow_chart_draw(chart, points, pixels, video->width, video->height, error))
    return FALSE;
  GstBuffer *frame = gst_buffer_new_wrapped(g_steal_pointer(&pixels), video->size);
  stamp(screen, frame, is_overdue);
  gboolean is_pushed = flow_element_push(screen->element, frame);
  screen->pushed_at = g_get_monotonic_time();
  return is_pushed;
}
