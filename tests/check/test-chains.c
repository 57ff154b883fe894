/* Chains of elements that are longer than a stack. Every thread that this program starts has a small one. */
#include "tests/check/helpers.h"

#include <glib/gstdio.h>
#include <pthread.h>

#define SOURCE "flowsweepsrc device=cpu axes=\"x = range(3)\" ! "
#define SINK "fakesink name=out"
#define CSV "x\n0\n1\n2\n"
#define ROWS "0;1;2;"
#define TOO_LONG "*: The chain of elements up to this one is too long*Put a queue after every 100 *"
#define PATIENCE (120 * GST_SECOND)

/* ThreadSanitizer keeps about 1 MiB of its own on each stack. */
#ifdef __SANITIZE_THREAD__
enum { STACK_BYTES = 2048 << 10, LONG_CHAIN = 2500, DEEP = 900 };
#else
enum { STACK_BYTES = 512 << 10, LONG_CHAIN = 1000, DEEP = 400 };
#endif

static char *describe(const char *start, const char *link, guint count, guint links_to_a_queue, const char *end) {
  GString *text = g_string_new(start);
  for (guint i = 1; i <= count; i++)
    g_string_append_printf(text, "%s ! %s", link, links_to_a_queue && i % links_to_a_queue == 0 ? "queue ! " : "");
  return g_string_free(g_string_append(text, end), FALSE);
}

/* One for each base class, and those that have their own handlers of events. */
static const struct {
  const char *text;
  guint n_elements;
} links[] = {
    {"flowmap expr=x=x", 1},
    {"flowreduce by=x expr=n=count() ! flowmap keep=x", 2},
    {"flowwindow size=1 expr=x=max(x) ! flowmap keep=x", 2},
    {"flowcsvenc ! flowcsvdec device=cpu", 2},
    {"flowmap keep=x ! tee", 2},
};

GST_START_TEST(test_a_long_chain_needs_queues) {
  guint count = LONG_CHAIN / links[__i__].n_elements;
  g_autofree char *without = describe(SOURCE, links[__i__].text, count, 0, SINK);
  flow_test_assert_fails(without, TOO_LONG);
  g_autofree char *with = describe(SOURCE, links[__i__].text, count, 100 / links[__i__].n_elements, SINK);
  flow_test_assert_rows(with, ROWS);
}
GST_END_TEST

/* Each zip traces the whole pipeline, so these are kept few. */
GST_START_TEST(test_zips) {
  g_autofree char *many = describe(SOURCE, "flowzip ! identity ! identity ! identity", LONG_CHAIN / 4, 0, SINK);
  flow_test_assert_fails(many, TOO_LONG);
  g_autofree char *last = describe(SOURCE, "flowmap expr=x=x", 3 * LONG_CHAIN, 100, "flowzip ! " SINK);
  flow_test_assert_rows(last, ROWS);
}
GST_END_TEST

/* Near the limit, the start of the stream may get through where caps or rows do not. */
GST_START_TEST(test_a_deep_expression_at_the_end_of_any_chain) {
  g_autoptr(GString) end = g_string_new("flowmap expr=x=x");
  for (guint i = 0; i < DEEP; i++)
    g_string_append(end, "*1");
  g_string_append(end, " ! " SINK);
  guint n_deep = 0;
  for (guint count = 0; count < LONG_CHAIN / 2; count += LONG_CHAIN / 40) {
    g_autofree char *description = describe(SOURCE, "flowmap expr=x=x", count, 0, end->str);
    g_autoptr(FlowOutcome) outcome = flow_test_run(description);
    assert_equals_int(outcome->n_errors, !outcome->has_ended);
    assert_equals_string(outcome->rows->str, outcome->has_ended ? ROWS : "");
    if (outcome->error)
      assert_contains(outcome->error, "ut a queue");
    n_deep += outcome->error && strstr(outcome->error, "An expression is too deep");
  }
  fail_unless(n_deep > 0);
}
GST_END_TEST

static GstPadProbeReturn collect(G_GNUC_UNUSED GstPad *pad, GstPadProbeInfo *info, gpointer rows) {
  g_autofree char *text = flow_test_rows(flow_buffer_get_batch(info->data));
  g_string_append(rows, text);
  return GST_PAD_PROBE_OK;
}

static void await_end(GstElement *pipeline) {
  g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
  g_autoptr(GstMessage) last = gst_bus_timed_pop_filtered(bus, PATIENCE, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
  fail_unless(last && GST_MESSAGE_TYPE(last) == GST_MESSAGE_EOS);
}

/* Returns NULL if anything fails. */
static gpointer ask_and_seek(gpointer pipeline) {
  g_autoptr(GstQuery) latency = gst_query_new_latency();
  gint64 bytes = 0;
  gboolean is_good = gst_element_query(pipeline, latency) &&
                     gst_element_query_duration(pipeline, GST_FORMAT_BYTES, &bytes) && bytes == strlen(CSV) &&
                     gst_element_seek_simple(pipeline, GST_FORMAT_BYTES, GST_SEEK_FLAG_FLUSH, 0);
  return is_good ? pipeline : NULL;
}

/* A queue passes these on the thread that brings them. */
GST_START_TEST(test_queries_seeks_and_flushes_pass_any_length) {
  g_autofree char *path = NULL;
  g_close(g_file_open_tmp(NULL, &path, NULL), NULL);
  fail_unless(g_file_set_contents(path, CSV, -1, NULL));
  g_autofree char *source = g_strdup_printf("filesrc location=\"%s\" ! queue ! flowcsvdec device=cpu ! ", path);
  g_autofree char *description = describe(source, "flowmap expr=x=x", LONG_CHAIN, 100, SINK);
  g_autoptr(GstElement) pipeline = flow_test_parse(description);
  g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), "out");
  g_autoptr(GstPad) pad = gst_element_get_static_pad(sink, "sink");
  g_autoptr(GString) rows = g_string_new(NULL);
  gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, collect, rows, NULL);
  gst_element_set_state(pipeline, GST_STATE_PLAYING);
  await_end(pipeline);
  fail_unless(g_thread_join(g_thread_new("application", ask_and_seek, pipeline)) != NULL);
  await_end(pipeline);
  gst_element_set_state(pipeline, GST_STATE_NULL);
  g_unlink(path);
  assert_equals_string(rows->str, ROWS ROWS);
}
GST_END_TEST

static void make_stacks_small(void) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, STACK_BYTES);
  assert_equals_int(pthread_setattr_default_np(&attributes), 0);
  pthread_attr_destroy(&attributes);
}

static Suite *chains_suite(void) {
  Suite *suite = suite_create("chains");
  TCase *tests = tcase_create("general");
  suite_add_tcase(suite, tests);
  tcase_add_checked_fixture(tests, make_stacks_small, NULL);
  tcase_add_loop_test(tests, test_a_long_chain_needs_queues, 0, G_N_ELEMENTS(links));
  tcase_add_test(tests, test_zips);
  tcase_add_test(tests, test_a_deep_expression_at_the_end_of_any_chain);
  tcase_add_test(tests, test_queries_seeks_and_flushes_pass_any_length);
  return suite;
}

GST_CHECK_MAIN(chains)
