/* Setting `expr`, `keep` and `params` on elements that are playing. */
#include "common/batch/store.h"
#include "kernels/cpu/cpu.h"
#include "plugins/base/proposal.h"
#include "tests/check/gauges.h"
#include "tests/check/helpers.h"

#define SCHEMA "x:i64"
#define FRAMED_CAPS FLOW_CAPS ", schema=\"x:i64\", width=2, height=1"

/* The element that a test changes is named `e`. Borrowed. */
static GObject *subject(FlowTest *test) {
  g_autoptr(GstElement) element = gst_bin_get_by_name(GST_BIN(test->harness->element), "e");
  return G_OBJECT(element);
}

static void set(FlowTest *test, const char *property, const char *text) {
  g_object_set(subject(test), property, text, NULL);
}

static void assert_reads(FlowTest *test, const char *property, const char *expected) {
  g_autofree char *text = NULL;
  g_object_get(subject(test), property, &text, NULL);
  assert_equals_string(GST_STR_NULL(text), GST_STR_NULL(expected));
}

static void assert_quiet(FlowTest *test) {
  g_autoptr(GstMessage) message = gst_bus_pop_filtered(test->bus, GST_MESSAGE_WARNING | GST_MESSAGE_ERROR);
  fail_if(message, "unexpected %s", message ? gst_structure_to_string(gst_message_get_structure(message)) : "");
}

static void assert_warns_once(FlowTest *test, const char *cause) {
  g_autoptr(GstMessage) message = gst_bus_pop_filtered(test->bus, GST_MESSAGE_WARNING | GST_MESSAGE_ERROR);
  fail_unless(message && GST_MESSAGE_TYPE(message) == GST_MESSAGE_WARNING, "no warning of '%s'", cause);
  g_autoptr(GError) warning = NULL;
  gst_message_parse_warning(message, &warning, NULL);
  assert_equals_string(GST_MESSAGE_SRC_NAME(message), "e");
  assert_contains(warning->message, "is ignored");
  assert_contains(warning->message, cause);
  assert_quiet(test);
}

static void restart(FlowTest *test) {
  gst_element_set_state(test->harness->element, GST_STATE_READY);
  gst_pad_set_active(test->harness->srcpad, FALSE);
  gst_pad_set_active(test->harness->srcpad, TRUE);
  assert_equals_int(gst_element_set_state(test->harness->element, GST_STATE_PLAYING), GST_STATE_CHANGE_SUCCESS);
  gst_harness_push_event(test->harness, gst_event_new_stream_start("again"));
  flow_test_set_schema(test, SCHEMA);
}

/* Every element */

/* The input is "2;1;", then "4;3;", then the end. */
typedef struct {
  const char *element, *expr, *new_expr;
  const char *unchanged, *changed; /* all the output, with `new_expr` set between the buffers or not */
} Case;

static const Case cases[] = {
    {"flowmap keep=x", "x = -x", "x = x * x", "-2;-1;-4;-3;", "-2;-1;16;9;"},
    {"flowfilter", "x % 2 == 0", "x == 3", "2;4;", "2;3;"},
    {"flowreduce", "sum(x)", "max(x), count()", "10;", "3;4,2;"},
    {"flowreduce broadcast=true", "s = sum(x)", "s = max(x)", "2,10;1,10;4,10;3,10;", "2,3;1,3;4,4;3,4;"},
    {"flowreduce by=\"k = x > 0\" runs=true", "sum(x)", "min(x)", "true,10;", "true,3;true,3;"},
    {"flowscan", "s = sum(x)", "s = max(x)", "2,2;1,3;4,7;3,10;", "2,2;1,3;4,4;3,4;"},
    {"flowrecur init=s=0", "s = s + x", "s = 2 * s + x", "2,2;1,3;4,7;3,10;", "2,2;1,3;4,4;3,11;"},
    {"flowrolling size=2", "s = sum(x)", "s = min(x)", "2,2;1,3;4,5;3,7;", "2,2;1,3;4,4;3,3;"},
    {"flowwindow time=x size=10 idle-timeout=1h", "sum(x)", "count()", "0,10,10;", "0,10,3;0,10,2;"},
    {"flowsort", "x", "x desc", "1;2;3;4;", "1;2;4;3;"},
    {"flowhistogram bins=1 min=0 max=8", "x", "x + 5", "0.0,8.0,4;", "0.0,8.0,2;0.0,8.0,1;"},
    {"flowconvolve kernel=\"1,1\"", "x = x", "x = -x", "2.0;3.0;5.0;7.0;", "2.0;3.0;-4.0;-7.0;"},
};

