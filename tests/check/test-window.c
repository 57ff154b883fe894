/* flowwindow as an element: when windows go out, events, states, idleness, latency and the pad `late`. */
#include "tests/check/helpers.h"

#define SCHEMA "t:i64, x:i64"
#define TOTALS "flowwindow time=t size=10 expr=\"total = sum(x)\""

static GstElement *find_window(FlowTest *test) {
  return gst_harness_find_element(test->harness, "flowwindow");
}

static guint64 count_late(FlowTest *test) {
  guint64 count = 0;
  gst_harness_get(test->harness, "flowwindow", "late-rows", &count, NULL);
  return count;
}

/* Closes [0, 10), leaves 2 in [20, 30), and has one late row. */
static void begin(FlowTest *test) {
  flow_test_assert_turns(test, "5,1;25,2;7,4;", "0,10,1;");
  assert_equals_uint64(count_late(test), 1);
}

static void assert_begins_afresh(FlowTest *test) {
  assert_equals_uint64(count_late(test), 0);
  begin(test);
  assert_new_string(flow_test_finish(test), "20,30,2;");
}

GST_START_TEST(test_a_window_goes_out_with_the_row_that_closes_it) {
  g_autoptr(FlowTest) test = flow_test_new(TOTALS " lateness=2", SCHEMA);
  flow_test_assert_turns(test, "0,1;11,2;", "");
  assert_new_string(flow_test_events(test), "stream-start caps segment gap");
  GstBuffer *input = flow_test_buffer(SCHEMA, "9,4;12,8;");
  GST_BUFFER_PTS(input) = GST_SECOND;
  g_autoptr(GstBuffer) output = gst_harness_push_and_pull(test->harness, input);
  assert_equals_uint64(GST_BUFFER_PTS(output), GST_SECOND);
  assert_new_string(flow_test_rows(flow_buffer_get_batch(output)), "0,10,5;");
  assert_new_string(flow_test_finish(test), "10,20,10;");
  assert_new_string(flow_test_events(test), "eos");
}
GST_END_TEST

GST_START_TEST(test_a_window_of_rows_goes_out_with_its_last) {
  g_autoptr(FlowTest) test = flow_test_new("flowwindow size=2 expr=sum(x)", SCHEMA);
  flow_test_assert_turns(test, "0,1;", "");
  flow_test_assert_turns(test, "0,2;", "0,2,3;");
}
GST_END_TEST

GST_START_TEST(test_a_flush_forgets_windows_and_the_watermark) {
  g_autoptr(FlowTest) test = flow_test_new(TOTALS, SCHEMA);
  begin(test);
  flow_test_flush(test);
  assert_begins_afresh(test);
}
GST_END_TEST

GST_START_TEST(test_a_seek_goes_upstream_and_starts_again) {
  g_autoptr(FlowTest) test = flow_test_new(TOTALS, SCHEMA);
  begin(test);
  flow_test_seek(test);
  assert_begins_afresh(test);
}
GST_END_TEST

GST_START_TEST(test_a_restart_forgets_everything) {
  g_autoptr(FlowTest) test = flow_test_new(TOTALS, SCHEMA);
  begin(test);
  gst_element_set_state(test->harness->element, GST_STATE_READY);
  gst_harness_play(test->harness);
  assert_begins_afresh(test);
}
GST_END_TEST

GST_START_TEST(test_another_stream_may_follow_eos) {
  g_autoptr(FlowTest) test = flow_test_new(TOTALS, SCHEMA);
  assert_begins_afresh(test);
  fail_unless(gst_harness_push_event(test->harness, gst_event_new_stream_start("next")));
  flow_test_set_schema(test, SCHEMA);
  assert_begins_afresh(test);
}
GST_END_TEST

