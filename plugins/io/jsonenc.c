/* flowjsonenc: turns batches into the bytes of JSON Lines.
 *
 * Each buffer holds whole lines. */
#include "plugins/io/formatenc.h"

G_DECLARE_FINAL_TYPE(FlowJsonEnc, flow_json_enc, FLOW, JSON_ENC, FlowFormatEncoder)

struct _FlowJsonEnc {
  FlowFormatEncoder parent;
};

G_DEFINE_FINAL_TYPE(FlowJsonEnc, flow_json_enc, FLOW_TYPE_FORMAT_ENCODER)
GST_ELEMENT_REGISTER_DEFINE(flowjsonenc, "flowjsonenc", GST_RANK_NONE, flow_json_enc_get_type())

static void flow_json_enc_class_init(FlowJsonEncClass *klass) {
  flow_class_describe(klass, "JSON encoder", "Codec/Encoder/Dataflow",
                      "Turns a table into JSON Lines, with an object for each row",
                      "gst-launch-1.0 -q flowsweepsrc axes=\"x = linspace(0, 1, 5)\" ! flowjsonenc ! fdsink");
  flow_class_add_pad(klass, GST_PAD_SRC, "application/x-ndjson");
  flow_class_add_json_writer_settings(klass);
  FLOW_FORMAT_ENCODER_CLASS(klass)->format = "json";
}

static void flow_json_enc_init(G_GNUC_UNUSED FlowJsonEnc *self) {}
