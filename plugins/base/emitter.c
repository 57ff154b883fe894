#include "plugins/base/emitter.h"

#include "common/batch/keeping.h"
#include "common/batch/store.h"
#include "plugins/base/cutter.h"

/* The time to compile a kernel grows faster than its size, so deferred work past this is stored. */
#define MOST_DEFERRED_OPERATIONS 2000U

static GstBuffer *share(GstBuffer *model) {
  return model ? gst_buffer_ref(model) : NULL;
}

static gboolean push_stored(FlowEmitter *self, FlowBatch *batch, GstBuffer *model, GError **error) {
  FlowCutter cutter = {
      batch, batch->view.rows > FLOW_LONG_BATCH_ROWS ? flow_fit_to_frames(batch, FLOW_PIECE_ROWS) : G_MAXINT64, 0};
  for (;;) {
    g_autoptr(FlowBatch) piece = flow_cutter_next(&cutter);
    if (!piece)
      return TRUE;
    if (flow_element_is_stopping(self->element))
      return FALSE;
    self->has_stored = TRUE;
    FlowBatch *stored = flow_batch_store(piece, self->stream, error);
    if (!stored || !flow_element_push_batch(self->element, stored, share(model)))
      return FALSE;
  }
}

/* Takes the batch and the model. */
static gboolean push_result(FlowEmitter *self, FlowBatch *batch, GstBuffer *model, GError **error) {
  if (self->fuses && batch->view.graph->n_operations <= MOST_DEFERRED_OPERATIONS)
    return flow_element_push_batch(self->element, batch, model);
  gboolean is_pushed = push_stored(self, batch, model, error);
  flow_batch_unref(batch);
  gst_clear_buffer(&model);
  return is_pushed;
}

static gboolean push_stamped(FlowEmitter *self, FlowBatch *taken, GError **error) {
  g_autoptr(FlowBatch) batch = taken;
  FlowStamps *stamps = &self->stamps;
  for (FlowCutter cutter = {batch, 0, 0}; cutter.done < batch->view.rows;) {
    cutter.piece_rows = batch->view.rows - cutter.done;
    GstBuffer *model = flow_stamps_are_waiting(stamps) ? flow_stamps_take(stamps, &cutter.piece_rows) : NULL;
    if (!push_result(self, flow_cutter_next(&cutter), model, error))
      return FALSE;
  }
  return TRUE;
}

/* Empties `output`, and pushes its batches if `is_good`. Takes the model: the last batch may then reuse its buffer. */
static gboolean push_output(FlowEmitter *self, gboolean is_good, GstBuffer *model, GError **error) {
  GPtrArray *output = self->output;
  while (is_good && output->len > 0) {
    FlowBatch *batch = g_ptr_array_steal_index(output, 0);
    flow_batch_give_away(batch, self->budget);
    if (G_UNLIKELY(flow_stamps_are_waiting(&self->stamps)))
      is_good = push_stamped(self, batch, error);
    else
      is_good = push_result(self, batch, output->len > 0 ? share(model) : g_steal_pointer(&model), error);
  }
  if (output->len > 0)
    g_ptr_array_set_size(output, 0);
  gst_clear_buffer(&model);
  return is_good;
}

gboolean flow_emitter_run(FlowEmitter *self, FlowTransformStep step, FlowTransform *transform, FlowStream *stream,
                          GError **error) {
  flow_budget_make_current(self->budget);
  gboolean is_good = step(transform, stream, self->output, error);
  flow_budget_make_current(NULL);
  return is_good;
}

gboolean flow_emitter_push_all(FlowEmitter *self, FlowTransform *transform, FlowStream *stream, gboolean is_good,
                               GstBuffer *model, GError **error) {
  self->stream = stream;
  for (gboolean has_more = transform->give_more != NULL; is_good && has_more; has_more = self->output->len > 0)
    is_good = push_output(self, TRUE, share(model), error) && !flow_element_is_stopping(self->element) &&
              flow_emitter_run(self, transform->give_more, transform, stream, error);
  return push_output(self, is_good, model, error);
}

void flow_emitter_forget(FlowEmitter *self) {
  g_ptr_array_set_size(self->output, 0);
  flow_stamps_clear(&self->stamps);
  self->has_stored = FALSE;
}
