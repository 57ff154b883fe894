#include "plugins/io/formatdec.h"

#include "common/formats/reader.h"

enum { PULLED_BLOCK = 1 << 20 };

typedef enum { UPSTREAM_UNKNOWN, UPSTREAM_FILE, UPSTREAM_FEED } Upstream;

typedef struct {
  FlowSupply *supply;
  FlowFormatOptions options;
  FlowReader *reader;
  Upstream upstream;
  gint was_refused; /* atomic: a pull gave nothing, and that needs no error from this element */
} FlowFormatDecoderPrivate;

G_DEFINE_ABSTRACT_TYPE_WITH_PRIVATE(FlowFormatDecoder, flow_format_decoder, FLOW_TYPE_DECODER)

static FlowFormatDecoderPrivate *state_of(gpointer decoder) {
  return flow_format_decoder_get_instance_private(decoder);
}

static gboolean start(FlowDecoder *decoder, GError **error) {
  FlowFormatDecoderPrivate *state = state_of(decoder);
  const FlowFormatDecoderClass *klass = FLOW_FORMAT_DECODER_GET_CLASS(decoder);
  *state = (FlowFormatDecoderPrivate){.supply = flow_supply_new()};
  state->options = flow_element_get_format_options(decoder, state->supply);
  state->options.batch_rows = flow_decoder_get_batch_rows(decoder, 0);
  FlowReaderSubject subject = {flow_format_find(klass->format, NULL), klass->is_guess, NULL};
  state->reader = flow_reader_new(&subject, &state->options, error);
  return state->reader != NULL;
}

static void stop(FlowDecoder *decoder) {
  g_clear_pointer(&state_of(decoder)->reader, flow_reader_free);
  g_clear_pointer(&state_of(decoder)->supply, flow_supply_free);
}

/* Pushes batches until the reader has none to give. */
static FlowRead push_batches(FlowDecoder *decoder, gboolean idle, GError **error) {
  for (;;) {
    g_autoptr(FlowBatch) batch = NULL;
    FlowRead result = flow_reader_next(state_of(decoder)->reader, idle, &batch, error);
    gint64 position = 0;
    gint64 size = 0;
    flow_reader_get_progress(state_of(decoder)->reader, &position, &size);
    flow_decoder_set_position(decoder, position);
    if (result != FLOW_READ_BATCH && result != FLOW_READ_BUSY)
      return result;
    if (batch ? !flow_decoder_push(decoder, batch, error) : flow_element_is_stopping(FLOW_ELEMENT(decoder)))
      return FLOW_READ_FAILED;
  }
}

typedef struct {
  FlowFile base;
  FlowDecoder *decoder;
} PulledFile;

static gboolean read_pulled(FlowFile *file, guint64 offset, guint8 *target, gsize size, GError **error) {
  FlowDecoder *decoder = ((PulledFile *)file)->decoder;
  for (gsize done = 0, count = 0; done < size; done += count) {
    GError *failure = NULL;
    g_autoptr(GBytes) bytes = flow_decoder_read(decoder, offset + done, MIN(size - done, PULLED_BLOCK), &failure);
    count = bytes ? MIN(g_bytes_get_size(bytes), size - done) : 0;
    if (failure) {
      g_propagate_error(error, failure);
      return FALSE;
    }
    if (count == 0) {
      g_atomic_int_set(&state_of(decoder)->was_refused, !bytes);
      return flow_fail(error, FLOW_ERROR_READ, "The input gave no bytes.");
    }
    memcpy(target + done, g_bytes_get_data(bytes, NULL), count);
  }
  return TRUE;
}

static void free_pulled(FlowFile *file) {
  g_free(file);
}

/* For an input that does not know its size. */
static gboolean pull_in_order(FlowDecoder *decoder, GError **error) {
  FlowRead result = FLOW_READ_HUNGRY;
  for (guint64 offset = 0; result == FLOW_READ_HUNGRY;) {
    g_autoptr(GBytes) bytes = flow_decoder_read(decoder, offset, PULLED_BLOCK, error);
    if (!bytes)
      return FALSE;
    offset += g_bytes_get_size(bytes);
    flow_reader_feed(state_of(decoder)->reader, bytes);
    result = push_batches(decoder, FALSE, error);
  }
  return result == FLOW_READ_END;
}

static gboolean pull(FlowDecoder *decoder, guint64 size, GError **error) {
  if (size == 0)
    return pull_in_order(decoder, error);
  PulledFile file = {{.size = size, .read = read_pulled, .free = free_pulled}, decoder};
  flow_reader_add_file(state_of(decoder)->reader, g_memdup2(&file, sizeof file));
  gboolean has_ended = push_batches(decoder, FALSE, error) == FLOW_READ_END;
  if (g_atomic_int_get(&state_of(decoder)->was_refused))
    g_clear_error(error);
  return has_ended;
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
  FlowFormatDecoderPrivate *state = state_of(decoder);
  if (state->upstream == UPSTREAM_UNKNOWN)
    state->upstream = identify_upstream(decoder);
  gboolean is_feed = state->upstream == UPSTREAM_FEED;
  gint64 deadline = flow_reader_deadline(state->reader);
  flow_reader_feed(state->reader, bytes);
  if (push_batches(decoder, is_feed, error) == FLOW_READ_FAILED)
    return FALSE;
  if (is_feed && flow_reader_deadline(state->reader) > deadline)
    flow_decoder_wake_at(decoder, flow_reader_deadline(state->reader));
  return TRUE;
}

static gboolean finish(FlowDecoder *decoder, GError **error) {
  flow_reader_feed(state_of(decoder)->reader, NULL);
  return push_batches(decoder, FALSE, error) == FLOW_READ_END;
}

static void resume(FlowDecoder *decoder) {
  state_of(decoder)->upstream = UPSTREAM_UNKNOWN;
  flow_reader_resume(state_of(decoder)->reader);
}

static void flow_format_decoder_class_init(FlowFormatDecoderClass *klass) {
  /* Sources of bytes label a format in many ways, or not at all. */
  flow_class_add_pad(klass, GST_PAD_SINK, "ANY");
  FlowDecoderClass *decoder_class = FLOW_DECODER_CLASS(klass);
  decoder_class->start = start;
  decoder_class->stop = stop;
  decoder_class->pull = pull;
  decoder_class->decode = decode;
  decoder_class->wake = wake;
  decoder_class->finish = finish;
  decoder_class->resume = resume;
}

static void flow_format_decoder_init(G_GNUC_UNUSED FlowFormatDecoder *self) {}