static FlowTest *begin_case(const Case *self) {
  g_autofree char *description = g_strdup_printf("%s name=e expr=\"%s\"", self->element, self->expr);
  FlowTest *test = flow_test_new(description, SCHEMA);
  assert_equals_int(flow_test_push(test, "2;1;"), GST_FLOW_OK);
  return test;
}

static void end_case(FlowTest *test, const char *output) {
  assert_equals_int(flow_test_push(test, "4;3;"), GST_FLOW_OK);
  assert_new_string(flow_test_finish(test), output);
}

GST_START_TEST(test_a_new_expr_gives_out_the_result_and_starts_again) {
  g_autoptr(FlowTest) test = begin_case(&cases[__i__]);
  set(test, "expr", cases[__i__].new_expr);
  end_case(test, cases[__i__].changed);
  assert_reads(test, "expr", cases[__i__].new_expr);
  assert_quiet(test);
}
GST_END_TEST

GST_START_TEST(test_the_same_expr_changes_nothing) {
  g_autoptr(FlowTest) test = begin_case(&cases[__i__]);
  set(test, "expr", cases[__i__].expr);
  end_case(test, cases[__i__].unchanged);
  assert_quiet(test);
}
GST_END_TEST

GST_START_TEST(test_a_bad_setting_warns_and_keeps_the_state) {
  const char *bad[][3] = {{"expr", "s = (", "s = ("},
                          {"expr", "s = nope", "s = nope"},
                          {"expr", "s = sqrt('a')", "sqrt"},
                          {"params", "a = 1 +", "1 +"},
                          {"params", "other = 1", "other"}};
  for (gsize i = 0; i < G_N_ELEMENTS(bad); i++) {
    g_autoptr(FlowTest) test = begin_case(&cases[__i__]);
    set(test, bad[i][0], bad[i][1]);
    assert_reads(test, bad[i][0], bad[i][1]);
    end_case(test, cases[__i__].unchanged);
    assert_warns_once(test, bad[i][2]);
    assert_reads(test, "expr", cases[__i__].expr);
    assert_reads(test, "params", NULL);
  }
}
GST_END_TEST

GST_START_TEST(test_an_expr_that_is_needed_cannot_be_unset) {
  /* These do something without one. */
  gboolean is_optional = __i__ == 0 || strstr(cases[__i__].element, " by=");
  g_autoptr(FlowTest) test = begin_case(&cases[__i__]);
  set(test, "expr", NULL);
  if (is_optional) {
    end_case(test, __i__ == 0 ? "-2;-1;4;3;" : "true,3;true;");
    assert_quiet(test);
  } else {
    end_case(test, cases[__i__].unchanged);
    assert_warns_once(test, "Set expr");
  }
}
GST_END_TEST

/* After a refusal */

/* Without a GPU, the CPU's back end under another name stands in for a second device. */
static void push_on_another_device(FlowTest *test, const char *rows) {
  static FlowDevice stand_in;
  stand_in = (FlowDevice){flow_cpu_device()->backend, "stand-in", "", .is_host = FALSE};
  g_autoptr(FlowBatch) batch = flow_test_batch(test->schema, rows);
  g_autoptr(FlowStream) stream = flow_stream_new(&stand_in, "test", NULL);
  g_autoptr(FlowBatch) moved =
      flow_test_device()->is_host ? flow_batch_upload(batch, stream, NULL) : flow_batch_ref(batch);
  assert_equals_int(gst_harness_push(test->harness, flow_buffer_new(moved)), GST_FLOW_OK);
}

GST_START_TEST(test_the_old_settings_outlast_flushes_caps_devices_and_restarts) {
  const char *bad[][2] = {{"expr", "y = nope"}, {"keep", "nope"}, {"params", "a = 'nope'"}};
  g_autoptr(FlowTest) test = flow_test_new("flowmap name=e expr=\"y = a * x\" keep=y params=a=2", SCHEMA);
  set(test, "params", "a = 3");
  for (gsize i = 0; i < G_N_ELEMENTS(bad); i++) {
    set(test, bad[i][0], bad[i][1]);
    flow_test_assert_turns(test, "1;", "3;");
    assert_warns_once(test, "nope");
    flow_test_flush(test);
    flow_test_assert_turns(test, "2;", "6;");
    push_on_another_device(test, "3;");
    assert_new_string(flow_test_pull(test), "9;");
    flow_test_set_schema(test, "x:f64");
    flow_test_assert_turns(test, "0.5;", "1.5;");
    restart(test);
    flow_test_assert_turns(test, "4;", "12;");
    assert_quiet(test);
  }
  assert_reads(test, "expr", "y = a * x");
  assert_reads(test, "keep", "y");
  assert_reads(test, "params", "a = 3");
}
GST_END_TEST

