/* An application with a small pool of memory, which waits for a release before it makes another buffer. No element may
 * keep its memory for long, or use it after the release. */
#include "tests/check/application.h"

#define SCHEMA "key:i64, t:i64, x:i64"

/* A zip or a join keeps a few more, so that a branch which is only a little ahead is not copied. */
enum { POOL = 2, POOL_OF_BRANCHES = 6, BUFFERS = 12, ROWS = 5 };

/* The emulator takes the first few, since it is slow to build their kernels. */
enum { EMULATED = 3 };
static const char *const chains[] = {
    "flowreduce by=key expr=sum(x)",
    "flowsort expr=\"x desc\"",
    "flowrolling size=40 expr=m=max(x)",
    "flowreduce expr=\"sum(x), first(x), min_by(t, x)\"",
    "flowreduce by=key expr=\"median(x), count_distinct(x)\"",
    "flowreduce expr=\"median(x), count_distinct(x)\"",
    "flowreduce by=key expr=s=sum(x) broadcast=true",
    "flowreduce by=t//50 runs=true expr=s=sum(x)",
    "flowreduce by=t//50 runs=true expr=s=sum(x) broadcast=true",
    "flowreduce by=t//50 runs=true expr=m=median(x) broadcast=true",
    "flowscan expr=\"s = sum(x), l = lag(x, 40)\"",
    "flowscan by=key expr=\"l = lag(x, 10)\"",
    "flowrecur init=s=0 expr=\"s = s // 2 + x\"",
    "flowrolling by=key time=t size=40 expr=m=max(x)",
    "flowwindow size=50 expr=\"sum(x), median(x)\"",
    "flowwindow time=t size=50 slide=25 by=key expr=sum(x)",
    "flowwindow time=t gap=10 by=key expr=sum(x)",
    "flowwindow time=t size=50 expr=s=sum(x) broadcast=true",
    "flowsort expr=\"x desc\" limit=40",
    "flowsort expr=\"x desc\" by=key limit=20",
    "flowsort expr=\"x desc\" by=t//50 runs=true",
    "flowhistogram expr=x bins=4",
    "flowhistogram expr=x bins=4 min=0 max=100 broadcast=true",
    "flowhistogram expr=x bins=4 min=0 max=100 by=t//50 runs=true broadcast=true",
    "flowconvolve expr=y=x kernel=1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1",
    "flowframe width=6 height=5 ! flowmap expr=\"y = x[1, 1]\"",
    "flowgmm columns=x components=1 ! flowmap keep=\"x, component\"",
    "flowgmm columns=x components=1 mode=online ! flowmap keep=\"x, component\"",
    "flowcsvenc",
    "flownpyenc",
    "tee name=t ! queue ! flowzip name=z  t. ! queue ! flowreduce expr=s=sum(x) broadcast=true ! z.  z.",
    ("tee name=t ! queue ! flowfilter expr=x>90 ! flowzip name=z  t. ! queue ! flowfilter expr=x>90 ! flowsort expr=x "
     "! flowmap expr=y=x keep=y ! z.  z."),
    "j.table  flowsweepsrc axes=\"t = range(9)\" ! flowjoin name=j on=t",
    "tee name=t ! queue ! flowjoin name=j on=key  t. ! queue ! flowreduce by=key expr=s=sum(x) ! j.table  j.",
};

typedef struct {
  GstElement *source;
  FlowWrapper *wrapper; /* NULL for buffers that own their rows */
  GAsyncQueue *released;
  gint pool;
} Producer;

static GstBuffer *make_buffer(const Producer *producer, gint64 first) {
  gint64 columns[3][ROWS];
  g_autoptr(GString) text = g_string_new(NULL);
  for (gint64 i = 0; i < ROWS; i++) {
    columns[0][i] = (first + i) % 3;
    columns[1][i] = first + i;
    columns[2][i] = (first + i) * 37 % 101;
    g_string_append_printf(text, "%d,%d,%d;", (int)columns[0][i], (int)columns[1][i], (int)columns[2][i]);
  }
  if (!producer->wrapper)
    return flow_test_buffer(SCHEMA, text->str);
  FlowLoans *loans = flow_loans_new(producer->released);
  const char *const names[] = {"key", "t", "x"};
  for (gsize i = 0; i < G_N_ELEMENTS(names); i++)
    flow_test_set_column(producer->wrapper, names[i], flow_loans_add(loans, columns[i], sizeof columns[i]), 0, NULL);
  return flow_test_wrap(producer->wrapper, ROWS, loans);
}

/* Returns how many buffers it could make. */
static gpointer produce(gpointer data) {
  const Producer *producer = data;
  GstFlowReturn flow = GST_FLOW_OK;
  gint made = 0;
  for (;
       made < BUFFERS && (made < producer->pool || !producer->wrapper || flow_loans_await_release(producer->released));
       made++) {
    g_autoptr(GstBuffer) buffer = make_buffer(producer, (gint64)made * ROWS);
    g_signal_emit_by_name(producer->source, "push-buffer", buffer, &flow);
  }
  g_signal_emit_by_name(producer->source, "end-of-stream", &flow);
  return GINT_TO_POINTER(made);
}

static char *run(const char *chain, gboolean lends) {
  g_autofree char *description =
      g_strdup_printf("appsrc name=in ! %s ! fakesink name=out enable-last-sample=false", chain);
  g_autoptr(GstElement) pipeline = flow_test_parse(description);
  g_autoptr(GstElement) source = gst_bin_get_by_name(GST_BIN(pipeline), "in");
  g_autoptr(GAsyncQueue) released = g_async_queue_new();
  FlowWrapper *wrapper = flow_test_wrapper(SCHEMA);
  g_object_set(source, "caps", flow_wrapper_get_caps(wrapper), NULL);
  Producer producer = {source, lends ? wrapper : NULL, released,
                       g_str_has_prefix(chain, "tee") ? POOL_OF_BRANCHES : POOL};
  GThread *thread = g_thread_new("producer", produce, &producer);
  g_autoptr(FlowOutcome) outcome = flow_test_play(pipeline);
  gint made = GPOINTER_TO_INT(g_thread_join(thread));
  fail_unless(flow_wrapper_wait(wrapper, GST_CLOCK_TIME_NONE));
  g_object_unref(wrapper);
  fail_unless(made == BUFFERS, "%s starved the pool", chain);
  fail_unless(outcome->has_ended && outcome->rows->len > 0, "%s: %s", chain, GST_STR_NULL(outcome->error));
  assert_equals_int(g_async_queue_length(released), lends ? producer.pool : 0);
  return g_base64_encode((const guchar *)outcome->rows->str, outcome->rows->len);
}

GST_START_TEST(test_a_small_pool_is_enough) {
  g_autofree char *expected = run(chains[__i__], FALSE);
  g_autofree char *actual = run(chains[__i__], TRUE);
  fail_unless(g_str_equal(actual, expected), "%s gives other rows from lent memory", chains[__i__]);
}
GST_END_TEST

static Suite *pools_suite(void) {
  Suite *suite = suite_create("api-pools");
  TCase *tests = tcase_create("general");
  suite_add_tcase(suite, tests);
  const char *stand_in = g_getenv("GST_FLOW_CUDA_STAND_IN");
  gboolean is_emulated = stand_in && *stand_in;
  if (is_emulated)
    g_print("SKIP test_a_small_pool_is_enough: the emulator takes only %d of the chains\n", EMULATED);
  tcase_add_loop_test(tests, test_a_small_pool_is_enough, 0, is_emulated ? EMULATED : G_N_ELEMENTS(chains));
  return suite;
}

GST_CHECK_MAIN(pools)
