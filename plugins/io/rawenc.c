/* flowrawenc: turns batches into packed, little-endian records.
 *
 * Each buffer holds whole records. */
#include "plugins/io/formatenc.h"

G_DECLARE_FINAL_TYPE(FlowRawEnc, flow_raw_enc, FLOW, RAW_ENC, FlowFormatEncoder)

struct _FlowRawEnc {
  FlowFormatEncoder parent;
};

G_DEFINE_FINAL_TYPE(FlowRawEnc, flow_raw_enc, FLOW_TYPE_FORMAT_ENCODER)
GST_ELEMENT_REGISTER_DEFINE(flowrawenc, "flowrawenc", GST_RANK_NONE, flow_raw_enc_get_type())

static void flow_raw_enc_class_init(FlowRawEncClass *klass) {
  flow_class_describe(klass, "Raw record encoder", "Codec/Encoder/Dataflow",
                      "Turns a table into packed, little-endian records, one for each row",
                      "gst-launch-1.0 -q flowsweepsrc axes=\"x = linspace(0, 1, 5)\" ! flowrawenc "
                      "! filesink location=example.raw");
  flow_class_add_pad(klass, GST_PAD_SRC, "application/octet-stream");
  FLOW_FORMAT_ENCODER_CLASS(klass)->format = "raw";
}

static void flow_raw_enc_init(G_GNUC_UNUSED FlowRawEnc *self) {}
