/* flowcsvdec: turns the bytes of CSV into batches.
 *
 *   gst-launch-1.0 -q filesrc location=trips.csv ! flowcsvdec types="fare:f32" ! flowprint
 *
 * If upstream can be read at any offset, as filesrc can, types come from all the rows; otherwise from the first ones.
 */
#include "plugins/base/decoder.h"
#include "plugins/io/options.h"

G_DECLARE_FINAL_TYPE(FlowCsvDec, flow_csv_dec, FLOW, CSV_DEC, FlowDecoder)

typedef enum { UPSTREAM_UNKNOWN, UPSTREAM_FILE, UPSTREAM_FEED } Upstream;

struct _FlowCsvDec {
  FlowDecoder parent;
  FlowReader *reader;
  Upstream upstream;
};

G_DEFINE_FINAL_TYPE(FlowCsvDec, flow_csv_dec, FLOW_TYPE_DECODER)
GST_ELEMENT_REGISTER_DEFINE(flowcsvdec, "flowcsvdec", GST_RANK_NONE, flow_csv_dec_get_type())

static gboolean start(FlowDecoder *decoder, GError **error) {
  FlowCsvDec *self = FLOW_CSV_DEC(decoder);
  self->upstream = UPSTREAM_UNKNOWN;
  self->reader = flow_element_new_reader(self, flow_format_find("csv", NULL, NULL), NULL,
                                         flow_decoder_get_batch_rows(decoder, 0), error);
  return self->reader != NULL;
}

static void stop(FlowDecoder *decoder) {
  g_clear_pointer(&FLOW_CSV_DEC(decoder)->reader, flow_reader_free);
}

/* Pushes batches until the reader has none to give. */
static FlowRead push_batches(FlowDecoder *decoder, gboolean idle, GError **error) {
  for (;;) {
    g_autoptr(FlowBatch) batch = NULL;
    FlowRead result = flow_reader_next(FLOW_CSV_DEC(decoder)->reader, idle, &batch, error);
    if (result != FLOW_READ_BATCH)
      return result;
    if (!flow_decoder_push(decoder, batch, error))
      return FLOW_READ_FAILED;
  }
}

static gboolean pull(FlowDecoder *decoder, GError **error) {
  FlowReader *reader = FLOW_CSV_DEC(decoder)->reader;
  flow_reader_allow_seeking(reader);
  FlowRead result = FLOW_READ_HUNGRY;
  while (result == FLOW_READ_HUNGRY) {
    g_autoptr(GBytes) bytes = flow_decoder_read(decoder, flow_reader_offset(reader), FLOW_READER_BLOCK_SIZE, error);
    if (!bytes)
      return FALSE;
    flow_reader_feed(reader, bytes);
    result = push_batches(decoder, FALSE, error);
  }
  return result == FLOW_READ_END;
}

/* A file behind a queue never keeps us waiting, so its batches can be left to fill. */
static Upstream identify_upstream(FlowDecoder *decoder) {
  g_autoptr(GstQuery) query = gst_query_new_seeking(GST_FORMAT_BYTES);
  gboolean seekable = FALSE;
  if (gst_pad_peer_query(flow_element_get_sink_pad(FLOW_ELEMENT(decoder)), query))
    gst_query_parse_seeking(query, NULL, &seekable, NULL, NULL);
  return seekable ? UPSTREAM_FILE : UPSTREAM_FEED;
}

static gboolean wake(FlowDecoder *decoder, GError **error) {
  return push_batches(decoder, TRUE, error) != FLOW_READ_FAILED;
}

static gboolean decode(FlowDecoder *decoder, GBytes *bytes, GError **error) {
  FlowCsvDec *self = FLOW_CSV_DEC(decoder);
  if (self->upstream == UPSTREAM_UNKNOWN)
    self->upstream = identify_upstream(decoder);
  gboolean is_feed = self->upstream == UPSTREAM_FEED;
  gint64 deadline = flow_reader_deadline(self->reader);
  flow_reader_feed(self->reader, bytes);
  if (push_batches(decoder, is_feed, error) == FLOW_READ_FAILED)
    return FALSE;
  if (is_feed && flow_reader_deadline(self->reader) > deadline)
    flow_decoder_wake_at(decoder, flow_reader_deadline(self->reader));
  return TRUE;
}

static gboolean finish(FlowDecoder *decoder, GError **error) {
  flow_reader_feed(FLOW_CSV_DEC(decoder)->reader, NULL);
  return push_batches(decoder, FALSE, error) == FLOW_READ_END;
}

static void resume(FlowDecoder *decoder) {
  FLOW_CSV_DEC(decoder)->upstream = UPSTREAM_UNKNOWN;
  flow_reader_resume(FLOW_CSV_DEC(decoder)->reader);
}

static void flow_csv_dec_class_init(FlowCsvDecClass *klass) {
  gst_element_class_set_static_metadata(GST_ELEMENT_CLASS(klass), "CSV decoder", "Codec/Decoder/Dataflow",
                                        "Turns CSV into a table", FLOW_AUTHOR);
  /* Sources of bytes label CSV in many ways, or not at all. */
  flow_class_add_pad(klass, GST_PAD_SINK, "ANY");
  flow_class_add_reader_settings(klass);
  FlowDecoderClass *decoder_class = FLOW_DECODER_CLASS(klass);
  decoder_class->start = start;
  decoder_class->stop = stop;
  decoder_class->pull = pull;
  decoder_class->decode = decode;
  decoder_class->wake = wake;
  decoder_class->finish = finish;
  decoder_class->resume = resume;
}

static void flow_csv_dec_init(G_GNUC_UNUSED FlowCsvDec *self) {}
