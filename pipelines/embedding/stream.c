/* A producer and a consumer around a chain of elements that is chosen on the command line.
 *
 *   cc stream.c -o stream $(pkg-config --cflags --libs gstreamer-dataflow-1.0 gstreamer-app-1.0)
 *   ./stream 'flowfilter expr="x > 10" ! flowreduce by=key expr="n = count(), mean = avg(x)"' 1000000
 *
 * The producer makes that many rows of `key`, which is 0, 1 or 2, and `x`, which counts from 0. The consumer prints the
 * rows that come out. To work on a GPU, give the first element `device=cuda`.
 *
 * The producer has only a few blocks of memory, and the appsink holds only a few results. So if the chain or the
 * consumer is slow, blocks come back late, and the producer waits. */
#include <gst/app/app.h>
#include <gst/dataflow/dataflow.h>

#include <inttypes.h>
#include <stdio.h>

enum { N_BLOCKS = 6, BLOCK_ROWS = 1 << 16 };

typedef struct {
  GAsyncQueue *home;
  int32_t key[BLOCK_ROWS];
  double x[BLOCK_ROWS];
} Block;

typedef struct {
  GstAppSrc *source;
  FlowWrapper *wrapper;
  GAsyncQueue *blocks; /* those that the pipeline is not using */
  int64_t rows;
} Producer;

/* The producer */

static void give_back(gpointer block) {
  g_async_queue_push(((Block *)block)->home, block);
}

static GstBuffer *make_buffer(const Producer *producer, int64_t first, GError **error) {
  Block *block = g_async_queue_pop(producer->blocks);
  int64_t rows = MIN(BLOCK_ROWS, producer->rows - first);
  for (int64_t row = 0; row < rows; row++) {
    block->key[row] = (int32_t)((first + row) % 3);
    block->x[row] = (double)(first + row);
  }
  if (flow_wrapper_set_column(producer->wrapper, "key", block->key, sizeof *block->key, NULL, error) &&
      flow_wrapper_set_column(producer->wrapper, "x", block->x, sizeof *block->x, NULL, error))
    return flow_wrapper_wrap(producer->wrapper, rows, NULL, NULL, give_back, block, error);
  give_back(block);
  return NULL;
}

static gpointer produce(gpointer data) {
  const Producer *producer = data;
  for (int64_t first = 0; first < producer->rows; first += BLOCK_ROWS) {
    g_autoptr(GError) error = NULL;
    GstBuffer *buffer = make_buffer(producer, first, &error);
    if (!buffer)
      gst_element_post_message(GST_ELEMENT(producer->source), gst_message_new_error(NULL, error, NULL));
    /* A push is refused once the pipeline has been stopped. */
    if (!buffer || gst_app_src_push_buffer(producer->source, buffer) != GST_FLOW_OK)
      return NULL;
  }
  gst_app_src_end_of_stream(producer->source);
  return NULL;
}

/* The consumer */

typedef struct {
  const char *name, *type;
  gconstpointer values, validity;
} Column;

/* `bits` is as the type's name ends. */
static uint64_t read_integer(const Column *column, int64_t row, const char *bits, gboolean is_signed) {
  if (g_str_equal(bits, "8"))
    return is_signed ? (uint64_t)((const int8_t *)column->values)[row] : ((const uint8_t *)column->values)[row];
  if (g_str_equal(bits, "16"))
    return is_signed ? (uint64_t)((const int16_t *)column->values)[row] : ((const uint16_t *)column->values)[row];
  if (g_str_equal(bits, "32"))
    return is_signed ? (uint64_t)((const int32_t *)column->values)[row] : ((const uint32_t *)column->values)[row];
  return ((const uint64_t *)column->values)[row];
}

static void print_value(FlowColumns *columns, const Column *column, int64_t row) {
  const uint8_t *validity = column->validity;
  const char *type = column->type;
  if (validity && !(validity[row / 8] >> row % 8 & 1))
    printf("null");
  else if (g_str_equal(type, "string"))
    printf("%s", flow_columns_get_string(columns, column->name, ((const uint32_t *)column->values)[row], NULL));
  else if (g_str_equal(type, "bool"))
    printf("%s", ((const uint8_t *)column->values)[row] ? "true" : "false");
  else if (g_str_equal(type, "f32"))
    printf("%.9g", ((const float *)column->values)[row]);
  else if (g_str_equal(type, "f64"))
    printf("%.17g", ((const double *)column->values)[row]);
  else if (type[0] == 'u')
    printf("%" PRIu64, read_integer(column, row, type + 1, FALSE));
  else
    printf("%" PRId64, (int64_t)read_integer(column, row, type + 1, TRUE));
}

