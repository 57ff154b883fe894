#include "plugins/base/element.h"

#include "plugins/base/downstream.h"
#include "plugins/base/ending.h"
#include "plugins/base/gathering.h"
#include "plugins/base/lifecycle.h"
#include "plugins/base/outlet.h"
#include "plugins/base/profiler.h"
#include "plugins/base/relay.h"

/* After the pads, all of this belongs to the streaming thread. */
typedef struct {
  GstPad *sink_pad;
  FlowOutlet outlet;
  GstCaps *input_caps;
  gboolean has_ended;
  FlowGathering gathering; /* while it is idle, the only hook that is called is `stop` */
} FlowElementPrivate;

G_DEFINE_ABSTRACT_TYPE_WITH_PRIVATE(FlowElement, flow_element, GST_TYPE_ELEMENT)

GstPad *flow_element_get_sink_pad(FlowElement *element) {
  FlowElementPrivate *state = flow_element_get_instance_private(element);
  return state->sink_pad;
}

GstPad *flow_element_get_source_pad(FlowElement *element) {
  FlowElementPrivate *state = flow_element_get_instance_private(element);
  return state->outlet.pad;
}

gboolean flow_element_is_stopping(FlowElement *element) {
  GstPad *pad = flow_element_get_sink_pad(element);
  GST_OBJECT_LOCK(pad);
  gboolean is_flushing = GST_PAD_IS_FLUSHING(pad);
  GST_OBJECT_UNLOCK(pad);
  return is_flushing;
}

/* Output */

static gboolean push_held_event(G_GNUC_UNUSED GstPad *pad, GstEvent **event, gpointer outlet) {
  if (flow_event_must_follow_caps(*event) && GST_EVENT_TYPE(*event) != GST_EVENT_EOS)
    flow_outlet_push_event(outlet, gst_event_ref(*event));
  return TRUE;
}

gboolean flow_element_set_caps(FlowElement *element, GstCaps *caps, GError **error) {
  FlowElementPrivate *state = flow_element_get_instance_private(element);
  gboolean had_caps = gst_pad_has_current_caps(state->outlet.pad);
  if (!flow_outlet_set_caps(&state->outlet, caps, error))
    return FALSE;
  if (!had_caps)
    gst_pad_sticky_events_foreach(state->sink_pad, push_held_event, &state->outlet);
  return TRUE;
}

gboolean flow_element_set_schema(FlowElement *element, const FlowSchema *schema, GError **error) {
  g_autoptr(GstCaps) caps = flow_caps_from_schema(schema);
  return flow_element_set_caps(element, caps, error);
}

gboolean flow_element_push(FlowElement *element, GstBuffer *buffer) {
  FlowElementPrivate *state = flow_element_get_instance_private(element);
  return flow_outlet_push(&state->outlet, buffer);
}

gboolean flow_element_push_batch(FlowElement *element, FlowBatch *batch, GstBuffer *model) {
  FlowElementPrivate *state = flow_element_get_instance_private(element);
  return flow_outlet_push_batch(&state->outlet, batch, model);
}

gboolean flow_element_is_awaited(FlowElement *element) {
  FlowElementPrivate *state = flow_element_get_instance_private(element);
  return flow_outlet_is_awaited(&state->outlet);
}

void flow_element_preroll(FlowElement *element, GstClockTime time) {
  FlowElementPrivate *state = flow_element_get_instance_private(element);
  flow_outlet_preroll(&state->outlet, time);
}

/* Input */

/* If not, the stream has failed. */
static gboolean has_stack(FlowOutlet *outlet) {
  g_autoptr(GError) error = NULL;
  if (G_LIKELY(flow_check_chain_length(&error)))
    return TRUE;
  if (!outlet->has_failed)
    flow_outlet_report(outlet, error);
  return FALSE;
}

static GstFlowReturn chain(G_GNUC_UNUSED GstPad *pad, GstObject *parent, GstBuffer *buffer) {
  FLOW_PROFILE(parent);
  FlowElement *self = (FlowElement *)parent;
  FlowElementPrivate *state = flow_element_get_instance_private(self);
  if (G_UNLIKELY(state->outlet.has_failed || !has_stack(&state->outlet))) {
    gst_buffer_unref(buffer);
    return FLOW_RETURN_FAILED;
  }
  GstClockTime time = GST_BUFFER_PTS_IS_VALID(buffer) ? GST_BUFFER_PTS(buffer) : 0;
  g_autoptr(GError) error = NULL;
  gboolean is_awaited = flow_outlet_is_awaited(&state->outlet);
  state->outlet.flow = GST_FLOW_OK;
  if (G_UNLIKELY(gst_buffer_n_memory(buffer) == 0 || state->gathering.is_idle)) {
    gst_buffer_unref(buffer);
  } else if (G_UNLIKELY(!FLOW_ELEMENT_GET_CLASS(self)->chain(self, buffer, &error))) {
    if (error)
      flow_outlet_report(&state->outlet, error);
    if (error || state->outlet.flow == GST_FLOW_OK)
      state->outlet.flow = GST_FLOW_FLUSHING;
    return state->outlet.flow;
  }
  if (G_UNLIKELY(is_awaited))
    flow_outlet_preroll(&state->outlet, time);
  return GST_FLOW_OK;
}