GST_START_TEST(test_a_value_that_an_aggregate_cannot_take_is_refused) {
  g_autoptr(FlowTest) scan = flow_test_new("flowscan name=e expr=ema(x,a) params=a=0.5", SCHEMA);
  flow_test_assert_turns(scan, "8;", "8,8.0;");
  set(scan, "params", "a = 1.5");
  flow_test_assert_turns(scan, "16;", "16,12.0;");
  assert_warns_once(scan, "The parameter 'a' is the alpha of ema");

  g_autoptr(FlowTest) reduce = flow_test_new("flowreduce name=e expr=quantile(x,q) params=q=0.5", SCHEMA);
  flow_test_assert_turns(reduce, "1;2;3;", "");
  set(reduce, "params", "q = 1");
  set(reduce, "params", "q = 95");
  assert_new_string(flow_test_finish(reduce), "3.0;");
  assert_warns_once(reduce, "The q of quantile");
}
GST_END_TEST

GST_START_TEST(test_what_no_buffer_followed_waits_for_the_next_stream) {
  g_autoptr(FlowTest) test = flow_test_new("flowreduce name=e expr=sum(x)", SCHEMA);
  flow_test_assert_turns(test, "1;2;", "");
  set(test, "expr", "max(x)");
  assert_new_string(flow_test_finish(test), "3;");
  set(test, "expr", "max(");
  restart(test);
  assert_warns_once(test, "max(");
  flow_test_assert_turns(test, "1;2;", "");
  assert_new_string(flow_test_finish(test), "2;");
}
GST_END_TEST

GST_START_TEST(test_a_new_expr_is_tried_on_the_caps_that_follow_it) {
  g_autoptr(FlowTest) test = flow_test_new("flowreduce name=e expr=sum(x)", SCHEMA);
  flow_test_assert_turns(test, "1;2;", "");
  set(test, "expr", "sum(y)");
  flow_test_set_schema(test, "y:i64");
  flow_test_assert_turns(test, "5;6;", "3;");
  assert_new_string(flow_test_finish(test), "11;");
  assert_quiet(test);
}
GST_END_TEST

/* Downstream */

static void await_event(FlowTest *test, GstEventType type) {
  for (gboolean has_come = FALSE; !has_come;) {
    g_autoptr(GstEvent) event = gst_harness_pull_event(test->harness);
    fail_unless(event != NULL);
    has_come = GST_EVENT_TYPE(event) == type;
  }
}

static const char *const chains[][4] = {
    /* What follows the element, the new expr, the warning, and the output for 1 and 2. */
    {"capsfilter caps=\"" FLOW_CAPS ",schema=(string)\\\"x:i64\\,\\ y:i64\\\"\"", "y = 0.5", "do not accept",
     "1,2;2,4;"},
    {"flowreduce name=r expr=sum(y)", "z = x", "Downstream, r would fail: There is no column 'y'", "6;"},
    {"queue ! flowfilter expr=x>0 ! queue ! flowreduce name=r expr=sum(y)", "y = 'a'", "r would fail", "6;"},
    {"tee name=t t. ! queue ! flowmap name=m expr=z=y ! fakesink async=false t. ! flowmap keep=x", "z = x",
     "m would fail", "1;2;"},
    {"tee name=t t. ! queue ! z.sink_0 t. ! queue ! z.sink_1 flowzip name=z prefixes=a,b ! flowmap name=m keep=ay",
     "z = x", "m would fail", "2;4;"},
    {"flowwindow name=w size=2 expr=sum(x) ! identity w.late ! flowmap name=m keep=y ! fakesink async=false", "z = x",
     "m would fail", "0,2,3;"},
    {"flowcsvenc", "y = x, z = x", "holds only one table", "x,y\n1,2\n2,4\n"},
    {"tee name=t t. ! flowfilesink location=/dev/null format=csv t. ! identity", "y = x / 2", "holds only one table",
     "1,2;2,4;"},
};