static gboolean print_sample(GstSample *sample, gboolean is_first, GError **error) {
  g_autoptr(FlowColumns) columns = flow_columns_new(sample, "cpu", NULL, error);
  if (!columns)
    return FALSE;
  const char *const *names = flow_columns_get_names(columns);
  guint count = g_strv_length((char **)names);
  g_autofree Column *all = g_new0(Column, count);
  for (guint i = 0; i < count; i++) {
    all[i].name = names[i];
    all[i].type = flow_columns_get_type_name(columns, names[i]);
    if (!flow_columns_get(columns, names[i], all[i].type, &all[i].values, &all[i].validity, error))
      return FALSE;
    if (is_first)
      printf("%s%c", names[i], i + 1 < count ? ',' : '\n');
  }
  for (int64_t row = 0, rows = flow_columns_get_rows(columns); row < rows; row++) {
    for (guint i = 0; i < count; i++) {
      print_value(columns, &all[i], row);
      putchar(i + 1 < count ? ',' : '\n');
    }
  }
  return TRUE;
}

/* Prints warnings, such as those of late rows, and fails at an error. */
static gboolean check_bus(GstElement *pipeline, GError **error) {
  g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
  for (;;) {
    g_autoptr(GstMessage) message = gst_bus_pop_filtered(bus, GST_MESSAGE_ERROR | GST_MESSAGE_WARNING);
    if (!message)
      return TRUE;
    if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR) {
      gst_message_parse_error(message, error, NULL);
      return FALSE;
    }
    g_autoptr(GError) warning = NULL;
    gst_message_parse_warning(message, &warning, NULL);
    g_printerr("%s\n", warning->message);
  }
}

/* No end of stream follows an error, so this never waits long for a sample. */
static gboolean consume(GstElement *pipeline, GstAppSink *sink, GError **error) {
  for (gboolean is_first = TRUE; !gst_app_sink_is_eos(sink);) {
    g_autoptr(GstSample) sample = gst_app_sink_try_pull_sample(sink, 50 * GST_MSECOND);
    if ((sample && !print_sample(sample, is_first, error)) || !check_bus(pipeline, error))
      return FALSE;
    is_first &= !sample;
  }
  return check_bus(pipeline, error);
}

/* The pipeline */

static gboolean play(GstElement *pipeline, Producer *producer, GError **error) {
  g_autoptr(GstElement) source = gst_bin_get_by_name(GST_BIN(pipeline), "source");
  g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), "sink");
  producer->source = GST_APP_SRC(source);
  gst_app_src_set_caps(producer->source, flow_wrapper_get_caps(producer->wrapper));
  gboolean has_started = gst_element_set_state(pipeline, GST_STATE_PLAYING) != GST_STATE_CHANGE_FAILURE;
  GThread *thread = has_started ? g_thread_new("producer", produce, producer) : NULL;
  gboolean is_good = (has_started ? consume(pipeline, GST_APP_SINK(sink), error) : check_bus(pipeline, error));
  /* This gives back the blocks that were waiting, so a producer that needs one goes on, and ends. */
  gst_element_set_state(pipeline, GST_STATE_NULL);
  g_clear_pointer(&thread, g_thread_join);
  return is_good && has_started;
}

static gboolean run(const char *chain, int64_t rows, GError **error) {
  g_autoptr(GAsyncQueue) blocks = g_async_queue_new_full(g_free);
  for (int i = 0; i < N_BLOCKS; i++) {
    Block *block = g_new(Block, 1);
    block->home = blocks;
    give_back(block);
  }
  g_autoptr(FlowWrapper) wrapper = flow_wrapper_new("key:i32, x:f64", "cpu", error);
  if (!wrapper)
    return FALSE;
  g_autofree char *text =
      g_strdup_printf("appsrc name=source ! %s ! appsink name=sink max-buffers=2 sync=false", chain);
  GstElement *pipeline = gst_parse_launch_full(text, NULL, GST_PARSE_FLAG_FATAL_ERRORS, error);
  gboolean is_good = pipeline && play(pipeline, &(Producer){NULL, wrapper, blocks, rows}, error);
  /* The appsink keeps a block until it is gone, and a GPU may still be reading others. */
  gst_clear_object(&pipeline);
  flow_wrapper_wait(wrapper, GST_CLOCK_TIME_NONE);
  return is_good;
}

int main(int argc, char **argv) {
  gst_init(&argc, &argv);
  g_autoptr(GError) error = NULL;
  gint64 rows = 1000000;
  if (argc < 2 || argc > 3) {
    g_printerr("Usage: %s CHAIN [ROWS]\n", argv[0]);
    return 1;
  }
  if ((argc == 2 || g_ascii_string_to_signed(argv[2], 10, 0, G_MAXINT64 / 2, &rows, &error)) &&
      run(argv[1], rows, &error))
    return 0;
  g_printerr("%s\n", error ? error->message : "The pipeline did not start.");
  return 1;
}
