#include "plugins/base/conveyor.h"

#include "plugins/base/cutter.h"

/* The CPU takes a long batch in pieces of this many rows, between which it can be stopped. */
#define INTERRUPTIBLE_ROWS (G_GINT64_CONSTANT(1) << 24)

void flow_conveyor_init(FlowConveyor *self, FlowElement *element) {
  *self =
      (FlowConveyor){.placement.element = GST_ELEMENT(element),
                     .emitter = {element, .output = g_ptr_array_new_with_free_func((GDestroyNotify)flow_batch_unref)},
                     .last_time = GST_CLOCK_TIME_NONE};
}

void flow_conveyor_clear(FlowConveyor *self) {
  g_ptr_array_unref(self->emitter.output);
}

void flow_conveyor_forget(FlowConveyor *self) {
  flow_emitter_forget(&self->emitter);
  g_clear_pointer(&self->transform, flow_transform_free);
  g_clear_pointer(&self->input, flow_schema_unref);
  flow_framer_clear(&self->framer);
  self->into_frame = 0;
  self->stream = NULL;
  self->last_time = GST_CLOCK_TIME_NONE;
}

/* Output */

static gboolean push_all(FlowConveyor *self, gboolean is_good, GstBuffer *model, GError **error) {
  return flow_emitter_push_all(&self->emitter, self->transform, self->stream, is_good, model, error);
}

/* A model for output that no buffer has caused. */
static GstBuffer *stamp_as_last(const FlowConveyor *self) {
  GstBuffer *model = gst_buffer_new();
  GST_BUFFER_PTS(model) = self->last_time;
  return model;
}

gboolean flow_conveyor_push(FlowConveyor *self, GError **error) {
  return push_all(self, TRUE, stamp_as_last(self), error);
}

gboolean flow_conveyor_step(FlowConveyor *self, FlowTransformStep step, GError **error) {
  GstBuffer *model = stamp_as_last(self);
  return push_all(self, flow_emitter_run(&self->emitter, step, self->transform, self->stream, error), model, error);
}

gboolean flow_conveyor_end_frames(FlowConveyor *self, GError **error) {
  self->into_frame = 0;
  return !self->input || flow_framer_finish(&self->framer, flow_frame_rows(self->input), error);
}

gboolean flow_conveyor_drain(FlowConveyor *self, GError **error) {
  FlowTransformStep drain = self->transform->methods->drain;
  if (drain && !flow_conveyor_step(self, drain, error))
    return FALSE;
  /* If nothing downstream reads what was stored, this is the only chance to learn that a kernel failed. */
  return !self->emitter.has_stored || flow_stream_backend(self->stream)->wait(self->stream, error);
}

/* Input */

static gboolean check_memory(const FlowConveyor *self, GError **error) {
  return flow_budget_check(self->emitter.budget, self->stream->device, error);
}

/* Takes the model, which may be all that holds the batch. */
static gboolean process(FlowConveyor *self, FlowBatch *batch, GstBuffer *model, GError **error) {
  flow_budget_make_current(self->emitter.budget);
  gboolean is_good =
      self->transform->methods->process(self->transform, batch, self->stream, self->emitter.output, error);
  flow_budget_make_current(NULL);
  return push_all(self, is_good, model, error) && check_memory(self, error);
}

static gint64 choose_piece_rows(FlowConveyor *self, const FlowBatch *batch) {
  FlowDevice *device = self->stream->device;
  gint64 most = self->transform->most_rows ? self->transform->most_rows : G_MAXINT64;
  if (batch->view.rows <= FLOW_LONG_BATCH_ROWS)
    return most;
  if (batch->device != device && !batch->device->is_host)
    return MIN(most, FLOW_PIECE_ROWS);
  return device->is_host && !self->is_stateless ? MIN(most, INTERRUPTIBLE_ROWS) : most;
}

static gboolean process_frames(FlowConveyor *self, FlowBatch *batch, gint64 most_rows, GstBuffer *model,
                               GError **error) {
  flow_framer_add(&self->framer, batch);
  for (;;) {
    g_autoptr(FlowBatch) frames = NULL;
    flow_budget_make_current(self->emitter.budget);
    gboolean is_taken =
        flow_framer_take(&self->framer, flow_frame_rows(batch->schema), most_rows, self->stream, &frames, error);
    flow_budget_make_current(NULL);
    if (!frames)
      return is_taken && check_memory(self, error);
    if (flow_element_is_stopping(self->emitter.element) || !process(self, frames, gst_buffer_ref(model), error))
      return FALSE;
  }
}

static gboolean process_pieces(FlowConveyor *self, FlowCutter cutter, GstBuffer *model, GError **error) {
  for (;;) {
    g_autoptr(FlowBatch) piece = flow_cutter_next(&cutter);
    if (!piece)
      return TRUE;
    if (flow_element_is_stopping(self->emitter.element))
      return FALSE;
    g_autoptr(FlowBatch) moved = flow_placement_move(&self->placement, piece, self->stream, error);
    if (!moved || !(self->transform->takes_frames ? process_frames(self, moved, cutter.piece_rows, model, error)
                                                  : process(self, moved, gst_buffer_ref(model), error)))
      return FALSE;
  }
}

/* A transform that keeps the framing gives a row for each row, though perhaps not at once. */
static gboolean may_hold_video(FlowConveyor *self, const FlowSchema *input) {
  const FlowTransform *transform = self->transform;
  return input->media && input->width > 0 && flow_frame_rows(transform->schema) == flow_frame_rows(input) &&
         transform->methods->drain && !transform->holds_nothing;
}

gboolean flow_conveyor_process(FlowConveyor *self, FlowBatch *batch, GstBuffer *input, GError **error) {
  g_autoptr(GstBuffer) buffer = input;
  self->last_time = GST_BUFFER_PTS(buffer);
  gint64 frame_rows = flow_frame_rows(batch->schema);
  if (frame_rows > 0)
    self->into_frame = (self->into_frame + batch->view.rows % frame_rows) % frame_rows;
  if (may_hold_video(self, batch->schema))
    flow_stamps_add(&self->emitter.stamps, buffer, batch->view.rows);
  gint64 piece_rows = flow_fit_to_frames(batch, choose_piece_rows(self, batch));
  if (self->transform->takes_frames)
    piece_rows = MAX(piece_rows, frame_rows);
  else if (G_LIKELY(batch->device == self->stream->device && batch->view.rows <= piece_rows))
    return process(self, batch, g_steal_pointer(&buffer), error);
  return process_pieces(self, (FlowCutter){batch, piece_rows, 0}, buffer, error);
}
