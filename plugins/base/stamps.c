#include "plugins/base/stamps.h"

typedef struct {
  GstBuffer *model;
  gint64 rows;
} Stamp;

static void free_stamp(gpointer data) {
  g_autofree Stamp *stamp = data;
  gst_buffer_unref(stamp->model);
}

void flow_stamps_add(FlowStamps *stamps, GstBuffer *buffer, gint64 rows) {
  Stamp stamp = {gst_buffer_new(), rows};
  gst_buffer_copy_into(stamp.model, buffer, GST_BUFFER_COPY_METADATA, 0, (gsize)-1);
  g_queue_push_tail(&stamps->waiting, g_memdup2(&stamp, sizeof stamp));
}

GstBuffer *flow_stamps_take(FlowStamps *stamps, gint64 *rows) {
  Stamp *stamp = g_queue_peek_head(&stamps->waiting);
  GstBuffer *model = gst_buffer_ref(stamp->model);
  *rows = MIN(*rows, stamp->rows);
  stamp->rows -= *rows;
  if (stamp->rows == 0)
    free_stamp(g_queue_pop_head(&stamps->waiting));
  return model;
}

void flow_stamps_clear(FlowStamps *stamps) {
  g_queue_clear_full(&stamps->waiting, free_stamp);
}
