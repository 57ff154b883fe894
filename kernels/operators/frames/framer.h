/* Regroups a stream's rows into batches of whole frames. Frames that lie within one batch are not copied. */
#pragma once

#include "kernels/operators/joining/feed.h"

G_BEGIN_DECLS

/* Starts as zeros. */
typedef struct {
  FlowFeed waiting;
  FlowFeed part; /* of one frame */
} FlowFramer;

/* The batch has the schema of any rows that are still here. */
void flow_framer_add(FlowFramer *framer, FlowBatch *batch);
/* Sets `*frames` to the next batch, as FlowTransform's `takes_frames` describes it, or to NULL if no frame is whole. */
gboolean flow_framer_take(FlowFramer *framer, gint64 frame_rows, gint64 most_rows, FlowStream *stream,
                          FlowBatch **frames, GError **error);
/* Fails if part of a frame is left. */
gboolean flow_framer_finish(const FlowFramer *framer, gint64 frame_rows, GError **error);
void flow_framer_clear(FlowFramer *framer);

G_END_DECLS
