#include "plugins/operators/side-pad.h"

static GstPad *get_pad(FlowSidePad *side) {
  GST_OBJECT_LOCK(side->element);
  GstPad *pad = side->pad ? gst_object_ref(side->pad) : NULL;
  GST_OBJECT_UNLOCK(side->element);
  return pad;
}

GstPad *flow_side_pad_request(FlowSidePad *side, GstPadTemplate *template) {
  GST_OBJECT_LOCK(side->element);
  GstPad *pad = side->pad ? NULL : gst_pad_new_from_template(template, GST_PAD_TEMPLATE_NAME_TEMPLATE(template));
  if (pad)
    side->pad = pad;
  GST_OBJECT_UNLOCK(side->element);
  if (!pad)
    return NULL;
  gst_pad_use_fixed_caps(pad);
  gst_element_add_pad(GST_ELEMENT(side->element), pad);
  return pad;
}

void flow_side_pad_release(FlowSidePad *side, GstPad *pad) {
  GST_OBJECT_LOCK(side->element);
  side->pad = NULL;
  GST_OBJECT_UNLOCK(side->element);
  gst_pad_set_active(pad, FALSE);
  gst_element_remove_pad(GST_ELEMENT(side->element), pad);
}

/* Makes `event`, which it takes and which may be NULL, the pad's sticky event of its type. */
static void keep_current(GstPad *pad, GstEvent *event) {
  g_autoptr(GstEvent) present = event ? gst_pad_get_sticky_event(pad, GST_EVENT_TYPE(event), 0) : NULL;
  if (event != present)
    gst_pad_push_event(pad, event);
  else
    gst_clear_event(&event);
}

/* Pushes the start of the stream, caps and the segment, as far as the pad lacks them: it may be new at any time. */
static gboolean catch_up(FlowSidePad *side, GstPad *pad, GError **error) {
  GstPad *main_pad = flow_element_get_source_pad(side->element);
  keep_current(pad, gst_pad_get_sticky_event(main_pad, GST_EVENT_STREAM_START, 0));
  if (!side->caps)
    return TRUE;
  g_autoptr(GstCaps) present = gst_pad_get_current_caps(pad);
  if (!present || !gst_caps_is_equal(present, side->caps)) {
    if (!flow_pad_check_peer_accepts(pad, side->caps, error))
      return FALSE;
    gst_pad_push_event(pad, gst_event_new_caps(side->caps));
  }
  keep_current(pad, gst_pad_get_sticky_event(main_pad, GST_EVENT_SEGMENT, 0));
  return TRUE;
}

gboolean flow_side_pad_set_schema(FlowSidePad *side, const FlowSchema *schema, GError **error) {
  gst_clear_caps(&side->caps);
  side->caps = flow_caps_from_schema(schema);
  g_autoptr(GstPad) pad = get_pad(side);
  return !pad || catch_up(side, pad, error);
}

gboolean flow_side_pad_propose(FlowSidePad *side, const FlowSchema *schema, GError **error) {
  g_autoptr(GstPad) pad = get_pad(side);
  return !pad || flow_pad_propose(pad, schema, error);
}

typedef struct {
  GstPad *pad;
  GstClockTime time;
} Gap;

static gpointer push_gap(gpointer data) {
  const Gap *gap = data;
  gst_pad_push_event(gap->pad, gst_event_new_gap(gap->time, GST_CLOCK_TIME_NONE));
  return NULL;
}

/* A sink that has prerolled holds its thread until every other one has. So the two pads' gaps go out on two threads,
 * and neither branch needs a queue. */
static void preroll_both(FlowSidePad *side, GstPad *pad, GstClockTime time) {
  Gap gap = {pad, GST_CLOCK_TIME_IS_VALID(time) ? time : 0};
  GThread *thread = g_thread_new("flow-preroll", push_gap, &gap);
  flow_element_preroll(side->element, gap.time);
  g_thread_join(thread);
}

gboolean flow_side_pad_preroll(FlowSidePad *side, GstClockTime time, GError **error) {
  g_autoptr(GstPad) pad = get_pad(side);
  if (!pad)
    return TRUE;
  /* A pad that has just been requested has no events yet. */
  gboolean is_new = flow_element_is_awaited(side->element) || !side->has_output || !gst_pad_has_current_caps(pad);
  if (!catch_up(side, pad, error))
    return FALSE;
  if (is_new)
    preroll_both(side, pad, time);
  side->has_output = TRUE;
  return TRUE;
}

void flow_side_pad_watch(FlowSidePad *side, GstEvent *event) {
  GstEventType type = GST_EVENT_TYPE(event);
  if (type == GST_EVENT_FLUSH_STOP || type == GST_EVENT_STREAM_START)
    side->has_output = FALSE;
  g_autoptr(GstPad) pad = get_pad(side);
  if (pad && type == GST_EVENT_FLUSH_STOP)
    gst_pad_push_event(pad, gst_event_ref(event));
  if (type == GST_EVENT_GAP) {
    GstClockTime time = 0;
    gst_event_parse_gap(event, &time, NULL);
    /* Caps that are refused here are refused again, with an error, at the next buffer or at the end. */
    flow_side_pad_preroll(side, time, NULL);
  }
}

gboolean flow_side_pad_push(FlowSidePad *side, FlowBatch *batch, GstClockTime time, GError **error) {
  g_autoptr(GstPad) pad = get_pad(side);
  if (!pad)
    return TRUE;
  if (!catch_up(side, pad, error))
    return FALSE;
  if (!side->origin)
    side->origin = flow_origin_new(GST_ELEMENT(side->element));
  GstBuffer *buffer = flow_buffer_replace_batch(NULL, flow_batch_ref(batch), side->origin);
  GST_BUFFER_PTS(buffer) = time;
  GstFlowReturn flow = gst_pad_push(pad, buffer);
  if (flow == GST_FLOW_OK || flow == GST_FLOW_EOS || flow == GST_FLOW_NOT_LINKED)
    return TRUE;
  g_autoptr(GstPad) present = get_pad(side);
  if (present != pad)
    return TRUE; /* it was released meanwhile */
  if (flow != GST_FLOW_FLUSHING && flow != GST_FLOW_ERROR)
    return flow_fail(error, FLOW_ERROR_WRITE, "The rows of the pad %s could not be passed on: %s.", GST_PAD_NAME(pad),
                     gst_flow_get_name(flow));
  return FALSE;
}

gboolean flow_side_pad_end(FlowSidePad *side, GError **error) {
  if (!flow_side_pad_preroll(side, 0, error))
    return FALSE;
  g_autoptr(GstPad) pad = get_pad(side);
  if (pad)
    gst_pad_push_event(pad, gst_event_new_eos());
  return TRUE;
}

void flow_side_pad_reset(FlowSidePad *side) {
  gst_clear_caps(&side->caps);
  g_clear_pointer(&side->origin, flow_origin_unref);
  side->has_output = FALSE;
}
