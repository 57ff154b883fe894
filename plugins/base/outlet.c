#include "plugins/base/outlet.h"

#include "plugins/base/caps.h"
#include "plugins/base/messages.h"
#include "plugins/base/relay.h"

void flow_outlet_init(FlowOutlet *outlet, GstElement *element) {
  *outlet =
      (FlowOutlet){element, .pad = gst_pad_new_from_template(gst_element_get_pad_template(element, "src"), "src")};
  gst_pad_use_fixed_caps(outlet->pad);
  flow_pad_set_event_handler(outlet->pad, gst_pad_event_default);
  flow_pad_set_query_handler(outlet->pad, gst_pad_query_default);
  gst_element_add_pad(element, outlet->pad);
}

void flow_outlet_start(FlowOutlet *outlet) {
  flow_outlet_forget_stream(outlet);
  outlet->origin = flow_origin_new(outlet->element);
}

void flow_outlet_stop(FlowOutlet *outlet) {
  g_clear_pointer(&outlet->origin, flow_origin_unref);
}

void flow_outlet_forget_stream(FlowOutlet *outlet) {
  outlet->flow = GST_FLOW_OK;
  outlet->has_failed = outlet->has_segment = outlet->has_output = FALSE;
  outlet->time = GST_CLOCK_TIME_NONE;
}

gboolean flow_outlet_set_caps(FlowOutlet *outlet, GstCaps *caps, GError **error) {
  g_autoptr(GstCaps) before = gst_pad_get_current_caps(outlet->pad);
  if (before && gst_caps_is_equal(before, caps))
    return TRUE;
  if (!flow_pad_check_peer_accepts(outlet->pad, caps, error))
    return FALSE;
  gst_pad_push_event(outlet->pad, gst_event_new_caps(caps));
  return TRUE;
}

/* Offsets into the input mean nothing in the output, so a segment that is not in time is replaced. */
static gboolean push_segment(FlowOutlet *outlet, GstEvent *event) {
  GstSegment segment;
  if (event)
    gst_event_copy_segment(event, &segment);
  if (!event || segment.format != GST_FORMAT_TIME) {
    gst_segment_init(&segment, GST_FORMAT_TIME);
    g_autoptr(GstEvent) original = event;
    event = gst_event_new_segment(&segment);
    if (original)
      gst_event_set_seqnum(event, gst_event_get_seqnum(original));
  }
  outlet->has_segment = TRUE;
  return gst_pad_push_event(outlet->pad, event);
}

gboolean flow_outlet_push_event(FlowOutlet *outlet, GstEvent *event) {
  outlet->has_output |= GST_EVENT_TYPE(event) == GST_EVENT_GAP;
  return GST_EVENT_TYPE(event) == GST_EVENT_SEGMENT ? push_segment(outlet, event)
                                                    : gst_pad_push_event(outlet->pad, event);
}

gboolean flow_outlet_push(FlowOutlet *outlet, GstBuffer *buffer) {
  /* An empty stream may end with no segment, and still have a result. */
  if (G_UNLIKELY(!outlet->has_segment))
    push_segment(outlet, NULL);
  outlet->has_output = TRUE;
  outlet->time = GST_BUFFER_PTS(buffer);
  outlet->flow = gst_pad_push(outlet->pad, buffer);
  return outlet->flow == GST_FLOW_OK;
}

gboolean flow_outlet_push_batch(FlowOutlet *outlet, FlowBatch *batch, GstBuffer *model) {
  if (batch->view.rows > 0)
    return flow_outlet_push(outlet, flow_buffer_replace_batch(model, batch, outlet->origin));
  flow_batch_unref(batch);
  gst_clear_buffer(&model);
  return TRUE;
}

/* A sink that is paused before its thread has left the last preroll asks for the next only when it is resumed. */
void flow_outlet_follow_state(FlowOutlet *outlet, GstStateChange transition) {
  switch (transition) {
  case GST_STATE_CHANGE_READY_TO_PAUSED: outlet->has_played = FALSE; break;
  case GST_STATE_CHANGE_PLAYING_TO_PAUSED: outlet->has_played = TRUE; break;
  case GST_STATE_CHANGE_PAUSED_TO_PLAYING: break;
  default: return;
  }
  g_atomic_int_set(&outlet->has_paused, outlet->has_played);
}

gboolean flow_outlet_is_awaited(FlowOutlet *outlet) {
  if (G_UNLIKELY(g_atomic_int_get(&outlet->has_paused))) {
    g_atomic_int_set(&outlet->has_paused, FALSE);
    outlet->has_output = FALSE;
  }
  return !outlet->has_output;
}

void flow_outlet_preroll(FlowOutlet *outlet, GstClockTime time) {
  if (G_LIKELY(outlet->has_output))
    return;
  /* A muxer needs a segment to place the gap in. The stream's own is still to come. */
  if (!outlet->has_segment && gst_pad_has_current_caps(outlet->pad)) {
    push_segment(outlet, NULL);
    outlet->has_segment = FALSE;
  }
  /* A sink waits for the time of a gap, so it must not pass that of rows which are still held. */
  if (!GST_CLOCK_TIME_IS_VALID(outlet->time))
    outlet->time = time;
  flow_outlet_push_event(outlet, gst_event_new_gap(outlet->time, GST_CLOCK_TIME_NONE));
}

void flow_outlet_report(FlowOutlet *outlet, const GError *error) {
  g_autoptr(GError) refusal = NULL;
  if (!error && flow_return_is_fatal(outlet->flow))
    flow_fail(&refusal, FLOW_ERROR_WRITE, "The output could not be passed on: %s.",
              outlet->flow == GST_FLOW_NOT_LINKED ? "nothing is linked to this element"
                                                  : gst_flow_get_name(outlet->flow));
  if (!error && !refusal)
    return;
  outlet->has_failed = TRUE;
  flow_post_error(outlet->element, error ? error : refusal);
}
