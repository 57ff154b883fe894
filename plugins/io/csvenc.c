/* flowcsvenc: turns batches into the bytes of CSV.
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
  flow_class_describe(klass, "CSV encoder", "Codec/Encoder/Dataflow",
                      "Turns a table into CSV, with null as an empty cell, ISO 8601 times, and floats that read back "
                      "exactly",
                      "gst-launch-1.0 -q flowsweepsrc axes=\"x = linspace(0, 1, 3), i = range(2)\" "
                      "! flowcsvenc separator=tab ! fdsink");
  flow_class_add_pad(klass, GST_PAD_SRC, "text/csv");
  flow_class_add_csv_writer_settings(klass);
  FLOW_FORMAT_ENCODER_CLASS(klass)->format = "csv";
}

static void flow_csv_enc_init(G_GNUC_UNUSED FlowCsvEnc *self) {}
