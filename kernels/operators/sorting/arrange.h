/* Sorts the rows of one batch, which has some and no pending predicate, and applies the limit. Results may be deferred.
 */
#pragma once

#include "kernels/operators/sorting/criteria.h"

G_BEGIN_DECLS

/* Each of `segments`, which may be NULL and are not interleaved, is sorted by itself. So is each key of `by` within
 * them, if it `is_keyed`. */
FlowBatch *flow_arrange(FlowCriteria *criteria, const FlowBatch *batch, const FlowSegments *segments, gboolean is_keyed,
                        FlowStream *stream, GError **error);

G_END_DECLS
