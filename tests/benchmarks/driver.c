/* flow-benchmark: times a pipeline string on input that is already stored on the device.
 *
 *   flow-benchmark --input=x:f32:x.raw 'flowfilter expr="x > 0.5" ! flowreduce expr="sum(x)"'
 *
 * One thread pushes the batches straight into the first element; a pipeline with its own source needs no --input. The
 * clock runs from the first buffer until the last result is stored on the device. Each run has a new pipeline, which is
 * built, started and given caps before the clock. With --lend, the input is an application's, and is wrapped and
 * pushed into an appsrc on the clock. With no pipeline, it only names the device. */
#include <stdlib.h>

#include "common/batch/store.h"
#include "common/types/error.h"
#include "kernels/operators/devices.h"
#include "plugins/base/caps.h"
#include "plugins/base/memory.h"
#include "tests/benchmarks/columns.h"
#include "tests/benchmarks/lender.h"
#include "tests/benchmarks/rig.h"

typedef struct {
  char *device;
  char **inputs;
  char *output, *lend;
  gint64 batch_rows;
  gint warm_up, runs;
} Options;

typedef struct {
  GstElement *pipeline;
  FlowStream *stream;
  GPtrArray *results;   /* of FlowBatch */
  GPtrArray *elsewhere; /* borrowed FlowStorage that other streams write */
  double start, end;    /* milliseconds */
} Run;

static void post_failure(Run *run, GError *error) {
  gst_element_post_message(run->pipeline, gst_message_new_error(GST_OBJECT(run->pipeline), error, NULL));
}

/* Results may be deferred, and then cost nothing until something stores them. */
static gboolean keep_result(Run *run, FlowBatch *batch, GError **error) {
  if (!batch || batch->device != run->stream->device)
    return flow_fail(error, FLOW_ERROR_SETTING, "The pipeline must give batches on %s.", run->stream->device->name);
  FlowBatch *stored = flow_batch_store(batch, run->stream, error);
  if (!stored)
    return FALSE;
  g_ptr_array_add(run->results, stored);
  FlowColumn column;
  for (guint index = 0; index < batch->schema->n_fields; index++)
    if (flow_batch_get_column(batch, index, &column) && flow_batch_get_column(stored, index, &column))
      g_ptr_array_add(run->elsewhere, column.values);
  return TRUE;
}

/* Only reading a column waits for another stream's work, so one byte of each is downloaded. */
static gboolean wait_for_results(Run *run, GError **error) {
  const FlowDeviceClass *backend = flow_stream_backend(run->stream);
  guint count = run->elsewhere->len;
  if (count == 0)
    return backend->wait(run->stream, error);
  g_autofree gsize *sizes = g_new(gsize, count);
  g_autofree void **targets = g_new(void *, count);
  g_autofree guint8 *bytes = g_malloc(count);
  for (guint index = 0; index < count; index++) {
    sizes[index] = 1;
    targets[index] = &bytes[index];
  }
  return backend->download(run->stream, count, (FlowStorage *const *)run->elsewhere->pdata, sizes, targets, error) &&
         backend->wait(run->stream, error);
}

static GstFlowReturn receive_buffer(GstPad *pad, G_GNUC_UNUSED GstObject *parent, GstBuffer *buffer) {
  Run *run = gst_pad_get_element_private(pad);
  g_autoptr(GError) error = NULL;
  if (!keep_result(run, flow_buffer_get_batch(buffer), &error))
    post_failure(run, error);
  gst_buffer_unref(buffer);
  return error ? GST_FLOW_ERROR : GST_FLOW_OK;
}

static gboolean receive_event(GstPad *pad, G_GNUC_UNUSED GstObject *parent, GstEvent *event) {
  Run *run = gst_pad_get_element_private(pad);
  gboolean is_end = GST_EVENT_TYPE(event) == GST_EVENT_EOS;
  gst_event_unref(event);
  if (!is_end)
    return TRUE;
  g_autoptr(GError) error = NULL;
  if (!wait_for_results(run, &error)) {
    post_failure(run, error);
    return FALSE;
  }
  run->end = rig_now();
  return gst_element_post_message(run->pipeline, gst_message_new_eos(GST_OBJECT(run->pipeline)));
}

static GstPadProbeReturn start_clock(G_GNUC_UNUSED GstPad *pad, G_GNUC_UNUSED GstPadProbeInfo *info, gpointer run) {
  ((Run *)run)->start = rig_now();
  return GST_PAD_PROBE_REMOVE;
}

static void watch_source(const GValue *source, gpointer run) {
  g_autoptr(GstPad) pad = gst_element_get_static_pad(g_value_get_object(source), "src");
  gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, start_clock, run, NULL);
}

static void push_input(Run *run, GstPad *pad, GPtrArray *batches) {
  g_autoptr(GstCaps) caps = flow_caps_from_schema(((FlowBatch *)batches->pdata[0])->schema);
  rig_begin_stream(pad, caps);
  run->start = rig_now();
  for (guint index = 0; index < batches->len; index++)
    if (gst_pad_push(pad, flow_buffer_new(batches->pdata[index])) != GST_FLOW_OK)
      return;
  gst_pad_push_event(pad, gst_event_new_eos());
}

static void lend_input(Run *run, Lender *lender) {
  g_autoptr(GError) error = NULL;
  run->start = rig_now();
  if (!lender_push(lender, run->pipeline, &error))
    post_failure(run, error);
}

/* One or neither. */
typedef struct {
  GPtrArray *batches;
  Lender *lender;
} Input;

static gboolean play(Run *run, GstPad *source, Input input, GError **error) {
  gboolean has_started = gst_element_set_state(run->pipeline, GST_STATE_PLAYING) != GST_STATE_CHANGE_FAILURE;
  if (has_started && input.batches)
    push_input(run, source, input.batches);
  else if (has_started && input.lender)
    lend_input(run, input.lender);
  return rig_finish(run->pipeline, error);
}

