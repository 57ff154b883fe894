/* Rows that are ready to leave their rank. Cargo is a batch of dense, stored columns. Unless its row() counts up by
 * one, that is one more column, the last. It may be sliced like any batch. */
#pragma once

#include "common/batch/workspace.h"

G_BEGIN_DECLS

/* The rows of a batch that pass its predicate. */
FlowBatch *flow_cargo_new(FlowBatch *batch, FlowStream *stream, GError **error);
/* The rows at `position`, for each row index, of a batch that has no predicate. */
FlowBatch *flow_cargo_new_reordered(FlowWorkspace *work, const FlowBatch *batch, FlowRef position, GError **error);
/* A new schema for cargo with the extra column. */
FlowSchema *flow_cargo_schema(const FlowSchema *schema);
/* The rows as a batch of `schema`, which has the columns that they had. It computes and copies nothing. */
FlowBatch *flow_cargo_unload(const FlowBatch *cargo, FlowSchema *schema, FlowStream *stream);

G_END_DECLS