GST_START_TEST(test_columns_that_downstream_cannot_take_are_refused) {
  const char *const *chain = chains[__i__];
  g_autofree char *description = g_strconcat("flowmap name=e expr=\"y = 2 * x\" ! ", chain[0], NULL);
  g_autoptr(FlowTest) test = flow_test_new(description, SCHEMA);
  assert_equals_int(flow_test_push(test, "1;"), GST_FLOW_OK);
  await_event(test, GST_EVENT_CAPS);
  set(test, "expr", chain[1]);
  assert_equals_int(flow_test_push(test, "2;"), GST_FLOW_OK);
  assert_warns_once(test, chain[2]);
  gst_harness_push_event(test->harness, gst_event_new_eos());
  await_event(test, GST_EVENT_EOS);
  assert_new_string(flow_test_pull(test), chain[3]);
}
GST_END_TEST

GST_START_TEST(test_downstream_goes_on_with_columns_that_it_can_take) {
  g_autoptr(FlowTest) test = flow_test_new("flowmap name=e expr=\"y = 2 * x, w = 0\" ! flowreduce expr=sum(y)", SCHEMA);
  flow_test_assert_turns(test, "1;", "");
  set(test, "expr", "z = 'a', y = 10 * x");
  flow_test_assert_turns(test, "2;", "");
  assert_new_string(flow_test_finish(test), "22;");
  assert_quiet(test);
}
GST_END_TEST

GST_START_TEST(test_the_table_of_a_join_keeps_its_columns) {
  g_autoptr(FlowTest) test = flow_test_new("flowmap name=e expr=\"y = 2 * x\" ! j.table "
                                           "flowsweepsrc axes=\"x = range(3)\" ! flowjoin name=j on=x",
                                           SCHEMA);
  assert_equals_int(flow_test_push(test, "1;"), GST_FLOW_OK);
  set(test, "expr", "y = x / 2");
  assert_equals_int(flow_test_push(test, "2;"), GST_FLOW_OK);
  assert_warns_once(test, "j would fail: The columns on the pad 'table'");
  gst_harness_push_event(test->harness, gst_event_new_eos());
  await_event(test, GST_EVENT_EOS);
  assert_new_string(flow_test_pull(test), "1,2;2,4;");
}
GST_END_TEST

/* As a flush does, that comes while the element waits for an answer from beyond a queue. */
static GstPadProbeReturn start_flush(G_GNUC_UNUSED GstPad *pad, GstPadProbeInfo *info, gpointer harness) {
  if (!flow_query_is_proposal(info->data))
    return GST_PAD_PROBE_OK;
  gst_harness_push_event(harness, gst_event_new_flush_start());
  return GST_PAD_PROBE_REMOVE;
}

GST_START_TEST(test_a_flush_does_not_let_a_bad_expr_through) {
  g_autoptr(FlowTest) test = flow_test_new("flowmap name=e expr=\"y = 2 * x\" ! flowmap keep=y", SCHEMA);
  g_autoptr(GstPad) pad = gst_element_get_static_pad(GST_ELEMENT(subject(test)), "src");
  gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM | GST_PAD_PROBE_TYPE_PUSH, start_flush, test->harness,
                    NULL);
  set(test, "expr", "z = x");
  assert_equals_int(flow_test_push(test, "1;"), GST_FLOW_FLUSHING);
  gst_harness_push_event(test->harness, gst_event_new_flush_stop(TRUE));
  flow_test_flush(test);
  flow_test_assert_turns(test, "2;", "4;");
  assert_warns_once(test, "would fail");
}
GST_END_TEST

/* Frames */

static void push_framed(FlowTest *test, const char *rows) {
  g_autoptr(FlowBatch) batch = flow_test_batch(SCHEMA, rows);
  batch->schema->width = 2;
  batch->schema->height = 1;
  assert_equals_int(gst_harness_push(test->harness, flow_buffer_new(batch)), GST_FLOW_OK);
}

GST_START_TEST(test_a_new_expr_begins_with_a_frame_within_a_buffer) {
  g_autoptr(FlowTest) test = flow_test_new("flowreduce name=e expr=\"s = sum(x)\"", NULL);
  gst_harness_set_src_caps_str(test->harness, FRAMED_CAPS);
  push_framed(test, "1;2;3;");
  set(test, "expr", "s = max(x)");
  push_framed(test, "4;5;");
  push_framed(test, "6;7;8;");
  assert_new_string(flow_test_finish(test), "0,3;1,7;2,6;3,8;");
  assert_quiet(test);
}
GST_END_TEST