/* An event has no flow return by which upstream could report a push that failed, so that is done here. */
static void report_event_failure(FlowElement *self, const GError *error) {
  FlowElementPrivate *state = flow_element_get_instance_private(self);
  flow_outlet_report(&state->outlet, error);
}

void flow_element_run(FlowElement *element, FlowElementHook hook) {
  FLOW_PROFILE(element);
  FlowElementPrivate *state = flow_element_get_instance_private(element);
  if (state->outlet.has_failed || state->has_ended || state->outlet.flow != GST_FLOW_OK)
    return;
  g_autoptr(GError) error = NULL;
  hook(element, &error);
  report_event_failure(element, error);
}

static void receive_caps(FlowElement *self, GstEvent *event) {
  FLOW_PROFILE(self);
  FlowElementPrivate *state = flow_element_get_instance_private(self);
  FlowElementClass *klass = FLOW_ELEMENT_GET_CLASS(self);
  GstCaps *caps = NULL;
  gst_event_parse_caps(event, &caps);
  if (!klass->set_caps || (state->input_caps && gst_caps_is_equal(state->input_caps, caps)))
    return;
  gst_caps_replace(&state->input_caps, caps);
  g_autoptr(GError) error = NULL;
  state->outlet.flow = GST_FLOW_OK;
  if (flow_gathering_check(&state->gathering, state->sink_pad, &error))
    klass->set_caps(self, caps, &error);
  report_event_failure(self, error);
}

void flow_element_pass_news(FlowElement *element, const FlowSenderNews *news) {
  gst_pad_push_event(flow_element_get_source_pad(element), flow_event_new_sender_news(news));
}

static gboolean receive_news(FlowElement *self, GstEvent *event) {
  FlowElementPrivate *state = flow_element_get_instance_private(self);
  FlowSenderNews news;
  if (!flow_event_parse_sender_news(event, &news))
    return FALSE;
  FLOW_PROFILE(self);
  g_autoptr(GError) error = NULL;
  if (!FLOW_ELEMENT_GET_CLASS(self)->hear) {
    flow_element_pass_news(self, &FLOW_NEWS_OF_DISORDER);
  } else if (state->outlet.flow == GST_FLOW_OK) {
    FLOW_ELEMENT_GET_CLASS(self)->hear(self, &news, &error);
    report_event_failure(self, error);
  }
  return TRUE;
}

/* Returns whether the stream is whole, and so whether EOS may be passed on. */
static gboolean drain(FlowElement *self) {
  FLOW_PROFILE(self);
  FlowElementPrivate *state = flow_element_get_instance_private(self);
  state->has_ended = TRUE;
  /* Upstream has reported this, and ends the stream only because of it. */
  if (flow_return_is_fatal(state->outlet.flow)) {
    flow_end_gst_launch(self);
    return FALSE;
  }
  g_autoptr(GError) error = NULL;
  state->outlet.flow = GST_FLOW_OK;
  gboolean is_drained = FLOW_ELEMENT_GET_CLASS(self)->drain(self, &error);
  if (is_drained && !gst_pad_is_linked(state->outlet.pad))
    state->outlet.flow = GST_FLOW_NOT_LINKED;
  report_event_failure(self, error);
  return !state->outlet.has_failed && (is_drained || state->outlet.flow == GST_FLOW_EOS);
}

