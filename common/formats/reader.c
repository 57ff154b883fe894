#include "common/formats/reader.h"

/* An input that cannot be read twice is typed from this many bytes, or from what comes within this time of its first
 * row. The time is long enough for a pipe to deliver a small file, and short enough for a feed to seem prompt. */
#define WINDOW_SIZE ((gsize)64 * 1024 * 1024)
#define WINDOW_TIME (G_TIME_SPAN_SECOND / 2)

struct FlowReader {
  FlowParser *parser;
  gboolean is_parsing;
  GByteArray *window; /* what was surveyed of an input that cannot seek, until it has been parsed; else NULL */
  gsize replayed;
  gint64 deadline;

  GBytes *bytes; /* the last that were fed, until the parser has them all */
  gsize used;
  guint64 offset;
  gboolean input_ended, parser_ended;
};

FlowReader *flow_reader_new(const FlowFormat *format, const FlowFormatOptions *options, GError **error) {
  FlowParser *parser = format->parser_new(format, options, error);
  if (!parser)
    return NULL;
  FlowReader *reader = g_new(FlowReader, 1);
  *reader = (FlowReader){.parser = parser, .window = g_byte_array_new()};
  return reader;
}

void flow_reader_free(FlowReader *reader) {
  reader->parser->free(reader->parser);
  g_clear_pointer(&reader->window, g_byte_array_unref);
  g_clear_pointer(&reader->bytes, g_bytes_unref);
  g_free(reader);
}

void flow_reader_allow_seeking(FlowReader *reader) {
  g_clear_pointer(&reader->window, g_byte_array_unref);
}

guint64 flow_reader_offset(const FlowReader *reader) {
  return reader->offset;
}

gboolean flow_reader_is_parsing(const FlowReader *reader) {
  return reader->is_parsing;
}

gint64 flow_reader_deadline(const FlowReader *reader) {
  return reader->deadline;
}

void flow_reader_feed(FlowReader *reader, GBytes *bytes) {
  g_assert(!reader->bytes);
  reader->input_ended = !bytes || g_bytes_get_size(bytes) == 0;
  if (reader->input_ended)
    return;
  reader->bytes = g_bytes_ref(bytes);
  reader->used = 0;
  reader->offset += g_bytes_get_size(bytes);
}

static void feed_from_window(FlowReader *reader) {
  gsize block = MIN(reader->window->len - reader->replayed, FLOW_READER_BLOCK_SIZE);
  if (block)
    reader->parser->feed(reader->parser, reader->window->data + reader->replayed, block);
  reader->replayed += block;
  if (reader->replayed == reader->window->len)
    g_clear_pointer(&reader->window, g_byte_array_unref);
}

static void feed_from_bytes(FlowReader *reader) {
  gsize size = 0;
  const guint8 *data = g_bytes_get_data(reader->bytes, &size);
  gsize block = MIN(size - reader->used, FLOW_READER_BLOCK_SIZE);
  if (reader->window) {
    block = MIN(block, WINDOW_SIZE - reader->window->len);
    g_byte_array_append(reader->window, data + reader->used, block);
  }
  reader->parser->feed(reader->parser, data + reader->used, block);
  reader->used += block;
  if (reader->used == size)
    g_clear_pointer(&reader->bytes, g_bytes_unref);
}

/* Gives the parser its next block, or the end of the input. FALSE if there is neither to give. */
static gboolean feed_parser(FlowReader *reader) {
  if (reader->is_parsing && reader->window) {
    feed_from_window(reader);
  } else if (reader->bytes) {
    feed_from_bytes(reader);
  } else if (reader->input_ended && !reader->parser_ended) {
    reader->parser->feed(reader->parser, NULL, 0);
    reader->parser_ended = TRUE;
  } else {
    return FALSE;
  }
  return TRUE;
}

static gboolean start_parsing(FlowReader *reader, GError **error) {
  reader->is_parsing = TRUE;
  reader->parser_ended = FALSE;
  reader->deadline = 0;
  if (!reader->window) {
    g_clear_pointer(&reader->bytes, g_bytes_unref);
    reader->offset = 0;
    reader->input_ended = FALSE;
  }
  return reader->parser->conclude(reader->parser, error);
}

/* Surveys the bytes at hand, and starts parsing if no more should be waited for. */
static gboolean survey(FlowReader *reader, gboolean idle, GError **error) {
  while (feed_parser(reader)) {
    FlowSurvey state = reader->parser->survey(reader->parser, error);
    if (state == FLOW_SURVEY_FAILED)
      return FALSE;
    if (state == FLOW_SURVEY_COMPLETE || reader->parser_ended || (reader->window && reader->window->len == WINDOW_SIZE))
      return start_parsing(reader, error);
    if (state == FLOW_SURVEY_PARTIAL && reader->window && !reader->deadline)
      reader->deadline = g_get_monotonic_time() + WINDOW_TIME;
  }
  gboolean is_due = idle && reader->deadline && g_get_monotonic_time() >= reader->deadline;
  return !is_due || start_parsing(reader, error);
}

FlowRead flow_reader_next(FlowReader *reader, gboolean idle, FlowBatch **batch, GError **error) {
  *batch = NULL;
  if (!reader->is_parsing && !survey(reader, idle, error))
    return FLOW_READ_FAILED;
  if (!reader->is_parsing)
    return FLOW_READ_HUNGRY;
  do {
    gboolean flush = reader->parser_ended || (idle && !reader->window && !reader->bytes && !reader->input_ended);
    if (!reader->parser->parse(reader->parser, flush, batch, error))
      return FLOW_READ_FAILED;
    if (*batch)
      return FLOW_READ_BATCH;
  } while (feed_parser(reader));
  return reader->parser_ended ? FLOW_READ_END : FLOW_READ_HUNGRY;
}

void flow_reader_resume(FlowReader *reader) {
  reader->offset = 0;
  reader->input_ended = reader->parser_ended = FALSE;
  reader->parser->resume(reader->parser);
}