GST_START_TEST(test_new_caps_close_windows_only_if_a_type_in_use_changes) {
  g_autoptr(FlowTest) test = flow_test_new(TOTALS, SCHEMA);
  begin(test);
  flow_test_set_schema(test, "x:i64, s:string, t:i64");
  flow_test_assert_turns(test, "8,a,29;16,b,3;", "");
  assert_equals_uint64(count_late(test), 2);
  flow_test_set_schema(test, "t:i64, x:f64");
  flow_test_assert_turns(test, "3,0.5;10,1;", "20,30,10;0,10,0.5;");
}
GST_END_TEST

GST_START_TEST(test_new_caps_let_broadcast_rows_go) {
  g_autoptr(FlowTest) test = flow_test_new(TOTALS " broadcast=true", SCHEMA);
  flow_test_assert_turns(test, "1,1;2,2;15,4;", "1,1,0,10,3;2,2,0,10,3;");
  flow_test_set_schema(test, "x:i64, t:i64");
  flow_test_assert_turns(test, "8,16;", "15,4,10,20,4;");
  assert_new_string(flow_test_finish(test), "8,16,10,20,8;");
}
GST_END_TEST

/* Idleness */

static char *await_rows(FlowTest *test) {
  g_autoptr(GstBuffer) buffer = gst_harness_pull(test->harness);
  fail_unless(buffer != NULL);
  return flow_test_rows(flow_buffer_get_batch(buffer));
}

GST_START_TEST(test_idleness_closes_windows_for_good) {
  const char *cases[][3] = {
      {"time=t size=10", "0,10,3;", "10,20,8;"},
      {"time=t size=10 slide=5", "0,10,3;5,15,3;", "10,20,8;15,25,8;"},
      {"time=t gap=3", "5,9,3;", "17,20,8;"},
      {"size=10", "0,10,3;", "10,20,12;"},
  };
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autofree char *description = g_strconcat("flowwindow idle-timeout=5ms expr=sum(x) ", cases[i][0], NULL);
    g_autoptr(FlowTest) test = flow_test_new(description, SCHEMA);
    assert_equals_int(flow_test_push(test, "5,1;6,2;"), GST_FLOW_OK);
    assert_new_string(await_rows(test), cases[i][1]);
    assert_equals_int(flow_test_push(test, "6,4;17,8;"), GST_FLOW_OK);
    assert_new_string(await_rows(test), cases[i][2]);
    assert_equals_uint64(count_late(test), strstr(cases[i][0], "time") != NULL);
    assert_new_string(flow_test_finish(test), "");
  }
}
GST_END_TEST

GST_START_TEST(test_a_timeout_does_not_keep_the_element_from_stopping) {
  g_autoptr(FlowTest) test = flow_test_new(TOTALS " idle-timeout=1h", SCHEMA);
  begin(test);
  assert_equals_int(gst_element_set_state(test->harness->element, GST_STATE_NULL), GST_STATE_CHANGE_SUCCESS);
  assert_new_string(flow_test_pull(test), "");
}
GST_END_TEST

GST_START_TEST(test_latency_is_the_timeout) {
  g_autoptr(FlowTest) plain = flow_test_new(TOTALS, SCHEMA);
  g_autoptr(FlowTest) idle = flow_test_new(TOTALS " idle-timeout=2s", SCHEMA);
  gst_harness_set_upstream_latency(plain->harness, GST_SECOND);
  gst_harness_set_upstream_latency(idle->harness, GST_SECOND);
  assert_equals_uint64(gst_harness_query_latency(plain->harness), GST_SECOND);
  assert_equals_uint64(gst_harness_query_latency(idle->harness), 3 * GST_SECOND);
}
GST_END_TEST

/* The pad `late` */

GST_START_TEST(test_the_late_pad_may_come_and_go) {
  g_autoptr(FlowTest) test = flow_test_new(TOTALS, SCHEMA);
  g_autoptr(GstElement) window = find_window(test);
  /* The last harness of an element stops it. */
  G_GNUC_UNUSED g_autoptr(GstHarness) keeper = gst_harness_new_with_element(window, NULL, NULL);
  begin(test);
  for (int turn = 0; turn < 2; turn++) {
    g_autoptr(GstHarness) harness = gst_harness_new_with_element(window, NULL, "late");
    FlowTest late = {.harness = harness};
    flow_test_assert_turns(test, "1,8;21,1;null,16;", "");
    assert_new_string(flow_test_pull(&late), "1,8;null,16;");
    assert_new_string(flow_test_events(&late), "stream-start caps segment gap");
  }
  flow_test_assert_turns(test, "1,8;", "");
  assert_equals_uint64(count_late(test), 6);
  assert_new_string(flow_test_finish(test), "20,30,4;");
}
GST_END_TEST

