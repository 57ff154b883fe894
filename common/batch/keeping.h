/* How batches enter and leave an element's budget. */
#pragma once

#include "common/batch/batch.h"

G_BEGIN_DECLS

/* The same rows, for an operator to hold. What they keep alive is charged to the current budget while they last. */
FlowBatch *flow_batch_keep(const FlowBatch *batch);
/* Likewise for rows that will have to be stored, and so count as if they were. */
FlowBatch *flow_batch_keep_to_store(const FlowBatch *batch);
/* What the view's rows would take if they were stored; G_MAXINT64 at most. */
guint64 flow_batch_stored_bytes(const FlowBatch *batch);
/* For a batch that goes downstream: nothing that it holds is charged to `budget` any more. */
void flow_batch_give_away(FlowBatch *batch, const FlowBudget *budget);

G_END_DECLS
