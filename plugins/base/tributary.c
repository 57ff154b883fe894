#include "plugins/base/tributary.h"

#include "plugins/base/memory.h"

#include <string.h>

/* About what a buffer and its batch take, with no rows. */
enum { BYTES_OF_AN_ITEM = 1024 };

typedef struct {
  GstMiniObject *item;
  guint64 bytes;
} Waiting;

G_DEFINE_FINAL_TYPE(FlowTributary, flow_tributary, GST_TYPE_PAD)

FlowTributary *flow_tributary_new(GstPadTemplate *template, guint number) {
  const char *pattern = GST_PAD_TEMPLATE_NAME_TEMPLATE(template);
  g_autofree char *name = GST_PAD_TEMPLATE_PRESENCE(template) == GST_PAD_REQUEST
                              ? g_strdup_printf("%.*s%u", (int)strcspn(pattern, "%"), pattern, number)
                              : g_strdup(pattern);
  FlowTributary *input =
      g_object_new(FLOW_TYPE_TRIBUTARY, "name", name, "direction", GST_PAD_SINK, "template", template, NULL);
  input->number = number;
  input->feed.name = GST_PAD_NAME(input);
  return input;
}

static FlowBatch *batch_of(const Waiting *waiting) {
  return waiting && GST_IS_BUFFER(waiting->item) ? flow_buffer_get_batch(GST_BUFFER(waiting->item)) : NULL;
}

/* Slices of one batch follow each other, and what they share must count once. */
static guint64 count_new_bytes(const FlowBatch *batch, const FlowBatch *before) {
  if (!before || before->view.graph != batch->view.graph)
    return flow_batch_bytes(batch);
  guint64 bytes = 0;
  const FlowStorage *previous = NULL;
  for (guint i = 0; i < batch->view.graph->n_slots; i++) {
    const FlowStorage *storage = batch->view.bindings[i].storage;
    if (storage && storage != previous && storage != before->view.bindings[i].storage)
      bytes += storage->size;
    previous = storage ? storage : previous;
  }
  for (guint i = 0; i < batch->schema->n_fields; i++)
    if (batch->dictionaries[i] && batch->dictionaries[i] != before->dictionaries[i])
      bytes += flow_dictionary_bytes(batch->dictionaries[i]);
  return bytes;
}

void flow_tributary_append(FlowTributary *input, GstMiniObject *item) {
  Waiting *waiting = g_new(Waiting, 1);
  *waiting = (Waiting){item, BYTES_OF_AN_ITEM};
  const FlowBatch *batch = batch_of(waiting);
  if (batch)
    waiting->bytes += count_new_bytes(batch, batch_of(g_queue_peek_tail(&input->backlog)));
  g_queue_push_tail(&input->backlog, waiting);
  input->n_buffers += GST_IS_BUFFER(item);
  input->bytes += waiting->bytes;
}

GstMiniObject *flow_tributary_peek(FlowTributary *input) {
  const Waiting *waiting = g_queue_peek_head(&input->backlog);
  return waiting ? waiting->item : NULL;
}

GstMiniObject *flow_tributary_pop(FlowTributary *input) {
  g_autofree Waiting *waiting = g_queue_pop_head(&input->backlog);
  input->n_buffers -= GST_IS_BUFFER(waiting->item);
  input->bytes -= waiting->bytes;
  input->rows_taken = 0;
  return waiting->item;
}

static gboolean outlasts_flush(GstMiniObject *item) {
  if (!GST_IS_EVENT(item) || !GST_EVENT_IS_STICKY(item))
    return FALSE;
  GstEventType type = GST_EVENT_TYPE(item);
  return type != GST_EVENT_SEGMENT && type != GST_EVENT_EOS && type != GST_EVENT_STREAM_GROUP_DONE;
}

void flow_tributary_flush(FlowTributary *input) {
  for (guint left = input->backlog.length; left > 0; left--) {
    GstMiniObject *item = flow_tributary_pop(input);
    if (outlasts_flush(item))
      flow_tributary_append(input, item);
    else
      gst_mini_object_unref(item);
  }
  flow_feed_clear(&input->feed);
  gst_clear_event(&input->segment);
  input->is_unused = input->has_received_end = input->has_sent_gap = FALSE;
  input->unanswered = GST_CLOCK_TIME_NONE;
}

void flow_tributary_reset(FlowTributary *input) {
  while (input->backlog.length > 0)
    gst_mini_object_unref(flow_tributary_pop(input));
  flow_tributary_flush(input);
  g_clear_pointer(&input->feed.schema, flow_schema_unref);
  flow_inlet_reset(&input->inlet);
  flow_ancestry_clear(&input->ancestry);
}

static void finalize(GObject *object) {
  flow_tributary_reset(FLOW_TRIBUTARY(object));
  G_OBJECT_CLASS(flow_tributary_parent_class)->finalize(object);
}

static void flow_tributary_class_init(FlowTributaryClass *klass) {
  G_OBJECT_CLASS(klass)->finalize = finalize;
}

static void flow_tributary_init(FlowTributary *self) {
  self->unanswered = GST_CLOCK_TIME_NONE;
}
