/* Feeds an operator's transform: moves batches to its device, cuts long ones, regroups frames, and passes on what
 * comes out. The operator chooses the transform and the stream, which all that takes a GError needs. */
#pragma once

#include "kernels/operators/frames/framer.h"
#include "plugins/base/emitter.h"
#include "plugins/base/placement.h"

G_BEGIN_DECLS

typedef struct {
  FlowPlacement placement;
  FlowEmitter emitter;
  gboolean is_stateless; /* as the operator's class says */
  FlowTransform *transform;
  FlowSchema *input;  /* that the transform was made for */
  FlowStream *stream; /* the transform's; NULL until it has been used */
  FlowFramer framer;  /* for a transform that takes frames */
  gint64 into_frame;  /* rows that have come of a frame that is not whole yet */
  GstClockTime last_time;
} FlowConveyor;

void flow_conveyor_init(FlowConveyor *self, FlowElement *element);
void flow_conveyor_clear(FlowConveyor *self);
/* Frees the transform, and all that it holds. */
void flow_conveyor_forget(FlowConveyor *self);

/* Takes the buffer, which holds the batch or one of which it is a part. */
gboolean flow_conveyor_process(FlowConveyor *self, FlowBatch *batch, GstBuffer *input, GError **error);
/* These three stamp their output as the last input was. This one pushes what is in the emitter already. */
gboolean flow_conveyor_push(FlowConveyor *self, GError **error);
gboolean flow_conveyor_step(FlowConveyor *self, FlowTransformStep step, GError **error);
gboolean flow_conveyor_drain(FlowConveyor *self, GError **error);
/* Fails if part of a frame waits. It needs no transform or stream. */
gboolean flow_conveyor_end_frames(FlowConveyor *self, GError **error);

G_END_DECLS
