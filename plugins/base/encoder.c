#include "plugins/base/encoder.h"

#include "plugins/base/consumer.h"
#include "plugins/base/gathering.h"

typedef struct {
  FlowConsumer consumer;
  GstClockTime time; /* of the last input */
} FlowEncoderPrivate;

G_DEFINE_ABSTRACT_TYPE_WITH_PRIVATE(FlowEncoder, flow_encoder, FLOW_TYPE_ELEMENT)

static FlowEncoderPrivate *state_of(gpointer encoder) {
  return flow_encoder_get_instance_private(encoder);
}

gboolean flow_encoder_push(FlowEncoder *encoder, GBytes *bytes) {
  g_autoptr(GBytes) owned = bytes;
  if (g_bytes_get_size(owned) == 0)
    return TRUE;
  GstBuffer *buffer = gst_buffer_new_wrapped_bytes(owned);
  GST_BUFFER_PTS(buffer) = state_of(encoder)->time;
  return flow_element_push(FLOW_ELEMENT(encoder), buffer);
}

gboolean flow_encoder_can_rewind(FlowEncoder *encoder) {
  g_autoptr(GstQuery) query = gst_query_new_seeking(GST_FORMAT_BYTES);
  gboolean is_seekable = FALSE;
  if (gst_pad_peer_query(flow_element_get_source_pad(FLOW_ELEMENT(encoder)), query))
    gst_query_parse_seeking(query, NULL, &is_seekable, NULL, NULL);
  return is_seekable;
}

gboolean flow_encoder_rewind(FlowEncoder *encoder, GError **error) {
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_BYTES);
  state_of(encoder)->time = GST_CLOCK_TIME_NONE;
  return gst_pad_push_event(flow_element_get_source_pad(FLOW_ELEMENT(encoder)), gst_event_new_segment(&segment)) ||
         flow_fail(error, FLOW_ERROR_WRITE, "The elements downstream did not go back to complete the header.");
}

static gboolean set_schema(GstElement *element, FlowSchema *schema, GError **error) {
  return FLOW_ENCODER_GET_CLASS(element)->set_schema(FLOW_ENCODER(element), schema, error);
}

static gint64 rows_wanted(GstElement *element) {
  return flow_element_is_stopping(FLOW_ELEMENT(element)) ? 0 : G_MAXINT64;
}

static gboolean encode(GstElement *element, FlowBatch *batch, GError **error) {
  return FLOW_ENCODER_GET_CLASS(element)->encode(FLOW_ENCODER(element), batch, error);
}

static gboolean set_caps(FlowElement *element, GstCaps *caps, GError **error) {
  GstPadTemplate *source = gst_element_get_pad_template(GST_ELEMENT(element), "src");
  return flow_inlet_set_caps(&state_of(element)->consumer.inlet, caps, error) &&
         flow_element_set_caps(element, GST_PAD_TEMPLATE_CAPS(source), error);
}

static gboolean chain(FlowElement *element, GstBuffer *input, GError **error) {
  g_autoptr(GstBuffer) buffer = input;
  state_of(element)->time = GST_BUFFER_PTS(buffer);
  return flow_consumer_consume(&state_of(element)->consumer, buffer, error) && !flow_element_is_stopping(element);
}

static gboolean drain(FlowElement *element, GError **error) {
  FlowEncoderClass *klass = FLOW_ENCODER_GET_CLASS(element);
  return flow_consumer_finish(&state_of(element)->consumer, error) &&
         (!klass->finish || klass->finish(FLOW_ENCODER(element), error));
}

static gboolean start(FlowElement *element, GError **error) {
  FlowEncoderClass *klass = FLOW_ENCODER_GET_CLASS(element);
  state_of(element)->time = GST_CLOCK_TIME_NONE;
  return !klass->start || klass->start(FLOW_ENCODER(element), error);
}

static void forget_stream(FlowElement *element) {
  FlowEncoderClass *klass = FLOW_ENCODER_GET_CLASS(element);
  if (klass->stop)
    klass->stop(FLOW_ENCODER(element));
  flow_consumer_rewind(&state_of(element)->consumer);
}

static void stop(FlowElement *element) {
  forget_stream(element);
  flow_consumer_reset(&state_of(element)->consumer);
}

static gboolean reset(FlowElement *element, GError **error) {
  forget_stream(element);
  return start(element, error);
}

static void flow_encoder_class_init(FlowEncoderClass *klass) {
  flow_class_add_pad(klass, GST_PAD_SINK, FLOW_CAPS);
  flow_class_add_gather(klass);
  FlowElementClass *element_class = FLOW_ELEMENT_CLASS(klass);
  element_class->start = start;
  element_class->stop = stop;
  element_class->reset = reset;
  element_class->set_caps = set_caps;
  element_class->chain = chain;
  element_class->drain = drain;
}

static void flow_encoder_init(FlowEncoder *self) {
  static const FlowConsumerHooks hooks = {set_schema, rows_wanted, encode};
  state_of(self)->consumer = (FlowConsumer){.hooks = &hooks, .placement.element = GST_ELEMENT(self)};
}
