/* flowwindow: aggregates over tumbling, sliding or session windows.
 *
 * Rows that come after their windows have closed are counted in `late-rows`, and go to the request pad `late`. */
#include "kernels/operators/windows/window.h"
#include "plugins/base/alarm.h"
#include "plugins/base/operator.h"
#include "plugins/base/relay.h"
#include "plugins/operators/side-pad.h"

G_DECLARE_FINAL_TYPE(FlowWindow, flow_window, FLOW, WINDOW, FlowOperator)

struct _FlowWindow {
  FlowOperator parent;
  FlowSidePad late;
  GstPadEventFunction base_event;
  GstClockTime time; /* of the buffer in hand */
  FlowAlarm alarm;
  FlowSenders senders;

  /* Under the object's lock. */
  guint64 late_rows;
  GstClockTime idle_timeout; /* or 0 */
  GstClockTime hold;         /* how long media's rows wait for their windows */
  gint64 idle_since;         /* as g_get_monotonic_time() gives */
};

enum { PROPERTY_LATE_ROWS = 1 };

G_DEFINE_FINAL_TYPE(FlowWindow, flow_window, FLOW_TYPE_OPERATOR)
GST_ELEMENT_REGISTER_DEFINE(flowwindow, "flowwindow", GST_RANK_NONE, flow_window_get_type())

static FlowElementClass *base_class(void) {
  return flow_window_parent_class;
}

/* Late rows */

static guint64 get_late_rows(FlowWindow *self) {
  GST_OBJECT_LOCK(self);
  guint64 count = self->late_rows;
  GST_OBJECT_UNLOCK(self);
  return count;
}

static void set_late_rows(FlowWindow *self, guint64 count) {
  GST_OBJECT_LOCK(self);
  self->late_rows = count;
  GST_OBJECT_UNLOCK(self);
}

/* A live stream may never end, so the first is warned of at once. */
static gboolean take_late(gpointer data, const FlowLateRows *late, GError **error) {
  FlowWindow *self = data;
  guint64 before = get_late_rows(self);
  set_late_rows(self, before + (guint64)late->count);
  if (before == 0)
    flow_post_warning(self, FLOW_ERROR_DATA,
                      "The row whose row() is %" G_GINT64_FORMAT
                      " is in no window: it came after its windows had closed, or its time is null or out of range. "
                      "lateness keeps windows open for longer, and the pad `late` gives out such rows.",
                      late->first_row);
  return flow_side_pad_push(&self->late, late->batch, self->time, error);
}

/* Settings */

static FlowWindowSettings get_settings(FlowOperator *self) {
  return (FlowWindowSettings){
      .expr = flow_setting_text(self, "expr"),
      .by = flow_setting_text(self, "by"),
      .time = flow_setting_text(self, "time"),
      .lengths = {flow_setting_text(self, "size"), flow_setting_text(self, "slide"), flow_setting_text(self, "gap"),
                  flow_setting_text(self, "lateness")},
      .runs = flow_setting_flag(self, "runs"),
      .broadcasts = flow_setting_flag(self, "broadcast"),
      .take_late = take_late,
      .data = self,
      .senders = &FLOW_WINDOW(self)->senders,
  };
}

static gboolean read_duration(FlowWindow *self, const char *name, FlowScalar *length) {
  const FlowTime time = {FLOW_TYPE_TIMESTAMP, .is_set = TRUE};
  return flow_extent_read(name, flow_setting_text(self, name), &time, FALSE, length, NULL);
}

static gboolean read_idle_timeout(FlowWindow *self, GError **error) {
  FlowScalar timeout = {0};
  if (!read_duration(self, "idle-timeout", &timeout))
    return flow_fail(error, FLOW_ERROR_SETTING,
                     "idle-timeout is '%s', but must be a duration above 0 with a unit, such as 500ms or 5s.",
                     flow_setting_text(self, "idle-timeout"));
  GST_OBJECT_LOCK(self);
  self->idle_timeout = timeout.u;
  GST_OBJECT_UNLOCK(self);
  return TRUE;
}

