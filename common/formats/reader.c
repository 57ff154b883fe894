#include "common/formats/reader.h"

#include "common/formats/feed.h"
#include "common/formats/keep.h"
#include "common/formats/layers.h"
#include "common/formats/sharding.h"

/* A feed is typed from what it can keep, or from what comes within this time of its first row. The time is long enough
 * for a pipe to deliver a small file, and short enough for a feed to seem prompt. */
#define WINDOW_TIME (G_TIME_SPAN_SECOND / 2)

/* A survey is shown as one part in this many of the whole job. */
enum { PARTS = 3 };

struct FlowReader {
  const FlowFormatOptions *options;
  const FlowFormat *format; /* fixed once the first input has begun */
  gboolean is_guess;
  FlowParser *parser;
  FlowKeep *keep;
  gboolean is_parsing, has_ended;

  GPtrArray *files;
  guint index;                    /* of the present file or feed */
  guint64 size, done, head_start; /* bytes of all files, of those before this one, and shown for the survey */
  FlowSharding *sharding;         /* NULL for the whole table */
  guint64 farthest;               /* a shard's position, though it goes over some bytes again */

  FlowInput *feed;
  char *location;
  guint64 fed;
  gint64 deadline;

  char *name;
  FlowInput *source; /* of the present file, or the feed; NULL between inputs */
  FlowLayers layers;
};

static gboolean has_files(const FlowReader *reader) {
  return reader->files->len > 0;
}

static gboolean choose_format(FlowReader *reader, const FlowFormat *format, GError **error) {
  if (reader->parser && format == reader->format)
    return TRUE;
  if (reader->parser)
    reader->parser->free(reader->parser);
  reader->format = format;
  reader->parser = flow_format_new_parser(format, reader->options, error);
  return reader->parser != NULL;
}

FlowReader *flow_reader_new(const FlowReaderSubject *subject, const FlowFormatOptions *options, GError **error) {
  FlowReader *reader = g_new(FlowReader, 1);
  *reader = (FlowReader){options, .is_guess = subject->is_guess || !subject->format,
                         .files = g_ptr_array_new_with_free_func((GDestroyNotify)flow_file_free),
                         .feed = flow_feed_new(), .location = g_strdup(subject->location)};
  if (!flow_shard_is_whole(options->shard))
    reader->sharding = flow_sharding_new(options->shard, reader->files, options->on_error);
  /* Made now even if it may be replaced, so that bad settings fail at once. */
  if (flow_layers_check_options(options, error) && flow_keep_read(options->keep, &reader->keep, error) &&
      (!subject->format || choose_format(reader, subject->format, error)))
    return reader;
  flow_reader_free(reader);
  return NULL;
}

static void close_input(FlowReader *reader) {
  if (reader->layers.top && reader->parser && reader->parser->end)
    reader->parser->end(reader->parser);
  if (reader->sharding)
    flow_sharding_end_input(reader->sharding, &reader->layers);
  flow_layers_clear(&reader->layers);
  FlowFile *file = reader->source ? reader->source->file : NULL;
  if (file) {
    flow_input_free(reader->source);
    if (file->close)
      file->close(file);
  }
  reader->source = NULL;
}

void flow_reader_free(FlowReader *reader) {
  close_input(reader);
  if (reader->parser)
    reader->parser->free(reader->parser);
  g_clear_pointer(&reader->sharding, flow_sharding_free);
  g_clear_pointer(&reader->keep, flow_keep_free);
  flow_input_free(reader->feed);
  g_ptr_array_unref(reader->files);
  g_free(reader->location);
  g_free(reader->name);
  g_free(reader);
}

void flow_reader_add_file(FlowReader *reader, FlowFile *file) {
  g_ptr_array_add(reader->files, file);
  reader->size += file->size;
}

static guint64 get_position(const FlowReader *reader) {
  guint64 within = reader->source ? MAX(reader->source->position, flow_layers_position(&reader->layers)) : 0;
  guint64 done = MIN(reader->done + within, reader->size);
  if (!reader->is_parsing)
    return done / PARTS;
  if (reader->sharding)
    return reader->head_start +
           (guint64)(flow_sharding_progress(reader->sharding, done) * (double)(reader->size - reader->head_start));
  double left = 1 - (double)reader->head_start / (double)MAX(reader->size, 1);
  return done == reader->size ? done : reader->head_start + (guint64)(left * (double)done);
}

