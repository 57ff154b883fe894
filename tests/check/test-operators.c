/* flowsweepsrc, flowmap, flowfilter and flowreduce, as elements: caps, events, states and properties. */
#include <glib/gstdio.h>

#include "common/batch/store.h"
#include "kernels/cpu/cpu.h"
#include "tests/check/helpers.h"

#define TOTAL "flowreduce expr=\"n = count(), total = sum(x)\""
#define OUT " ! fakesink name=out"

static void push(FlowTest *test, const char *rows) {
  assert_equals_int(flow_test_push(test, rows), GST_FLOW_OK);
}

static void assert_fields(FlowTest *test, const char *fields) {
  g_autoptr(GstCaps) caps = gst_pad_get_current_caps(test->harness->sinkpad);
  fail_unless(caps != NULL);
  assert_new_string(flow_test_fields(caps), fields);
}

static void set(FlowTest *test, const char *factory, const char *property, const char *value) {
  gst_harness_set(test->harness, factory, property, value, NULL);
}

static gboolean is_stored(GstBuffer *buffer, guint column) {
  FlowColumn found;
  return flow_batch_get_column(flow_buffer_get_batch(buffer), column, &found);
}

/* flowsweepsrc */

GST_START_TEST(test_sweep_is_cut_to_batch_rows) {
  g_autoptr(FlowOutcome) outcome =
      flow_test_run("flowsweepsrc axes=\"v = [0.5, 1.5], i = range(3)\" batch-rows=4e0" OUT);
  assert_equals_string(outcome->rows->str, "0.5,0;0.5,1;0.5,2;1.5,0;1.5,1;1.5,2;");
  assert_equals_string(outcome->fields, "v:f64, i:i64");
  assert_equals_int(outcome->n_buffers, 2);
}
GST_END_TEST

GST_START_TEST(test_an_empty_sweep_has_caps_and_a_count) {
  g_autoptr(FlowOutcome) outcome =
      flow_test_run("flowsweepsrc axes=\"x = range(0)\" ! flowreduce by=x expr=n=count()" OUT);
  fail_unless(outcome->has_ended && outcome->n_buffers == 0);
  assert_equals_string(outcome->fields, "x:i64, n:i64");
  flow_test_assert_rows("flowsweepsrc axes=\"x = range(0)\" ! " TOTAL OUT, "0,null;");
}
GST_END_TEST

static GstElement *preroll(const char *description) {
  GstElement *pipeline = flow_test_parse(description);
  gst_element_set_state(pipeline, GST_STATE_PAUSED);
  assert_equals_int(gst_element_get_state(pipeline, NULL, NULL, GST_CLOCK_TIME_NONE), GST_STATE_CHANGE_SUCCESS);
  return pipeline;
}

GST_START_TEST(test_sweep_reports_progress_in_rows_only) {
  g_autoptr(GstElement) pipeline = preroll("flowsweepsrc axes=\"x = range(1e10)\" ! flowmap ! fakesink");
  gint64 value = 0;
  fail_unless(gst_element_query_position(pipeline, GST_FORMAT_DEFAULT, &value));
  assert_equals_int64(value, 1 << 30);
  fail_unless(gst_element_query_duration(pipeline, GST_FORMAT_DEFAULT, &value));
  assert_equals_int64(value, 10000000000);
  fail_if(gst_element_query_duration(pipeline, GST_FORMAT_TIME, &value));
  fail_if(gst_element_query_duration(pipeline, GST_FORMAT_BYTES, &value));
  gst_element_set_state(pipeline, GST_STATE_NULL);
}
GST_END_TEST

