/* Every combination of some axes, last axis fastest. Its columns are all deferred, so its rows never exist in memory.
 */
#pragma once

#include "common/batch/batch.h"

G_BEGIN_DECLS

typedef struct FlowSweep FlowSweep;

/* `axes` is a list such as `s = linspace(80, 120, 1000), v = [0.1, 0.2], i = range(1000)`. */
FlowSweep *flow_sweep_new(const char *axes, GError **error);
void flow_sweep_free(FlowSweep *sweep);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlowSweep, flow_sweep_free)

gint64 flow_sweep_rows(const FlowSweep *sweep);
/* The whole sweep as one batch on the stream's device, to be cut up with flow_batch_slice(). */
FlowBatch *flow_sweep_batch(const FlowSweep *sweep, FlowStream *stream, GError **error);

G_END_DECLS
