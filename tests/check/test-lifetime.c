/* Pipelines that start and stop many times, or run side by side, leave nothing behind on the host or the device. */
#include "common/batch/stats.h"
#include "tests/check/gauges.h"
#include "tests/check/helpers.h"

/* Two pipelines with one result, and %d for a factor. In the rich one the decoder uploads, the filter compacts and the
 * reduction has a table. Only the sink has a name of its own, so the others are numbered for ever. */
#define SWEEP "flowsweepsrc axes=\"x = range(12)\" batch-rows=6 "
#define MAP "! flowmap expr=\"y = gain * x * %d\" params=gain=2 ! queue "
#define PLAIN SWEEP MAP "! flowreduce expr=\"k = 1, count(), sum(y)\" ! fakesink name=out"
#define RICH                                                                                                           \
  SWEEP "device=cpu ! flowcsvenc ! flowcsvdec batch-rows=6 types=x:i64 " MAP                                           \
        "! flowfilter expr=\"x >= 0\" fuse=false "                                                                     \
        "! flowreduce by=\"k = sign(x + 1)\" expr=\"count(), sum(y)\" ! fakesink name=out"

enum { CYCLES = 1000, STRETCHES = 10, WARM_UP = 20, AT_ONCE = 16 };

/* A leak shows in every stretch, and the smallest allocation is larger than this. Tables and pools, which fill as far
 * as timing takes them, grow only now and then. */
enum { MOST_BYTES_A_CYCLE = 8, MOST_BYTES_IN_ALL = 1 << 20, MOST_BYTES_A_STREAM = 256 << 10 };
/* The GPU's pools of streams and of pinned memory have these bounds. */
enum { MOST_STREAMS = 64, MOST_POOLED_BYTES = (16 + AT_ONCE + 1) << 20 };

static GstElement *new_pipeline(gboolean is_rich, int factor) {
  g_autofree char *description = g_strdup_printf(is_rich ? RICH : PLAIN, factor);
  return flow_test_parse(description);
}

/* The emulator and the sanitisers take too long for a thousand rich cycles. */
static gboolean has_real_gpu(void) {
  return !flow_test_device()->is_host && !flow_test_is_emulated();
}

static void assert_right(const FlowOutcome *outcome, int factor) {
  fail_unless(outcome->has_ended && !outcome->error, "%s", GST_STR_NULL(outcome->error));
  assert_new_string(g_strdup_printf("1,12,%d;", 132 * factor), outcome->rows->str);
}

static void play_to_the_end(GstElement *pipeline, int factor) {
  g_autoptr(FlowOutcome) outcome = flow_test_play(pipeline);
  assert_right(outcome, factor);
}

/* The reduction sends a gap once it has taken its first buffer, and is held there with the rest on its way. */
static GstPadProbeReturn hold_at_gap(G_GNUC_UNUSED GstPad *pad, GstPadProbeInfo *info, gpointer arrivals) {
  if (GST_EVENT_TYPE(info->data) != GST_EVENT_GAP)
    return GST_PAD_PROBE_PASS;
  g_async_queue_push(arrivals, arrivals);
  return GST_PAD_PROBE_OK;
}

static void stop_in_mid_stream(GstElement *pipeline) {
  g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), "out");
  g_autoptr(GstPad) pad = gst_element_get_static_pad(sink, "sink");
  g_autoptr(GAsyncQueue) arrivals = g_async_queue_new();
  g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
  gulong probe = gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BLOCK | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, hold_at_gap,
                                   arrivals, NULL);
  fail_if(gst_element_set_state(pipeline, GST_STATE_PLAYING) == GST_STATE_CHANGE_FAILURE);
  fail_unless(g_async_queue_timeout_pop(arrivals, 120 * G_TIME_SPAN_SECOND) != NULL, "the pipeline hangs");
  gst_element_set_state(pipeline, GST_STATE_READY);
  fail_if(gst_bus_pop_filtered(bus, GST_MESSAGE_ERROR | GST_MESSAGE_EOS));
  gst_element_set_state(pipeline, GST_STATE_NULL);
  gst_pad_remove_probe(pad, probe);
}

/* Measuring */

static int compare_growths(const void *a, const void *b) {
  gint64 difference = *(const gint64 *)a - *(const gint64 *)b;
  return (difference > 0) - (difference < 0);
}

/* Quarks are numbered in order. */
static GQuark count_quarks(void) {
  static int calls;
  g_autofree char *name = g_strdup_printf("lifetime-%d", calls);
  return g_quark_from_string(name) - calls++;
}

