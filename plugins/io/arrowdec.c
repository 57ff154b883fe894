/* flowarrowdec: turns the bytes of an Arrow IPC stream or file, or of Parquet, into batches.
 *
 * The plugin `dataflowarrow` does the work. The element is here so that it can say what to install without it. */
#include "plugins/io/formatdec.h"

G_DECLARE_FINAL_TYPE(FlowArrowDec, flow_arrow_dec, FLOW, ARROW_DEC, FlowFormatDecoder)

struct _FlowArrowDec {
  FlowFormatDecoder parent;
};

G_DEFINE_FINAL_TYPE(FlowArrowDec, flow_arrow_dec, FLOW_TYPE_FORMAT_DECODER)
GST_ELEMENT_REGISTER_DEFINE(flowarrowdec, "flowarrowdec", GST_RANK_NONE, flow_arrow_dec_get_type())

static void flow_arrow_dec_class_init(FlowArrowDecClass *klass) {
  flow_class_describe(klass, "Arrow decoder", "Codec/Decoder/Dataflow",
                      "Turns Arrow IPC, as a stream or a file, or Parquet into a table. It needs the plugin "
                      "dataflowarrow",
                      "gst-launch-1.0 -q flowsweepsrc axes=\"x = range(3)\" ! flowarrowenc format=parquet "
                      "! flowarrowdec ! flowprint");
  flow_class_add_typing_settings(klass);
  FLOW_FORMAT_DECODER_CLASS(klass)->format = "arrows";
  FLOW_FORMAT_DECODER_CLASS(klass)->is_guess = TRUE;
}

static void flow_arrow_dec_init(G_GNUC_UNUSED FlowArrowDec *self) {}
