/* flownpydec: turns the bytes of a NumPy array into batches. */
#include "plugins/io/formatdec.h"

G_DECLARE_FINAL_TYPE(FlowNpyDec, flow_npy_dec, FLOW, NPY_DEC, FlowFormatDecoder)

struct _FlowNpyDec {
  FlowFormatDecoder parent;
};

G_DEFINE_FINAL_TYPE(FlowNpyDec, flow_npy_dec, FLOW_TYPE_FORMAT_DECODER)
GST_ELEMENT_REGISTER_DEFINE(flownpydec, "flownpydec", GST_RANK_NONE, flow_npy_dec_get_type())

static void flow_npy_dec_class_init(FlowNpyDecClass *klass) {
  flow_class_describe(klass, "npy decoder", "Codec/Decoder/Dataflow",
                      "Turns a NumPy array into a table: one of 1 dimension is the column value, one of 2 is c0, "
                      "c1..., and a structured one is its fields",
                      "gst-launch-1.0 -q flowsweepsrc axes=\"a = range(2), b = range(2)\" ! flownpyenc "
                      "! flownpydec names=\"x, y\" ! flowprint");
  flow_class_add_typing_settings(klass);
  flow_class_add_text(klass, "names", "Names for all columns, such as \"id, x\"", NULL);
  FLOW_FORMAT_DECODER_CLASS(klass)->format = "npy";
}

static void flow_npy_dec_init(G_GNUC_UNUSED FlowNpyDec *self) {}
