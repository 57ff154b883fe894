/* The timestamps and metas of video frames that an operator holds, so that each goes out with its own. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/* Starts as zeros. */
typedef struct {
  GQueue waiting;
} FlowStamps;

/* Keeps what the buffer says of its rows, but not the rows. */
void flow_stamps_add(FlowStamps *stamps, GstBuffer *buffer, gint64 rows);
/* A buffer that says the same of the next rows to go out. Lowers `*rows` to as many as it is for. */
GstBuffer *flow_stamps_take(FlowStamps *stamps, gint64 *rows);
void flow_stamps_clear(FlowStamps *stamps);

static inline gboolean flow_stamps_are_waiting(const FlowStamps *stamps) {
  return stamps->waiting.length > 0;
}

G_END_DECLS
