/* Finds which container each input is, and leads its schemas and chunks into one table. */
#include "common/formats/arrow/column.h"
#include "common/formats/spool.h"
#include "common/types/error.h"
#include "plugins/arrow/table.h"

#include <string.h>

/* What belongs to one input. */
typedef struct {
  FlowInput *given, *peekable;
  gboolean is_known;
  FlowArrowContainer container;
  FlowSpool spool;
  FlowArrowSource *source;
  FlowArrowEvent held;      /* one that waits for the rows before it to go out; else FLOW_ARROW_BUSY */
  gboolean is_before_share; /* the rows in the table are */
} Reading;

typedef struct {
  FlowParser base;
  const FlowFormatOptions *options;
  FlowSchema *types, *schema;
  FlowKeep *keep;
  FlowArrowField *fields;
  FlowArrowTable *table;
  gboolean has_given_batch;
  Reading reading;
} ArrowParser;

static const char *subject_of(const ArrowParser *self) {
  return flow_input_subject(self->reading.given);
}

static void begin(FlowParser *parser, FlowInput *input) {
  ((ArrowParser *)parser)->reading = (Reading){input, flow_input_new_peekable(input), .held = FLOW_ARROW_BUSY};
}

static void end(FlowParser *parser) {
  Reading *reading = &((ArrowParser *)parser)->reading;
  g_clear_pointer(&reading->source, flow_arrow_source_free);
  flow_spool_clear(&reading->spool);
  g_clear_pointer(&reading->peekable, flow_input_free);
}

/* Before Arrow 0.15 a stream had no marker, and started with the length of its schema, padded to 8 bytes in all. */
static gboolean starts_stream(const guint8 *bytes) {
  guint32 word = 0;
  memcpy(&word, bytes, sizeof word);
  word = GUINT32_FROM_LE(word);
  return word == G_MAXUINT32 || (word % 4 == 0 && word > 0 && word < 1 << 24);
}

static FlowRead find_container(ArrowParser *self, GError **error) {
  Reading *reading = &self->reading;
  const guint8 *bytes = NULL;
  gboolean is_all = FALSE;
  gssize size = flow_input_peek(reading->peekable, &bytes, &is_all, error);
  if (size < 0)
    return FLOW_READ_FAILED;
  if (!is_all)
    return FLOW_READ_HUNGRY;
  if (flow_magic_match("ARROW1", bytes, (gsize)size, TRUE) == FLOW_MATCH_YES) {
    reading->container = FLOW_ARROW_FILE;
  } else if (flow_magic_match("PAR1", bytes, (gsize)size, TRUE) == FLOW_MATCH_YES) {
    reading->container = FLOW_ARROW_PARQUET;
  } else if (size >= 4 && starts_stream(bytes)) {
    reading->container = FLOW_ARROW_STREAM;
  } else {
    flow_fail(error, FLOW_ERROR_DATA, "%s is %s.", subject_of(self),
              size == 0                       ? "empty, with not even a schema"
              : size < FLOW_PEEK_SIZE         ? "cut short, or neither Arrow IPC nor Parquet"
              : memcmp(bytes, "PARE", 4) == 0 ? "encrypted Parquet, which is not supported"
                                              : "neither Arrow IPC nor Parquet");
    return FLOW_READ_FAILED;
  }
  reading->is_known = TRUE;
  return FLOW_READ_BUSY;
}

static FlowRead open_source(ArrowParser *self, GError **error) {
  Reading *reading = &self->reading;
  if (!reading->is_known)
    return find_container(self, error);
  FlowFile *file = reading->given->file;
  if (!file && reading->container != FLOW_ARROW_STREAM) {
    FlowRead result = flow_spool_fill(&reading->spool, reading->peekable, error);
    if (result != FLOW_READ_END)
      return result;
    file = reading->spool.file;
  }
  reading->source = flow_arrow_source_new(reading->container, reading->peekable, file, &self->options->host, error);
  return reading->source ? FLOW_READ_BUSY : FLOW_READ_FAILED;
}

/* Whether only their values can show how many of the rows before a shard are kept. */
static gboolean may_drop_rows(const ArrowParser *self) {
  for (guint i = 0; self->options->on_error == FLOW_ON_ERROR_SKIP && i < self->schema->n_fields; i++)
    if (!flow_arrow_field_is_plain(&self->fields[i]))
      return TRUE;
  return FALSE;
}

static FlowRead take_schema(ArrowParser *self, GError **error) {
  g_autoptr(FlowSchema) schema = flow_arrow_fields_select(self->reading.source, subject_of(self), self->types,
                                                          self->keep, self->schema, &self->fields, error);
  if (schema && !self->schema) {
    if (self->options->names)
      flow_warn(&self->options->warner, "%s names its own columns, so names is ignored. Rename them in flowmap.",
                subject_of(self));
    self->schema = flow_schema_ref(schema);
    self->table = flow_arrow_table_new(schema, self->options);
  }
  const FlowShare *share = self->reading.given->share;
  if (schema && share)
    flow_arrow_source_narrow(self->reading.source, share, !share->is_measuring && may_drop_rows(self));
  return schema ? FLOW_READ_BUSY : FLOW_READ_FAILED;
}

