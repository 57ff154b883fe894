/* The table of file formats, and what each one implements: a parser from bytes to host batches, and a writer back. */
#pragma once

#include "common/batch/batch.h"
#include "common/formats/input.h"
#include "common/formats/target.h"
#include "common/types/shard.h"

G_BEGIN_DECLS

typedef struct FlowFormat FlowFormat;

typedef enum {
  FLOW_ON_ERROR_FAIL,
  FLOW_ON_ERROR_SKIP,
  FLOW_ON_ERROR_NULL,
} FlowOnError;

typedef enum { FLOW_UNSAID, FLOW_NO, FLOW_YES } FlowSaid;

/* Where warnings go. */
typedef struct {
  void (*deliver)(gpointer owner, const char *message);
  gpointer owner;
} FlowWarner;

void flow_warn(const FlowWarner *warner, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* What users set, as they wrote it; NULL or 0 if they did not. They outlast whatever they are given to. */
typedef struct {
  const char *types, *names, *keep;
  FlowOnError on_error;
  gint64 batch_rows;
  FlowShard shard; /* the part of the rows to read; only for a reader that is given files */

  /* Of text. */
  const char *encoding, *date_order;
  /* Of CSV. */
  const char *separator, *decimal, *nulls, *skip_lines, *blank_rows;
  FlowSaid header, trim, guard_formulas;
  /* Of JSON. */
  FlowSaid other_keys, allow_nan;

  FlowHost host;
  FlowWarner warner;
  void (*load_plugin)(const char *name); /* may be NULL */
} FlowFormatOptions;

/* The trimmed parts between commas, or NULL for NULL. */
GStrv flow_format_split_list(const char *text);
/* Reads `names`, NULL if it is unset, and `types`. The caller frees both, even after a failure. */
gboolean flow_format_read_columns(const FlowFormatOptions *options, GStrv *names, FlowSchema **types, GError **error);

/* How long rows that are at hand may wait for more bytes. */
typedef enum {
  FLOW_HASTE_NONE,
  FLOW_HASTE_IDLE, /* more may be long in coming */
  FLOW_HASTE_DUE,  /* none will be waited for */
} FlowHaste;

typedef enum {
  FLOW_SURVEY_BUSY,     /* it has more bytes at hand */
  FLOW_SURVEY_NO_ROWS,  /* it has none, and nothing to infer types from yet */
  FLOW_SURVEY_PARTIAL,  /* it has none, and more rows may change the types */
  FLOW_SURVEY_END,      /* of this input */
  FLOW_SURVEY_COMPLETE, /* no row of any input can change the types */
  FLOW_SURVEY_FAILED,
} FlowSurvey;

typedef enum {
  FLOW_READ_BATCH,
  FLOW_READ_BUSY,   /* no batch yet, but it has more bytes at hand */
  FLOW_READ_HUNGRY, /* it has used up its bytes */
  FLOW_READ_END,
  FLOW_READ_FAILED,
} FlowRead;

/* A parser makes one table of one or more inputs. If it has a `survey`, it is given them twice: some or all of the
 * bytes to survey, then all to parse. FlowReader arranges that, and applies `keep`: a parser may leave out the columns
 * that are not kept. No call works for more than a fraction of a second. */
typedef struct FlowParser FlowParser;

struct FlowParser {
  /* An input at its first byte, which lasts until the next `end`. */
  void (*begin)(FlowParser *parser, FlowInput *input);
  /* That input is about to go, whether or not it was read to its end. May be NULL. */
  void (*end)(FlowParser *parser);
  /* NULL, with `conclude`, for a format that states its types. */
  FlowSurvey (*survey)(FlowParser *parser, FlowHaste haste, GError **error);
  /* Fixes the schema. `is_whole` says that every row of every input was surveyed. */
  gboolean (*conclude)(FlowParser *parser, gboolean is_whole, GError **error);
  /* With `flush`, the complete rows at hand make a batch without waiting for more. FLOW_READ_END is the end of this
   * input. Before the first such end, or the first flush once the columns are known, there is a batch, perhaps of no
   * rows. All batches share one schema, and row() counts on from each to the next. Of an input with a `share`, it gives
   * only those rows, and may end as soon as it has. */
  FlowRead (*parse)(FlowParser *parser, gboolean flush, FlowBatch **batch, GError **error);
  void (*free)(FlowParser *parser);
};

/* A writer borrows its target. Its calls return FALSE with no error if the target does. */
typedef struct FlowWriter FlowWriter;

struct FlowWriter {
  /* Comes before any rows, and again whenever the schema changes. */
  gboolean (*set_schema)(FlowWriter *writer, FlowSchema *schema, GError **error);
  /* From 1 to 2^22 rows that are stored on the host. */
  gboolean (*write)(FlowWriter *writer, const FlowBatch *batch, GError **error);
  /* After the last rows, perhaps with no schema before it. May be NULL. */
  gboolean (*finish)(FlowWriter *writer, GError **error);
  /* Writes nothing. */
  void (*free)(FlowWriter *writer);
};

/* How many rows, from `first` on, to write at once: few enough for the text to be small, and to be out promptly. */
static inline gint64 flow_writer_piece_rows(const FlowBatch *batch, gint64 first) {
  enum { PIECE_CELLS = 65536 };
  return MIN(batch->view.rows - first, 1 + PIECE_CELLS / MAX(batch->schema->n_fields, 1));
}

/* For a format that holds one table: fails if the columns differ. Whether they are framed does not matter. */
gboolean flow_writer_check_same_columns(const FlowFormat *format, const FlowSchema *old, const FlowSchema *schema,
                                        GError **error);

static inline void flow_writer_free(FlowWriter *writer) {
  writer->free(writer);
}

typedef struct {
  FlowParser *(*parser_new)(const FlowFormat *format, const FlowFormatOptions *options, GError **error);
  FlowWriter *(*writer_new)(const FlowFormat *format, const FlowFormatOptions *options, FlowTarget *target,
                            GError **error);
} FlowCodec;

struct FlowFormat {
  const char *name;       /* as `format` has it */
  const char *title;      /* for messages */
  const char *extensions; /* of its files, each between spaces */
  const char *magic;      /* what its files start with, or NULL */
  gboolean is_text;       /* its parser is given UTF-8, whatever the input's encoding */
  const FlowCodec *codec; /* NULL if the plugin for Apache Arrow provides it */
};

/* The format called `name`. */
const FlowFormat *flow_format_find(const char *name, GError **error);
/* Sets `*format` to the one that a file's extension implies, not counting a last `.gz`, or to NULL. Fails for the
 * extension of a format that cannot be read or written. */
gboolean flow_format_find_by_extension(const char *location, const FlowFormat **format, GError **error);
gboolean flow_location_is_gzip(const char *location);

typedef enum { FLOW_MATCH_NO, FLOW_MATCH_MAYBE, FLOW_MATCH_YES } FlowMatch;

/* Whether an input starts with `magic`, judging by its first bytes. */
FlowMatch flow_magic_match(const char *magic, const guint8 *bytes, gsize size, gboolean is_all);
/* Sets `*format` if that is the answer: these first bytes are the magic of that format. */
FlowMatch flow_format_find_by_content(const guint8 *bytes, gsize size, gboolean is_all, const FlowFormat **format);

FlowParser *flow_format_new_parser(const FlowFormat *format, const FlowFormatOptions *options, GError **error);
FlowWriter *flow_format_new_writer(const FlowFormat *format, const FlowFormatOptions *options, FlowTarget *target,
                                   GError **error);
/* For the plugin for Apache Arrow, when it is loaded. */
void flow_formats_set_arrow_codec(const FlowCodec *codec);

G_END_DECLS
