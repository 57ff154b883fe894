#include "plugins/base/element.h"

#include "plugins/base/lifecycle.h"

/* After the pads, all of this belongs to the streaming thread. */
typedef struct {
  GstPad *sink_pad, *source_pad;
  FlowOrigin *origin;
  GstCaps *input_caps;
  GstFlowReturn flow; /* of the last push */
  gboolean has_failed;
  gboolean has_ended;
  gboolean has_segment; /* one has been pushed */
  gboolean has_output;  /* a buffer or a gap has been pushed, so sinks can preroll */
} FlowElementPrivate;

G_DEFINE_ABSTRACT_TYPE_WITH_PRIVATE(FlowElement, flow_element, GST_TYPE_ELEMENT)

GstPad *flow_element_get_sink_pad(FlowElement *element) {
  FlowElementPrivate *state = flow_element_get_instance_private(element);
  return state->sink_pad;
}

GstPad *flow_element_get_source_pad(FlowElement *element) {
  FlowElementPrivate *state = flow_element_get_instance_private(element);
  return state->source_pad;
}

gboolean flow_element_is_stopping(FlowElement *element) {
  GstPad *pad = flow_element_get_sink_pad(element);
  GST_OBJECT_LOCK(pad);
  gboolean is_flushing = GST_PAD_IS_FLUSHING(pad);
  GST_OBJECT_UNLOCK(pad);
  return is_flushing;
}

/* Output */

/* Offsets into the input mean nothing in the output, so a segment that is not in time is replaced. */
static gboolean push_segment(FlowElementPrivate *state, GstEvent *event) {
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
  state->has_segment = TRUE;
  return gst_pad_push_event(state->source_pad, event);
}

static gboolean must_follow_caps(GstEvent *event) {
  return GST_EVENT_IS_STICKY(event) && GST_EVENT_TYPE(event) > GST_EVENT_CAPS;
}

static gboolean push_sticky_event(FlowElementPrivate *state, GstEvent *event) {
  return GST_EVENT_TYPE(event) == GST_EVENT_SEGMENT ? push_segment(state, event)
                                                    : gst_pad_push_event(state->source_pad, event);
}

static gboolean push_held_event(G_GNUC_UNUSED GstPad *pad, GstEvent **event, gpointer state) {
  if (must_follow_caps(*event) && GST_EVENT_TYPE(*event) != GST_EVENT_EOS)
    push_sticky_event(state, gst_event_ref(*event));
  return TRUE;
}

gboolean flow_element_set_caps(FlowElement *element, GstCaps *caps, GError **error) {
  FlowElementPrivate *state = flow_element_get_instance_private(element);
  g_autoptr(GstCaps) before = gst_pad_get_current_caps(state->source_pad);
  if (before && gst_caps_is_equal(before, caps))
    return TRUE;
  if (!flow_pad_check_peer_accepts(state->source_pad, caps, error))
    return FALSE;
  gst_pad_push_event(state->source_pad, gst_event_new_caps(caps));
  if (!before)
    gst_pad_sticky_events_foreach(state->sink_pad, push_held_event, state);
  return TRUE;
}

gboolean flow_element_set_schema(FlowElement *element, const FlowSchema *schema, GError **error) {
  g_autoptr(GstCaps) caps = flow_caps_from_schema(schema);
  return flow_element_set_caps(element, caps, error);
}

gboolean flow_element_push(FlowElement *element, GstBuffer *buffer) {
  FlowElementPrivate *state = flow_element_get_instance_private(element);
  /* An empty stream may end with no segment, and still have a result. */
  if (G_UNLIKELY(!state->has_segment))
    push_segment(state, NULL);
  state->has_output = TRUE;
  state->flow = gst_pad_push(state->source_pad, buffer);
  return state->flow == GST_FLOW_OK;
}

gboolean flow_element_push_batch(FlowElement *element, FlowBatch *batch, GstBuffer *model) {
  FlowElementPrivate *state = flow_element_get_instance_private(element);
  if (batch->view.rows > 0)
    return flow_element_push(element, flow_buffer_replace_batch(model, batch, state->origin));
  flow_batch_unref(batch);
  gst_clear_buffer(&model);
  return TRUE;
}

/* Input */

static void fail(FlowElement *self, const GError *error) {
  FlowElementPrivate *state = flow_element_get_instance_private(self);
  state->has_failed = TRUE;
  flow_post_error(self, error);
}

