/* The rows of one input that an operator has been given and has not used yet. */
#pragma once

#include "common/batch/batch.h"

G_BEGIN_DECLS

/* A deferred batch may have more rows than any memory could store, so it is stored this many at a time. */
#define FLOW_FEED_PIECE_ROWS (G_GINT64_CONSTANT(1) << 24)

/* Starts as zeros. Its owner sets the first three. */
typedef struct {
  const char *name; /* for errors */
  FlowSchema *schema;
  gboolean has_ended;

  GQueue batches; /* none is empty */
  gint64 rows;    /* in all their views */
  gpointer notes; /* what the operator knows of the rows so far; freed with g_free() */
} FlowFeed;

/* These take the batch. */
void flow_feed_append(FlowFeed *feed, FlowBatch *batch);
void flow_feed_prepend(FlowFeed *feed, FlowBatch *batch);
/* The first batch, borrowed; NULL if there is none. */
FlowBatch *flow_feed_peek(const FlowFeed *feed);
/* Removes and returns the first batch, or its first `most_rows` rows. Computes and copies nothing. */
FlowBatch *flow_feed_take(FlowFeed *feed, gint64 most_rows);
/* Likewise, but stored if that drops rows, so that the view's rows are the real ones. */
FlowBatch *flow_feed_take_counted(FlowFeed *feed, gint64 most_rows, FlowStream *stream, GError **error);
/* Forgets all but the name and the schema. */
void flow_feed_clear(FlowFeed *feed);

/* Whether a predicate has still to drop rows. */
static inline gboolean flow_batch_is_filtered(const FlowBatch *batch) {
  return !flow_node_is_true(flow_graph_root(batch->view.graph, FLOW_ROOT_PREDICATE));
}

/* FALSE unless the batch's row() counts up by one. */
gboolean flow_batch_get_first_row(const FlowBatch *batch, gint64 *first_row);

G_END_DECLS
