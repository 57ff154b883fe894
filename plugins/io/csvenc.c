/* flowcsvenc: turns batches into the bytes of CSV.
 *
 *   gst-launch-1.0 -q flowsweepsrc axes="x = linspace(0, 1, 5)" ! flowcsvenc separator=tab ! fdsink
 *
 * Each buffer holds whole lines. */
#include "plugins/io/formatenc.h"

G_DECLARE_FINAL_TYPE(FlowCsvEnc, flow_csv_enc, FLOW, CSV_ENC, FlowFormatEncoder)

struct _FlowCsvEnc {
  FlowFormatEncoder parent;
};

G_DEFINE_FINAL_TYPE(FlowCsvEnc, flow_csv_enc, FLOW_TYPE_FORMAT_ENCODER)
GST_ELEMENT_REGISTER_DEFINE(flowcsvenc, "flowcsvenc", GST_RANK_NONE, flow_csv_enc_get_type())

static void flow_csv_enc_class_init(FlowCsvEncClass *klass) {
  gst_element_class_set_static_metadata(GST_ELEMENT_CLASS(klass), "CSV encoder", "Codec/Encoder/Dataflow",
                                        "Turns a table into CSV", FLOW_AUTHOR);
  flow_class_add_pad(klass, GST_PAD_SRC, "text/csv");
  flow_class_add_csv_writer_settings(klass);
  FLOW_FORMAT_ENCODER_CLASS(klass)->format = "csv";
}

static void flow_csv_enc_init(G_GNUC_UNUSED FlowCsvEnc *self) {}
