/* Arrow's writers, for C. Nothing here throws. Calls return FALSE with no error if the target does. */
#pragma once

#include "plugins/arrow/codec.h"

G_BEGIN_DECLS

/* A column as Arrow lays it out. */
typedef struct {
  GByteArray *validity; /* has a meaning only if there are nulls */
  gint64 nulls;
  GByteArray *values; /* bits for bools, and for strings one offset of 32 bits more than there are rows */
  GByteArray *text;
} FlowArrowBuffers;

typedef struct FlowArrowSink FlowArrowSink;

/* Borrows the target. */
FlowArrowSink *flow_arrow_sink_new(FlowArrowContainer container, const FlowSchema *schema, FlowTarget *target,
                                   const FlowHost *host, GError **error);
/* Writes nothing. */
void flow_arrow_sink_free(FlowArrowSink *sink);
/* Keeps nothing of the buffers. In a stream, these rows have reached the target when it returns. */
gboolean flow_arrow_sink_write(FlowArrowSink *sink, const FlowArrowBuffers *columns, gint64 rows, GError **error);
gboolean flow_arrow_sink_finish(FlowArrowSink *sink, GError **error);

G_END_DECLS
