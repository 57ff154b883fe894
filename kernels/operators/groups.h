/* A record for each distinct key, gathered over many batches: the keyed reduce primitive, in terms of an aggregation.
 */
#pragma once

#include "kernels/operators/aggregation.h"

G_BEGIN_DECLS

/* Starts as zeros but for the aggregation, which is sealed as FLOW_RECORDS_IN_REDUCER and outlives it. */
typedef struct {
  FlowAggregation *aggregation;
  FlowReducer *reducer; /* made for the first batch */
} FlowGroups;

gboolean flow_groups_add(FlowGroups *groups, const FlowBatch *batch, FlowStream *stream, GError **error);
/* Nodes for the words of `*count` records, sorted by key; with no keys there is one. No batch may follow. */
FlowRef *flow_groups_finish(FlowGroups *groups, FlowWorkspace *work, gint64 *count);
void flow_groups_clear(FlowGroups *groups);

G_END_DECLS
