/* flowscan, flowrecur, flowrolling and runs as elements: what events and changes of state do to what they remember. */
#include "plugins/base/messages.h"
#include "tests/check/helpers.h"

#define SCHEMA "k:string, x:i64"
#define FIRST_ROWS "a,1;b,2;b,4;"

/* What comes out at each step. */
typedef struct {
  const char *element;
  const char *first, *at_eos; /* for FIRST_ROWS */
  const char *carried_on;     /* then for "b,8;a,16;" */
  const char *afresh;         /* for a stream of only "b,0.5;", to its end */
} Case;

static const Case cases[] = {
    {"flowscan expr=x=sum(x)", "a,1;b,3;b,7;", "", "b,15;a,31;", "b,0.5;"},
    {"flowscan by=k expr=x=sum(x)", "a,1;b,2;b,6;", "", "b,14;a,17;", "b,0.5;"},
    {"flowscan by=k runs=true expr=x=sum(x)", "a,1;b,2;b,6;", "", "b,14;a,16;", "b,0.5;"},
    {"flowscan expr=x=lag(x,2)", "a,null;b,null;b,1;", "", "b,2;a,4;", "b,null;"},
    {"flowscan expr=x=ema(x,0.5)", "a,1.0;b,1.5;b,2.75;", "", "b,5.375;a,10.6875;", "b,0.5;"},
    {"flowrecur init=s=0 expr=s=2*s+x ! flowmap expr=x=s keep=k,x", "a,1;b,4;b,12;", "", "b,32;a,80;", "b,0.5;"},
    {"flowrecur by=k init=s=0 expr=s=s*s+x ! flowmap expr=x=s keep=k,x", "a,1;b,2;b,8;", "", "b,72;a,17;", "b,0.5;"},
    {"flowrolling size=3 expr=x=sum(x)", "a,1;b,3;b,7;", "", "b,14;a,28;", "b,0.5;"},
    {"flowrolling by=k time=x size=5 expr=x=sum(x)", "a,1;b,2;b,6;", "", "b,12;a,16;", "b,0.5;"},
    {"flowreduce by=k runs=true expr=x=sum(x)", "a,1;", "b,6;", "b,14;", "b,0.5;"},
    {"flowreduce by=k runs=true expr=x=median(x)", "a,1.0;", "b,3.0;", "b,4.0;", "b,0.5;"},
    {"flowwindow size=2 expr=k=last(k),x=count_distinct(x)", "b,2;", "b,1;", "b,2;", "b,1;"},
    {"flowhistogram by=k runs=true expr=x bins=1 ! flowmap expr=x=count", "a,1;", "b,2;", "b,3;", "b,1;"},
    {"flowconvolve expr=x kernel=1,2,4", "a,1.0;b,4.0;b,12.0;", "", "b,24.0;a,48.0;", "b,0.5;"},
    {"flowframe width=1 ! flowrecur across=frames init=s=0 expr=s=2*s[1,0]+x ! flowmap expr=x=s", "a,1;b,4;b,12;", "",
     "b,32;a,80;", "b,0.5;"},
};

/* Its output's columns do not depend on the order of its input's. */
static FlowTest *begin(const Case *each) {
  g_autofree char *description = g_strconcat(each->element, " ! flowmap keep=k,x", NULL);
  FlowTest *test = flow_test_new(description, SCHEMA);
  flow_test_assert_turns(test, FIRST_ROWS, each->first);
  return test;
}

static void assert_begins_afresh(FlowTest *test, const Case *each) {
  flow_test_assert_turns(test, FIRST_ROWS, each->first);
  assert_new_string(flow_test_finish(test), each->at_eos);
}

GST_START_TEST(test_a_flush_forgets) {
  g_autoptr(FlowTest) test = begin(&cases[__i__]);
  flow_test_flush(test);
  assert_begins_afresh(test, &cases[__i__]);
}
GST_END_TEST

GST_START_TEST(test_a_seek_goes_upstream_and_starts_again) {
  g_autoptr(FlowTest) test = begin(&cases[__i__]);
  flow_test_seek(test);
  assert_begins_afresh(test, &cases[__i__]);
}
GST_END_TEST

GST_START_TEST(test_a_restart_forgets) {
  g_autoptr(FlowTest) test = begin(&cases[__i__]);
  gst_element_set_state(test->harness->element, GST_STATE_READY);
  gst_harness_play(test->harness);
  assert_begins_afresh(test, &cases[__i__]);
}
GST_END_TEST

GST_START_TEST(test_another_stream_may_follow_eos) {
  g_autoptr(FlowTest) test = begin(&cases[__i__]);
  assert_new_string(flow_test_finish(test), cases[__i__].at_eos);
  fail_unless(gst_harness_push_event(test->harness, gst_event_new_stream_start("next")));
  flow_test_set_schema(test, SCHEMA);
  assert_begins_afresh(test, &cases[__i__]);
}
GST_END_TEST

