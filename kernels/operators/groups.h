/* A record for each distinct key, gathered over many batches: the keyed reduce primitive, in terms of an aggregation.
 */
#pragma once

#include "kernels/operators/statistics/samples.h"

G_BEGIN_DECLS

/* Starts as zeros but for the aggregation, which is sealed as FLOW_RECORDS_IN_REDUCER and outlives it. */
typedef struct {
  FlowAggregation *aggregation;
  FlowReducer *reducer; /* made for the first batch */

  /* With statistics. A value's tag is its key's number. */
  FlowSamples *samples;
  FlowNumberer *numberer;
} FlowGroups;

/* In a batch whose keys are numbered, since a GPU makes room for as many keys. */
enum { FLOW_MOST_NUMBERED_ROWS = 1 << 24 };

/* For FlowTransform. */
gint64 flow_groups_most_rows(const FlowGroups *groups);
/* The batch has at least one row. Fills `lifted`, an empty view, as flow_aggregation_lift() does. */
gboolean flow_groups_add(FlowGroups *groups, const FlowBatch *batch, FlowStream *stream, FlowView *lifted,
                         GError **error);
/* Nodes for the words of `*count` records and their statistics, sorted by key; with no keys there is one. No batch may
 * follow. */
FlowRef *flow_groups_finish(FlowGroups *groups, FlowWorkspace *work, gint64 *count);
/* The numberer's number, from 0, for the key of each of `count` records. */
FlowRef flow_groups_number(FlowGroups *groups, FlowWorkspace *work, gint64 count, const FlowRef *words);
void flow_groups_clear(FlowGroups *groups);

G_END_DECLS
