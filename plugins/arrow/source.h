/* Arrow's readers, for C: they turn an input into arrays of Arrow's C data interface. Nothing here throws. */
#pragma once

#include "common/formats/arrow/chunk.h"
#include "plugins/arrow/codec.h"

G_BEGIN_DECLS

typedef enum {
  FLOW_ARROW_SCHEMA, /* comes before any chunk, and again for each stream that follows another */
  FLOW_ARROW_CHUNK,
  FLOW_ARROW_EARLIER_CHUNK, /* of rows before the share */
  FLOW_ARROW_BUSY,
  FLOW_ARROW_HUNGRY,
  FLOW_ARROW_END,
  FLOW_ARROW_UNFINISHED, /* a stream has ended after a whole message, but without its end marker */
  FLOW_ARROW_FAILED,
} FlowArrowEvent;

typedef struct FlowArrowSource FlowArrowSource;

/* Borrows its arguments. A stream is read from `input`, and the other containers from `file`. NULL if memory is out. */
FlowArrowSource *flow_arrow_source_new(FlowArrowContainer container, FlowInput *input, FlowFile *file,
                                       const FlowHost *host, GError **error);
void flow_arrow_source_free(FlowArrowSource *source);
FlowArrowEvent flow_arrow_source_next(FlowArrowSource *source, FlowArrowChunk **chunk, GError **error);
/* How much of a file has been read, from 0 to 1. */
double flow_arrow_source_progress(const FlowArrowSource *source);

/* These are for after FLOW_ARROW_SCHEMA. */
const struct ArrowSchema *flow_arrow_source_schema(const FlowArrowSource *source);
/* A column's type as Arrow spells it. */
const char *flow_arrow_source_describe(const FlowArrowSource *source, guint column);
/* Adds a column to those that chunks have. */
void flow_arrow_source_select(FlowArrowSource *source, guint column);
/* Limits chunks to the record batches or row groups whose middle row is in the share, which it borrows; and with
 * `gives_earlier`, to those before it as well. */
void flow_arrow_source_narrow(FlowArrowSource *source, const FlowShare *share, gboolean gives_earlier);
/* How many rows before the share it has left out since the last call. */
gint64 flow_arrow_source_take_passed(FlowArrowSource *source);

G_END_DECLS
