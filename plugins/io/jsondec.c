/* flowjsondec: turns the bytes of JSON Lines into batches. */
#include "plugins/io/formatdec.h"

G_DECLARE_FINAL_TYPE(FlowJsonDec, flow_json_dec, FLOW, JSON_DEC, FlowFormatDecoder)

struct _FlowJsonDec {
  FlowFormatDecoder parent;
};

G_DEFINE_FINAL_TYPE(FlowJsonDec, flow_json_dec, FLOW_TYPE_FORMAT_DECODER)
GST_ELEMENT_REGISTER_DEFINE(flowjsondec, "flowjsondec", GST_RANK_NONE, flow_json_dec_get_type())

static void flow_json_dec_class_init(FlowJsonDecClass *klass) {
  flow_class_describe(klass, "JSON decoder", "Codec/Decoder/Dataflow",
                      "Turns JSON Lines into a table, with a row for each object and a column for each key",
                      "echo '{\"id\": 1, \"fare\": 7.5}' | gst-launch-1.0 -q fdsrc ! flowjsondec types=\"fare:f32\" "
                      "! flowprint");
  flow_class_add_text_reader_settings(klass);
  flow_class_add_json_reader_settings(klass);
  FLOW_FORMAT_DECODER_CLASS(klass)->format = "json";
}

static void flow_json_dec_init(G_GNUC_UNUSED FlowJsonDec *self) {}