static gboolean restart(FlowElement *self, GstEvent *event) {
  FlowElementPrivate *state = flow_element_get_instance_private(self);
  gboolean is_pushed = gst_pad_push_event(state->outlet.pad, event);
  state->has_ended = FALSE;
  flow_outlet_forget_stream(&state->outlet);
  flow_forget_shared_error(self);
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

/* At EOS a muxer writes a header even if it has had no data, into the file that rank 0 is writing. */
static gboolean receive_while_idle(FlowElement *self, GstEvent *event) {
  FlowElementPrivate *state = flow_element_get_instance_private(self);
  GstEventType type = GST_EVENT_TYPE(event);
  g_autoptr(GstPad) last = type == GST_EVENT_EOS ? flow_find_end_of_chain(state->outlet.pad) : NULL;
  if (last) {
    flow_ensure_ending(GST_ELEMENT(self));
    return gst_pad_send_event(last, event);
  }
  gboolean is_passed_on =
      type == GST_EVENT_STREAM_START || type == GST_EVENT_FLUSH_STOP || type == GST_EVENT_GAP || type == GST_EVENT_EOS;
  return is_passed_on ? flow_outlet_push_event(&state->outlet, event) : swallow(event);
}

static gboolean sink_event(GstPad *pad, GstObject *parent, GstEvent *event) {
  FlowElement *self = FLOW_ELEMENT(parent);
  FlowElementPrivate *state = flow_element_get_instance_private(self);
  GstEventType type = GST_EVENT_TYPE(event);
  if (!GST_EVENT_IS_SERIALIZED(event))
    return gst_pad_event_default(pad, parent, event);
  if (type != GST_EVENT_FLUSH_STOP && !has_stack(&state->outlet))
    return swallow(event);
  if (G_UNLIKELY(state->gathering.is_idle))
    return receive_while_idle(self, event);
  if (type == GST_EVENT_FLUSH_STOP || (type == GST_EVENT_STREAM_START && state->has_ended))
    return restart(self, event);
  if (FLOW_ELEMENT_GET_CLASS(self)->observe)
    FLOW_ELEMENT_GET_CLASS(self)->observe(self, event);
  if (FLOW_ELEMENT_GET_CLASS(self)->next_stream && starts_next_stream(pad, event))
    flow_element_run(self, FLOW_ELEMENT_GET_CLASS(self)->next_stream);
  if (state->outlet.has_failed || receive_news(self, event))
    return swallow(event);
  if (type == GST_EVENT_CAPS) {
    receive_caps(self, event);
    return swallow(event);
  }
  if (type == GST_EVENT_EOS)
    return drain(self) ? gst_pad_push_event(state->outlet.pad, event) : swallow(event);
  /* The sink pad keeps these until there are caps to push. */
  if (flow_event_must_follow_caps(event) && !gst_pad_has_current_caps(state->outlet.pad))
    return swallow(event);
  state->outlet.has_output |= type == GST_EVENT_GAP;
  /* A sticky event fails only on a pad that has ended or is being stopped, which is no error. */
  gboolean is_sticky = GST_EVENT_IS_STICKY(event);
  return (flow_event_must_follow_caps(event) ? flow_outlet_push_event(&state->outlet, event)
                                             : gst_pad_event_default(pad, parent, event)) ||
         is_sticky;
}

static gboolean judge(GstPad *pad, FlowSchema *schema, GError **error) {
  FlowElement *self = FLOW_ELEMENT(GST_PAD_PARENT(pad));
  return FLOW_ELEMENT_GET_CLASS(self)->try_schema(self, schema, error);
}

static gboolean sink_query(GstPad *pad, GstObject *parent, GstQuery *query) {
  const FlowElementPrivate *state = flow_element_get_instance_private(FLOW_ELEMENT(parent));
  if (flow_query_is_proposal(query) && FLOW_ELEMENT_GET_CLASS(parent)->try_schema && !state->gathering.is_idle)
    return flow_proposal_answer(query, pad, judge);
  return gst_pad_query_default(pad, parent, query);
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
  state->has_ended = FALSE;
  flow_outlet_start(&state->outlet);
  return (flow_pad_is_for_rows(state->outlet.pad) || flow_gathering_plan(&state->gathering, state->sink_pad, error)) &&
         (state->gathering.is_idle || FLOW_ELEMENT_GET_CLASS(self)->start(self, error));
}

static void stop(GstElement *element) {
  FlowElement *self = FLOW_ELEMENT(element);
  FlowElementPrivate *state = flow_element_get_instance_private(self);
  FLOW_ELEMENT_GET_CLASS(self)->stop(self);
  flow_outlet_stop(&state->outlet);
  gst_clear_caps(&state->input_caps);
}

static GstStateChangeReturn change_state(GstElement *element, GstStateChange transition) {
  static const FlowLifecycle lifecycle = {prepare, start, stop};
  FlowElementPrivate *state = flow_element_get_instance_private(FLOW_ELEMENT(element));
  flow_outlet_follow_state(&state->outlet, transition);
  GstStateChangeReturn result = flow_lifecycle_change_state(&lifecycle, flow_element_parent_class, element, transition);
  return flow_gathering_follow_state(&state->gathering, state->sink_pad, transition, result);
}

/* The pads are made here because in an instance's init function the subclass's templates are out of reach. */
static void constructed(GObject *object) {
  G_OBJECT_CLASS(flow_element_parent_class)->constructed(object);
  GstElement *element = GST_ELEMENT(object);
  FlowElementPrivate *state = flow_element_get_instance_private(FLOW_ELEMENT(object));
  state->sink_pad = gst_pad_new_from_template(gst_element_get_pad_template(element, "sink"), "sink");
  gst_pad_set_chain_function(state->sink_pad, chain);
  flow_pad_set_event_handler(state->sink_pad, sink_event);
  flow_pad_set_query_handler(state->sink_pad, sink_query);
  GST_PAD_SET_ACCEPT_TEMPLATE(state->sink_pad);
  GST_PAD_SET_ACCEPT_INTERSECT(state->sink_pad);
  gst_element_add_pad(element, state->sink_pad);
  flow_outlet_init(&state->outlet, element);
}

static void flow_element_class_init(FlowElementClass *klass) {
  G_OBJECT_CLASS(klass)->constructed = constructed;
  GST_ELEMENT_CLASS(klass)->change_state = change_state;
}

static void flow_element_init(G_GNUC_UNUSED FlowElement *self) {}
