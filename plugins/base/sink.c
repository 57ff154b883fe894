#include "plugins/base/sink.h"

#include "plugins/base/consumer.h"
#include "plugins/base/ending.h"
#include "plugins/base/gathering.h"
#include "plugins/base/lifecycle.h"
#include "plugins/base/profiler.h"

typedef struct {
  FlowConsumer consumer;
  FlowGathering gathering;
  gint is_unlocked;   /* atomic: a pause or a flush is waiting for `render` */
  GstFlowReturn flow; /* of the present `render` */
  gint has_times;     /* atomic: a buffer has had a timestamp */
  gboolean has_failed;
  gboolean has_ended;
} FlowSinkPrivate;

G_DEFINE_ABSTRACT_TYPE_WITH_PRIVATE(FlowSink, flow_sink, GST_TYPE_BASE_SINK)

static FlowSinkPrivate *state_of(gpointer sink) {
  return flow_sink_get_instance_private(sink);
}

static gboolean set_schema(GstElement *element, FlowSchema *schema, GError **error) {
  return FLOW_SINK_GET_CLASS(element)->set_schema(FLOW_SINK(element), schema, error);
}

gboolean flow_sink_may_continue(FlowSink *sink) {
  FlowSinkPrivate *state = state_of(sink);
  GstBaseSink *base = GST_BASE_SINK(sink);
  GST_OBJECT_LOCK(sink);
  gboolean is_starting = GST_STATE_NEXT(sink) == GST_STATE_PLAYING;
  GST_OBJECT_UNLOCK(sink);
  /* On its way to PLAYING, GstBaseSink wakes this thread and then takes the preroll lock again, with no `unlock`. */
  if (is_starting)
    GST_BASE_SINK_PREROLL_WAIT_UNTIL(base, g_get_monotonic_time() + G_TIME_SPAN_MILLISECOND);
  if (base->flushing)
    state->flow = GST_FLOW_FLUSHING;
  else if (g_atomic_int_get(&state->is_unlocked))
    state->flow = gst_base_sink_wait_preroll(base);
  return state->flow == GST_FLOW_OK;
}

/* One buffer may take minutes, so this is also where it is paused or given up. */
static gint64 rows_wanted(GstElement *element) {
  FlowSinkClass *klass = FLOW_SINK_GET_CLASS(element);
  if (!flow_sink_may_continue(FLOW_SINK(element)))
    return 0;
  return klass->rows_wanted ? klass->rows_wanted(FLOW_SINK(element)) : G_MAXINT64;
}

static gboolean write_batch(GstElement *element, FlowBatch *batch, GError **error) {
  return FLOW_SINK_GET_CLASS(element)->write(FLOW_SINK(element), batch, error);
}

static gboolean unlock(GstBaseSink *sink) {
  g_atomic_int_set(&state_of(sink)->is_unlocked, TRUE);
  return TRUE;
}

static gboolean unlock_stop(GstBaseSink *sink) {
  g_atomic_int_set(&state_of(sink)->is_unlocked, FALSE);
  return TRUE;
}

static void fail(GstBaseSink *sink, const GError *error) {
  state_of(sink)->has_failed = TRUE;
  if (error)
    flow_post_error(sink, error);
}

/* Refusing the caps would make upstream post an error of its own. */
static gboolean set_caps(GstBaseSink *sink, GstCaps *caps) {
  FlowSinkPrivate *state = state_of(sink);
  g_autoptr(GError) error = NULL;
  if (!state->has_failed && !(flow_gathering_check(&state->gathering, GST_BASE_SINK_PAD(sink), &error) &&
                              flow_inlet_set_caps(&state->consumer.inlet, caps, &error)))
    fail(sink, error);
  return TRUE;
}

static GstFlowReturn render(GstBaseSink *sink, GstBuffer *buffer) {
  FLOW_PROFILE(sink);
  FlowSinkPrivate *state = state_of(sink);
  g_autoptr(GError) error = NULL;
  state->flow = GST_FLOW_OK;
  if (G_UNLIKELY(state->gathering.is_idle))
    return GST_FLOW_OK;
  if (GST_BUFFER_PTS_IS_VALID(buffer))
    g_atomic_int_set(&state->has_times, TRUE);
  if (!state->has_failed && gst_buffer_n_memory(buffer) > 0 && !flow_consumer_consume(&state->consumer, buffer, &error))
    fail(sink, error);
  if (state->has_failed)
    return FLOW_RETURN_FAILED;
  /* The other ranks need not compute rows that would be dropped here. */
  const FlowSinkClass *klass = FLOW_SINK_GET_CLASS(sink);
  gboolean has_enough = state->gathering.moves_rows && klass->rows_wanted && state->flow == GST_FLOW_OK &&
                        klass->rows_wanted(FLOW_SINK(sink)) == 0;
  return has_enough ? GST_FLOW_EOS : state->flow;
}

