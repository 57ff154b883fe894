#include "plugins/base/consumer.h"

#include "plugins/base/cutter.h"
#include "plugins/base/memory.h"

static gboolean announce_schema(FlowConsumer *consumer, GError **error) {
  FlowSchema *schema = consumer->inlet.schema;
  if (schema == consumer->announced)
    return TRUE;
  g_autoptr(FlowSchema) before = g_steal_pointer(&consumer->announced);
  consumer->announced = flow_schema_ref(schema);
  return (before && flow_schema_equal(before, schema)) ||
         consumer->hooks->set_schema(consumer->placement.element, schema, error);
}

static gboolean write_pieces(FlowConsumer *consumer, FlowBatch *batch, GError **error) {
  GstElement *element = consumer->placement.element;
  FlowCutter cutter = {batch, FLOW_PIECE_ROWS, 0};
  /* If the predicate leaves too few of the rows that are wanted, each further piece is longer. */
  for (gint64 least = 1;; least = cutter.piece_rows * 8) {
    gint64 wanted = consumer->hooks->rows_wanted(element);
    cutter.piece_rows = MIN(MAX(wanted, least), FLOW_PIECE_ROWS);
    g_autoptr(FlowBatch) piece = wanted > 0 ? flow_cutter_next(&cutter) : NULL;
    if (!piece)
      return TRUE;
    g_autoptr(FlowBatch) stored = flow_placement_download(&consumer->placement, piece, error);
    if (!stored || (stored->view.rows > 0 && !consumer->hooks->write(element, stored, error)))
      return FALSE;
  }
}

gboolean flow_consumer_consume(FlowConsumer *consumer, GstBuffer *buffer, GError **error) {
  FlowBatch *batch = flow_inlet_get_batch(&consumer->inlet, buffer, error);
  if (!batch || !announce_schema(consumer, error))
    return FALSE;
  FlowPhase outer = flow_phase_set(flow_buffer_get_phase(buffer));
  gboolean written = write_pieces(consumer, batch, error);
  flow_phase_set(outer);
  return written;
}

gboolean flow_consumer_finish(FlowConsumer *consumer, GError **error) {
  return consumer->announced || !consumer->inlet.schema || announce_schema(consumer, error);
}

void flow_consumer_rewind(FlowConsumer *consumer) {
  g_clear_pointer(&consumer->announced, flow_schema_unref);
}

void flow_consumer_reset(FlowConsumer *consumer) {
  flow_consumer_rewind(consumer);
  flow_inlet_reset(&consumer->inlet);
  flow_placement_reset(&consumer->placement);
}