GST_START_TEST(test_pictures_keep_the_columns_that_they_need) {
  const char *painters[] = {"flowtomedia", "flowplot y=gray"};
  g_autoptr(GstElementFactory) plot = gst_element_factory_find("flowplot");
  for (int i = 0; i < (plot ? 2 : 1); i++) {
    g_autofree char *description = g_strconcat("flowmap name=e expr=gray=u8(x) ! ", painters[i], " name=p", NULL);
    g_autoptr(FlowTest) test = flow_test_new(description, NULL);
    gst_harness_set_src_caps_str(test->harness, FRAMED_CAPS);
    set(test, "expr", "grey = u8(x)");
    push_framed(test, "1;2;");
    assert_warns_once(test, "p would fail");
    gst_harness_push_event(test->harness, gst_event_new_eos());
    assert_equals_int(gst_harness_buffers_received(test->harness), 1);
  }
}
GST_END_TEST

/* Several at once */

GST_START_TEST(test_expr_and_a_new_parameter_come_in_either_order) {
  g_autoptr(FlowTest) test = flow_test_new("flowreduce name=e expr=\"s = sum(a * x)\" params=a=2", SCHEMA);
  flow_test_assert_turns(test, "1;", "");
  g_object_set(subject(test), "expr", "s = sum(a * x + b)", "params", "b = 100", NULL);
  flow_test_assert_turns(test, "2;", "2;");
  g_object_set(subject(test), "params", "c = 1000, a = 3", "expr", "s = sum(a * x + b + c)", NULL);
  flow_test_assert_turns(test, "3;", "104;");
  set(test, "params", "c = 2000");
  flow_test_assert_turns(test, "4;", "");
  assert_quiet(test);
  g_object_set(subject(test), "params", "a = 0, d = 1", "expr", "s = sum(d * nope)", NULL);
  flow_test_assert_turns(test, "5;", "");
  assert_warns_once(test, "The change of expr and params");
  assert_new_string(flow_test_finish(test), "5336;");
}
GST_END_TEST

/* The last step of a call on another thread, which had ended just before this one began. */
static gpointer dispatch_late(gpointer object) {
  GParamSpec *spec = g_object_class_find_property(G_OBJECT_GET_CLASS(object), "params");
  G_OBJECT_GET_CLASS(object)->dispatch_properties_changed(object, 1, &spec);
  return NULL;
}

GST_START_TEST(test_no_buffer_sees_half_of_a_call) {
  g_autoptr(FlowTest) test = flow_test_new("flowmap name=e expr=\"x = a * x\" params=a=2", SCHEMA);
  g_object_freeze_notify(subject(test));
  set(test, "expr", "x = a * x + b");
  g_thread_join(g_thread_new("other", dispatch_late, subject(test)));
  flow_test_assert_turns(test, "1;", "2;");
  set(test, "params", "a = 3, b = 10");
  flow_test_assert_turns(test, "1;", "2;");
  g_object_thaw_notify(subject(test));
  flow_test_assert_turns(test, "1;", "13;");
  assert_quiet(test);
}
GST_END_TEST

static gpointer set_b(gpointer test) {
  set(test, "params", "b = 20");
  return NULL;
}

/* As when two calls overlap: the object then notifies once, on the thread that ends last. */
GST_START_TEST(test_merged_notifications_lose_no_update) {
  g_autoptr(FlowTest) test = flow_test_new("flowmap name=e expr=\"x = a + b + c\" params=\"a=0,b=0,c=0\"", SCHEMA);
  g_object_freeze_notify(subject(test));
  set(test, "params", "a = 1");
  g_thread_join(g_thread_new("setter", set_b, test));
  set(test, "params", "c = 0.5");
  g_object_thaw_notify(subject(test));
  flow_test_assert_turns(test, "0;", "21;");
  assert_warns_once(test, "cannot hold");
}
GST_END_TEST

static void set_many_times(FlowTest *test, int count) {
  for (int i = 1; i <= count; i++) {
    g_autofree char *params = g_strdup_printf("%c = %d", "ab"[i % 2], i);
    g_autofree char *expr = g_strdup_printf("x = a + b + c + %d", i);
    set(test, "params", params);
    set(test, "expr", expr);
  }
}

