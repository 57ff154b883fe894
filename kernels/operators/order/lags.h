/* lag(x, n) for an n above 1, which no record of a scan could hold. */
#pragma once

#include "common/expr/syntax.h"
#include "kernels/operators/aggregation.h"
#include "kernels/operators/order/lanes.h"

G_BEGIN_DECLS

typedef struct FlowLags FlowLags;

FlowLags *flow_lags_new(FlowSchema *input, FlowParameters *parameters);
void flow_lags_free(FlowLags *lags);
/* Lags are numbered from 0 as they are added. The syntax must last until they are sealed. */
gboolean flow_lags_add(FlowLags *lags, const FlowSyntax *argument, gint64 rows, FlowType *type, GError **error);
guint flow_lags_count(const FlowLags *lags);
void flow_lags_seal(FlowLags *lags);
/* As flow_aggregation_take_input(). */
gboolean flow_lags_take_input(FlowLags *lags, FlowLags *other);

/* Takes in a batch none of whose rows is dropped. Gives a term for each lag, in the order of the lineup. */
FlowTerm *flow_lags_find(FlowLags *lags, FlowWorkspace *work, const FlowBatch *batch, const FlowLineup *lineup);
/* It has a column for each lag, and so their strings. */
FlowAggregation *flow_lags_aggregation(const FlowLags *lags);

G_END_DECLS
