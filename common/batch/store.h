/* Computing a batch's deferred columns, and moving batches between devices. row() survives all of these. */
#pragma once

#include "common/batch/batch.h"

G_BEGIN_DECLS

/* The same rows with every column stored and no predicate pending. Columns that are stored already are shared where no
 * row is dropped. It needs memory for all `view.rows` rows: slice a long deferred batch first. */
FlowBatch *flow_batch_store(FlowBatch *batch, FlowStream *stream, GError **error);
/* Likewise, with no gaps between a column's values, and bitmaps that start at a whole byte. */
FlowBatch *flow_batch_store_dense(FlowBatch *batch, FlowStream *stream, GError **error);
/* As flow_batch_store(), but only if a predicate is pending. */
FlowBatch *flow_batch_apply_predicate(FlowBatch *batch, FlowStream *stream, GError **error);
/* The same rows, stored in host memory as a batch of `host`, the CPU device. Waits for them. */
FlowBatch *flow_batch_download(FlowBatch *batch, FlowStream *stream, FlowDevice *host, GError **error);
/* A batch on the host, on the stream's device. What is deferred stays so. */
FlowBatch *flow_batch_upload(FlowBatch *batch, FlowStream *stream, GError **error);

G_END_DECLS
