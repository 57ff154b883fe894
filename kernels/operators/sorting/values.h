/* Sorts a stream that is one 32-bit column with no nulls, by moving only its values. */
#pragma once

#include "kernels/operators/joining/feed.h"
#include "kernels/operators/sorting/criteria.h"

G_BEGIN_DECLS

/* Whether the feed, whose batches have no pending predicate, is of that kind, and sorted by its column. */
gboolean flow_feed_is_values(const FlowFeed *feed, const FlowCriteria *criteria);
/* Empties the feed. */
FlowBatch *flow_arrange_values(const FlowCriteria *criteria, FlowFeed *feed, FlowStream *stream, GError **error);

G_END_DECLS