GST_START_TEST(test_an_endless_sweep_can_be_ended) {
  g_autoptr(GstElement) pipeline = preroll("flowsweepsrc axes=\"x = range(1e18)\" batch-rows=1000 ! " TOTAL OUT);
  gst_element_set_state(pipeline, GST_STATE_PLAYING);
  fail_unless(gst_element_send_event(pipeline, gst_event_new_eos()));
  g_autoptr(GstMessage) last =
      gst_bus_timed_pop_filtered(GST_ELEMENT_BUS(pipeline), GST_CLOCK_TIME_NONE, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
  assert_equals_int(GST_MESSAGE_TYPE(last), GST_MESSAGE_EOS);
  gst_element_set_state(pipeline, GST_STATE_NULL);
}
GST_END_TEST

GST_START_TEST(test_the_cpu_can_be_stopped_within_a_batch) {
  g_autoptr(GstElement) pipeline =
      preroll("flowsweepsrc axes=\"x = range(1e18)\" batch-rows=1e18 device=cpu ! tee name=t ! queue ! fakesink "
              "t. ! queue ! " TOTAL " ! fakesink async=false");
  g_usleep(20 * G_TIME_SPAN_MILLISECOND);
  assert_equals_int(gst_element_set_state(pipeline, GST_STATE_NULL), GST_STATE_CHANGE_SUCCESS);
}
GST_END_TEST

GST_START_TEST(test_sinks_and_encoders_can_be_paused_and_stopped_within_a_batch) {
  const char *ends[] = {"flowprint", "flowcsvenc ! fakesink async=false"};
  for (gsize i = 0; i < G_N_ELEMENTS(ends); i++) {
    g_autofree char *description = g_strconcat(
        "flowsweepsrc axes=\"x = range(1e18)\" batch-rows=1e18 ! flowfilter expr=\"sin(x) > 2\" ! ", ends[i], NULL);
    g_autoptr(GstElement) pipeline = preroll(description);
    const GstState states[] = {GST_STATE_PLAYING, GST_STATE_PAUSED, GST_STATE_PLAYING, GST_STATE_NULL};
    for (gsize step = 0; step < G_N_ELEMENTS(states); step++) {
      g_usleep(20 * G_TIME_SPAN_MILLISECOND);
      assert_equals_int(gst_element_set_state(pipeline, states[step]), GST_STATE_CHANGE_SUCCESS);
    }
  }
}
GST_END_TEST

/* flowmap and flowfilter */

GST_START_TEST(test_map_pushes_caps_before_any_buffer) {
  g_autoptr(FlowTest) test = flow_test_new("flowmap expr=\"y = x + 0.5, x = -x\" keep=\"y, s, x\"", "x:i32, s:string");
  assert_fields(test, "y:f64, s:string, x:i64");
  assert_new_string(flow_test_events(test), "stream-start caps segment");
  flow_test_assert_turns(test, "1,a;null,b;", "1.5,a,-1;null,b,null;");
}
GST_END_TEST

GST_START_TEST(test_timestamps_are_kept_fused_or_not) {
  const char *chains[] = {"flowmap expr=\"y = x * 2\" ! flowfilter expr=\"y > 2\"",
                          "flowmap expr=\"y = x * 2\" fuse=false ! flowfilter expr=\"y > 2\" fuse=false"};
  for (gsize i = 0; i < G_N_ELEMENTS(chains); i++) {
    g_autoptr(FlowTest) test = flow_test_new(chains[i], "x:i64");
    GstBuffer *input = flow_test_buffer("x:i64", "1;2;3;");
    GST_BUFFER_PTS(input) = 5 * GST_SECOND;
    GST_BUFFER_DURATION(input) = GST_SECOND;
    g_autoptr(GstBuffer) output = gst_harness_push_and_pull(test->harness, input);
    assert_equals_uint64(GST_BUFFER_PTS(output), 5 * GST_SECOND);
    assert_equals_uint64(GST_BUFFER_DURATION(output), GST_SECOND);
    assert_new_string(flow_test_rows(flow_buffer_get_batch(output)), "2,4;3,6;");
    assert_equals_int(is_stored(output, 1), i == 1);
    fail_unless(flow_buffer_get_batch(output)->device == flow_test_device());
  }
}
GST_END_TEST

GST_START_TEST(test_a_long_batch_is_stored_in_pieces) {
  g_autoptr(GstHarness) harness = gst_harness_new_parse(
      "flowsweepsrc axes=\"x = range(67108869)\" ! flowfilter expr=\"x & 4194303 == 1\" fuse=false");
  gst_harness_play(harness);
  for (gint64 piece = 0; piece <= 16; piece++) {
    g_autoptr(GstBuffer) buffer = gst_harness_pull(harness);
    g_autofree char *row = g_strdup_printf("%" G_GINT64_FORMAT ";", piece * 4194304 + 1);
    assert_new_string(flow_test_rows(flow_buffer_get_batch(buffer)), row);
  }
}
GST_END_TEST

GST_START_TEST(test_deferred_work_is_stored_past_a_budget) {
  g_autoptr(GString) chain = g_string_new("flowmap device=cpu");
  for (int element = 0; element < 12; element++) {
    g_string_append(chain, " ! flowmap expr=\"x = x");
    for (int step = 0; step < 100; step++)
      g_string_append(chain, ", x = (x ^ y) + y");
    g_string_append(chain, "\"");
  }
  g_autoptr(FlowTest) test = flow_test_new(chain->str, "x:i64, y:i64");
  g_autoptr(GstBuffer) output = gst_harness_push_and_pull(test->harness, flow_test_buffer(test->schema, "0,1;"));
  fail_unless(flow_buffer_get_batch(output)->view.graph->n_operations < 2000);
  assert_new_string(flow_test_rows(flow_buffer_get_batch(output)), "2400,1;");
}
GST_END_TEST

GST_START_TEST(test_expr_changes_at_the_next_buffer) {
  g_autoptr(FlowTest) test = flow_test_new("flowmap expr=\"y = x + 1\" ! flowfilter expr=\"x > 1\"", "x:i64");
  flow_test_assert_turns(test, "1;2;", "2,3;");
  set(test, "flowmap", "expr", "z = x > 1");
  set(test, "flowfilter", "expr", "not z");
  flow_test_assert_turns(test, "1;2;", "1,false;");
  assert_fields(test, "x:i64, z:bool");
}
GST_END_TEST

GST_START_TEST(test_params_change_values_but_not_the_graph) {
  g_autoptr(FlowTest) test = flow_test_new("flowmap expr=\"x = a * x + b\" params=\"a = 2, b = 1\"", "x:i64");
  g_autoptr(GstBuffer) before = gst_harness_push_and_pull(test->harness, flow_test_buffer("x:i64", "10;"));
  set(test, "flowmap", "params", "a = 3");
  set(test, "flowmap", "params", "b = 7");
  g_autoptr(GstBuffer) after = gst_harness_push_and_pull(test->harness, flow_test_buffer("x:i64", "10;"));
  assert_new_string(flow_test_rows(flow_buffer_get_batch(before)), "21;");
  assert_new_string(flow_test_rows(flow_buffer_get_batch(after)), "37;");
  fail_unless(flow_buffer_get_batch(before)->view.graph == flow_buffer_get_batch(after)->view.graph);
  flow_test_flush(test);
  flow_test_assert_turns(test, "1;", "10;");
}
GST_END_TEST

GST_START_TEST(test_a_type_error_fails_at_caps_and_holds_back_eos) {
  g_autoptr(FlowTest) test = flow_test_new("flowfilter expr=\"s + 1 > 0\"", "s:string");
  g_autofree char *error = flow_test_take_error(test);
  assert_contains(error, "s + 1");
  fail_if(flow_test_push(test, "a;") == GST_FLOW_OK);
  assert_new_string(flow_test_finish(test), "");
  assert_new_string(flow_test_events(test), "stream-start");
}
GST_END_TEST

/* flowreduce */

GST_START_TEST(test_reduce_sends_one_gap_then_its_result) {
  g_autoptr(FlowTest) test = flow_test_new("flowreduce by=k expr=\"total = sum(x)\"", "k:string, x:i64");
  assert_fields(test, "k:string, total:i64");
  flow_test_assert_turns(test, "b,1;a,2;", "");
  flow_test_assert_turns(test, "", "");
  flow_test_assert_turns(test, "null,8;b,4;", "");
  assert_new_string(flow_test_events(test), "stream-start caps segment gap");
  fail_unless(gst_harness_push_event(test->harness, gst_event_new_gap(GST_SECOND, GST_SECOND)));
  assert_new_string(flow_test_finish(test), "a,2;b,5;null,8;");
  assert_new_string(flow_test_events(test), "gap eos");
}
GST_END_TEST

GST_START_TEST(test_reduce_drains_at_new_caps_but_not_at_equal_ones) {
  g_autoptr(FlowTest) test = flow_test_new(TOTAL, "x:i8");
  flow_test_set_schema(test, "x:i64");
  push(test, "1;2;");
  flow_test_set_schema(test, "x:i64");
  flow_test_assert_turns(test, "4;", "");
  flow_test_set_schema(test, "x:f64");
  flow_test_assert_turns(test, "0.5;", "3,7;");
  assert_fields(test, "n:i64, total:f64");
  assert_new_string(flow_test_finish(test), "1,0.5;");
}
GST_END_TEST

GST_START_TEST(test_reduce_forgets_at_a_flush) {
  g_autoptr(FlowTest) test = flow_test_new(TOTAL, "x:i64");
  push(test, "100;");
  flow_test_flush(test);
  push(test, "1;2;");
  assert_new_string(flow_test_finish(test), "2,3;");
  flow_test_flush(test);
  assert_new_string(flow_test_finish(test), "0,null;");
}
GST_END_TEST

GST_START_TEST(test_another_stream_may_follow_eos) {
  g_autoptr(FlowTest) test = flow_test_new(TOTAL, "x:i64");
  push(test, "100;");
  assert_new_string(flow_test_finish(test), "1,100;");
  fail_unless(gst_harness_push_event(test->harness, gst_event_new_stream_start("second")));
  flow_test_set_schema(test, "x:i64");
  push(test, "1;2;");
  assert_new_string(flow_test_finish(test), "2,3;");
}
GST_END_TEST

GST_START_TEST(test_reduce_keeps_its_state_when_params_change) {
  g_autoptr(FlowTest) test = flow_test_new("flowreduce expr=\"sum(x * k)\" params=\"k = 1\"", "x:i64");
  push(test, "1;2;");
  set(test, "flowreduce", "params", "k = 100");
  push(test, "4;");
  assert_new_string(flow_test_finish(test), "403;");
}
GST_END_TEST

GST_START_TEST(test_a_failed_push_at_eos_is_an_error) {
  g_autoptr(FlowOutcome) outcome =
      flow_test_run("flowsweepsrc axes=\"x = range(4)\" ! " TOTAL " ! identity error-after=1 ! fakesink");
  fail_unless(outcome->n_errors > 0 && !outcome->has_ended);
}
GST_END_TEST

/* Whole pipelines */

GST_START_TEST(test_a_pipeline_can_be_played_again) {
  g_autoptr(GstElement) pipeline = flow_test_parse(
      "flowsweepsrc name=source axes=\"x = range(10)\" ! flowfilter name=filter expr=\"x >= k\" params=k=5 ! " TOTAL
          OUT);
  g_autoptr(FlowOutcome) once = flow_test_play(pipeline);
  g_autoptr(FlowOutcome) again = flow_test_play(pipeline);
  gst_child_proxy_set(GST_CHILD_PROXY(pipeline), "source::axes", "x = range(4)", "filter::params", "k = 0.5", NULL);
  g_autoptr(FlowOutcome) edited = flow_test_play(pipeline);
  assert_equals_string(once->rows->str, "5,35;");
  assert_equals_string(again->rows->str, "5,35;");
  assert_equals_string(edited->rows->str, "3,6;");
}
GST_END_TEST

GST_START_TEST(test_silent_branches_of_a_tee_preroll) {
  flow_test_assert_rows("flowsweepsrc axes=\"x = range(1000)\" batch-rows=2 ! tee name=t "
                        "t. ! queue ! flowmap expr=\"x = -x\" ! fakesink "
                        "t. ! queue ! flowfilter expr=\"x < 0\" fuse=false ! fakesink "
                        "t. ! queue ! " TOTAL " ! queue ! flowmap" OUT,
                        "1000,499500;");
}
GST_END_TEST

GST_START_TEST(test_a_decoder_with_no_caps_yet_lets_a_tee_preroll) {
  g_autofree char *name = g_strnfill(300, 'a');
  g_autofree char *table = g_strconcat(name, "\n1\n2\n", NULL);
  g_autofree char *path = NULL;
  g_close(g_file_open_tmp(NULL, &path, NULL), NULL);
  fail_unless(g_file_set_contents(path, table, -1, NULL));
  /* The header alone is more buffers than a queue holds. */
  g_autofree char *pipeline = g_strdup_printf("filesrc location=\"%s\" blocksize=1 ! tee name=t ! queue ! fakesink "
                                              "t. ! queue ! flowcsvdec ! flowreduce expr=n=count() ! flowcsvenc" OUT,
                                              path);
  flow_test_assert_rows(pipeline, "n\n2\n");
  assert_equals_int(g_unlink(path), 0);
}
GST_END_TEST

/* Without a GPU, the CPU's back end under another name stands in for a second device. */
static FlowDevice *other_device(void) {
  static FlowDevice stand_in;
  if (!flow_test_device()->is_host)
    return flow_test_device();
  stand_in = (FlowDevice){flow_cpu_device()->backend, "stand-in", "", .is_host = FALSE};
  return &stand_in;
}

static void push_on(FlowTest *test, FlowDevice *device, const char *rows) {
  g_autoptr(FlowBatch) batch = flow_test_batch(test->schema, rows);
  g_autoptr(FlowStream) stream = flow_stream_new(device, "test", NULL);
  g_autoptr(FlowBatch) moved = device->is_host ? flow_batch_ref(batch) : flow_batch_upload(batch, stream, NULL);
  assert_equals_int(gst_harness_push(test->harness, flow_buffer_new(moved)), GST_FLOW_OK);
}

static void assert_comes_out_on(FlowTest *test, FlowDevice *device, const char *rows) {
  g_autoptr(GstBuffer) buffer = gst_harness_pull(test->harness);
  assert_equals_string(flow_buffer_get_batch(buffer)->device->name, device->name);
  assert_new_string(flow_test_rows(flow_buffer_get_batch(buffer)), rows);
}

GST_START_TEST(test_input_may_change_device) {
  FlowDevice *devices[] = {flow_cpu_device(), other_device()};
  for (int first = 0; first < 2; first++) {
    g_autoptr(FlowTest) map = flow_test_new("flowmap expr=\"s = upper(s)\"", "s:string");
    g_autoptr(FlowTest) named = flow_test_new("flowmap expr=\"s = upper(s)\" device=cpu", "s:string");
    g_autoptr(FlowTest) reduce = flow_test_new(TOTAL, "x:i64");
    for (int i = first; i < first + 3; i++) {
      push_on(map, devices[i % 2], "a;null;");
      assert_comes_out_on(map, devices[i % 2], "A;null;");
      push_on(named, devices[i % 2], "a;null;");
      assert_comes_out_on(named, flow_cpu_device(), "A;null;");
      push_on(reduce, devices[i % 2], "1;2;");
    }
    assert_new_string(flow_test_finish(reduce), "6,9;");
  }
}
GST_END_TEST

GST_START_TEST(test_a_named_gpu_takes_rows_from_the_cpu) {
  if (!flow_test_has_gpu(__func__))
    return;
  g_autoptr(FlowTest) test =
      flow_test_new("flowmap device=cpu expr=\"y = row()\" ! flowfilter expr=x>1 device=cuda", "x:i64");
  push(test, "1;2;");
  assert_comes_out_on(test, flow_test_device(), "2,1;");
}
GST_END_TEST

static Suite *operators_suite(void) {
  Suite *suite = suite_create("operators");
  TCase *tests = tcase_create("operators");
  suite_add_tcase(suite, tests);
  tcase_add_test(tests, test_sweep_is_cut_to_batch_rows);
  tcase_add_test(tests, test_an_empty_sweep_has_caps_and_a_count);
  tcase_add_test(tests, test_sweep_reports_progress_in_rows_only);
  tcase_add_test(tests, test_an_endless_sweep_can_be_ended);
  tcase_add_test(tests, test_the_cpu_can_be_stopped_within_a_batch);
  tcase_add_test(tests, test_sinks_and_encoders_can_be_paused_and_stopped_within_a_batch);
  tcase_add_test(tests, test_map_pushes_caps_before_any_buffer);
  tcase_add_test(tests, test_timestamps_are_kept_fused_or_not);
  tcase_add_test(tests, test_a_long_batch_is_stored_in_pieces);
  tcase_add_test(tests, test_deferred_work_is_stored_past_a_budget);
  tcase_add_test(tests, test_expr_changes_at_the_next_buffer);
  tcase_add_test(tests, test_params_change_values_but_not_the_graph);
  tcase_add_test(tests, test_a_type_error_fails_at_caps_and_holds_back_eos);
  tcase_add_test(tests, test_reduce_sends_one_gap_then_its_result);
  tcase_add_test(tests, test_reduce_drains_at_new_caps_but_not_at_equal_ones);
  tcase_add_test(tests, test_reduce_forgets_at_a_flush);
  tcase_add_test(tests, test_another_stream_may_follow_eos);
  tcase_add_test(tests, test_reduce_keeps_its_state_when_params_change);
  tcase_add_test(tests, test_a_failed_push_at_eos_is_an_error);
  tcase_add_test(tests, test_a_pipeline_can_be_played_again);
  tcase_add_test(tests, test_silent_branches_of_a_tee_preroll);
  tcase_add_test(tests, test_a_decoder_with_no_caps_yet_lets_a_tee_preroll);
  tcase_add_test(tests, test_input_may_change_device);
  tcase_add_test(tests, test_a_named_gpu_takes_rows_from_the_cpu);
  return suite;
}

GST_CHECK_MAIN(operators)
