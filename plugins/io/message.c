/* flowmessage: passes batches on, and posts their rows on the bus as element messages.
 *
 * Each row is a structure named `flowmessage`, with a field for each value that is not null, and the buffer's times.
 * A bus holds any number of messages, so the element waits for the application once `max-unread` of them are there. */
#include "common/formats/cells.h"
#include "plugins/base/consumer.h"
#include "plugins/base/element.h"

/* An application that frees no message for so long is taken not to be reading the bus. */
#define PATIENCE_SECONDS 5

G_DECLARE_FINAL_TYPE(FlowMessage, flow_message, FLOW, MESSAGE, FlowElement)

struct _FlowMessage {
  FlowElement parent;
  FlowConsumer consumer;
  gint64 most_unread;
  gint *unread;        /* atomic, and reference counted, since messages outlast a stop */
  GstStructure *times; /* of the buffer in hand: what each of its messages starts as */
};

G_DEFINE_FINAL_TYPE(FlowMessage, flow_message, FLOW_TYPE_ELEMENT)
GST_ELEMENT_REGISTER_DEFINE(flowmessage, "flowmessage", GST_RANK_NONE, flow_message_get_type())

/* Fields */

/* A column keeps its name even in a row where it is null, so the time gives way. */
static void set_time(GstStructure *structure, const FlowSchema *schema, const char *name, GstClockTime time) {
  if (!GST_CLOCK_TIME_IS_VALID(time))
    return;
  g_autoptr(GString) unused = g_string_new(name);
  while (flow_schema_find(schema, unused->str) >= 0)
    g_string_prepend(unused, "buffer-");
  gst_structure_set(structure, unused->str, G_TYPE_UINT64, time, NULL);
}

static GstStructure *new_times(FlowElement *element, const FlowSchema *schema, GstBuffer *buffer) {
  GstStructure *times = gst_structure_new_empty("flowmessage");
  GstClockTime time = GST_BUFFER_PTS(buffer);
  set_time(times, schema, "timestamp", time);
  g_autoptr(GstEvent) event = gst_pad_get_sticky_event(flow_element_get_sink_pad(element), GST_EVENT_SEGMENT, 0);
  const GstSegment *segment = NULL;
  if (event)
    gst_event_parse_segment(event, &segment);
  if (segment && segment->format == GST_FORMAT_TIME) {
    set_time(times, schema, "stream-time", gst_segment_to_stream_time(segment, GST_FORMAT_TIME, time));
    set_time(times, schema, "running-time", gst_segment_to_running_time(segment, GST_FORMAT_TIME, time));
  }
  set_time(times, schema, "duration", GST_BUFFER_DURATION(buffer));
  return times;
}

/* A column may hold any bytes, but a structure only UTF-8. */
static void set_string(GstStructure *structure, const char *name, const FlowDictionary *dictionary, guint32 code) {
  gsize length = 0;
  const char *bytes = flow_dictionary_get(dictionary, code, &length);
  g_autofree char *text = g_utf8_make_valid(bytes, (gssize)length);
  gst_structure_set(structure, name, G_TYPE_STRING, text, NULL);
}

static void set_value(GstStructure *structure, const FlowField *field, const FlowColumn *column, gint64 row) {
  const char *name = field->name;
  FlowScalar value = flow_scalar_load(field->type, flow_column_address(column, row));
  switch (field->type) {
  case FLOW_TYPE_BOOL: gst_structure_set(structure, name, G_TYPE_BOOLEAN, value.u != 0, NULL); break;
  case FLOW_TYPE_I8:
  case FLOW_TYPE_I16:
  case FLOW_TYPE_I32: gst_structure_set(structure, name, G_TYPE_INT, (gint)value.i, NULL); break;
  case FLOW_TYPE_U8:
  case FLOW_TYPE_U16:
  case FLOW_TYPE_U32: gst_structure_set(structure, name, G_TYPE_UINT, (guint)value.u, NULL); break;
  case FLOW_TYPE_I64:
  case FLOW_TYPE_TIMESTAMP: gst_structure_set(structure, name, G_TYPE_INT64, value.i, NULL); break;
  case FLOW_TYPE_U64: gst_structure_set(structure, name, G_TYPE_UINT64, value.u, NULL); break;
  case FLOW_TYPE_F32: gst_structure_set(structure, name, G_TYPE_FLOAT, value.f32, NULL); break;
  case FLOW_TYPE_F64: gst_structure_set(structure, name, G_TYPE_DOUBLE, value.f64, NULL); break;
  case FLOW_TYPE_STRING: set_string(structure, name, column->dictionary, (guint32)value.u); break;
  case FLOW_N_TYPES: g_assert_not_reached();
  }
}

/* Posting */

static void count_as_read(gpointer unread, G_GNUC_UNUSED GstMiniObject *message) {
  g_atomic_int_add((gint *)unread, -1);
  g_atomic_rc_box_release(unread);
}

