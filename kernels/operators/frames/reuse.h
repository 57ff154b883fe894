/* A deferred column is computed again for each neighbour that is read of it. This stores those where that costs more,
 * as it does for neighbours of neighbours, whose number would otherwise multiply. */
#pragma once

#include "common/batch/batch.h"

G_BEGIN_DECLS

/* A new array with the number of rows at which a stage reads each of its input's columns, or NULL if it reads no row
 * but its own. */
guint *flow_reuse_count_reads(const FlowGraph *stage, guint n_columns);

/* Sets `*stored` to a new batch with those columns stored, or leaves it alone if there are none. */
gboolean flow_reuse_store_costly(const FlowBatch *batch, const guint *reads, FlowStream *stream, FlowBatch **stored,
                                 GError **error);

G_END_DECLS