static gboolean check(FlowOperator *self, GError **error) {
  FlowWindowSettings settings = get_settings(self);
  return flow_window_check(&settings, error) && read_idle_timeout(FLOW_WINDOW(self), error) &&
         flow_operator_check_by(self, error) && flow_operator_check_items(self, "expr", error);
}

/* Broadcast frames and samples keep their timestamps, so a live sink must wait for them. */
static void note_hold(FlowWindow *self, const FlowSchema *input) {
  gboolean is_held = input->media && flow_setting_flag(self, "broadcast");
  GstClockTime hold = 0;
  for (const char *const *name = FLOW_WORDS("size", "lateness"); is_held && *name; name++) {
    FlowScalar length = {0};
    if (read_duration(self, *name, &length))
      hold += length.u;
  }
  GST_OBJECT_LOCK(self);
  gboolean has_changed = hold != self->hold;
  self->hold = hold;
  GST_OBJECT_UNLOCK(self);
  if (has_changed)
    gst_element_post_message(GST_ELEMENT(self), gst_message_new_latency(GST_OBJECT(self)));
}

static FlowTransform *create(FlowOperator *self, FlowSchema *input, FlowParameters *parameters, GError **error) {
  FlowWindowSettings settings = get_settings(self);
  return flow_window_new(input, &settings, parameters, error);
}

static gboolean follow_input(FlowOperator *self, const FlowSchema *input, GError **error) {
  note_hold(FLOW_WINDOW(self), input);
  flow_senders_forget_marks(&FLOW_WINDOW(self)->senders);
  g_autoptr(FlowSchema) late = flow_window_late_schema(input);
  return flow_side_pad_set_schema(&FLOW_WINDOW(self)->late, late, error);
}

static gboolean try_schema(FlowElement *element, FlowSchema *schema, GError **error) {
  g_autoptr(FlowSchema) late = flow_window_late_schema(schema);
  return base_class()->try_schema(element, schema, error) &&
         flow_side_pad_propose(&FLOW_WINDOW(element)->late, late, error);
}

/* Idleness */

static void note_activity(FlowWindow *self) {
  GST_OBJECT_LOCK(self);
  self->idle_since = g_get_monotonic_time();
  GST_OBJECT_UNLOCK(self);
}

/* A pause is not the input's idleness. */
static gint64 get_deadline(FlowWindow *self) {
  GST_OBJECT_LOCK(self);
  gint64 since = GST_STATE(self) == GST_STATE_PLAYING ? self->idle_since : g_get_monotonic_time();
  gint64 deadline = since + (gint64)MAX(self->idle_timeout / GST_USECOND, 1);
  GST_OBJECT_UNLOCK(self);
  return deadline;
}

/* Input does not move the alarm, which would cost each buffer a visit to the clock. It is set again when it rings. */
static gboolean wake(FlowElement *element, GError **error) {
  FlowWindow *self = FLOW_WINDOW(element);
  gint64 now = g_get_monotonic_time();
  gint64 deadline = get_deadline(self);
  if (now >= deadline)
    return flow_operator_run(FLOW_OPERATOR(self), flow_window_close_all, error);
  flow_alarm_set(&self->alarm, deadline);
  return TRUE;
}

static GstStateChangeReturn change_state(GstElement *element, GstStateChange transition) {
  if (transition == GST_STATE_CHANGE_PAUSED_TO_PLAYING)
    note_activity(FLOW_WINDOW(element));
  return GST_ELEMENT_CLASS(flow_window_parent_class)->change_state(element, transition);
}

/* Other results are stamped as the last input was, so they leave after their timestamps only by the timeout. */
static gboolean source_query(GstPad *pad, GstObject *parent, GstQuery *query) {
  if (!gst_pad_query_default(pad, parent, query))
    return FALSE;
  if (GST_QUERY_TYPE(query) != GST_QUERY_LATENCY)
    return TRUE;
  GST_OBJECT_LOCK(parent);
  GstClockTime own = FLOW_WINDOW(parent)->hold + FLOW_WINDOW(parent)->idle_timeout;
  GST_OBJECT_UNLOCK(parent);
  gboolean is_live = FALSE;
  GstClockTime least = 0;
  GstClockTime most = 0;
  gst_query_parse_latency(query, &is_live, &least, &most);
  gst_query_set_latency(query, is_live, least + own, GST_CLOCK_TIME_IS_VALID(most) ? most + own : most);
  return TRUE;
}

