#include "kernels/operators/joining/feed.h"

#include "common/batch/store.h"

static void insert(FlowFeed *feed, FlowBatch *batch, void (*push)(GQueue *queue, gpointer data)) {
  feed->rows += batch->view.rows;
  if (batch->view.rows > 0)
    push(&feed->batches, batch);
  else
    flow_batch_unref(batch);
}

void flow_feed_append(FlowFeed *feed, FlowBatch *batch) {
  insert(feed, batch, g_queue_push_tail);
}

void flow_feed_prepend(FlowFeed *feed, FlowBatch *batch) {
  insert(feed, batch, g_queue_push_head);
}

FlowBatch *flow_feed_peek(const FlowFeed *feed) {
  return feed->batches.head ? feed->batches.head->data : NULL;
}

FlowBatch *flow_feed_take(FlowFeed *feed, gint64 most_rows) {
  g_autoptr(FlowBatch) first = g_queue_pop_head(&feed->batches);
  feed->rows -= first->view.rows;
  if (first->view.rows <= most_rows)
    return g_steal_pointer(&first);
  flow_feed_prepend(feed, flow_batch_slice(first, most_rows, first->view.rows - most_rows));
  return flow_batch_slice(first, 0, most_rows);
}

FlowBatch *flow_feed_take_counted(FlowFeed *feed, gint64 most_rows, FlowStream *stream, GError **error) {
  if (flow_batch_is_filtered(flow_feed_peek(feed))) {
    g_autoptr(FlowBatch) piece = flow_feed_take(feed, FLOW_FEED_PIECE_ROWS);
    FlowBatch *stored = flow_batch_store(piece, stream, error);
    if (!stored || stored->view.rows == 0)
      return stored;
    flow_feed_prepend(feed, stored);
  }
  return flow_feed_take(feed, most_rows);
}

void flow_feed_clear(FlowFeed *feed) {
  g_queue_clear_full(&feed->batches, (GDestroyNotify)flow_batch_unref);
  g_free(feed->notes);
  *feed = (FlowFeed){.name = feed->name, .schema = feed->schema};
}

/* A sum of so many times the row index, and an offset. */
typedef struct {
  guint indices;
  guint64 offset;
} Sum;

static gboolean add_up(const FlowView *view, FlowRef ref, Sum *sum) {
  const FlowNode *node = &view->graph->nodes[ref];
  switch (node->op) {
  case FLOW_OP_INDEX: sum->indices++; return TRUE;
  case FLOW_OP_CONSTANT: sum->offset += node->constant.u; return TRUE;
  case FLOW_OP_SCALAR: sum->offset += view->bindings[node->slot].scalar.u; return TRUE;
  case FLOW_OP_ADD: return add_up(view, node->operands[0], sum) && add_up(view, node->operands[1], sum);
  default: return FALSE;
  }
}

gboolean flow_batch_get_first_row(const FlowBatch *batch, gint64 *first_row) {
  const FlowView *view = &batch->view;
  Sum sum = {0, (guint64)view->start};
  gboolean counts_up =
      !flow_batch_is_filtered(batch) && add_up(view, view->graph->roots[FLOW_ROOT_ROW], &sum) && sum.indices == 1;
  *first_row = (gint64)sum.offset;
  return counts_up;
}
