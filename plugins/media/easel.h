/* Makes the buffers of one format of video or audio, in system or CUDA memory, and has batches painted into them. */
#pragma once

#include "kernels/operators/media/pack.h"
#include "plugins/media/formats.h"

G_BEGIN_DECLS

typedef struct {
  GstCaps *caps;
  FlowMediaFormat format;
  FlowPacker *packer;
  GstBufferPool *pool; /* of frames */
  FlowDevice *device;  /* that the pool suits */
} FlowEasel;

FlowEasel *flow_easel_new(const FlowSchema *schema, GstCaps *caps, GError **error);
void flow_easel_free(FlowEasel *easel);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlowEasel, flow_easel_free)

/* The batch is one frame, or any samples, with no predicate. The result has the timestamps, flags and metas of `stamp`.
 */
GstBuffer *flow_easel_paint(FlowEasel *easel, const FlowBatch *batch, GstBuffer *stamp, FlowStream *stream,
                            GError **error);

G_END_DECLS
