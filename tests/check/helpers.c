#include "tests/check/helpers.h"

#include "common/batch/store.h"
#include "common/formats/cells.h"
#include "kernels/cpu/cpu.h"
#include "kernels/operators/devices.h"

/* Only so that a hang is a failure. */
#define PATIENCE (120 * GST_SECOND)

/* Batches */

FlowDevice *flow_test_device(void) {
  g_autoptr(GError) error = NULL;
  g_autofree char *warning = NULL;
  FlowDevice *device = flow_devices_open("auto", &warning, &error);
  g_assert_no_error(error);
  return device;
}

gboolean flow_test_is_emulated(void) {
  const char *stand_in = g_getenv("GST_FLOW_CUDA_STAND_IN");
  return !flow_test_device()->is_host && stand_in && *stand_in;
}

gboolean flow_test_has_gpu(const char *test) {
  if (flow_test_device()->is_host)
    g_print("SKIP %s: it needs a GPU or the emulator\n", test);
  return !flow_test_device()->is_host;
}

static FlowSchema *parse_schema(const char *text) {
  g_autoptr(GError) error = NULL;
  FlowSchema *schema = flow_schema_from_string(text, &error);
  g_assert_no_error(error);
  return schema;
}

static FlowStorage *new_zeros(gsize size) {
  FlowStorage *storage = flow_storage_new_host(size, NULL);
  memset(storage->data, 0, size);
  return storage;
}

/* Takes every `step`th of the cells. The column owns what it points to. */
static FlowColumn parse_column(FlowType type, char **cells, gsize step, gsize rows) {
  gsize size = flow_type_size(type);
  FlowColumn column = {.values = new_zeros(MAX(rows, 1) * size),
                       .validity = new_zeros(flow_bitmap_size((gint64)rows + 1))};
  column.dictionary = type == FLOW_TYPE_STRING ? flow_dictionary_new() : NULL;
  gboolean has_nulls = FALSE;
  for (gsize row = 0; row < rows; row++) {
    const char *cell = cells[row * step];
    FlowScalar value = {0};
    if (column.dictionary)
      value.u = flow_dictionary_add(column.dictionary, cell, strlen(cell));
    if (g_str_equal(cell, "null")) {
      has_nulls = TRUE;
      continue;
    }
    fail_unless(column.dictionary || flow_text_parse(type, cell, strlen(cell), &value), "bad value '%s'", cell);
    flow_scalar_store(type, column.values->data + row * size, value);
    column.validity->data[row / 8] |= 1U << row % 8;
  }
  if (!has_nulls)
    g_clear_pointer(&column.validity, flow_storage_unref);
  return column;
}

FlowBatch *flow_test_batch(const char *schema, const char *rows) {
  g_autoptr(FlowSchema) parsed = parse_schema(schema);
  g_auto(GStrv) cells = g_strsplit_set(rows, ",;", -1);
  gsize n_rows = *rows ? (g_strv_length(cells) - 1) / parsed->n_fields : 0;
  fail_unless(!*rows || g_strv_length(cells) == n_rows * parsed->n_fields + 1, "bad rows '%s'", rows);
  g_autofree FlowColumn *columns = g_new0(FlowColumn, parsed->n_fields);
  for (guint i = 0; i < parsed->n_fields; i++)
    columns[i] = parse_column(parsed->fields[i].type, n_rows ? cells + i : cells, parsed->n_fields, n_rows);
  FlowBatch *batch = flow_batch_new_stored(parsed, flow_cpu_device(), columns, (gint64)n_rows, 0);
  for (guint i = 0; i < parsed->n_fields; i++) {
    flow_storage_unref(columns[i].values);
    g_clear_pointer(&columns[i].validity, flow_storage_unref);
    g_clear_pointer(&columns[i].dictionary, flow_dictionary_unref);
  }
  return batch;
}

GstBuffer *flow_test_buffer(const char *schema, const char *rows) {
  g_autoptr(FlowBatch) batch = flow_test_batch(schema, rows);
  if (flow_test_device()->is_host)
    return flow_buffer_new(batch);
  g_autoptr(GError) error = NULL;
  g_autoptr(FlowStream) stream = flow_stream_new(flow_test_device(), "test", &error);
  g_autoptr(FlowBatch) uploaded = stream ? flow_batch_upload(batch, stream, &error) : NULL;
  g_assert_no_error(error);
  return flow_buffer_new(uploaded);
}

static void append_value(GString *text, FlowType type, const FlowColumn *column, gint64 row) {
  char room[FLOW_TEXT_CAPACITY];
  gsize length = 0;
  const char *cell = flow_cells_text(column, type, row, room, &length);
  g_string_append_len(text, cell ? cell : "null", cell ? (gssize)length : -1);
}

