#include "plugins/base/backlog.h"

#include "kernels/operators/joining/concatenate.h"

/* Enough for an input's thread to work while another's does. */
enum { MOST_BUFFERS_AHEAD = 4 };

void flow_backlog_trace(FlowConfluence *self) {
  for (guint i = 0; i < self->inputs->len; i++) {
    FlowTributary *input = self->inputs->pdata[i];
    flow_ancestry_trace(&input->ancestry, GST_PAD(input));
  }
}

/* An input that cannot be held back would take all of an application's pool. Takes the buffer. */
static GstBuffer *detach(FlowConfluence *self, GstBuffer *buffer) {
  FlowBatch *batch = flow_buffer_get_batch(buffer);
  if (!batch || !flow_batch_has_lent_storage(batch) || flow_confluence_is_halted(self))
    return buffer;
  g_autoptr(GError) error = NULL;
  FlowStream *stream = flow_placement_get_stream(&self->placement, batch->device, &error);
  FlowBatch *copy = stream ? flow_batch_copy(batch, stream, &error) : NULL;
  if (copy)
    return flow_buffer_replace_batch(buffer, copy, NULL);
  flow_outlet_report(&self->outlet, error);
  return buffer;
}

void flow_backlog_receive(FlowConfluence *self, FlowTributary *input, GstMiniObject *item) {
  GstEventType type = GST_IS_EVENT(item) ? GST_EVENT_TYPE(item) : GST_EVENT_UNKNOWN;
  GstClockTime time = GST_CLOCK_TIME_NONE;
  if (type == GST_EVENT_GAP)
    gst_event_parse_gap(GST_EVENT(item), &time, NULL);
  else if (GST_IS_BUFFER(item))
    time = GST_BUFFER_PTS_IS_VALID(item) ? GST_BUFFER_PTS(item) : 0;
  if (flow_outlet_is_awaited(&self->outlet) && !GST_CLOCK_TIME_IS_VALID(input->unanswered))
    input->unanswered = time;
  input->has_sent_gap |= type == GST_EVENT_GAP;
  input->has_received_end = type == GST_EVENT_EOS;
  if (type == GST_EVENT_CAPS || type == GST_EVENT_STREAM_START)
    flow_backlog_trace(self);
  gboolean is_void = GST_IS_BUFFER(item) ? gst_buffer_n_memory(GST_BUFFER(item)) == 0
                                         : type == GST_EVENT_GAP && !flow_confluence_is_leader(self, input);
  if (is_void)
    gst_mini_object_unref(item);
  else if (GST_IS_BUFFER(item) && input->n_buffers >= MOST_BUFFERS_AHEAD)
    flow_tributary_append(input, GST_MINI_OBJECT(detach(self, GST_BUFFER(item))));
  else
    flow_tributary_append(input, item);
}

gboolean flow_backlog_holds_back(FlowConfluence *self, const FlowTributary *input) {
  if (input->n_buffers < MOST_BUFFERS_AHEAD)
    return FALSE;
  if (g_atomic_int_get(&self->is_interrupted))
    return TRUE;
  if (!self->wanted || flow_confluence_is_halted(self))
    return FALSE;
  const FlowAncestry *awaited = &self->wanted->ancestry;
  return !awaited->is_partial && !flow_ancestry_is_shared(&input->ancestry, awaited) &&
         !flow_ancestry_reaches(awaited, GST_PAD_CAST(input));
}

gboolean flow_backlog_check(const FlowConfluence *self, GError **error) {
  FlowTributary *wanted = self->wanted;
  for (guint i = 0; i < self->inputs->len && !self->is_finished; i++) {
    FlowTributary *input = self->inputs->pdata[i];
    if (input->has_received_end && !wanted->feed.schema && !gst_pad_is_linked(GST_PAD(wanted)))
      return flow_fail(error, FLOW_ERROR_SETTING, "Nothing is linked to the pad '%s'.", wanted->feed.name);
    if (input->n_buffers > MOST_BUFFERS_AHEAD && input->bytes > flow_budget_limit(self->budget, NULL)) {
      g_autofree char *limit = g_format_size(flow_budget_limit(self->budget, NULL));
      return flow_fail(error, FLOW_ERROR_MEMORY, "More than %s of rows wait on the pad '%s' for those of '%s'. %s",
                       limit, input->feed.name, wanted->feed.name,
                       wanted->ancestry.is_partial ? "Link a source to that pad, or raise max-bytes."
                                                   : "It cannot be held back, since their streams also meet elsewhere. "
                                                     "Raise max-bytes, or give each a source of its own.");
    }
  }
  return TRUE;
}
