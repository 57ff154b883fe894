/* Arrays of Arrow's C data interface that have one length, and are released together. */
#pragma once

#include "common/formats/arrow/abi.h"

#include <glib.h>

G_BEGIN_DECLS

/* A record batch. Its layout is sound, but neither UTF-8 nor the indices into a dictionary have been checked. */
typedef struct {
  gint64 rows;
  gint64 bytes; /* that it keeps alive */
  guint n_columns;
  struct ArrowArray *columns; /* those that are read */
} FlowArrowChunk;

/* With zeros for its arrays. */
FlowArrowChunk *flow_arrow_chunk_new(gint64 rows, gint64 bytes, guint n_columns);
static inline FlowArrowChunk *flow_arrow_chunk_ref(FlowArrowChunk *chunk) {
  return (FlowArrowChunk *)g_atomic_rc_box_acquire(chunk);
}
void flow_arrow_chunk_unref(gpointer chunk);

static inline void flow_arrow_array_release(struct ArrowArray *array) {
  if (array && array->release)
    array->release(array);
}

G_END_DECLS
