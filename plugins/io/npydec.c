/* flownpydec: turns the bytes of a NumPy array into batches.
 *
 *   gst-launch-1.0 -q filesrc location=points.npy ! flownpydec names="x, y, z" ! flowprint
 *
 * A 1-D array is the column `value`, a 2-D one `c0`, `c1` and so on, and a structured one its fields. */
#include "plugins/io/formatdec.h"

G_DECLARE_FINAL_TYPE(FlowNpyDec, flow_npy_dec, FLOW, NPY_DEC, FlowFormatDecoder)

struct _FlowNpyDec {
  FlowFormatDecoder parent;
};

G_DEFINE_FINAL_TYPE(FlowNpyDec, flow_npy_dec, FLOW_TYPE_FORMAT_DECODER)
GST_ELEMENT_REGISTER_DEFINE(flownpydec, "flownpydec", GST_RANK_NONE, flow_npy_dec_get_type())

static void flow_npy_dec_class_init(FlowNpyDecClass *klass) {
  gst_element_class_set_static_metadata(GST_ELEMENT_CLASS(klass), "npy decoder", "Codec/Decoder/Dataflow",
                                        "Turns a NumPy array into a table", FLOW_AUTHOR);
  flow_class_add_typing_settings(klass);
  flow_class_add_text(klass, "names", "Names for all columns, as \"id, x\"", NULL);
  FLOW_FORMAT_DECODER_CLASS(klass)->format = "npy";
}

static void flow_npy_dec_init(G_GNUC_UNUSED FlowNpyDec *self) {}
