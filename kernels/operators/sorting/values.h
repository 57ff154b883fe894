/* Sorts a stream that is one column of numbers with no nulls, by moving only its values. */
#pragma once

#include "kernels/operators/joining/feed.h"
#include "kernels/operators/sorting/criteria.h"

G_BEGIN_DECLS

/* Whether the feed, whose batches have no pending predicate, is of that kind, is sorted by its column, and has a type
 * that the back end sorts so. */
gboolean flow_feed_is_values(const FlowFeed *feed, const FlowCriteria *criteria, const FlowStream *stream);
/* Empties the feed. */
FlowBatch *flow_arrange_values(const FlowCriteria *criteria, FlowFeed *feed, FlowStream *stream, GError **error);

G_END_DECLS
