/* Copies batches into one, with one dictionary for each string column. row() survives. */
#pragma once

#include "kernels/operators/joining/feed.h"

G_BEGIN_DECLS

/* Empties the feed, and gives its rows with no predicate pending and nothing left to compute. The batch keeps none of
 * their memory alive. */
FlowBatch *flow_feed_concatenate(FlowFeed *feed, FlowStream *stream, GError **error);
/* Likewise for one batch. */
FlowBatch *flow_batch_copy(FlowBatch *batch, FlowStream *stream, GError **error);

/* The batch, or a copy, for an operator that holds its rows for long. Deferred rows stay as they are, since a sweep's
 * take no memory. But media may lie in a small pool, and rows that a filter has dropped need not be kept. */
FlowBatch *flow_batch_hold(FlowBatch *batch, FlowStream *stream, GError **error);
/* The batch, or a copy if it reads an application's memory, for rows that are held until more come. */
FlowBatch *flow_batch_detach(FlowBatch *batch, FlowStream *stream, GError **error);

G_END_DECLS