GST_START_TEST(test_the_late_pad_follows_flushes_caps_and_eos) {
  g_autoptr(FlowTest) test = flow_test_new(TOTALS, SCHEMA);
  g_autoptr(GstElement) window = find_window(test);
  g_autoptr(GstHarness) harness = gst_harness_new_with_element(window, NULL, "late");
  FlowTest late = {.harness = harness};
  begin(test);
  g_free(flow_test_events(&late));
  flow_test_flush(test);
  begin(test);
  assert_new_string(flow_test_events(&late), "flush-start flush-stop segment gap");
  flow_test_set_schema(test, SCHEMA ", s:string");
  flow_test_assert_turns(test, "0,8,a;", "");
  g_free(flow_test_finish(test));
  assert_new_string(flow_test_pull(&late), "7,4;7,4;0,8,a;");
  assert_new_string(flow_test_events(&late), "caps segment eos");
}
GST_END_TEST

GST_START_TEST(test_both_branches_preroll_with_no_queue) {
  const char *sources[][2] = {
      {"flowsweepsrc axes=\"t = [15, 1], x = [1]\"", "10,20,1;"},
      {"flowsweepsrc axes=\"t = range(0), x = [1]\"", ""},
      {"flowsweepsrc axes=\"t = range(3), x = [1]\" ! flowreduce by=t expr=x=sum(x)", "0,10,3;"},
  };
  for (gsize i = 0; i < G_N_ELEMENTS(sources); i++) {
    g_autofree char *description =
        g_strconcat(sources[i][0], " ! " TOTALS " name=w ! fakesink name=out  w.late ! fakesink", NULL);
    flow_test_assert_rows(description, sources[i][1]);
  }
}
GST_END_TEST

GST_START_TEST(test_a_failure_of_the_late_branch_is_one_error) {
  flow_test_assert_fails("flowsweepsrc axes=\"t = [15, 1], x = [1]\" ! " TOTALS " name=w ! fakesink "
                         "w.late ! flowmap name=bad expr=y ! fakesink",
                         "bad: *'y'*");
}
GST_END_TEST

static Suite *window_suite(void) {
  Suite *suite = suite_create("window");
  TCase *tests = tcase_create("general");
  suite_add_tcase(suite, tests);
  tcase_add_test(tests, test_a_window_goes_out_with_the_row_that_closes_it);
  tcase_add_test(tests, test_a_window_of_rows_goes_out_with_its_last);
  tcase_add_test(tests, test_a_flush_forgets_windows_and_the_watermark);
  tcase_add_test(tests, test_a_seek_goes_upstream_and_starts_again);
  tcase_add_test(tests, test_a_restart_forgets_everything);
  tcase_add_test(tests, test_another_stream_may_follow_eos);
  tcase_add_test(tests, test_new_caps_close_windows_only_if_a_type_in_use_changes);
  tcase_add_test(tests, test_new_caps_let_broadcast_rows_go);
  tcase_add_test(tests, test_idleness_closes_windows_for_good);
  tcase_add_test(tests, test_a_timeout_does_not_keep_the_element_from_stopping);
  tcase_add_test(tests, test_latency_is_the_timeout);
  tcase_add_test(tests, test_the_late_pad_may_come_and_go);
  tcase_add_test(tests, test_the_late_pad_follows_flushes_caps_and_eos);
  tcase_add_test(tests, test_both_branches_preroll_with_no_queue);
  tcase_add_test(tests, test_a_failure_of_the_late_branch_is_one_error);
  return suite;
}

GST_CHECK_MAIN(window)