GST_START_TEST(test_updates_do_not_pile_up) {
  g_autoptr(FlowTest) test = flow_test_new("flowmap name=e params=\"a=0,b=0,c=0\"", SCHEMA);
  set(test, "params", "c = 500000");
  set_many_times(test, 100);
  gint64 before = flow_gauge_heap();
  set_many_times(test, 2000);
  gint64 after = flow_gauge_heap();
  g_print("live: 4000 settings with no buffer: heap %" G_GINT64_FORMAT " -> %" G_GINT64_FORMAT " bytes\n", before,
          after);
  fail_unless(after - before < 4000, "the heap grew by %" G_GINT64_FORMAT " bytes", after - before);
  flow_test_assert_turns(test, "0;", "505999;");
  assert_quiet(test);
}
GST_END_TEST

GST_START_TEST(test_endless_new_names_are_refused) {
  g_autoptr(FlowTest) test = flow_test_new("flowmap name=e", SCHEMA);
  for (int i = 0; i <= 1024; i++) {
    g_autofree char *params = g_strdup_printf("p%d = 1", i);
    set(test, "params", params);
  }
  assert_warns_once(test, "Too many changes");
}
GST_END_TEST

GST_START_TEST(test_a_parameter_is_new_before_the_first_caps_only_if_one_is_missing) {
  g_autoptr(FlowTest) whole = flow_test_new("flowmap name=e expr=x=gain*x params=gain=2", NULL);
  set(whole, "params", "gian = 3");
  flow_test_set_schema(whole, SCHEMA);
  assert_warns_once(whole, "Did you mean 'gain'?");
  flow_test_assert_turns(whole, "5;", "10;");
  set(whole, "params", "gain = 2.5");
  flow_test_assert_turns(whole, "5;", "10;");
  assert_warns_once(whole, "start it as 1.0");

  g_autoptr(FlowTest) lacking = flow_test_new("flowmap name=e expr=x=gain*x", NULL);
  set(lacking, "params", "gain = 3");
  flow_test_set_schema(lacking, SCHEMA);
  flow_test_assert_turns(lacking, "5;", "15;");
  assert_quiet(lacking);
}
GST_END_TEST

static Suite *live_suite(void) {
  Suite *suite = suite_create("live");
  TCase *tests = tcase_create("general");
  suite_add_tcase(suite, tests);
  tcase_add_loop_test(tests, test_a_new_expr_gives_out_the_result_and_starts_again, 0, G_N_ELEMENTS(cases));
  tcase_add_loop_test(tests, test_the_same_expr_changes_nothing, 0, G_N_ELEMENTS(cases));
  tcase_add_loop_test(tests, test_a_bad_setting_warns_and_keeps_the_state, 0, G_N_ELEMENTS(cases));
  tcase_add_loop_test(tests, test_an_expr_that_is_needed_cannot_be_unset, 0, G_N_ELEMENTS(cases));
  tcase_add_test(tests, test_the_old_settings_outlast_flushes_caps_devices_and_restarts);
  tcase_add_test(tests, test_a_value_that_an_aggregate_cannot_take_is_refused);
  tcase_add_test(tests, test_what_no_buffer_followed_waits_for_the_next_stream);
  tcase_add_test(tests, test_a_new_expr_is_tried_on_the_caps_that_follow_it);
  tcase_add_loop_test(tests, test_columns_that_downstream_cannot_take_are_refused, 0, G_N_ELEMENTS(chains));
  tcase_add_test(tests, test_downstream_goes_on_with_columns_that_it_can_take);
  tcase_add_test(tests, test_the_table_of_a_join_keeps_its_columns);
  tcase_add_test(tests, test_a_flush_does_not_let_a_bad_expr_through);
  tcase_add_test(tests, test_a_new_expr_begins_with_a_frame_within_a_buffer);
  tcase_add_test(tests, test_pictures_keep_the_columns_that_they_need);
  tcase_add_test(tests, test_expr_and_a_new_parameter_come_in_either_order);
  tcase_add_test(tests, test_no_buffer_sees_half_of_a_call);
  tcase_add_test(tests, test_merged_notifications_lose_no_update);
  tcase_add_test(tests, test_updates_do_not_pile_up);
  tcase_add_test(tests, test_endless_new_names_are_refused);
  tcase_add_test(tests, test_a_parameter_is_new_before_the_first_caps_only_if_one_is_missing);
  return suite;
}

FLOW_GAUGED_MAIN(live)
