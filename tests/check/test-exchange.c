/* flowexchange's life cycle, in a job of one rank. Jobs of several are in tests/pipelines. */
#include "tests/check/helpers.h"

#define SUM "flowexchange by=x ! flowreduce expr=sum(x)"

static gboolean is_built(const char *test) {
  gboolean is_found = gst_registry_check_feature_version(gst_registry_get(), "flowexchange", 0, 0, 0);
  if (!is_found)
    g_print("SKIP %s: flowexchange is not built\n", test);
  return is_found;
}

/* The output comes on the element's own thread. */
static char *pull_at_end(FlowTest *test) {
  for (;;) {
    g_autoptr(GstEvent) event = gst_harness_pull_event(test->harness);
    fail_unless(event != NULL);
    if (GST_EVENT_TYPE(event) == GST_EVENT_EOS)
      return flow_test_pull(test);
  }
}

static void end(FlowTest *test) {
  fail_unless(gst_harness_push_event(test->harness, gst_event_new_eos()));
}

GST_START_TEST(a_flush_forgets_the_rows_so_far) {
  if (!is_built(G_STRFUNC))
    return;
  g_autoptr(FlowTest) test = flow_test_new(SUM, "x:i64");
  for (int i = 0; i < 50; i++) {
    assert_equals_int(flow_test_push(test, "100;200;"), GST_FLOW_OK);
    flow_test_flush(test);
  }
  assert_equals_int(flow_test_push(test, "1;2;"), GST_FLOW_OK);
  end(test);
  assert_new_string(pull_at_end(test), "3;");
  flow_test_seek(test);
  assert_equals_int(flow_test_push(test, "4;"), GST_FLOW_OK);
  end(test);
  assert_new_string(pull_at_end(test), "4;");
}
GST_END_TEST;

GST_START_TEST(another_stream_waits_for_the_last_to_be_delivered) {
  if (!is_built(G_STRFUNC))
    return;
  g_autoptr(FlowTest) test = flow_test_new(SUM, "x:i64");
  assert_equals_int(flow_test_push(test, "1;2;"), GST_FLOW_OK);
  end(test);
  fail_unless(gst_harness_push_event(test->harness, gst_event_new_stream_start("next")));
  assert_new_string(pull_at_end(test), "3;");
  flow_test_set_schema(test, "x:f64");
  assert_equals_int(flow_test_push(test, "0.5;"), GST_FLOW_OK);
  end(test);
  assert_new_string(pull_at_end(test), "0.5;");
}
GST_END_TEST;

GST_START_TEST(it_stops_at_any_moment) {
  if (!is_built(G_STRFUNC))
    return;
  g_autoptr(GstElement) pipeline = flow_test_parse(
      "flowsweepsrc axes=\"x = range(1e18)\" batch-rows=10 ! flowexchange ! flowexchange to=all ! fakesink");
  static const GstState states[] = {GST_STATE_PLAYING, GST_STATE_PAUSED, GST_STATE_READY, GST_STATE_NULL};
  g_autoptr(GRand) random = g_rand_new_with_seed(1);
  for (int i = 0; i < 300; i++) {
    fail_if(gst_element_set_state(pipeline, states[g_rand_int_range(random, 0, G_N_ELEMENTS(states))]) ==
            GST_STATE_CHANGE_FAILURE);
    g_usleep(g_rand_int_range(random, 0, 300));
  }
  assert_equals_int(gst_element_set_state(pipeline, GST_STATE_NULL), GST_STATE_CHANGE_SUCCESS);
}
GST_END_TEST;

GST_START_TEST(ends_and_failures) {
  if (!is_built(G_STRFUNC))
    return;
  flow_test_assert_rows("flowsweepsrc axes=\"x = range(1e18)\" batch-rows=2 ! flowexchange ! identity eos-after=3 "
                        "! fakesink name=out",
                        "0;1;2;3;");
  flow_test_assert_fails("flowsweepsrc axes=\"x = range(3)\" ! flowexchange", "flowexchange*: *nothing is linked*");
  flow_test_assert_fails("concat name=c ! flowexchange ! fakesink flowsweepsrc axes=\"x = [1]\" ! c. "
                         "flowsweepsrc axes=\"x = [0.5]\" ! c.",
                         "flowexchange*: *same columns*x:i64*x:f64*");
}
GST_END_TEST;

static Suite *exchange_suite(void) {
  Suite *suite = suite_create("flowexchange");
  TCase *tests = tcase_create("general");
  suite_add_tcase(suite, tests);
  tcase_add_test(tests, a_flush_forgets_the_rows_so_far);
  tcase_add_test(tests, another_stream_waits_for_the_last_to_be_delivered);
  tcase_add_test(tests, it_stops_at_any_moment);
  tcase_add_test(tests, ends_and_failures);
  return suite;
}

GST_CHECK_MAIN(exchange)