static void assert_device_holds_nothing(const FlowGpuGauges *before, const FlowGpuGauges *after) {
  assert_equals_int64(after->bytes, 0);
  assert_equals_int64(after->pool_bytes, before->pool_bytes);
  assert_equals_int64(after->pinned_bytes, 0);
  assert_equals_int64(after->events, 0);
  assert_equals_int64(after->stream_users, 0);
  assert_equals_int64(after->modules, before->modules);
  assert_equals_int64(after->builds, before->builds);
  fail_unless(after->streams <= MOST_STREAMS && after->pooled_bytes <= MOST_POOLED_BYTES);
}

static void print_change(const char *name, gint64 before, gint64 after) {
  g_print(", %s %" G_GINT64_FORMAT " -> %" G_GINT64_FORMAT, name, before, after);
}

typedef void (*Step)(gpointer data, int number);

/* Each step is `cycles` starts and stops. */
static void assert_leaves_nothing(const char *title, Step step, gpointer data, int steps, int cycles) {
  for (int i = 0; i < MAX(WARM_UP / cycles, 2); i++)
    step(data, i);
  FlowGpuGauges before = flow_gauge_gpu();
  GQuark quarks = count_quarks();
  gint64 first = flow_gauge_heap();
  gint64 last = first;
  gint64 growths[STRETCHES];
  for (int stretch = 0; stretch < STRETCHES; stretch++) {
    for (int i = 0; i < steps / STRETCHES; i++)
      step(data, i);
    flow_gauge_gpu(); /* the emulator keeps work on the heap until it is awaited */
    growths[stretch] = flow_gauge_heap() - last;
    last += growths[stretch];
  }
  FlowGpuGauges after = flow_gauge_gpu();
  qsort(growths, STRETCHES, sizeof *growths, compare_growths);
  /* Threads that come and go may hide a leak in a stretch or two. With many pipelines, pools may grow in most. */
  gint64 steady = growths[cycles == 1 ? 2 : 0];
  /* The emulator's pinned memory is on the heap. */
  gint64 pooled = after.pooled_bytes - before.pooled_bytes + (after.streams - before.streams) * MOST_BYTES_A_STREAM;

  g_print("lifetime: %d cycles, %s, on %s", steps * cycles, title, flow_test_device()->name);
  print_change("heap bytes", first, last);
  g_print(" (median tenth %+" G_GINT64_FORMAT ")", growths[(STRETCHES - 1) / 2]);
  print_change("device bytes", before.bytes, after.bytes);
  print_change("pool bytes", before.pool_bytes, after.pool_bytes);
  print_change("events out", before.events, after.events);
  print_change("pinned bytes out", before.pinned_bytes, after.pinned_bytes);
  print_change("pinned bytes pooled", before.pooled_bytes, after.pooled_bytes);
  print_change("streams", before.streams, after.streams);
  print_change("modules", before.modules, after.modules);
  g_print("\n");
  assert_device_holds_nothing(&before, &after);
  assert_equals_int(count_quarks(), quarks);
  fail_unless(steady <= MOST_BYTES_A_CYCLE * steps * cycles / STRETCHES && last - first <= MOST_BYTES_IN_ALL + pooled,
              "the heap grows");
}

/* Cycles */

static void cycle(gpointer pipeline, int number) {
  if (number % 2)
    stop_in_mid_stream(pipeline);
  else
    play_to_the_end(pipeline, 1);
}

GST_START_TEST(test_one_pipeline_starts_and_stops) {
  g_autoptr(GstElement) pipeline = new_pipeline(has_real_gpu(), 1);
  assert_leaves_nothing("one pipeline", cycle, pipeline, CYCLES, 1);
}
GST_END_TEST

static void cycle_new_pipeline(G_GNUC_UNUSED gpointer unused, int number) {
  g_autoptr(GstElement) pipeline = new_pipeline(has_real_gpu() || number % 20 < 2, 1);
  cycle(pipeline, number);
}

GST_START_TEST(test_new_pipelines_start_and_stop) {
  assert_leaves_nothing("new pipelines", cycle_new_pipeline, NULL, CYCLES, 1);
}
GST_END_TEST

/* Side by side */

static gpointer play(gpointer pipeline) {
  return flow_test_play(pipeline);
}

static void play_at_once(int factor) {
  GstElement *pipelines[AT_ONCE];
  GThread *threads[AT_ONCE];
  for (int i = 0; i < AT_ONCE; i++)
    pipelines[i] = new_pipeline(TRUE, factor);
  for (int i = 0; i < AT_ONCE; i++)
    threads[i] = g_thread_new("player", play, pipelines[i]);
  for (int i = 0; i < AT_ONCE; i++) {
    g_autoptr(FlowOutcome) outcome = g_thread_join(threads[i]);
    gst_object_unref(pipelines[i]);
    assert_right(outcome, factor);
  }
}

static gint64 count_builds_alone(int factor) {
  gint64 before = flow_gauge_gpu().builds;
  g_autoptr(GstElement) pipeline = new_pipeline(TRUE, factor);
  play_to_the_end(pipeline, factor);
  return flow_gauge_gpu().builds - before;
}