/* It polls, since nothing tells it of a flush or a change of state. */
static gboolean wait_for_reader(FlowMessage *self, GError **error) {
  for (gint naps = 0; !flow_element_is_stopping(&self->parent); naps++) {
    if (g_atomic_int_get(self->unread) < self->most_unread)
      return TRUE;
    if (naps == PATIENCE_SECONDS * 100)
      return flow_fail(error, FLOW_ERROR_MEMORY,
                       "%" G_GINT64_FORMAT " messages, one for each row, have lain unread for %d seconds. Read the bus "
                       "and free its messages, reduce the rows first, or raise max-unread.",
                       self->most_unread, PATIENCE_SECONDS);
    g_usleep(G_USEC_PER_SEC / 100);
  }
  return FALSE;
}

static gboolean post_rows(GstElement *element, FlowBatch *batch, GError **error) {
  FlowMessage *self = FLOW_MESSAGE(element);
  g_autofree FlowColumn *columns = flow_cells_columns(batch);
  for (gint64 row = 0; row < batch->view.rows; row++) {
    if (!wait_for_reader(self, error))
      return FALSE;
    GstStructure *structure = gst_structure_copy(self->times);
    for (guint i = 0; i < batch->schema->n_fields; i++)
      if (flow_column_is_valid(&columns[i], row))
        set_value(structure, &batch->schema->fields[i], &columns[i], row);
    GstMessage *message = gst_message_new_element(GST_OBJECT(element), structure);
    g_atomic_int_inc(self->unread);
    gst_mini_object_weak_ref(GST_MINI_OBJECT(message), count_as_read, g_atomic_rc_box_acquire(self->unread));
    gst_element_post_message(element, message);
  }
  return TRUE;
}

static gboolean accept_schema(GstElement *element, FlowSchema *schema, G_GNUC_UNUSED GError **error) {
  flow_warn_of_unread_columns(element, schema);
  return TRUE;
}

static gint64 rows_wanted(GstElement *element) {
  return flow_element_is_stopping(FLOW_ELEMENT(element)) ? 0 : G_MAXINT64;
}

/* Hooks */

static gboolean set_caps(FlowElement *element, GstCaps *caps, GError **error) {
  return flow_inlet_set_caps(&FLOW_MESSAGE(element)->consumer.inlet, caps, error) &&
         flow_element_set_caps(element, caps, error);
}

static gboolean chain(FlowElement *element, GstBuffer *input, GError **error) {
  FlowMessage *self = FLOW_MESSAGE(element);
  g_autoptr(GstBuffer) buffer = input;
  const FlowBatch *batch = flow_inlet_get_batch(&self->consumer.inlet, buffer, error);
  if (!batch)
    return FALSE;
  self->times = new_times(element, batch->schema, buffer);
  gboolean is_posted = flow_consumer_consume(&self->consumer, buffer, error);
  gst_clear_structure(&self->times);
  return is_posted && !flow_element_is_stopping(element) && flow_element_push(element, g_steal_pointer(&buffer));
}

static gboolean hold_nothing(G_GNUC_UNUSED FlowElement *element, G_GNUC_UNUSED GError **error) {
  return TRUE;
}

static gboolean start(FlowElement *element, GError **error) {
  FlowMessage *self = FLOW_MESSAGE(element);
  self->unread = g_atomic_rc_box_new0(gint);
  self->most_unread = G_MAXINT64;
  return flow_setting_count(self, "max-unread", 1, &self->most_unread, error);
}

static void stop(FlowElement *element) {
  FlowMessage *self = FLOW_MESSAGE(element);
  g_clear_pointer(&self->unread, g_atomic_rc_box_release);
  flow_consumer_reset(&self->consumer);
}

static gboolean hear(FlowElement *element, const FlowSenderNews *news, G_GNUC_UNUSED GError **error) {
  flow_element_pass_news(element, news);
  return TRUE;
}

static void flow_message_class_init(FlowMessageClass *klass) {
  flow_class_describe(klass, "Dataflow messages", "Filter/Analyzer/Dataflow",
                      "Passes batches on, and posts each row on the bus as an element message named flowmessage",
                      "gst-launch-1.0 -m flowsweepsrc axes=\"x = range(100)\" ! flowreduce expr=\"mean = avg(x)\" "
                      "! flowmessage ! fakesink");
  flow_class_add_pad(klass, GST_PAD_SINK, FLOW_CAPS);
  flow_class_add_pad(klass, GST_PAD_SRC, FLOW_CAPS);
  flow_class_add_text(klass, "max-unread",
                      "How many messages the application may leave unread before the stream waits for it, such as 1000",
                      "1e5");
  FlowElementClass *element_class = FLOW_ELEMENT_CLASS(klass);
  element_class->start = start;
  element_class->stop = stop;
  element_class->reset = hold_nothing;
  element_class->set_caps = set_caps;
  element_class->hear = hear;
  element_class->chain = chain;
  element_class->drain = hold_nothing;
}

static void flow_message_init(FlowMessage *self) {
  static const FlowConsumerHooks hooks = {accept_schema, rows_wanted, post_rows};
  self->consumer = (FlowConsumer){.hooks = &hooks, .placement.element = GST_ELEMENT(self)};
}
