/* flowrawdec: turns packed, little-endian records into batches. */
#include "plugins/io/formatdec.h"

G_DECLARE_FINAL_TYPE(FlowRawDec, flow_raw_dec, FLOW, RAW_DEC, FlowFormatDecoder)

struct _FlowRawDec {
  FlowFormatDecoder parent;
};

G_DEFINE_FINAL_TYPE(FlowRawDec, flow_raw_dec, FLOW_TYPE_FORMAT_DECODER)
GST_ELEMENT_REGISTER_DEFINE(flowrawdec, "flowrawdec", GST_RANK_NONE, flow_raw_dec_get_type())

static void flow_raw_dec_class_init(FlowRawDecClass *klass) {
  flow_class_describe(klass, "Raw record decoder", "Codec/Decoder/Dataflow",
                      "Turns packed, little-endian records into a table. The property types lays a record out",
                      "printf '\\001\\002\\000\\003\\004\\000' | gst-launch-1.0 -q fdsrc "
                      "! flowrawdec types=\"id:u8, x:u16\" ! flowprint");
  flow_class_add_text(klass, "types", "The fields of a record, in order, such as \"id:u32, x:f32\"", NULL);
  FLOW_FORMAT_DECODER_CLASS(klass)->format = "raw";
}

static void flow_raw_dec_init(G_GNUC_UNUSED FlowRawDec *self) {}
