#include "common/formats/arrow/chunk.h"

FlowArrowChunk *flow_arrow_chunk_new(gint64 rows, gint64 bytes, guint n_columns) {
  FlowArrowChunk *chunk = g_atomic_rc_box_new(FlowArrowChunk);
  *chunk = (FlowArrowChunk){rows, bytes, n_columns, .columns = g_new0(struct ArrowArray, n_columns)};
  return chunk;
}

static void clear_chunk(gpointer data) {
  FlowArrowChunk *chunk = data;
  for (guint i = 0; i < chunk->n_columns; i++)
    flow_arrow_array_release(&chunk->columns[i]);
  g_free(chunk->columns);
}

void flow_arrow_chunk_unref(gpointer chunk) {
  g_atomic_rc_box_release_full(chunk, clear_chunk);
}
