/* flowarrowenc: turns batches into the bytes of an Arrow IPC stream or file, or of Parquet. */
#include "plugins/io/formatenc.h"

G_DECLARE_FINAL_TYPE(FlowArrowEnc, flow_arrow_enc, FLOW, ARROW_ENC, FlowFormatEncoder)

struct _FlowArrowEnc {
  FlowFormatEncoder parent;
};

G_DEFINE_FINAL_TYPE(FlowArrowEnc, flow_arrow_enc, FLOW_TYPE_FORMAT_ENCODER)
GST_ELEMENT_REGISTER_DEFINE(flowarrowenc, "flowarrowenc", GST_RANK_NONE, flow_arrow_enc_get_type())

static void flow_arrow_enc_class_init(FlowArrowEncClass *klass) {
  flow_class_describe(klass, "Arrow encoder", "Codec/Encoder/Dataflow",
                      "Turns a table into Arrow IPC, as a stream or a file, or Parquet. It needs the plugin "
                      "dataflowarrow",
                      "gst-launch-1.0 -q flowsweepsrc axes=\"x = range(3)\" ! flowarrowenc format=parquet "
                      "! filesink location=example.parquet");
  flow_class_add_pad(klass, GST_PAD_SRC, "application/x-apache-arrow");
  flow_class_add_text(klass, "format", "What to write: arrows (an IPC stream), arrow (an IPC file) or parquet",
                      "arrows");
}

static void flow_arrow_enc_init(G_GNUC_UNUSED FlowArrowEnc *self) {}