GST_START_TEST(test_a_pause_and_a_new_segment_forget_nothing) {
  g_autoptr(FlowTest) test = begin(&cases[__i__]);
  gst_element_set_state(test->harness->element, GST_STATE_PAUSED);
  gst_harness_play(test->harness);
  flow_test_set_schema(test, SCHEMA);
  flow_test_assert_turns(test, "b,8;a,16;", cases[__i__].carried_on);
}
GST_END_TEST

GST_START_TEST(test_it_carries_on_over_other_columns) {
  g_autoptr(FlowTest) test = begin(&cases[__i__]);
  flow_test_set_schema(test, "x:i64, other:f32, k:string");
  flow_test_assert_turns(test, "8,0,b;16,0,a;", cases[__i__].carried_on);
}
GST_END_TEST

GST_START_TEST(test_a_new_type_drains_warns_and_starts_again) {
  g_autoptr(FlowTest) test = begin(&cases[__i__]);
  flow_test_set_schema(test, "k:string, x:f64");
  assert_equals_int(flow_test_push(test, "b,0.5;"), GST_FLOW_OK);
  g_autoptr(GstMessage) warning = gst_bus_pop_filtered(test->bus, GST_MESSAGE_WARNING);
  fail_unless(warning != NULL, "%s gave no warning", cases[__i__].element);
  g_autofree char *expected = g_strconcat(cases[__i__].at_eos, cases[__i__].afresh, NULL);
  assert_new_string(flow_test_finish(test), expected);
}
GST_END_TEST

GST_START_TEST(test_a_new_type_that_no_row_has_changes_nothing) {
  g_autoptr(FlowTest) test = begin(&cases[__i__]);
  flow_test_set_schema(test, "k:f64, x:f64");
  flow_test_set_schema(test, SCHEMA);
  flow_test_assert_turns(test, "b,8;a,16;", cases[__i__].carried_on);

  flow_test_flush(test);
  flow_test_assert_turns(test, FIRST_ROWS, cases[__i__].first);
  flow_test_set_schema(test, "k:f64, x:f64");
  assert_new_string(flow_test_finish(test), cases[__i__].at_eos);
  fail_if(gst_bus_pop_filtered(test->bus, GST_MESSAGE_WARNING));
}
GST_END_TEST

GST_START_TEST(test_a_flush_takes_up_a_new_type) {
  g_autoptr(FlowTest) test = begin(&cases[__i__]);
  flow_test_set_schema(test, "k:string, x:f64");
  flow_test_flush(test);
  assert_equals_int(flow_test_push(test, "b,0.5;"), GST_FLOW_OK);
  assert_new_string(flow_test_finish(test), cases[__i__].afresh);
}
GST_END_TEST

GST_START_TEST(test_broadcast_rows_are_dropped_by_a_flush_and_let_go_by_new_caps) {
  g_autoptr(FlowTest) test = flow_test_new("flowreduce by=k runs=true broadcast=true expr=sum(x)", SCHEMA);
  flow_test_assert_turns(test, FIRST_ROWS, "a,1,1;");
  flow_test_flush(test);
  flow_test_assert_turns(test, FIRST_ROWS, "a,1,1;");
  flow_test_set_schema(test, "x:i64, k:string");
  flow_test_assert_turns(test, "8,b;", "b,2,6;b,4,6;");
  assert_new_string(flow_test_finish(test), "8,b,8;");
}
GST_END_TEST

GST_START_TEST(test_a_broadcast_of_the_whole_stream_forgets_rows_and_totals) {
  g_autoptr(FlowTest) test = flow_test_new("flowreduce by=k broadcast=true expr=sum(x)", SCHEMA);
  flow_test_assert_turns(test, FIRST_ROWS, "");
  flow_test_flush(test);
  flow_test_assert_turns(test, FIRST_ROWS, "");
  flow_test_seek(test);
  flow_test_assert_turns(test, FIRST_ROWS, "");
  gst_element_set_state(test->harness->element, GST_STATE_READY);
  gst_harness_play(test->harness);
  flow_test_assert_turns(test, FIRST_ROWS, "");
  flow_test_set_schema(test, "x:i64, k:string");
  flow_test_assert_turns(test, "8,b;", "a,1,1;b,2,6;b,4,6;");
  assert_new_string(flow_test_finish(test), "8,b,8;");
}
GST_END_TEST

GST_START_TEST(test_new_parameters_keep_the_state) {
  const char *elements[][3] = {
      {"flowscan expr=\"y = ema(x, a)\"", "a,8,8.0;", "a,16,10.0;"},
      {"flowrecur init=\"y = 0\" expr=\"y = a * y + x\"", "a,8,8.0;", "a,16,18.0;"},
      {"flowrolling size=2 expr=\"y = sum(a * x)\"", "a,8,4.0;", "a,16,8.0;"},
  };
  for (gsize i = 0; i < G_N_ELEMENTS(elements); i++) {
    g_autofree char *description = g_strconcat(elements[i][0], " params=a=0.5", NULL);
    g_autofree char *factory = g_strndup(description, strcspn(description, " "));
    g_autoptr(FlowTest) test = flow_test_new(description, SCHEMA);
    flow_test_assert_turns(test, "a,8;", elements[i][1]);
    gst_harness_set(test->harness, factory, "params", "a = 0.25", NULL);
    flow_test_assert_turns(test, "a,16;", elements[i][2]);
  }
}
GST_END_TEST