char *flow_test_rows(FlowBatch *batch) {
  g_autoptr(GError) error = NULL;
  g_autoptr(FlowStream) stream = flow_stream_new(batch->device, "test", &error);
  g_autoptr(FlowBatch) stored = stream ? flow_batch_download(batch, stream, flow_cpu_device(), &error) : NULL;
  g_assert_no_error(error);
  g_assert(stored);
  GString *text = g_string_new(NULL);
  for (gint64 row = 0; row < stored->view.rows; row++) {
    for (guint i = 0; i < stored->schema->n_fields; i++) {
      FlowColumn column;
      g_assert_true(flow_batch_get_column(stored, i, &column));
      append_value(text, stored->schema->fields[i].type, &column, row);
      g_string_append_c(text, i + 1 < stored->schema->n_fields ? ',' : ';');
    }
  }
  return g_string_free(text, FALSE);
}

char *flow_test_fields(GstCaps *caps) {
  return g_strdup(gst_structure_get_string(gst_caps_get_structure(caps, 0), "schema"));
}

static void append_buffer(GString *text, GstBuffer *buffer) {
  FlowBatch *batch = flow_buffer_get_batch(buffer);
  if (batch) {
    g_autofree char *rows = flow_test_rows(batch);
    g_string_append(text, rows);
    return;
  }
  gsize length = text->len;
  g_string_set_size(text, length + gst_buffer_get_size(buffer));
  gst_buffer_extract(buffer, 0, text->str + length, gst_buffer_get_size(buffer));
}

static char *describe_error(GstMessage *message) {
  g_autoptr(GError) error = NULL;
  gst_message_parse_error(message, &error, NULL);
  return g_strdup_printf("%s: %s", GST_MESSAGE_SRC_NAME(message), error->message);
}

/* Harnesses */

FlowTest *flow_test_new(const char *description, const char *schema) {
  FlowTest *test = g_new0(FlowTest, 1);
  test->harness = gst_harness_new_parse(description);
  test->bus = gst_bus_new();
  gst_element_set_bus(test->harness->element, test->bus);
  if (schema)
    flow_test_set_schema(test, schema);
  return test;
}

static char *pop_error(FlowTest *test) {
  g_autoptr(GstMessage) message = gst_bus_pop_filtered(test->bus, GST_MESSAGE_ERROR);
  return message ? describe_error(message) : NULL;
}

void flow_test_free(FlowTest *test) {
  g_autofree char *error = pop_error(test);
  gst_bus_set_flushing(test->bus, TRUE);
  gst_harness_teardown(test->harness);
  gst_object_unref(test->bus);
  g_free(test->schema);
  g_free(test);
  fail_if(error, "unexpected error: %s", GST_STR_NULL(error));
}

void flow_test_set_schema(FlowTest *test, const char *schema) {
  g_autoptr(FlowSchema) parsed = parse_schema(schema);
  g_free(test->schema);
  test->schema = g_strdup(schema);
  gst_harness_set_src_caps(test->harness, flow_caps_from_schema(parsed));
}

GstFlowReturn flow_test_push(FlowTest *test, const char *rows) {
  return gst_harness_push(test->harness, flow_test_buffer(test->schema, rows));
}

char *flow_test_pull(FlowTest *test) {
  GString *text = g_string_new(NULL);
  for (;;) {
    g_autoptr(GstBuffer) buffer = gst_harness_try_pull(test->harness);
    if (!buffer)
      return g_string_free(text, FALSE);
    append_buffer(text, buffer);
  }
}

void flow_test_assert_turns(FlowTest *test, const char *input, const char *output) {
  assert_equals_int(flow_test_push(test, input), GST_FLOW_OK);
  assert_new_string(flow_test_pull(test), output);
}

char *flow_test_finish(FlowTest *test) {
  fail_unless(gst_harness_push_event(test->harness, gst_event_new_eos()));
  return flow_test_pull(test);
}

void flow_test_flush(FlowTest *test) {
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  fail_unless(gst_harness_push_event(test->harness, gst_event_new_flush_start()));
  fail_unless(gst_harness_push_event(test->harness, gst_event_new_flush_stop(TRUE)));
  fail_unless(gst_harness_push_event(test->harness, gst_event_new_segment(&segment)));
}

static gboolean seek_upstream(GstPad *pad, G_GNUC_UNUSED GstObject *parent, GstEvent *event) {
  gboolean is_seek = GST_EVENT_TYPE(event) == GST_EVENT_SEEK;
  gst_event_unref(event);
  if (is_seek)
    flow_test_flush(pad->eventdata);
  return is_seek;
}

void flow_test_seek(FlowTest *test) {
  gst_pad_set_event_function_full(test->harness->srcpad, seek_upstream, test, NULL);
  GstEvent *seek =
      gst_event_new_seek(1, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, GST_SEEK_TYPE_SET, 0, GST_SEEK_TYPE_NONE, 0);
  fail_unless(gst_harness_push_upstream_event(test->harness, seek));
}