static FlowRead give_batch(ArrowParser *self, FlowBatch **batch, GError **error) {
  self->has_given_batch = TRUE;
  *batch = flow_arrow_table_take(self->table, self->fields, subject_of(self), error);
  return *batch ? FLOW_READ_BATCH : FLOW_READ_FAILED;
}

static FlowRead pass_batch(ArrowParser *self, GError **error) {
  FlowBatch *batch = flow_arrow_table_take_foreign(self->table, self->fields, subject_of(self), error);
  return flow_share_pass_batch(self->reading.given->share, batch) ? FLOW_READ_BUSY : FLOW_READ_FAILED;
}

/* The format lets a writer leave the marker out, but none does so unless it is stopped early. */
static FlowRead end_input(ArrowParser *self, gboolean has_marker, GError **error) {
  if (!has_marker && self->options->on_error == FLOW_ON_ERROR_FAIL) {
    flow_fail(error, FLOW_ERROR_DATA,
              "%s is cut short, or its writer was not closed: the stream has no end marker. To accept the rows that "
              "it has, set on-error=skip.",
              subject_of(self));
    return FLOW_READ_FAILED;
  }
  if (!has_marker && flow_share_is_reached(self->reading.given->share))
    flow_warn(&self->options->warner, "%s has no end marker, so rows may be missing.", subject_of(self));
  flow_arrow_table_end_input(self->table, subject_of(self));
  return FLOW_READ_END;
}

static FlowArrowEvent read_on(ArrowParser *self, GError **error) {
  Reading *reading = &self->reading;
  FlowArrowChunk *chunk = NULL;
  FlowArrowEvent event = flow_arrow_source_next(reading->source, &chunk, error);
  if (chunk)
    flow_arrow_table_add(self->table, chunk);
  reading->is_before_share = event == FLOW_ARROW_EARLIER_CHUNK;
  gint64 passed = flow_arrow_source_take_passed(reading->source);
  if (passed > 0) {
    flow_arrow_table_pass_unread(self->table, passed);
    reading->given->share->rows_passed += passed;
  }
  if (reading->given->file && reading->container != FLOW_ARROW_STREAM)
    reading->given->position =
        (guint64)(flow_arrow_source_progress(reading->source) * (double)reading->given->file->size);
  return event;
}

static FlowRead parse(FlowParser *parser, gboolean flush, FlowBatch **batch, GError **error) {
  ArrowParser *self = (ArrowParser *)parser;
  Reading *reading = &self->reading;
  if (!reading->source)
    return open_source(self, error);
  if (reading->is_before_share && flow_arrow_table_has_rows(self->table))
    return pass_batch(self, error);
  if (self->table && flow_arrow_table_is_full(self->table))
    return give_batch(self, batch, error);
  FlowArrowEvent event = reading->held == FLOW_ARROW_BUSY ? read_on(self, error) : reading->held;
  gboolean owes_batch = self->table && (flow_arrow_table_has_rows(self->table) || !self->has_given_batch);
  switch (event) {
  case FLOW_ARROW_FAILED: return FLOW_READ_FAILED;
  case FLOW_ARROW_CHUNK:
  case FLOW_ARROW_EARLIER_CHUNK:
  case FLOW_ARROW_BUSY: return FLOW_READ_BUSY;
  case FLOW_ARROW_HUNGRY: return flush && owes_batch ? give_batch(self, batch, error) : FLOW_READ_HUNGRY;
  default: break;
  }
  reading->held = owes_batch ? event : FLOW_ARROW_BUSY;
  if (owes_batch)
    return give_batch(self, batch, error);
  return event == FLOW_ARROW_SCHEMA ? take_schema(self, error) : end_input(self, event == FLOW_ARROW_END, error);
}

static void free_parser(FlowParser *parser) {
  ArrowParser *self = (ArrowParser *)parser;
  g_clear_pointer(&self->table, flow_arrow_table_free);
  g_clear_pointer(&self->schema, flow_schema_unref);
  flow_schema_unref(self->types);
  g_clear_pointer(&self->keep, flow_keep_free);
  g_free(self->fields);
  g_free(self);
}

FlowParser *flow_arrow_parser_new(G_GNUC_UNUSED const FlowFormat *format, const FlowFormatOptions *options,
                                  GError **error) {
  FlowSchema *types = flow_schema_from_string(options->types ? options->types : "", error);
  if (!types)
    return NULL;
  ArrowParser *self = g_new(ArrowParser, 1);
  *self = (ArrowParser){{begin, end, .parse = parse, .free = free_parser}, options, .types = types};
  if (flow_keep_read(options->keep, &self->keep, error))
    return &self->base;
  free_parser(&self->base);
  return NULL;
}