/* Appends the result's batches to `results`. */
static gboolean run_once(const char *description, Input input, FlowStream *stream, GPtrArray *results,
                         double *milliseconds, GError **error) {
  g_autofree char *whole = input.lender ? lender_describe(input.lender, description) : g_strdup(description);
  g_autoptr(GstElement) pipeline = rig_build_pipeline(whole, error);
  if (!pipeline)
    return FALSE;
  g_autoptr(GPtrArray) elsewhere = g_ptr_array_new();
  Run run = {.pipeline = pipeline, .stream = stream, .results = results, .elsewhere = elsewhere};
  g_autoptr(GstPad) source = gst_object_ref_sink(gst_pad_new("input", GST_PAD_SRC));
  g_autoptr(GstPad) sink = gst_object_ref_sink(gst_pad_new("results", GST_PAD_SINK));
  gst_pad_set_element_private(sink, &run);
  gst_pad_set_chain_function(sink, receive_buffer);
  gst_pad_set_event_function(sink, receive_event);

  g_autoptr(GstPad) unfed = gst_bin_find_unlinked_pad(GST_BIN(pipeline), GST_PAD_SINK);
  if (unfed && !input.batches)
    return flow_fail(error, FLOW_ERROR_SETTING, "A pipeline with no source needs --input.");
  g_autoptr(GstIterator) sources = gst_bin_iterate_sources(GST_BIN(pipeline));
  if (!input.lender)
    gst_iterator_foreach(sources, watch_source, &run);
  if (!rig_attach(pipeline, sink, error) || (input.batches && !rig_attach(pipeline, source, error)) ||
      !play(&run, source, input, error))
    return FALSE;
  *milliseconds = run.start > 0 ? run.end - run.start : 0;
  return TRUE;
}

static gboolean benchmark(const Options *options, const char *description, GError **error) {
  g_autofree char *warning = NULL;
  FlowDevice *device = flow_devices_open(options->device ? options->device : "auto", &warning, error);
  if (!device)
    return FALSE;
  if (warning)
    g_printerr("%s\n", warning);
  g_print("device: %s (%s)\n", device->name, device->description);
  if (!description)
    return TRUE;

  g_autoptr(FlowStream) stream = flow_stream_new(device, "flow-benchmark", error);
  if (!stream)
    return FALSE;
  g_autoptr(GPtrArray) batches = NULL;
  g_autoptr(Lender) lender = NULL;
  if (options->lend) {
    lender = lender_new(options->inputs, options->lend, options->batch_rows, stream, error);
    if (!lender)
      return FALSE;
  } else if (options->inputs) {
    batches = columns_read(options->inputs, options->batch_rows, stream, error);
    if (!batches)
      return FALSE;
  }
  g_autoptr(GPtrArray) results = g_ptr_array_new_with_free_func((GDestroyNotify)flow_batch_unref);
  g_autofree double *times = g_new0(double, options->warm_up + options->runs);
  for (gint index = 0; index < options->warm_up + options->runs; index++) {
    g_ptr_array_set_size(results, 0);
    if (!run_once(description, (Input){batches, lender}, stream, results, &times[index], error))
      return FALSE;
  }
  rig_print_times(times + options->warm_up, options->runs);
  return !options->output || columns_write(results, options->output, stream, error);
}

static gboolean parse_options(Options *options, int *argc, char ***argv, GError **error) {
  const GOptionEntry entries[] = {
      {"device", 0, 0, G_OPTION_ARG_STRING, &options->device, "auto, cpu, cuda or cuda:N", "DEVICE"},
      {"input", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->inputs, "A column of raw values", "NAME:TYPE:FILE"},
      {"lend", 0, 0, G_OPTION_ARG_STRING, &options->lend, "Lend the input from device, pinned or plain memory",
       "MEMORY"},
      {"batch-rows", 0, 0, G_OPTION_ARG_INT64, &options->batch_rows, "Rows in a buffer (67108864)", "N"},
      {"warm-up", 0, 0, G_OPTION_ARG_INT, &options->warm_up, "Runs that are not timed (2)", "N"},
      {"runs", 0, 0, G_OPTION_ARG_INT, &options->runs, "Runs that are timed (9)", "N"},
      {"output", 0, 0, G_OPTION_ARG_FILENAME, &options->output, "Write the result's raw columns here", "FOLDER"},
      G_OPTION_ENTRY_NULL,
  };
  g_autoptr(GOptionContext) context = g_option_context_new("[PIPELINE]");
  g_option_context_add_main_entries(context, entries, NULL);
  if (!g_option_context_parse(context, argc, argv, error))
    return FALSE;
  if (*argc > 2)
    return flow_fail(error, FLOW_ERROR_SETTING, "Give the pipeline as one argument, in quotes.");
  if (options->batch_rows < 1 || options->runs < 1 || options->warm_up < 0)
    return flow_fail(error, FLOW_ERROR_SETTING, "--batch-rows and --runs must be at least 1, and --warm-up 0.");
  if (options->device)
    g_setenv("GST_FLOW_DEVICE", options->device, TRUE);
  return TRUE;
}

int main(int argc, char **argv) {
  static Options options = {.batch_rows = 1 << 26, .warm_up = 2, .runs = 9};
  g_autoptr(GError) error = NULL;
  if (parse_options(&options, &argc, &argv, &error) && gst_init_check(NULL, NULL, &error) &&
      benchmark(&options, argc > 1 ? argv[1] : NULL, &error))
    return EXIT_SUCCESS;
  g_printerr("flow-benchmark: %s\n", error ? error->message : "failed");
  return EXIT_FAILURE;
}
