/* flowcsvenc: turns batches into the bytes of CSV.
 *
 *   gst-launch-1.0 -q flowsweepsrc axes="x = linspace(0, 1, 5)" ! flowcsvenc separator=tab ! fdsink
 *
 * Each buffer holds whole lines. */
#include "plugins/base/encoder.h"
#include "plugins/io/options.h"

G_DECLARE_FINAL_TYPE(FlowCsvEnc, flow_csv_enc, FLOW, CSV_ENC, FlowEncoder)

struct _FlowCsvEnc {
  FlowEncoder parent;
  FlowWriter *writer;
};

G_DEFINE_FINAL_TYPE(FlowCsvEnc, flow_csv_enc, FLOW_TYPE_ENCODER)
GST_ELEMENT_REGISTER_DEFINE(flowcsvenc, "flowcsvenc", GST_RANK_NONE, flow_csv_enc_get_type())

static gboolean start(FlowEncoder *encoder, GError **error) {
  FlowCsvEnc *self = FLOW_CSV_ENC(encoder);
  self->writer = flow_element_new_writer(self, flow_format_find("csv", NULL, NULL), error);
  return self->writer != NULL;
}

static void stop(FlowEncoder *encoder) {
  g_clear_pointer(&FLOW_CSV_ENC(encoder)->writer, flow_writer_free);
}

static gboolean set_schema(FlowEncoder *encoder, FlowSchema *schema, GError **error) {
  FlowWriter *writer = FLOW_CSV_ENC(encoder)->writer;
  g_autoptr(GString) text = g_string_new(NULL);
  return writer->set_schema(writer, schema, text, error) &&
         flow_encoder_push(encoder, g_string_free_to_bytes(g_steal_pointer(&text)));
}

static gboolean encode(FlowEncoder *encoder, FlowBatch *batch, G_GNUC_UNUSED GError **error) {
  FlowWriter *writer = FLOW_CSV_ENC(encoder)->writer;
  for (gint64 first = 0, rows = 0; first < batch->view.rows; first += rows) {
    rows = flow_writer_piece_rows(batch, first);
    GString *text = g_string_new(NULL);
    writer->write(writer, batch, first, rows, text);
    if (!flow_encoder_push(encoder, g_string_free_to_bytes(text)))
      return FALSE;
  }
  return TRUE;
}

static void flow_csv_enc_class_init(FlowCsvEncClass *klass) {
  gst_element_class_set_static_metadata(GST_ELEMENT_CLASS(klass), "CSV encoder", "Codec/Encoder/Dataflow",
                                        "Turns a table into CSV", FLOW_AUTHOR);
  flow_class_add_pad(klass, GST_PAD_SRC, "text/csv");
  flow_class_add_layout_settings(klass);
  FlowEncoderClass *encoder_class = FLOW_ENCODER_CLASS(klass);
  encoder_class->start = start;
  encoder_class->stop = stop;
  encoder_class->set_schema = set_schema;
  encoder_class->encode = encode;
}

static void flow_csv_enc_init(G_GNUC_UNUSED FlowCsvEnc *self) {}
