/* Columns as video or audio. They are computed, rounded, saturated and stored by one kernel. A null gives 0, as does
 * a NaN that becomes an integer. */
#pragma once

#include "common/batch/batch.h"
#include "kernels/operators/media/layout.h"

G_BEGIN_DECLS

typedef struct FlowPacker FlowPacker;

/* The schema has a column for each channel but perhaps `a`, which is otherwise opaque. */
FlowPacker *flow_packer_new(const FlowSchema *schema, const FlowMediaLayout *layout, GError **error);
void flow_packer_free(FlowPacker *packer);

/* The batch is one frame, or any samples, with no predicate. `layout` is of the packer's format, in one plane, and is
 * aligned. The memory is as a FlowCanvas's. */
gboolean flow_packer_paint(FlowPacker *packer, const FlowBatch *batch, const FlowMediaLayout *layout,
                           FlowForeignMemory memory, FlowStream *stream, GError **error);

G_END_DECLS