/* Frames */

GST_START_TEST(test_a_flush_drops_part_of_a_frame_and_counts_again) {
  g_autoptr(FlowTest) test = flow_test_new("flowframe width=2 ! flowreduce expr=sum(x)", SCHEMA);
  flow_test_assert_turns(test, FIRST_ROWS, "0,3;");
  flow_test_flush(test);
  flow_test_assert_turns(test, FIRST_ROWS, "0,3;");
  flow_test_assert_turns(test, "a,8;", "1,12;");
  flow_test_set_schema(test, "x:f64");
  flow_test_assert_turns(test, "0.5;1;", "2,1.5;");
}
GST_END_TEST

GST_START_TEST(test_new_columns_within_a_frame_are_an_error) {
  g_autoptr(FlowTest) test = flow_test_new("flowframe width=2 ! flowmap keep=x", SCHEMA);
  flow_test_assert_turns(test, FIRST_ROWS, "1;2;");
  flow_test_set_schema(test, "x:f64");
  assert_equals_int(flow_test_push(test, "0.5;"), FLOW_RETURN_FAILED);
  g_autofree char *error = flow_test_take_error(test);
  assert_contains(error, "after 1 of the 2 rows of a frame");
}
GST_END_TEST

static void push_framed(FlowTest *test, const char *rows) {
  g_autoptr(FlowBatch) batch = flow_test_batch("x:i64", rows);
  batch->schema->width = 3;
  batch->schema->height = 1;
  assert_equals_int(gst_harness_push(test->harness, flow_buffer_new(batch)), GST_FLOW_OK);
}

GST_START_TEST(test_a_new_expression_waits_for_the_next_frame) {
  g_autoptr(FlowTest) test = flow_test_new("flowmap expr=x=-x", NULL);
  gst_harness_set_src_caps_str(test->harness, FLOW_CAPS ", schema=\"x:i64\", width=3, height=1");
  push_framed(test, "1;2;");
  gst_harness_set(test->harness, "flowmap", "expr", "x = x[1, 0]", NULL);
  push_framed(test, "3;");
  push_framed(test, "4;5;");
  gst_harness_set(test->harness, "flowmap", "expr", "x = x[-1, 0]", NULL);
  push_framed(test, "6;");
  push_framed(test, "7;8;9;10;");
  assert_new_string(flow_test_pull(test), "-1;-2;-3;5;6;6;7;7;8;");
  gst_harness_push_event(test->harness, gst_event_new_eos());
  g_autofree char *error = flow_test_take_error(test);
  assert_contains(error, "after 1 of the 3 rows of a frame");
}
GST_END_TEST

static Suite *stateful_suite(void) {
  Suite *suite = suite_create("stateful");
  TCase *tests = tcase_create("general");
  suite_add_tcase(suite, tests);
  tcase_add_loop_test(tests, test_a_flush_forgets, 0, G_N_ELEMENTS(cases));
  tcase_add_loop_test(tests, test_a_seek_goes_upstream_and_starts_again, 0, G_N_ELEMENTS(cases));
  tcase_add_loop_test(tests, test_a_restart_forgets, 0, G_N_ELEMENTS(cases));
  tcase_add_loop_test(tests, test_another_stream_may_follow_eos, 0, G_N_ELEMENTS(cases));
  tcase_add_loop_test(tests, test_a_pause_and_a_new_segment_forget_nothing, 0, G_N_ELEMENTS(cases));
  tcase_add_loop_test(tests, test_it_carries_on_over_other_columns, 0, G_N_ELEMENTS(cases));
  tcase_add_loop_test(tests, test_a_new_type_drains_warns_and_starts_again, 0, G_N_ELEMENTS(cases));
  tcase_add_loop_test(tests, test_a_new_type_that_no_row_has_changes_nothing, 0, G_N_ELEMENTS(cases));
  tcase_add_loop_test(tests, test_a_flush_takes_up_a_new_type, 0, G_N_ELEMENTS(cases));
  tcase_add_test(tests, test_broadcast_rows_are_dropped_by_a_flush_and_let_go_by_new_caps);
  tcase_add_test(tests, test_a_broadcast_of_the_whole_stream_forgets_rows_and_totals);
  tcase_add_test(tests, test_new_parameters_keep_the_state);
  tcase_add_test(tests, test_a_flush_drops_part_of_a_frame_and_counts_again);
  tcase_add_test(tests, test_new_columns_within_a_frame_are_an_error);
  tcase_add_test(tests, test_a_new_expression_waits_for_the_next_frame);
  return suite;
}

GST_CHECK_MAIN(stateful)
