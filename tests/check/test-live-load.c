/* Many changes of parameters, from other threads, while rows flow. */
#include "tests/check/gauges.h"
#include "tests/check/helpers.h"

#define OUT " ! fakesink name=out"

enum { CHANGES = 10000, BATCH_ROWS = 4 };

static void add_probe(GstElement *element, const char *pad_name, GstPadProbeCallback callback, gpointer data) {
  g_autoptr(GstPad) pad = gst_element_get_static_pad(element, pad_name);
  gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, callback, data, NULL);
}

static void on_warning(G_GNUC_UNUSED GstBus *bus, GstMessage *message, G_GNUC_UNUSED gpointer unused) {
  g_error("Unexpected %s", gst_structure_to_string(gst_message_get_structure(message)));
}

/* Plays to the end with no warning. */
static char *play(GstElement *pipeline) {
  g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
  gst_bus_enable_sync_message_emission(bus);
  g_signal_connect(bus, "sync-message::warning", G_CALLBACK(on_warning), NULL);
  g_autoptr(FlowOutcome) outcome = flow_test_play(pipeline);
  fail_unless(outcome->has_ended && !outcome->error, "%s", GST_STR_NULL(outcome->error));
  return g_strdup(outcome->rows->str);
}

/* One change before each buffer */

typedef struct {
  GstElement *map;
  int count;
  GAsyncQueue *asked, *done;
} Lockstep;

static gint64 gain_at(gint64 change) {
  return (change % 2 ? -1 : 1) * change * change * change;
}

static gint64 divisor_at(gint64 change) {
  return change % 3 ? change : G_GINT64_CONSTANT(1) << change % 60;
}

static gpointer change_when_asked(gpointer data) {
  const Lockstep *step = data;
  for (int i = 0; i < step->count; i++) {
    g_autofree char *params = g_strdup_printf(
        "gain = %" G_GINT64_FORMAT ", divisor = %" G_GINT64_FORMAT ", tag = 'n%d'", gain_at(i), divisor_at(i), i);
    g_async_queue_pop(step->asked);
    g_object_set(step->map, "params", params, NULL);
    g_async_queue_push(step->done, data);
  }
  return NULL;
}

static GstPadProbeReturn await_change(G_GNUC_UNUSED GstPad *pad, G_GNUC_UNUSED GstPadProbeInfo *info, gpointer data) {
  const Lockstep *step = data;
  g_async_queue_push(step->asked, data);
  g_async_queue_pop(step->done);
  return GST_PAD_PROBE_OK;
}

static void run_in_lockstep(int count) {
  g_autofree char *description =
      g_strdup_printf("flowsweepsrc axes=\"i = range(%d)\" batch-rows=%d ! flowmap name=map keep=y "
                      "expr=\"y = gain + row() // divisor + length(tag)\" params=\"gain = 7, divisor = 7, tag = ''\" "
                      "! queue ! flowreduce expr=\"count(), sum(y)\"" OUT,
                      count * BATCH_ROWS, BATCH_ROWS);
  g_autoptr(GstElement) pipeline = flow_test_parse(description);
  g_autoptr(GstElement) map = gst_bin_get_by_name(GST_BIN(pipeline), "map");
  g_autoptr(GAsyncQueue) asked = g_async_queue_new();
  g_autoptr(GAsyncQueue) done = g_async_queue_new();
  Lockstep step = {map, count, asked, done};
  add_probe(map, "sink", await_change, &step);
  GThread *setter = g_thread_new("setter", change_when_asked, &step);
  g_autofree char *rows = play(pipeline);
  g_thread_join(setter);

  gint64 total = 0;
  for (gint64 row = 0; row < (gint64)count * BATCH_ROWS; row++) {
    gint64 change = row / BATCH_ROWS;
    total += gain_at(change) + row / divisor_at(change) + g_snprintf(NULL, 0, "n%" G_GINT64_FORMAT, change);
  }
  assert_new_string(g_strdup_printf("%d,%" G_GINT64_FORMAT ";", count * BATCH_ROWS, total), rows);
}

GST_START_TEST(test_ten_thousand_changes_compile_nothing_and_lose_no_row) {
  run_in_lockstep(2);
  gint64 before = flow_gauge_gpu().builds;
  run_in_lockstep(CHANGES);
  gint64 builds = flow_gauge_gpu().builds - before;
  g_print("live-load: %d changes on %s: %d rows with the exact sum, %" G_GINT64_FORMAT
          " kernels built in the warm-up and %" G_GINT64_FORMAT " after\n",
          CHANGES, flow_test_device()->name, CHANGES * BATCH_ROWS, before, builds);
  assert_equals_int64(builds, 0);
}
GST_END_TEST

/* Threads that wait for nothing */

typedef struct {
  GstElement *map;
  gint buffers;
  GThread *threads[3];
} Race;

static void count_up(Race *race, const char *name) {
  for (int i = 1; i <= CHANGES / 2; i++) {
    g_autofree char *params = g_strdup_printf("%s = %d, minus_%s = -%d", name, i, name, i);
    g_object_set(race->map, "params", params, NULL);
  }
}

static gpointer count_a_up(gpointer race) {
  count_up(race, "a");
  return NULL;
}

static gpointer count_b_up(gpointer race) {
  count_up(race, "b");
  return NULL;
}

#define ALWAYS "zero = a + minus_a + b + minus_b, total = a + b, one = "