/* The stream */

static gboolean sink_event(GstPad *pad, GstObject *parent, GstEvent *event) {
  FlowWindow *self = FLOW_WINDOW(parent);
  flow_side_pad_watch(&self->late, event);
  return self->base_event(pad, parent, event);
}

static gboolean chain(FlowElement *element, GstBuffer *buffer, GError **error) {
  FlowWindow *self = FLOW_WINDOW(element);
  self->time = GST_BUFFER_PTS(buffer);
  if (!flow_side_pad_preroll(&self->late, self->time, error)) {
    gst_buffer_unref(buffer);
    return FALSE;
  }
  gboolean is_processed = base_class()->chain(element, buffer, error);
  if (self->idle_timeout) {
    note_activity(self);
    if (!self->alarm.entry)
      flow_alarm_set(&self->alarm, get_deadline(self));
  }
  return is_processed;
}

/* Windows of time leave in order whoever sent their rows, so what follows need know nothing of senders. */
static gboolean hear(FlowElement *element, const FlowSenderNews *news, GError **error) {
  FlowSenders *senders = &FLOW_WINDOW(element)->senders;
  if (flow_syntax_is_blank(flow_setting_text(element, "time")) || flow_setting_flag(element, "runs") ||
      flow_setting_flag(element, "broadcast"))
    flow_element_pass_news(element, &FLOW_NEWS_OF_DISORDER);
  flow_senders_switch(senders, news->rank, news->count, news->is_mixed);
  if (news->pace)
    return flow_operator_feed(FLOW_OPERATOR(element), flow_window_keep_pace, news->pace, error);
  if (!news->has_ended)
    return TRUE;
  flow_senders_end(senders);
  return flow_operator_run(FLOW_OPERATOR(element), flow_window_follow_senders, error);
}

static gboolean drain(FlowElement *element, GError **error) {
  FlowWindow *self = FLOW_WINDOW(element);
  flow_alarm_cancel(&self->alarm);
  guint64 late_rows = get_late_rows(self);
  if (late_rows > 1)
    flow_post_warning(self, FLOW_ERROR_DATA, "In all, %" G_GUINT64_FORMAT " rows were late or had no usable time.",
                      late_rows);
  return flow_side_pad_end(&self->late, error) && base_class()->drain(element, error);
}

static gboolean reset(FlowElement *element, GError **error) {
  flow_alarm_cancel(&FLOW_WINDOW(element)->alarm);
  set_late_rows(FLOW_WINDOW(element), 0);
  flow_senders_clear(&FLOW_WINDOW(element)->senders);
  return base_class()->reset(element, error);
}

static gboolean start(FlowElement *element, GError **error) {
  set_late_rows(FLOW_WINDOW(element), 0);
  return base_class()->start(element, error);
}

static void stop(FlowElement *element) {
  flow_alarm_cancel(&FLOW_WINDOW(element)->alarm);
  flow_side_pad_reset(&FLOW_WINDOW(element)->late);
  base_class()->stop(element);
  flow_senders_clear(&FLOW_WINDOW(element)->senders);
}

/* The object */

static GstPad *request_new_pad(GstElement *element, GstPadTemplate *template, G_GNUC_UNUSED const char *name,
                               G_GNUC_UNUSED const GstCaps *caps) {
  return flow_side_pad_request(&FLOW_WINDOW(element)->late, template);
}

static void release_pad(GstElement *element, GstPad *pad) {
  flow_side_pad_release(&FLOW_WINDOW(element)->late, pad);
}

static GObjectGetPropertyFunc get_setting;

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec) {
  if (spec->flags & G_PARAM_WRITABLE)
    get_setting(object, id, value, spec);
  else
    g_value_set_uint64(value, get_late_rows(FLOW_WINDOW(object)));
}

