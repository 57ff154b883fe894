/* Pools of host memory that a device copies at full speed: pinned for a GPU, and plain for the CPU. It starts as zeros,
 * and to other elements it is ordinary system memory. */
#pragma once

#include <gst/gst.h>

#include "common/batch/device.h"

G_BEGIN_DECLS

/* An active pool of buffers of `size` bytes, or NULL. */
GstBufferPool *flow_frame_pool_new(FlowDevice *device, guint size);
/* A video pool for another element to configure. */
GstBufferPool *flow_frame_pool_new_for_video(FlowDevice *device);
/* Stops and drops a pool, which may be NULL. */
void flow_frame_pool_clear(GstBufferPool **pool);

gboolean flow_memory_is_pinned(GstMemory *memory);

G_END_DECLS