static GstFlowReturn chain(G_GNUC_UNUSED GstPad *pad, GstObject *parent, GstBuffer *buffer) {
  FlowElement *self = (FlowElement *)parent;
  FlowElementPrivate *state = flow_element_get_instance_private(self);
  if (G_UNLIKELY(state->has_failed)) {
    gst_buffer_unref(buffer);
    return FLOW_RETURN_FAILED;
  }
  GstClockTime time = GST_BUFFER_PTS_IS_VALID(buffer) ? GST_BUFFER_PTS(buffer) : 0;
  g_autoptr(GError) error = NULL;
  state->flow = GST_FLOW_OK;
  if (G_UNLIKELY(gst_buffer_n_memory(buffer) == 0)) {
    gst_buffer_unref(buffer);
  } else if (G_UNLIKELY(!FLOW_ELEMENT_GET_CLASS(self)->chain(self, buffer, &error))) {
    if (error)
      fail(self, error);
    if (error || state->flow == GST_FLOW_OK)
      state->flow = GST_FLOW_FLUSHING;
    return state->flow;
  }
  /* A branch that stayed silent until EOS would hang a tee, whose other branches wait for its sink to preroll. */
  if (G_UNLIKELY(!state->has_output)) {
    state->has_output = TRUE;
    gst_pad_push_event(state->source_pad, gst_event_new_gap(time, GST_CLOCK_TIME_NONE));
  }
  return GST_FLOW_OK;
}

/* An event has no flow return by which upstream could report a push that failed, so that is done here. */
static void report_event_failure(FlowElement *self, const GError *error) {
  FlowElementPrivate *state = flow_element_get_instance_private(self);
  g_autoptr(GError) refusal = NULL;
  if (!error && flow_return_is_fatal(state->flow))
    flow_fail(&refusal, FLOW_ERROR_WRITE, "The output could not be passed on: %s.",
              state->flow == GST_FLOW_NOT_LINKED ? "nothing is linked to this element"
                                                 : gst_flow_get_name(state->flow));
  if (error || refusal)
    fail(self, error ? error : refusal);
}

void flow_element_run(FlowElement *element, FlowElementHook hook) {
  FlowElementPrivate *state = flow_element_get_instance_private(element);
  if (state->has_failed || state->has_ended || state->flow != GST_FLOW_OK)
    return;
  g_autoptr(GError) error = NULL;
  hook(element, &error);
  report_event_failure(element, error);
}

static void receive_caps(FlowElement *self, GstEvent *event) {
  FlowElementPrivate *state = flow_element_get_instance_private(self);
  FlowElementClass *klass = FLOW_ELEMENT_GET_CLASS(self);
  GstCaps *caps = NULL;
  gst_event_parse_caps(event, &caps);
  if (!klass->set_caps || (state->input_caps && gst_caps_is_equal(state->input_caps, caps)))
    return;
  gst_caps_replace(&state->input_caps, caps);
  g_autoptr(GError) error = NULL;
  state->flow = GST_FLOW_OK;
  klass->set_caps(self, caps, &error);
  report_event_failure(self, error);
}

/* Returns whether the stream is whole, and so whether EOS may be passed on. */
static gboolean drain(FlowElement *self) {
  FlowElementPrivate *state = flow_element_get_instance_private(self);
  state->has_ended = TRUE;
  /* Upstream has reported this, and ends the stream only because of it. */
  if (flow_return_is_fatal(state->flow)) {
    flow_end_gst_launch(self);
    return FALSE;
  }
  g_autoptr(GError) error = NULL;
  state->flow = GST_FLOW_OK;
  gboolean is_drained = FLOW_ELEMENT_GET_CLASS(self)->drain(self, &error);
  if (is_drained && !gst_pad_is_linked(state->source_pad))
    state->flow = GST_FLOW_NOT_LINKED;
  report_event_failure(self, error);
  return !state->has_failed && (is_drained || state->flow == GST_FLOW_EOS);
}

static void forget_stream(FlowElementPrivate *state) {
  state->flow = GST_FLOW_OK;
  state->has_failed = state->has_ended = state->has_segment = state->has_output = FALSE;
}

static gboolean restart(FlowElement *self, GstEvent *event) {
  FlowElementPrivate *state = flow_element_get_instance_private(self);
  gboolean is_pushed = gst_pad_push_event(state->source_pad, event);
  forget_stream(state);
  flow_forget_device_error(self);
  g_autoptr(GError) error = NULL;
  FLOW_ELEMENT_GET_CLASS(self)->reset(self, &error);
  report_event_failure(self, error);
  return is_pushed;
}

