/* Passes on what an operator's transform gives: stored unless it may stay deferred, and with its frames' timestamps. */
#pragma once

#include "kernels/operators/transform.h"
#include "plugins/base/element.h"
#include "plugins/base/stamps.h"

G_BEGIN_DECLS

typedef struct {
  FlowElement *element;
  GPtrArray *output;  /* for the transform to fill */
  FlowBudget *budget; /* the element's, which what is passed on leaves */
  gboolean fuses;
  FlowStamps stamps;
  FlowStream *stream;  /* of the last push */
  gboolean has_stored; /* on that stream */
} FlowEmitter;

/* Runs a step that fills `output`, on the budget. */
gboolean flow_emitter_run(FlowEmitter *self, FlowTransformStep step, FlowTransform *transform, FlowStream *stream,
                          GError **error);
/* Empties `output`. If `is_good`, it pushes those batches and all that the transform has still to give. Takes the
 * model, whose timestamps they get. */
gboolean flow_emitter_push_all(FlowEmitter *self, FlowTransform *transform, FlowStream *stream, gboolean is_good,
                               GstBuffer *model, GError **error);
/* For when the transform goes. */
void flow_emitter_forget(FlowEmitter *self);

/* Frames that are cut must be copied to be whole again. */
static inline gint64 flow_fit_to_frames(const FlowBatch *batch, gint64 rows) {
  gint64 frame_rows = flow_frame_rows(batch->schema);
  return frame_rows > 0 && frame_rows <= rows ? rows - rows % frame_rows : rows;
}

G_END_DECLS