void flow_reader_get_progress(const FlowReader *reader, gint64 *position, gint64 *size) {
  *position = (gint64)(reader->sharding ? reader->farthest : has_files(reader) ? get_position(reader) : reader->fed);
  *size = has_files(reader) ? (gint64)reader->size : -1;
}

void flow_reader_feed(FlowReader *reader, GBytes *bytes) {
  reader->fed += bytes ? g_bytes_get_size(bytes) : 0;
  flow_feed_add(reader->feed, bytes);
}

gint64 flow_reader_deadline(const FlowReader *reader) {
  return reader->deadline;
}

void flow_reader_hurry(FlowReader *reader) {
  reader->deadline = MIN(reader->deadline, 1);
}

void flow_reader_resume(FlowReader *reader) {
  flow_input_free(reader->feed);
  reader->feed = flow_feed_new();
  flow_feed_stop_keeping(reader->feed, FALSE);
  reader->has_ended = FALSE;
}

static gboolean open_source(FlowReader *reader, GError **error) {
  FlowFile *file = has_files(reader) ? reader->files->pdata[reader->index] : NULL;
  if (file && file->open && !file->open(file, error))
    return FALSE;
  const char *path = file ? file->path : reader->location;
  g_free(reader->name);
  reader->name = path ? g_filename_display_name(path) : NULL;
  if (!path && reader->index > 0)
    reader->name = g_strdup_printf("input %u", reader->index + 1);
  reader->source = file ? flow_input_new_for_file(file, &reader->options->host) : reader->feed;
  reader->source->name = reader->name;
  return TRUE;
}

/* FLOW_READ_BUSY once the parser has an input. */
static FlowRead begin_input(FlowReader *reader, GError **error) {
  if (!reader->source && !open_source(reader, error))
    return FLOW_READ_FAILED;
  const FlowFormat *format = reader->format;
  FlowRead result =
      flow_layers_build(&reader->layers, reader->source, &format, reader->is_guess, reader->options, error);
  if (result != FLOW_READ_BUSY)
    return result;
  if (!choose_format(reader, format, error))
    return FLOW_READ_FAILED;
  reader->is_guess = FALSE;
  if (!reader->parser->survey && !reader->is_parsing) {
    reader->is_parsing = TRUE;
    flow_feed_stop_keeping(reader->feed, FALSE);
  }
  flow_layers_allow_warnings(&reader->layers, reader->is_parsing);
  if (reader->sharding &&
      !flow_sharding_begin_input(reader->sharding, reader->index, &reader->layers, !reader->is_parsing, error))
    return FLOW_READ_FAILED;
  reader->parser->begin(reader->parser, reader->layers.top);
  return FLOW_READ_BUSY;
}

/* FALSE if that was the last file, or a feed. */
static gboolean move_to_next_input(FlowReader *reader) {
  if (has_files(reader))
    reader->done += reader->source->file->size;
  close_input(reader);
  return ++reader->index < reader->files->len;
}

static void move_to_file(FlowReader *reader, guint index) {
  close_input(reader);
  if (index < reader->index)
    reader->done = reader->index = 0;
  for (; reader->index < index; reader->index++)
    reader->done += ((const FlowFile *)reader->files->pdata[reader->index])->size;
}

static FlowRead start_parsing(FlowReader *reader, gboolean is_whole, GError **error) {
  reader->head_start = get_position(reader);
  gboolean is_concluded = reader->parser->conclude(reader->parser, is_whole, error);
  close_input(reader);
  flow_feed_stop_keeping(reader->feed, TRUE);
  reader->is_parsing = TRUE;
  reader->deadline = 0;
  move_to_file(reader, reader->sharding ? flow_sharding_start(reader->sharding) : 0);
  return is_concluded ? FLOW_READ_BUSY : FLOW_READ_FAILED;
}

