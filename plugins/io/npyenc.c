/* flownpyenc: turns batches into the bytes of a NumPy array.
 *
 * The header counts the rows, so unless downstream can seek, no bytes come out before the end of the stream. */
#include "plugins/io/formatenc.h"

G_DECLARE_FINAL_TYPE(FlowNpyEnc, flow_npy_enc, FLOW, NPY_ENC, FlowFormatEncoder)

struct _FlowNpyEnc {
  FlowFormatEncoder parent;
};

G_DEFINE_FINAL_TYPE(FlowNpyEnc, flow_npy_enc, FLOW_TYPE_FORMAT_ENCODER)
GST_ELEMENT_REGISTER_DEFINE(flownpyenc, "flownpyenc", GST_RANK_NONE, flow_npy_enc_get_type())

static void flow_npy_enc_class_init(FlowNpyEncClass *klass) {
  flow_class_describe(klass, "npy encoder", "Codec/Encoder/Dataflow",
                      "Turns a table into a NumPy array, in the npy format",
                      "gst-launch-1.0 -q flowsweepsrc axes=\"value = linspace(0, 1, 5)\" ! flownpyenc "
                      "! filesink location=example.npy");
  flow_class_add_pad(klass, GST_PAD_SRC, "application/x-npy");
  FLOW_FORMAT_ENCODER_CLASS(klass)->format = "npy";
}

static void flow_npy_enc_init(G_GNUC_UNUSED FlowNpyEnc *self) {}