char *flow_test_events(FlowTest *test) {
  GString *names = g_string_new(NULL);
  for (;;) {
    g_autoptr(GstEvent) event = gst_harness_try_pull_event(test->harness);
    if (!event)
      return g_string_free(names, FALSE);
    g_string_append_printf(names, "%s%s", names->len ? " " : "", GST_EVENT_TYPE_NAME(event));
  }
}

char *flow_test_take_error(FlowTest *test) {
  char *error = pop_error(test);
  g_autofree char *second = pop_error(test);
  fail_unless(error, "no error was posted");
  fail_if(second, "a second error was posted: %s", GST_STR_NULL(second));
  return error;
}

/* Pipelines */

GstElement *flow_test_parse(const char *description) {
  g_autoptr(GError) error = NULL;
  GstElement *pipeline = gst_parse_launch(description, &error);
  g_assert_no_error(error);
  return gst_object_ref_sink(pipeline);
}

static GstPadProbeReturn collect(G_GNUC_UNUSED GstPad *pad, GstPadProbeInfo *info, gpointer data) {
  FlowOutcome *outcome = data;
  if (info->type & GST_PAD_PROBE_TYPE_BUFFER) {
    outcome->n_buffers++;
    append_buffer(outcome->rows, info->data);
  } else if (GST_EVENT_TYPE(info->data) == GST_EVENT_CAPS) {
    GstCaps *caps = NULL;
    gst_event_parse_caps(info->data, &caps);
    g_free(outcome->fields);
    outcome->fields = flow_test_fields(caps);
  }
  return GST_PAD_PROBE_OK;
}

/* Sees messages as they are posted, including those that a pipeline on its way to NULL would drop. */
static GstBusSyncReply count_message(G_GNUC_UNUSED GstBus *bus, GstMessage *message, gpointer data) {
  FlowOutcome *outcome = data;
  if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR && g_atomic_int_add(&outcome->n_errors, 1) == 0)
    outcome->error = describe_error(message);
  if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_EOS)
    outcome->has_ended = TRUE;
  return GST_BUS_PASS;
}

FlowOutcome *flow_test_play(GstElement *pipeline) {
  FlowOutcome *outcome = g_new0(FlowOutcome, 1);
  outcome->rows = g_string_new(NULL);
  g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
  g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), "out");
  g_autoptr(GstPad) pad = sink ? gst_element_get_static_pad(sink, "sink") : NULL;
  GstPadProbeType types = GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM;
  gulong probe = pad ? gst_pad_add_probe(pad, types, collect, outcome, NULL) : 0;
  gst_bus_set_sync_handler(bus, count_message, outcome, NULL);
  outcome->has_started = gst_element_set_state(pipeline, GST_STATE_PLAYING) != GST_STATE_CHANGE_FAILURE;
  if (outcome->has_started) {
    g_autoptr(GstMessage) last = gst_bus_timed_pop_filtered(bus, PATIENCE, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
    fail_unless(last != NULL, "the pipeline hangs");
  }
  /* Stopping at once would hide a second error that another thread was about to post. */
  if (g_atomic_int_get(&outcome->n_errors) && outcome->has_started)
    g_usleep(20 * G_TIME_SPAN_MILLISECOND);
  gst_element_set_state(pipeline, GST_STATE_NULL);
  gst_bus_set_sync_handler(bus, NULL, NULL, NULL);
  if (pad)
    gst_pad_remove_probe(pad, probe);
  return outcome;
}

FlowOutcome *flow_test_run(const char *description) {
  g_autoptr(GstElement) pipeline = flow_test_parse(description);
  return flow_test_play(pipeline);
}

void flow_outcome_free(FlowOutcome *outcome) {
  g_free(outcome->error);
  g_free(outcome->fields);
  g_string_free(outcome->rows, TRUE);
  g_free(outcome);
}

void flow_test_assert_rows(const char *description, const char *rows) {
  g_autoptr(FlowOutcome) outcome = flow_test_run(description);
  fail_unless(outcome->has_ended && !outcome->error, "%s failed: %s", description, GST_STR_NULL(outcome->error));
  fail_unless(g_str_equal(outcome->rows->str, rows), "%s gave '%s', not '%s'", description, outcome->rows->str, rows);
}

void flow_test_assert_fails(const char *description, const char *pattern) {
  g_autoptr(FlowOutcome) outcome = flow_test_run(description);
  fail_unless(outcome->n_errors == 1, "%s posted %u errors", description, outcome->n_errors);
  fail_unless(g_pattern_match_simple(pattern, outcome->error), "%s posted '%s', not '%s'", description, outcome->error,
              pattern);
}