static FlowRead survey(FlowReader *reader, gboolean idle, GError **error) {
  gboolean is_due =
      flow_feed_is_full(reader->feed) || (idle && reader->deadline && g_get_monotonic_time() >= reader->deadline);
  FlowHaste haste = is_due ? FLOW_HASTE_DUE : idle ? FLOW_HASTE_IDLE : FLOW_HASTE_NONE;
  FlowSurvey state = reader->parser->survey(reader->parser, haste, error);
  switch (state) {
  case FLOW_SURVEY_FAILED: return FLOW_READ_FAILED;
  case FLOW_SURVEY_BUSY: return FLOW_READ_BUSY;
  case FLOW_SURVEY_COMPLETE: return start_parsing(reader, FALSE, error);
  case FLOW_SURVEY_END:
    if (reader->sharding)
      flow_sharding_pass_surveyed(reader->sharding);
    return reader->index + 1 < reader->files->len && move_to_next_input(reader) ? FLOW_READ_BUSY
                                                                                : start_parsing(reader, TRUE, error);
  default: break;
  }
  if (is_due)
    return start_parsing(reader, FALSE, error);
  if (state == FLOW_SURVEY_PARTIAL && !reader->deadline)
    reader->deadline = g_get_monotonic_time() + WINDOW_TIME;
  return flow_feed_is_full(reader->feed) ? FLOW_READ_BUSY : FLOW_READ_HUNGRY;
}

static FlowRead parse_kept(FlowReader *reader, gboolean idle, FlowBatch **batch, GError **error) {
  FlowRead result = reader->parser->parse(reader->parser, idle, batch, error);
  if (result != FLOW_READ_BATCH)
    return result;
  *batch = flow_keep_apply(reader->keep, *batch, flow_input_subject(reader->source), error);
  return *batch ? FLOW_READ_BATCH : FLOW_READ_FAILED;
}

static FlowRead parse(FlowReader *reader, gboolean idle, FlowBatch **batch, GError **error) {
  FlowRead result = parse_kept(reader, idle, batch, error);
  if (result != FLOW_READ_END)
    return result;
  reader->has_ended = !move_to_next_input(reader);
  return reader->has_ended ? FLOW_READ_END : FLOW_READ_BUSY;
}

static FlowRead size_text(FlowReader *reader, GError **error) {
  FlowRead result = flow_sharding_size_text(&reader->layers, error);
  if (result != FLOW_READ_END)
    return result;
  close_input(reader);
  return FLOW_READ_BUSY;
}

static FlowRead parse_share(FlowReader *reader, FlowBatch **batch, GError **error) {
  if (flow_sharding_is_sizing(reader->sharding))
    return size_text(reader, error);
  FlowRead result = parse_kept(reader, FALSE, batch, error);
  if (result == FLOW_READ_BATCH) {
    *batch = flow_sharding_place(reader->sharding, *batch);
    return *batch ? FLOW_READ_BATCH : FLOW_READ_BUSY;
  }
  if (result != FLOW_READ_END)
    return result;
  guint index = 0;
  close_input(reader);
  result = flow_sharding_move_on(reader->sharding, &index, batch, error);
  if (result == FLOW_READ_BUSY)
    move_to_file(reader, index);
  reader->has_ended = result == FLOW_READ_END || result == FLOW_READ_BATCH;
  return result;
}

static FlowRead read_share(FlowReader *reader, FlowBatch **batch, GError **error) {
  FlowRead result = reader->is_parsing ? parse_share(reader, batch, error) : survey(reader, FALSE, error);
  reader->farthest = reader->has_ended ? reader->size : MAX(reader->farthest, get_position(reader));
  return result;
}

FlowRead flow_reader_next(FlowReader *reader, gboolean idle, FlowBatch **batch, GError **error) {
  *batch = NULL;
  if (reader->has_ended)
    return FLOW_READ_END;
  if (!reader->layers.top)
    return begin_input(reader, error);
  if (reader->sharding)
    return read_share(reader, batch, error);
  return reader->is_parsing ? parse(reader, idle, batch, error) : survey(reader, idle, error);
}