static void finish(GstBaseSink *sink) {
  FLOW_PROFILE(sink);
  FlowSinkPrivate *state = state_of(sink);
  FlowSinkClass *klass = FLOW_SINK_GET_CLASS(sink);
  g_autoptr(GError) error = NULL;
  state->has_ended = TRUE;
  state->flow = GST_FLOW_OK;
  if (state->gathering.is_idle)
    return;
  if (!flow_consumer_finish(&state->consumer, &error) || (klass->finish && !klass->finish(FLOW_SINK(sink), &error)))
    fail(sink, error);
}

static gboolean begin_stream(GstElement *element, GError **error) {
  FlowSinkPrivate *state = state_of(element);
  state->has_failed = state->has_ended = FALSE;
  g_atomic_int_set(&state->has_times, FALSE);
  return state->gathering.is_idle || FLOW_SINK_GET_CLASS(element)->start(FLOW_SINK(element), error);
}

static gboolean start(GstElement *element, GError **error) {
  return flow_gathering_plan(&state_of(element)->gathering, GST_BASE_SINK_PAD(element), error) &&
         begin_stream(element, error);
}

static void stop(GstElement *element) {
  FLOW_SINK_GET_CLASS(element)->stop(FLOW_SINK(element));
  flow_consumer_reset(&state_of(element)->consumer);
}

static void restart(GstBaseSink *sink) {
  FLOW_SINK_GET_CLASS(sink)->stop(FLOW_SINK(sink));
  flow_consumer_rewind(&state_of(sink)->consumer);
  g_autoptr(GError) error = NULL;
  if (!begin_stream(GST_ELEMENT(sink), &error))
    fail(sink, error);
}

static gboolean handle_event(GstBaseSink *sink, GstEvent *event) {
  FlowSinkPrivate *state = state_of(sink);
  GstEventType type = GST_EVENT_TYPE(event);
  if (type == GST_EVENT_FLUSH_STOP || (type == GST_EVENT_STREAM_START && state->has_ended))
    restart(sink);
  if (type == GST_EVENT_EOS && !state->has_failed)
    finish(sink);
  if (type == GST_EVENT_EOS && state->has_failed) {
    gst_event_unref(event);
    return TRUE;
  }
  if (type == GST_EVENT_EOS)
    flow_ensure_ending(GST_ELEMENT(sink));
  return GST_BASE_SINK_CLASS(flow_sink_parent_class)->event(sink, event);
}

/* GstBaseSink would say that rows with no timestamps are at time 0, which gst-launch-1.0 writes among a printed table.
 */
static gboolean query(GstElement *element, GstQuery *query) {
  GstFormat format = GST_FORMAT_UNDEFINED;
  if (GST_QUERY_TYPE(query) == GST_QUERY_POSITION)
    gst_query_parse_position(query, &format, NULL);
  if (format == GST_FORMAT_TIME && !g_atomic_int_get(&state_of(element)->has_times))
    return gst_pad_peer_query(GST_BASE_SINK_PAD(element), query);
  return GST_ELEMENT_CLASS(flow_sink_parent_class)->query(element, query);
}

static GstStateChangeReturn change_state(GstElement *element, GstStateChange transition) {
  static const FlowLifecycle lifecycle = {NULL, start, stop};
  GstStateChangeReturn result = flow_lifecycle_change_state(&lifecycle, flow_sink_parent_class, element, transition);
  return flow_gathering_follow_state(&state_of(element)->gathering, GST_BASE_SINK_PAD(element), transition, result);
}

static void flow_sink_class_init(FlowSinkClass *klass) {
  GST_ELEMENT_CLASS(klass)->change_state = change_state;
  GST_ELEMENT_CLASS(klass)->query = query;
  GstBaseSinkClass *sink_class = GST_BASE_SINK_CLASS(klass);
  sink_class->set_caps = set_caps;
  sink_class->render = render;
  sink_class->event = handle_event;
  sink_class->unlock = unlock;
  sink_class->unlock_stop = unlock_stop;
  flow_class_add_pad(klass, GST_PAD_SINK, FLOW_CAPS);
  flow_class_add_gather(klass);
}

static void flow_sink_init(FlowSink *self) {
  static const FlowConsumerHooks hooks = {set_schema, rows_wanted, write_batch};
  state_of(self)->consumer = (FlowConsumer){.hooks = &hooks, .placement.element = GST_ELEMENT(self)};
  GstBaseSink *sink = GST_BASE_SINK(self);
  gst_base_sink_set_async_enabled(sink, FALSE);
  gst_base_sink_set_sync(sink, FALSE);
  /* The last buffer may keep gigabytes of a device's memory. */
  gst_base_sink_set_last_sample_enabled(sink, FALSE);
}
