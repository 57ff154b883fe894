/* Turns files or a feed, of any format, into the host batches of one table. It unpacks them, finds their format and
 * encoding, settles how much of them the types are inferred from, and goes over those bytes a second time. It never
 * waits for a feed: its owner gives it bytes whenever it is hungry. */
#pragma once

#include "common/formats/format.h"

G_BEGIN_DECLS

typedef struct FlowReader FlowReader;

typedef struct {
  const FlowFormat *format; /* NULL to go by the content, and failing that to take it for CSV */
  gboolean is_guess;        /* content that is plainly of another format overrules it */
  const char *location;     /* of a feed, for messages; may be NULL */
} FlowReaderSubject;

/* `options` outlast it. */
FlowReader *flow_reader_new(const FlowReaderSubject *subject, const FlowFormatOptions *options, GError **error);
void flow_reader_free(FlowReader *reader);

/* Before the first batch: takes one more file. A reader with files is never hungry, and types them from all rows. */
void flow_reader_add_file(FlowReader *reader, FlowFile *file);
/* How many of the files' bytes are done, and their sum. If they are read twice, the first time counts for a part.
 * A shard's own bytes count for all.
 * Of a feed: how many bytes it has given, and -1. */
void flow_reader_get_progress(const FlowReader *reader, gint64 *position, gint64 *size);

/* For a reader with no files: at the start, or when it is hungry. It holds `bytes` until it is hungry again. NULL, or
 * no bytes, is the end of the input. */
void flow_reader_feed(FlowReader *reader, GBytes *bytes);
/* The g_get_monotonic_time() at which an idle feed's first rows are due, or 0 if none are being held back. */
gint64 flow_reader_deadline(const FlowReader *reader);
/* Makes that time now. */
void flow_reader_hurry(FlowReader *reader);
/* After FLOW_READ_END of a feed: expects another, with the same columns and types. */
void flow_reader_resume(FlowReader *reader);

/* `idle` says that more bytes may be long in coming, so rows should not wait for a batch to fill. Every table gives at
 * least one batch, perhaps of no rows. */
FlowRead flow_reader_next(FlowReader *reader, gboolean idle, FlowBatch **batch, GError **error);

G_END_DECLS