/* Refusing an event would make upstream post an error of its own, so one that goes no further is still accepted. */
static gboolean swallow(GstEvent *event) {
  gst_event_unref(event);
  return TRUE;
}

/* A pad that is linked again is sent the same event again. */
static gboolean starts_next_stream(GstPad *pad, GstEvent *event) {
  if (GST_EVENT_TYPE(event) != GST_EVENT_STREAM_START)
    return FALSE;
  g_autoptr(GstEvent) before = gst_pad_get_sticky_event(pad, GST_EVENT_STREAM_START, 0);
  return before && gst_event_get_seqnum(before) != gst_event_get_seqnum(event);
}

static gboolean sink_event(GstPad *pad, GstObject *parent, GstEvent *event) {
  FlowElement *self = FLOW_ELEMENT(parent);
  FlowElementPrivate *state = flow_element_get_instance_private(self);
  GstEventType type = GST_EVENT_TYPE(event);
  if (!GST_EVENT_IS_SERIALIZED(event))
    return gst_pad_event_default(pad, parent, event);
  if (type == GST_EVENT_FLUSH_STOP || (type == GST_EVENT_STREAM_START && state->has_ended))
    return restart(self, event);
  if (FLOW_ELEMENT_GET_CLASS(self)->next_stream && starts_next_stream(pad, event))
    flow_element_run(self, FLOW_ELEMENT_GET_CLASS(self)->next_stream);
  if (state->has_failed)
    return swallow(event);
  if (type == GST_EVENT_CAPS) {
    receive_caps(self, event);
    return swallow(event);
  }
  if (type == GST_EVENT_EOS)
    return drain(self) ? gst_pad_push_event(state->source_pad, event) : swallow(event);
  /* The sink pad keeps these until there are caps to push. */
  if (must_follow_caps(event))
    return gst_pad_has_current_caps(state->source_pad) ? push_sticky_event(state, event) : swallow(event);
  state->has_output |= type == GST_EVENT_GAP;
  return gst_pad_event_default(pad, parent, event);
}

/* Life cycle */

static void prepare(GstElement *element) {
  FlowElementClass *klass = FLOW_ELEMENT_GET_CLASS(element);
  if (klass->prepare)
    klass->prepare(FLOW_ELEMENT(element));
}

static gboolean start(GstElement *element, GError **error) {
  FlowElement *self = FLOW_ELEMENT(element);
  FlowElementPrivate *state = flow_element_get_instance_private(self);
  forget_stream(state);
  state->origin = flow_origin_new(element);
  return FLOW_ELEMENT_GET_CLASS(self)->start(self, error);
}

static void stop(GstElement *element) {
  FlowElement *self = FLOW_ELEMENT(element);
  FlowElementPrivate *state = flow_element_get_instance_private(self);
  FLOW_ELEMENT_GET_CLASS(self)->stop(self);
  g_clear_pointer(&state->origin, flow_origin_unref);
  gst_clear_caps(&state->input_caps);
}

static GstStateChangeReturn change_state(GstElement *element, GstStateChange transition) {
  static const FlowLifecycle lifecycle = {prepare, start, stop};
  return flow_lifecycle_change_state(&lifecycle, flow_element_parent_class, element, transition);
}

static GstPad *new_pad(GstElement *element, const char *name) {
  return gst_pad_new_from_template(gst_element_get_pad_template(element, name), name);
}

/* The pads are made here because in an instance's init function the subclass's templates are out of reach. */
static void constructed(GObject *object) {
  G_OBJECT_CLASS(flow_element_parent_class)->constructed(object);
  GstElement *element = GST_ELEMENT(object);
  FlowElementPrivate *state = flow_element_get_instance_private(FLOW_ELEMENT(object));
  state->sink_pad = new_pad(element, "sink");
  gst_pad_set_chain_function(state->sink_pad, chain);
  gst_pad_set_event_function(state->sink_pad, sink_event);
  GST_PAD_SET_ACCEPT_TEMPLATE(state->sink_pad);
  GST_PAD_SET_ACCEPT_INTERSECT(state->sink_pad);
  gst_element_add_pad(element, state->sink_pad);
  state->source_pad = new_pad(element, "src");
  gst_pad_use_fixed_caps(state->source_pad);
  gst_element_add_pad(element, state->source_pad);
}

static void flow_element_class_init(FlowElementClass *klass) {
  G_OBJECT_CLASS(klass)->constructed = constructed;
  GST_ELEMENT_CLASS(klass)->change_state = change_state;
}

static void flow_element_init(G_GNUC_UNUSED FlowElement *self) {}