/* `one` is 1 only if an expr has the params that came with it. */
static gpointer swap_expressions(gpointer data) {
  const Race *race = data;
  for (int i = 0; i < CHANGES / 10; i++) {
    g_object_set(race->map, "expr", ALWAYS "c - 1", "params", "c = 2", NULL);
    g_object_set(race->map, "params", "c = 0", "expr", ALWAYS "c + 1", NULL);
  }
  return NULL;
}

enum { RACE_BUFFERS = 1000 };

/* The threads start with the stream, and its last buffer waits for them. */
static GstPadProbeReturn run_race(G_GNUC_UNUSED GstPad *pad, G_GNUC_UNUSED GstPadProbeInfo *info, gpointer data) {
  static const GThreadFunc setters[] = {count_a_up, count_b_up, swap_expressions};
  Race *race = data;
  race->buffers++;
  for (gsize i = 0; i < G_N_ELEMENTS(setters); i++) {
    if (race->buffers == 2)
      race->threads[i] = g_thread_new("setter", setters[i], race);
    if (race->buffers == RACE_BUFFERS)
      g_thread_join(race->threads[i]);
  }
  return GST_PAD_PROBE_OK;
}

GST_START_TEST(test_threads_lose_no_update_and_tear_none) {
  g_autofree char *description =
      g_strdup_printf("flowsweepsrc axes=\"i = range(%d)\" batch-rows=1 ! flowmap name=map expr=\"" ALWAYS "c + 1\" "
                      "params=\"a = 0, minus_a = 0, b = 0, minus_b = 0, c = 0\" "
                      "! flowreduce expr=\"count(), sum(zero == 0 and one == 1), last(total)\"" OUT,
                      RACE_BUFFERS);
  g_autoptr(GstElement) pipeline = flow_test_parse(description);
  g_autoptr(GstElement) map = gst_bin_get_by_name(GST_BIN(pipeline), "map");
  Race race = {.map = map};
  add_probe(map, "sink", run_race, &race);
  g_autofree char *rows = play(pipeline);
  assert_new_string(g_strdup_printf("%d,%d,%d;", RACE_BUFFERS, RACE_BUFFERS, CHANGES), rows);
}
GST_END_TEST

/* Values never choose a kernel */

static const char *const users[] = {
    "flowmap expr=\"y = x * n + x % n + (x << n) + x ** f, z = s == t or s < t or contains(s, t)\"",
    "flowfilter expr=\"x > 0 or x // n > f or starts_with(s, t)\"",
    "flowreduce by=\"k = x * n\" expr=\"sum(x * f), max(s == t)\"",
    "flowscan expr=\"y = sum(x * n), z = ema(x, f)\"",
    "flowrecur init=\"y = n\" expr=\"y = f * y + x\"",
    "flowrolling size=2 expr=\"y = max(x * n)\"",
    "flowwindow size=3 expr=\"sum(x * n)\"",
    "flowsort expr=\"x * n\"",
    "flowhistogram expr=\"x * f + n\" min=0 max=4",
    "flowconvolve expr=\"y = x * f + n\" kernel=\"1,1\"",
};

/* Returns how many kernels that built. */
static gint64 run_with_values(const char *element, const char *const *values) {
  gint64 before = flow_gauge_gpu().builds;
  g_autofree char *description = g_strconcat(element, " params=\"n = 3, f = 0.25, t = 'a'\"", NULL);
  g_autofree char *factory = g_strndup(element, strcspn(element, " "));
  g_autoptr(FlowTest) test = flow_test_new(description, "x:i64, s:string");
  for (; *values; values++) {
    gst_harness_set(test->harness, factory, "params", *values, NULL);
    assert_equals_int(flow_test_push(test, "1,a;2,bc;3,d;"), GST_FLOW_OK);
  }
  g_autofree char *rows = flow_test_finish(test);
  fail_unless(*rows);
  fail_if(gst_bus_pop_filtered(test->bus, GST_MESSAGE_WARNING | GST_MESSAGE_ERROR));
  return flow_gauge_gpu().builds - before;
}

GST_START_TEST(test_no_value_reaches_a_kernel) {
  if (!flow_test_has_gpu("test_no_value_reaches_a_kernel"))
    return;
  for (gsize i = 0; i < G_N_ELEMENTS(users); i++) {
    const char *const same[] = {"n = 3", "n = 3", "n = 3", "n = 3", "n = 3", NULL};
    const char *const varied[] = {"n = 0, f = 0, t = ''",
                                  "n = 1, f = 1, t = 'bc'",
                                  "n = -1, f = 0.5, t = 'absent'",
                                  "n = 256, f = 1e-300",
                                  "n = 1 << 61",
                                  NULL};
    fail_unless(run_with_values(users[i], same) > 0, "%s needs no kernel", users[i]);
    fail_unless(run_with_values(users[i], varied) == 0, "%s built a kernel", users[i]);
  }
}
GST_END_TEST

static Suite *live_load_suite(void) {
  Suite *suite = suite_create("live-load");
  TCase *tests = tcase_create("general");
  suite_add_tcase(suite, tests);
  tcase_add_test(tests, test_ten_thousand_changes_compile_nothing_and_lose_no_row);
  tcase_add_test(tests, test_threads_lose_no_update_and_tear_none);
  tcase_add_test(tests, test_no_value_reaches_a_kernel);
  return suite;
}

FLOW_GAUGED_MAIN(live_load)
