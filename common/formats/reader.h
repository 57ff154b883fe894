/* Turns an input of any format into host batches: settles how much of it the types are inferred from, and keeps or asks
 * again for those bytes. It does no I/O and never blocks; its owner feeds it whenever it is hungry. */
#pragma once

#include "common/formats/format.h"

G_BEGIN_DECLS

typedef struct FlowReader FlowReader;

typedef enum {
  FLOW_READ_BATCH,
  FLOW_READ_HUNGRY, /* it has used up its bytes, and holds no reference to them */
  FLOW_READ_END,
  FLOW_READ_FAILED,
} FlowRead;

/* How many bytes to read for it at once: few enough to stay in the cache. */
#define FLOW_READER_BLOCK_SIZE ((gsize)128 * 1024)

FlowReader *flow_reader_new(const FlowFormat *format, const FlowFormatOptions *options, GError **error);
void flow_reader_free(FlowReader *reader);

/* Before any bytes: promises to feed from wherever flow_reader_offset() says, so all rows can count towards the types.
 */
void flow_reader_allow_seeking(FlowReader *reader);
/* Where in the input the next bytes must come from. */
guint64 flow_reader_offset(const FlowReader *reader);
/* Whether the types are fixed, so that the offset measures progress. */
gboolean flow_reader_is_parsing(const FlowReader *reader);
/* The g_get_monotonic_time() at which an idle input's first rows are due, or 0 if none are being held back. */
gint64 flow_reader_deadline(const FlowReader *reader);

/* At the start, or when it is hungry. Borrows `bytes`. NULL, or no bytes, is the end of the input. */
void flow_reader_feed(FlowReader *reader, GBytes *bytes);
/* `idle` says that more bytes may be long in coming, so rows should not wait for a batch to fill. Every input gives at
 * least one batch, perhaps of no rows. */
FlowRead flow_reader_next(FlowReader *reader, gboolean idle, FlowBatch **batch, GError **error);
/* After FLOW_READ_END: expects another input, with the same columns and types. */
void flow_reader_resume(FlowReader *reader);

G_END_DECLS
