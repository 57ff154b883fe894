/* Holds rows back until their windows close, then gives them out in order, each with its window's aggregates. */
#pragma once

#include "kernels/operators/annotation.h"
#include "kernels/operators/windows/ledger.h"

G_BEGIN_DECLS

typedef struct FlowWindowBroadcast FlowWindowBroadcast;

/* Adds the aggregates of `expr` to the aggregation, which is not sealed yet and outlives it. `bounds` has the columns
 * for a window's start and end. */
FlowWindowBroadcast *flow_window_broadcast_new(FlowSchema *input, const FlowSchema *bounds, const char *expr,
                                               FlowParameters *parameters, FlowAggregation *aggregation,
                                               GError **error);
void flow_window_broadcast_free(FlowWindowBroadcast *broadcast);
/* Of the output, borrowed. */
FlowSchema *flow_window_broadcast_schema(const FlowWindowBroadcast *broadcast);

/* Takes a reference to a stored batch, whose rows came after `ledger->closed`. */
void flow_window_broadcast_hold(FlowWindowBroadcast *broadcast, const FlowLedger *ledger, FlowWorkspace *work,
                                FlowBatch *batch, const FlowTimedRow *row, FlowRef is_late);
/* Takes in the records of windows that have closed, with their statistics. */
void flow_window_broadcast_learn(FlowWindowBroadcast *broadcast, const FlowLedger *ledger, FlowWorkspace *work,
                                 const FlowArrays *closed);
/* Appends the next batch to `output`, if any row is ready. */
gboolean flow_window_broadcast_give(FlowWindowBroadcast *broadcast, const FlowLedger *ledger, GPtrArray *output,
                                    GError **error);
/* For a keeper. */
void flow_window_broadcast_list(FlowWindowBroadcast *broadcast, const FlowLedger *ledger, FlowWorkspace *work,
                                guint word, GArray *held);

G_END_DECLS
