/* A batch travels as the one GstMemory of a buffer. The memory cannot be mapped: its size is only what the batch keeps
 * alive, clamped so that a queue can count it. */
#pragma once

#include <gst/gst.h>

#include "common/batch/batch.h"
#include "plugins/base/phase.h"

G_BEGIN_DECLS

#define FLOW_MEMORY_TYPE "FlowBatch"

/* The element that a memory came from, which posts the error if something downstream takes the memory for bytes. */
typedef struct FlowOrigin FlowOrigin;

FlowOrigin *flow_origin_new(GstElement *element);
void flow_origin_unref(FlowOrigin *origin);

/* A new buffer that holds a reference to `batch`. */
GstBuffer *flow_buffer_new(FlowBatch *batch);
/* The buffer's batch, borrowed; NULL if it holds anything else. */
FlowBatch *flow_buffer_get_batch(GstBuffer *buffer);
/* A buffer of `batch` with the timestamps, flags and metas of `buffer`, which may be NULL. Takes both, and reuses the
 * buffer and its memory if nothing else holds them. `origin` may be NULL. */
GstBuffer *flow_buffer_replace_batch(GstBuffer *buffer, FlowBatch *batch, FlowOrigin *origin);
/* The phase in which the buffer was given its batch, so that a phase can cross a queue. */
FlowPhase flow_buffer_get_phase(GstBuffer *buffer);

G_END_DECLS
