/* flowcsvdec: turns the bytes of CSV into batches. */
#include "plugins/io/formatdec.h"

G_DECLARE_FINAL_TYPE(FlowCsvDec, flow_csv_dec, FLOW, CSV_DEC, FlowFormatDecoder)

struct _FlowCsvDec {
  FlowFormatDecoder parent;
};

G_DEFINE_FINAL_TYPE(FlowCsvDec, flow_csv_dec, FLOW_TYPE_FORMAT_DECODER)
GST_ELEMENT_REGISTER_DEFINE(flowcsvdec, "flowcsvdec", GST_RANK_NONE, flow_csv_dec_get_type())

static void flow_csv_dec_class_init(FlowCsvDecClass *klass) {
  flow_class_describe(klass, "CSV decoder", "Codec/Decoder/Dataflow",
                      "Turns CSV into a table. It detects the separator, the header and the types, unless they are "
                      "set",
                      "printf 'id,fare\\n1,7.5\\n2,12\\n' | gst-launch-1.0 -q fdsrc ! flowcsvdec types=\"fare:f32\" "
                      "! flowprint");
  flow_class_add_csv_reader_settings(klass);
  FLOW_FORMAT_DECODER_CLASS(klass)->format = "csv";
}

static void flow_csv_dec_init(G_GNUC_UNUSED FlowCsvDec *self) {}
