#include "plugins/io/formatenc.h"

typedef struct {
  FlowTarget target;
  FlowEncoder *encoder;
  FlowSupply *supply;
  FlowFormatOptions options;
  const FlowFormat *format;
  FlowWriter *writer;
} FlowFormatEncoderPrivate;

G_DEFINE_ABSTRACT_TYPE_WITH_PRIVATE(FlowFormatEncoder, flow_format_encoder, FLOW_TYPE_ENCODER)

static FlowFormatEncoderPrivate *state_of(gpointer encoder) {
  return flow_format_encoder_get_instance_private(encoder);
}

static FlowEncoder *owner_of(FlowTarget *target) {
  return ((FlowFormatEncoderPrivate *)target)->encoder;
}

static gboolean push(FlowTarget *target, const void *data, gsize size, G_GNUC_UNUSED GError **error) {
  return flow_encoder_push(owner_of(target), g_bytes_new(data, size));
}

static gboolean can_rewrite(FlowTarget *target) {
  return flow_encoder_can_rewind(owner_of(target));
}

static gboolean rewrite(FlowTarget *target, const void *data, gsize size, GError **error) {
  return flow_encoder_rewind(owner_of(target), error) && push(target, data, size, error);
}

static gboolean start(FlowEncoder *encoder, GError **error) {
  FlowFormatEncoderPrivate *state = state_of(encoder);
  const char *name = FLOW_FORMAT_ENCODER_GET_CLASS(encoder)->format;
  const FlowFormat *format = flow_format_find(name ? name : flow_setting_text(encoder, "format"), error);
  if (!name && format && format->codec)
    return flow_fail(error, FLOW_ERROR_SETTING, "format must be arrows, arrow or parquet, not %s.", format->name);
  *state =
      (FlowFormatEncoderPrivate){{push, can_rewrite, rewrite}, encoder, .supply = flow_supply_new(), .format = format};
  state->options = flow_element_get_format_options(encoder, state->supply);
  state->writer = format ? flow_format_new_writer(format, &state->options, &state->target, error) : NULL;
  return state->writer != NULL;
}

static void stop(FlowEncoder *encoder) {
  g_clear_pointer(&state_of(encoder)->writer, flow_writer_free);
  g_clear_pointer(&state_of(encoder)->supply, flow_supply_free);
}

static gboolean set_schema(FlowEncoder *encoder, FlowSchema *schema, GError **error) {
  FlowWriter *writer = state_of(encoder)->writer;
  return flow_schema_check_all_read(schema, error) && writer->set_schema(writer, schema, error);
}

static gboolean try_schema(FlowElement *element, FlowSchema *schema, GError **error) {
  g_autoptr(FlowSchema) present = flow_pad_get_schema(flow_element_get_sink_pad(element));
  return flow_schema_check_all_read(schema, error) &&
         (!present || flow_writer_check_same_columns(state_of(element)->format, present, schema, error));
}

static gboolean encode(FlowEncoder *encoder, FlowBatch *batch, GError **error) {
  FlowWriter *writer = state_of(encoder)->writer;
  return writer->write(writer, batch, error);
}

static gboolean finish(FlowEncoder *encoder, GError **error) {
  FlowWriter *writer = state_of(encoder)->writer;
  return !writer->finish || writer->finish(writer, error);
}

static void flow_format_encoder_class_init(FlowFormatEncoderClass *klass) {
  FLOW_ELEMENT_CLASS(klass)->try_schema = try_schema;
  FlowEncoderClass *encoder_class = FLOW_ENCODER_CLASS(klass);
  encoder_class->start = start;
  encoder_class->stop = stop;
  encoder_class->set_schema = set_schema;
  encoder_class->encode = encode;
  encoder_class->finish = finish;
}

static void flow_format_encoder_init(G_GNUC_UNUSED FlowFormatEncoder *self) {}
