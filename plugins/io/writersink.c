#include "plugins/io/writersink.h"

#include "common/formats/aligned.h"
#include "common/formats/destination.h"
#include "common/formats/gzip.h"
#include "plugins/base/progress.h"
#include "plugins/io/options.h"

typedef struct {
  FlowTarget target;
  FlowSink *sink;
  FlowSupply *supply;
  FlowFormatOptions options;
  const FlowFormat *format;
  FlowTarget *gzip; /* NULL unless the bytes are packed on their way to `target` */
  FlowWriter *writer;
  FlowDestination *destination;
  gint64 rows_left;
  gboolean is_for_show; /* so a column that is missing is no loss */
  gboolean has_schema;
} FlowWriterSinkPrivate;

G_DEFINE_ABSTRACT_TYPE_WITH_PRIVATE(FlowWriterSink, flow_writer_sink, FLOW_TYPE_SINK)

static FlowWriterSinkPrivate *state_of(gpointer sink) {
  return flow_writer_sink_get_instance_private(sink);
}

static gboolean keep_waiting(gpointer sink) {
  return flow_sink_may_continue(sink);
}

static gboolean write_bytes(FlowTarget *target, const void *data, gsize size, GError **error) {
  FlowWriterSinkPrivate *state = (FlowWriterSinkPrivate *)target;
  if (flow_destination_is_terminal(state->destination))
    flow_progress_make_way();
  return flow_destination_write(state->destination, data, size, error) && flow_sink_may_continue(state->sink);
}

static gboolean can_rewrite(FlowTarget *target) {
  return flow_destination_can_rewrite(((FlowWriterSinkPrivate *)target)->destination);
}

static gboolean rewrite(FlowTarget *target, const void *data, gsize size, GError **error) {
  return flow_destination_rewrite(((FlowWriterSinkPrivate *)target)->destination, data, size, error);
}

gboolean flow_writer_sink_open(FlowSink *sink, const FlowFormat *format, const char *location, gint64 most_rows,
                               GError **error) {
  FlowWriterSinkPrivate *state = state_of(sink);
  *state =
      (FlowWriterSinkPrivate){{write_bytes, can_rewrite, rewrite}, sink, flow_supply_new(), .rows_left = most_rows};
  state->format = format;
  state->is_for_show = format == &flow_aligned_format;
  state->options = flow_element_get_format_options(sink, state->supply);
  state->gzip = flow_location_is_gzip(location) ? flow_gzip_target_new(&state->target) : NULL;
  state->writer = flow_format_new_writer(format, &state->options, state->gzip ? state->gzip : &state->target, error);
  state->destination = state->writer ? flow_destination_open(location, keep_waiting, sink, error) : NULL;
  return state->destination != NULL;
}

static void stop(FlowSink *sink) {
  FlowWriterSinkPrivate *state = state_of(sink);
  g_clear_pointer(&state->writer, flow_writer_free);
  g_clear_pointer(&state->gzip, flow_gzip_target_free);
  g_clear_pointer(&state->destination, flow_destination_free);
  g_clear_pointer(&state->supply, flow_supply_free);
}

static gboolean set_schema(FlowSink *sink, FlowSchema *schema, GError **error) {
  FlowWriterSinkPrivate *state = state_of(sink);
  state->has_schema = TRUE;
  if (state->is_for_show)
    flow_warn_of_unread_columns(sink, schema);
  return (state->is_for_show || flow_schema_check_all_read(schema, error)) &&
         state->writer->set_schema(state->writer, schema, error);
}

static gboolean judge(GstPad *pad, FlowSchema *schema, GError **error) {
  const FlowWriterSinkPrivate *state = state_of(GST_PAD_PARENT(pad));
  if (state->is_for_show || !state->format)
    return TRUE;
  g_autoptr(FlowSchema) present = flow_pad_get_schema(pad);
  return flow_schema_check_all_read(schema, error) &&
         (!present || flow_writer_check_same_columns(state->format, present, schema, error));
}

static gboolean answer_query(GstBaseSink *sink, GstQuery *query) {
  return flow_query_is_proposal(query) ? flow_proposal_answer(query, GST_BASE_SINK_PAD(sink), judge)
                                       : GST_BASE_SINK_CLASS(flow_writer_sink_parent_class)->query(sink, query);
}

static gint64 rows_wanted(FlowSink *sink) {
  return state_of(sink)->rows_left;
}

static gboolean write_batch(FlowSink *sink, FlowBatch *batch, GError **error) {
  FlowWriterSinkPrivate *state = state_of(sink);
  g_autoptr(FlowBatch) wanted = flow_batch_slice(batch, 0, MIN(batch->view.rows, state->rows_left));
  state->rows_left -= wanted->view.rows;
  return wanted->view.rows == 0 || state->writer->write(state->writer, wanted, error);
}

static gboolean finish(FlowSink *sink, GError **error) {
  FlowWriterSinkPrivate *state = state_of(sink);
  if (!state->has_schema && flow_destination_can_rewrite(state->destination)) {
    flow_post_warning(sink, FLOW_ERROR_WRITE,
                      "The stream ended before its columns were known, so no file was written.");
    return TRUE;
  }
  return (!state->writer->finish || state->writer->finish(state->writer, error)) &&
         (!state->gzip || flow_gzip_target_finish(state->gzip, error)) &&
         flow_destination_commit(state->destination, error);
}

static void flow_writer_sink_class_init(FlowWriterSinkClass *klass) {
  GST_BASE_SINK_CLASS(klass)->query = answer_query;
  FlowSinkClass *sink_class = FLOW_SINK_CLASS(klass);
  sink_class->stop = stop;
  sink_class->set_schema = set_schema;
  sink_class->rows_wanted = rows_wanted;
  sink_class->write = write_batch;
  sink_class->finish = finish;
}

static void flow_writer_sink_init(G_GNUC_UNUSED FlowWriterSink *self) {}
