/* The table of file formats, and what each one implements: a parser from bytes to host batches, and a writer back. */
#pragma once

#include "common/batch/batch.h"

G_BEGIN_DECLS

typedef struct FlowFormat FlowFormat;

typedef enum {
  FLOW_ON_ERROR_FAIL,
  FLOW_ON_ERROR_SKIP,
  FLOW_ON_ERROR_NULL,
} FlowOnError;

/* Where warnings go. */
typedef struct {
  void (*deliver)(gpointer owner, const char *message);
  gpointer owner;
} FlowWarner;

void flow_warn(const FlowWarner *warner, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* What users set, as they wrote it; NULL or 0 if they did not. Whoever is given these copies what it keeps. */
typedef struct {
  const char *types, *names, *separator;
  gboolean header;
  FlowOnError on_error;
  gint64 batch_rows;

  const char *location; /* for messages */
  FlowDevice *host;     /* the CPU device */
  FlowWarner warner;
} FlowFormatOptions;

typedef enum {
  FLOW_SURVEY_NO_ROWS,  /* there is nothing to infer types from yet */
  FLOW_SURVEY_PARTIAL,  /* more rows may change the types */
  FLOW_SURVEY_COMPLETE, /* they cannot */
  FLOW_SURVEY_FAILED,
} FlowSurvey;

/* A parser is given its input twice: some or all of it to survey, then all of it to parse. FlowReader arranges that. */
typedef struct FlowParser FlowParser;

struct FlowParser {
  /* Copies some more bytes, once the earlier ones are used up. A size of 0 ends the input. */
  void (*feed)(FlowParser *parser, const guint8 *data, gsize size);
  /* Uses up the bytes, unless it is complete sooner. */
  FlowSurvey (*survey)(FlowParser *parser, GError **error);
  /* Fixes the schema, and expects the first byte again. */
  gboolean (*conclude)(FlowParser *parser, GError **error);
  /* Sets `*batch` if one fills, and else uses up the bytes. With `flush`, the complete rows then make a batch, as does
   * the lack of any so far. */
  gboolean (*parse)(FlowParser *parser, gboolean flush, FlowBatch **batch, GError **error);
  /* Once an input is parsed to its end: expects the first byte of another, with the same schema. */
  void (*resume)(FlowParser *parser);
  void (*free)(FlowParser *parser);
};

typedef struct FlowWriter FlowWriter;

struct FlowWriter {
  /* Comes before any rows, and again whenever the schema changes. */
  gboolean (*set_schema)(FlowWriter *writer, FlowSchema *schema, GString *output, GError **error);
  /* Appends some of the rows of a batch that is stored on the host. */
  void (*write)(FlowWriter *writer, const FlowBatch *batch, gint64 first, gint64 rows, GString *output);
  /* Appends whatever follows the last rows. May be NULL. */
  void (*finish)(FlowWriter *writer, GString *output);
  void (*free)(FlowWriter *writer);
};

/* How many rows, from `first` on, to write at once: few enough for the text to be small, and to be out promptly. */
static inline gint64 flow_writer_piece_rows(const FlowBatch *batch, gint64 first) {
  enum { PIECE_CELLS = 65536 };
  return MIN(batch->view.rows - first, 1 + PIECE_CELLS / MAX(batch->schema->n_fields, 1));
}

static inline void flow_writer_free(FlowWriter *writer) {
  writer->free(writer);
}

struct FlowFormat {
  const char *name; /* also its files' extension */
  char separator;   /* of delimited text, unless the options name another */
  FlowParser *(*parser_new)(const FlowFormat *format, const FlowFormatOptions *options, GError **error);
  FlowWriter *(*writer_new)(const FlowFormat *format, const FlowFormatOptions *options, GError **error);
};

/* The format called `name`. For `auto` or NULL, the one that the extension of `location` implies, or else CSV. */
const FlowFormat *flow_format_find(const char *name, const char *location, GError **error);

G_END_DECLS