/* Each factor makes new kernels of those that compute `y`. */
GST_START_TEST(test_pipelines_at_once_build_each_kernel_once) {
  count_builds_alone(1);
  gint64 alone = count_builds_alone(3);
  gint64 before = flow_gauge_gpu().builds;
  flow_gauges_slow_builds(200 * G_TIME_SPAN_MILLISECOND);
  play_at_once(5);
  flow_gauges_slow_builds(0);
  gint64 together = flow_gauge_gpu().builds - before;
  g_print("lifetime: kernels built on %s: %" G_GINT64_FORMAT " for one pipeline, %" G_GINT64_FORMAT " for %d at once\n",
          flow_test_device()->name, alone, together, AT_ONCE);
  assert_equals_int64(together, alone);
  fail_unless(alone > 0 || flow_test_device()->is_host);
}
GST_END_TEST

static void cycle_at_once(G_GNUC_UNUSED gpointer unused, G_GNUC_UNUSED int number) {
  play_at_once(1);
}

GST_START_TEST(test_pipelines_at_once_leave_nothing) {
  assert_leaves_nothing("16 at once", cycle_at_once, NULL, STRETCHES, AT_ONCE);
}
GST_END_TEST

/* The tracer */

GST_START_TEST(test_the_names_in_trails_are_bounded) {
  const char *kept = flow_stats_keep_trail("flowmap0");
  const char *last = NULL;
  for (int i = 0; i <= FLOW_MOST_TRAILS; i++) {
    g_autofree char *name = g_strdup_printf("flowmap%d", i);
    last = flow_stats_keep_trail(name);
  }
  assert_equals_string(last, "...");
  assert_equals_string(kept, "flowmap0");
  fail_unless(flow_stats_keep_trail("flowmap0") == kept);
}
GST_END_TEST

/* Fails a push once the pipeline is being stopped, as one does whose events a stock element has refused by then. */
static GstPadProbeReturn fail_while_stopping(GstPad *pad, GstPadProbeInfo *info, gpointer arrivals) {
  GstElement *pipeline = GST_ELEMENT_PARENT(GST_PAD_PARENT(pad));
  g_async_queue_push(arrivals, arrivals);
  for (gboolean is_stopping = FALSE; !is_stopping; g_usleep(1000)) {
    GST_OBJECT_LOCK(pipeline);
    is_stopping = GST_STATE_TARGET(pipeline) == GST_STATE_READY;
    GST_OBJECT_UNLOCK(pipeline);
  }
  gst_buffer_unref(info->data);
  GST_PAD_PROBE_INFO_FLOW_RETURN(info) = GST_FLOW_ERROR;
  return GST_PAD_PROBE_HANDLED;
}

GST_START_TEST(test_a_source_does_not_complain_of_being_stopped) {
  g_autoptr(GstElement) pipeline =
      flow_test_parse(__i__ ? SWEEP "name=in ! fakesink" : SWEEP "name=in ! fakesink async=false");
  g_autoptr(GstElement) source = gst_bin_get_by_name(GST_BIN(pipeline), "in");
  g_autoptr(GstPad) pad = gst_element_get_static_pad(source, "src");
  g_autoptr(GAsyncQueue) arrivals = g_async_queue_new();
  g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
  gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, fail_while_stopping, arrivals, NULL);
  fail_if(gst_element_set_state(pipeline, GST_STATE_PLAYING) == GST_STATE_CHANGE_FAILURE);
  fail_unless(g_async_queue_timeout_pop(arrivals, 120 * G_TIME_SPAN_SECOND) != NULL, "the pipeline hangs");
  gst_element_set_state(pipeline, GST_STATE_READY);
  g_autoptr(GstMessage) message = gst_bus_pop_filtered(bus, GST_MESSAGE_ERROR | GST_MESSAGE_EOS);
  gst_element_set_state(pipeline, GST_STATE_NULL);
  fail_if(message);
}
GST_END_TEST

static Suite *lifetime_suite(void) {
  Suite *suite = suite_create("lifetime");
  TCase *tests = tcase_create("general");
  suite_add_tcase(suite, tests);
  tcase_add_test(tests, test_one_pipeline_starts_and_stops);
  tcase_add_test(tests, test_new_pipelines_start_and_stop);
  tcase_add_test(tests, test_pipelines_at_once_build_each_kernel_once);
  tcase_add_test(tests, test_pipelines_at_once_leave_nothing);
  tcase_add_test(tests, test_the_names_in_trails_are_bounded);
  tcase_add_loop_test(tests, test_a_source_does_not_complain_of_being_stopped, 0, 2);
  return suite;
}

FLOW_GAUGED_MAIN(lifetime)
