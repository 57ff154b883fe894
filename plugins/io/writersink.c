#include "plugins/io/writersink.h"

#include "common/formats/destination.h"

typedef struct {
  FlowWriter *writer;
  FlowDestination *destination;
  GString *text; /* not written yet */
  gint64 rows_left;
} FlowWriterSinkPrivate;

G_DEFINE_ABSTRACT_TYPE_WITH_PRIVATE(FlowWriterSink, flow_writer_sink, FLOW_TYPE_SINK)

static FlowWriterSinkPrivate *state_of(gpointer sink) {
  return flow_writer_sink_get_instance_private(sink);
}

static gboolean keep_waiting(gpointer sink) {
  return flow_sink_may_continue(sink);
}

gboolean flow_writer_sink_open(FlowSink *sink, FlowWriter *writer, const char *location, gint64 most_rows,
                               GError **error) {
  FlowWriterSinkPrivate *state = state_of(sink);
  state->writer = writer;
  state->text = g_string_new(NULL);
  state->rows_left = most_rows;
  state->destination = flow_destination_open(location, keep_waiting, sink, error);
  return state->destination != NULL;
}

static void stop(FlowSink *sink) {
  FlowWriterSinkPrivate *state = state_of(sink);
  g_clear_pointer(&state->writer, flow_writer_free);
  g_clear_pointer(&state->destination, flow_destination_free);
  if (state->text)
    g_string_free(g_steal_pointer(&state->text), TRUE);
}

static gboolean send_text(FlowWriterSinkPrivate *state, GError **error) {
  gboolean is_sent = flow_destination_write(state->destination, state->text->str, state->text->len, error);
  g_string_truncate(state->text, 0);
  return is_sent;
}

static gboolean set_schema(FlowSink *sink, FlowSchema *schema, GError **error) {
  FlowWriterSinkPrivate *state = state_of(sink);
  return state->writer->set_schema(state->writer, schema, state->text, error) && send_text(state, error);
}

static gint64 rows_wanted(FlowSink *sink) {
  return state_of(sink)->rows_left;
}

static gboolean write_batch(FlowSink *sink, FlowBatch *batch, GError **error) {
  FlowWriterSinkPrivate *state = state_of(sink);
  for (gint64 first = 0, rows = 0; first < batch->view.rows && state->rows_left > 0; first += rows) {
    rows = MIN(flow_writer_piece_rows(batch, first), state->rows_left);
    state->rows_left -= rows;
    state->writer->write(state->writer, batch, first, rows, state->text);
    if (!send_text(state, error) || !flow_sink_may_continue(sink))
      return FALSE;
  }
  return TRUE;
}

static gboolean finish(FlowSink *sink, GError **error) {
  FlowWriterSinkPrivate *state = state_of(sink);
  if (state->writer->finish)
    state->writer->finish(state->writer, state->text);
  return send_text(state, error) && flow_destination_commit(state->destination, error);
}

static void flow_writer_sink_class_init(FlowWriterSinkClass *klass) {
  FlowSinkClass *sink_class = FLOW_SINK_CLASS(klass);
  sink_class->stop = stop;
  sink_class->set_schema = set_schema;
  sink_class->rows_wanted = rows_wanted;
  sink_class->write = write_batch;
  sink_class->finish = finish;
}

static void flow_writer_sink_init(G_GNUC_UNUSED FlowWriterSink *self) {}