static void constructed(GObject *object) {
  G_OBJECT_CLASS(flow_window_parent_class)->constructed(object);
  GstPad *sink_pad = flow_element_get_sink_pad(FLOW_ELEMENT(object));
  FLOW_WINDOW(object)->base_event = flow_pad_set_event_handler(sink_pad, sink_event);
  flow_pad_set_query_handler(flow_element_get_source_pad(FLOW_ELEMENT(object)), source_query);
}

static void add_properties(FlowWindowClass *klass) {
  FLOW_OPERATOR_CLASS(klass)->memory_advice =
      "It keeps every key of every open window, so a shorter size, gap or lateness holds less.";
  flow_operator_class_add_expr(FLOW_OPERATOR_CLASS(klass),
                               "The aggregates, such as \"n = count(), high = max(price)\"");
  flow_class_add_text(klass, "time",
                      "Each row's time, a timestamp or a number, such as \"pickup\" or \"timestamp(ms * 1ms)\"; if "
                      "unset, lengths count rows",
                      NULL);
  flow_class_add_text(klass, "size", "The length of a window, such as 1min or 1000", NULL);
  flow_class_add_text(klass, "slide",
                      "From the start of one window to that of the next, such as 10s; the size if unset", NULL);
  flow_class_add_text(klass, "gap", "In place of size: the pause that ends a key's session, such as 30min", NULL);
  flow_class_add_text(klass, "lateness", "How long after its end a window stays open, such as 10s; 0 if unset", NULL);
  flow_class_add_text(klass, "idle-timeout", "Close the open windows after this long with no input, such as 5s", NULL);
  flow_class_add_text(klass, "by", "The keys, such as \"symbol\"; one group if unset", NULL);
  flow_class_add_flag(klass, "runs", "Take each run of equal keys as a stream of its own", FALSE);
  flow_class_add_flag(klass, "broadcast", "Give out every input row, with its window's aggregates", FALSE);
  GObjectClass *object_class = G_OBJECT_CLASS(klass);
  get_setting = object_class->get_property;
  object_class->get_property = get_property;
  g_object_class_install_property(object_class, PROPERTY_LATE_ROWS,
                                  g_param_spec_uint64("late-rows", NULL,
                                                      "The rows so far that were late, or had no usable time", 0,
                                                      G_MAXUINT64, 0, G_PARAM_READABLE | G_PARAM_STATIC_STRINGS));
}

static void flow_window_class_init(FlowWindowClass *klass) {
  G_OBJECT_CLASS(klass)->constructed = constructed;
  GstElementClass *gst_class = GST_ELEMENT_CLASS(klass);
  flow_class_describe(klass, "Dataflow window", "Filter/Dataflow",
                      "Aggregates over tumbling, sliding or session windows. As each closes it gives window_start, "
                      "window_end, the keys, then the items of expr",
                      "gst-launch-1.0 -q flowsweepsrc axes=\"s = range(180)\" "
                      "! flowwindow time=\"timestamp(s * 1s)\" size=1min expr=\"high = max(s)\" ! flowprint");
  static GstStaticPadTemplate late =
      GST_STATIC_PAD_TEMPLATE("late", GST_PAD_SRC, GST_PAD_REQUEST, GST_STATIC_CAPS(FLOW_CAPS));
  gst_element_class_add_static_pad_template(gst_class, &late);
  gst_class->request_new_pad = request_new_pad;
  gst_class->release_pad = release_pad;
  gst_class->change_state = change_state;
  FlowElementClass *element_class = FLOW_ELEMENT_CLASS(klass);
  element_class->hear = hear;
  element_class->chain = chain;
  element_class->drain = drain;
  element_class->reset = reset;
  element_class->try_schema = try_schema;
  element_class->start = start;
  element_class->stop = stop;
  FLOW_OPERATOR_CLASS(klass)->check = check;
  FLOW_OPERATOR_CLASS(klass)->create = create;
  FLOW_OPERATOR_CLASS(klass)->follow_input = follow_input;
  add_properties(klass);
}

static void flow_window_init(FlowWindow *self) {
  self->late.element = FLOW_ELEMENT(self);
  self->alarm = (FlowAlarm){.element = FLOW_ELEMENT(self), .hook = wake};
}
