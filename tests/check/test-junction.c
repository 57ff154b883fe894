/* flowzip and flowjoin as GStreamer elements: events, flushes, seeks, pads that come and go, and threads that wait. */
#include "tests/check/helpers.h"

/* An element with a harness on each of two sink pads. The first also has the output. */
typedef struct {
  GstElement *element;
  FlowTest *first, *second;
  gint references; /* to the element, when it is idle */
} Rig;

static FlowTest *attach(GstElement *element, const char *pad, GstBus *bus, gboolean has_output) {
  FlowTest *test = g_new0(FlowTest, 1);
  test->harness = gst_harness_new_with_element(element, pad, has_output ? "src" : NULL);
  test->bus = gst_object_ref(bus);
  return test;
}

static Rig make_rig(const char *description, const char *first, const char *second) {
  Rig rig = {.element = flow_test_parse(description)};
  g_autoptr(GstBus) bus = gst_bus_new();
  gst_element_set_bus(rig.element, bus);
  gboolean is_zip = g_str_has_prefix(description, "flowzip");
  rig.first = attach(rig.element, is_zip ? "sink_0" : "sink", bus, TRUE);
  rig.second = attach(rig.element, is_zip ? "sink_1" : "table", bus, FALSE);
  flow_test_set_schema(rig.first, first);
  flow_test_set_schema(rig.second, second);
  gst_bus_set_flushing(bus, TRUE);
  gst_bus_set_flushing(bus, FALSE);
  rig.references = GST_OBJECT_REFCOUNT_VALUE(rig.element);
  return rig;
}

/* Work that the element has left to a thread of GStreamer's pool holds a reference. */
static void wait_for_references(GstElement *element, gint count) {
  while (GST_OBJECT_REFCOUNT_VALUE(element) > count)
    g_thread_yield();
}

static void clear_rig(Rig *rig) {
  g_clear_pointer(&rig->second, flow_test_free);
  flow_test_free(rig->first);
  gst_element_set_state(rig->element, GST_STATE_NULL);
  wait_for_references(rig->element, 1);
  gst_object_unref(rig->element);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Rig, clear_rig)

static void push(FlowTest *test, const char *rows) {
  assert_equals_int(flow_test_push(test, rows), GST_FLOW_OK);
}

static void send_event(FlowTest *test, GstEvent *event) {
  fail_unless(gst_harness_push_event(test->harness, event));
}

static void send_segment(FlowTest *test, GstClockTime start) {
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  segment.start = start;
  send_event(test, gst_event_new_segment(&segment));
}

static void start_again(FlowTest *test) {
  send_event(test, gst_event_new_stream_start("again"));
  send_segment(test, 0);
}

static void forget_events(FlowTest *test) {
  g_free(flow_test_events(test));
}

static char *output_fields(const Rig *rig) {
  g_autoptr(GstCaps) caps = gst_pad_get_current_caps(rig->first->harness->sinkpad);
  return flow_test_fields(caps);
}

/* Events */

GST_START_TEST(test_caps_come_before_rows_and_eos_after_every_input) {
  g_auto(Rig) rig = make_rig("flowzip", "x:i64", "s:string");
  assert_new_string(flow_test_events(rig.first), "stream-start caps segment");
  assert_new_string(output_fields(&rig), "x:i64, s:string");
  push(rig.first, "1;2;");
  send_event(rig.first, gst_event_new_eos());
  assert_new_string(flow_test_events(rig.first), "gap");
  push(rig.second, "a;");
  push(rig.second, "b;");
  assert_new_string(flow_test_pull(rig.first), "1,a;2,b;");
  assert_new_string(flow_test_events(rig.first), "");
  send_event(rig.second, gst_event_new_eos());
  assert_new_string(flow_test_events(rig.first), "eos");
}
GST_END_TEST

GST_START_TEST(test_timestamps_and_gaps_are_the_first_inputs_and_stay_in_order) {
  g_auto(Rig) rig = make_rig("flowzip", "x:i64", "y:i64");
  GstBuffer *buffer = flow_test_buffer("x:i64", "1;");
  GST_BUFFER_PTS(buffer) = 7;
  assert_equals_int(gst_harness_push(rig.first->harness, buffer), GST_FLOW_OK);
  forget_events(rig.first);
  send_event(rig.first, gst_event_new_gap(8, 1));
  send_event(rig.second, gst_event_new_gap(9, 1));
  assert_new_string(flow_test_events(rig.first), "");
  push(rig.second, "2;");
  g_autoptr(GstBuffer) result = gst_harness_pull(rig.first->harness);
  assert_equals_uint64(GST_BUFFER_PTS(result), 7);
  assert_new_string(flow_test_events(rig.first), "gap");
}
GST_END_TEST

GST_START_TEST(test_a_gap_follows_a_segment_even_if_the_first_input_has_sent_none) {
  g_auto(Rig) rig = make_rig("flowzip", "x:i64", "y:i64");
  send_event(rig.first, gst_event_new_flush_start());
  send_event(rig.first, gst_event_new_flush_stop(TRUE));
  wait_for_references(rig.element, rig.references);
  forget_events(rig.first);
  push(rig.second, "2;");
  assert_new_string(flow_test_events(rig.first), "segment gap");
  send_segment(rig.first, 5);
  push(rig.first, "1;");
  assert_new_string(flow_test_events(rig.first), "segment");
  assert_new_string(flow_test_pull(rig.first), "1,2;");
}
GST_END_TEST

GST_START_TEST(test_new_caps_take_effect_at_their_row) {
  g_auto(Rig) rig = make_rig("flowzip", "x:i64", "y:i64");
  push(rig.second, "10;");
  flow_test_set_schema(rig.second, "s:string");
  push(rig.second, "b;c;");
  assert_new_string(output_fields(&rig), "x:i64, y:i64");
  push(rig.first, "1;2;");
  flow_test_set_schema(rig.first, "x:f64");
  push(rig.first, "3.5;");
  assert_new_string(flow_test_pull(rig.first), "1,10;2,b;3.5,c;");
  assert_new_string(output_fields(&rig), "x:f64, s:string");
}
GST_END_TEST

GST_START_TEST(test_new_caps_wait_for_the_rest_of_a_buffer_when_another_input_changes) {
  g_auto(Rig) rig = make_rig("flowzip", "x:i64", "y:i64");
  push(rig.first, "1;2;");
  flow_test_set_schema(rig.first, "x:f64");
  push(rig.first, "3.5;");
  push(rig.second, "10;");
  flow_test_set_schema(rig.second, "s:string");
  push(rig.second, "b;c;");
  assert_new_string(flow_test_pull(rig.first), "1,10;2,b;3.5,c;");
}
GST_END_TEST

GST_START_TEST(test_a_join_keeps_its_table_over_new_caps_a_flush_and_eos) {
  g_auto(Rig) rig = make_rig("flowjoin on=k", "k:i64", "k:i64, s:string");
  push(rig.first, "2;3;");
  push(rig.second, "2,b;");
  push(rig.second, "1,a;");
  assert_new_string(flow_test_pull(rig.first), "");
  send_event(rig.second, gst_event_new_eos());
  assert_new_string(flow_test_pull(rig.first), "2,b;");
  flow_test_set_schema(rig.first, "k:f64");
  push(rig.first, "1;1.5;");
  flow_test_flush(rig.first);
  push(rig.first, "2;");
  assert_new_string(flow_test_finish(rig.first), "1.0,a;2.0,b;");
  forget_events(rig.first);
  start_again(rig.first);
  push(rig.first, "1;");
  assert_new_string(flow_test_finish(rig.first), "1.0,a;");
  assert_new_string(flow_test_events(rig.first), "stream-start segment eos");
}
GST_END_TEST

GST_START_TEST(test_another_table_replaces_the_first) {
  g_auto(Rig) rig = make_rig("flowjoin on=k", "k:i64", "k:i64, s:string");
  push(rig.second, "1,old;");
  send_event(rig.second, gst_event_new_eos());
  push(rig.first, "1;");
  start_again(rig.second);
  push(rig.first, "1;");
  push(rig.second, "1,new;");
  send_event(rig.second, gst_event_new_eos());
  assert_new_string(flow_test_pull(rig.first), "1,old;1,new;");
}
GST_END_TEST

GST_START_TEST(test_another_stream_follows_eos) {
  g_auto(Rig) rig = make_rig("flowzip length=shortest", "x:i64", "y:i64");
  push(rig.first, "1;");
  push(rig.second, "10;11;");
  assert_new_string(flow_test_finish(rig.first), "1,10;");
  assert_equals_int(flow_test_push(rig.second, "12;"), GST_FLOW_EOS);
  start_again(rig.first);
  push(rig.first, "2;");
  assert_equals_int(flow_test_push(rig.second, "13;"), GST_FLOW_EOS);
  send_event(rig.second, gst_event_new_eos());
  start_again(rig.second);
  push(rig.second, "20;");
  assert_new_string(flow_test_finish(rig.first), "2,20;");
  assert_new_string(flow_test_events(rig.first), "stream-start caps segment gap eos stream-start segment gap eos");
}
GST_END_TEST

/* They are 2 by 2. */
static void push_frames(FlowTest *test, const char *rows) {
  FlowBatch *frames = flow_test_batch("x:i64", rows);
  frames->schema->width = frames->schema->height = 2;
  gst_harness_set_src_caps(test->harness, flow_caps_from_schema(frames->schema));
  assert_equals_int(gst_harness_push(test->harness, flow_buffer_replace_batch(NULL, frames, NULL)), GST_FLOW_OK);
}

GST_START_TEST(test_the_shortest_input_leaves_no_part_of_a_frame) {
  g_auto(Rig) rig = make_rig("flowzip length=shortest", "x:i64", "s:string");
  push_frames(rig.first, "1;2;3;4;5;6;7;8;");
  push(rig.second, "a;b;c;");
  push(rig.second, "d;e;");
  assert_new_string(flow_test_pull(rig.first), "");
  send_event(rig.second, gst_event_new_eos());
  assert_new_string(flow_test_pull(rig.first), "1,a;2,b;3,c;4,d;");
  g_autofree char *events = flow_test_events(rig.first);
  fail_unless(g_str_has_suffix(events, "eos"));
}
GST_END_TEST

GST_START_TEST(test_frames_stay_whole) {
  g_auto(Rig) rig = make_rig("flowzip", "x:i64", "s:string");
  push_frames(rig.first, "1;2;3;4;");
  push(rig.second, "a;");
  push(rig.second, "null;b;");
  push(rig.second, "a;z;");
  g_autoptr(GstBuffer) result = gst_harness_pull(rig.first->harness);
  assert_new_string(flow_test_rows(flow_buffer_get_batch(result)), "1,a;2,null;3,b;4,a;");
  assert_equals_int(flow_buffer_get_batch(result)->schema->width, 2);
}
GST_END_TEST

/* Flushes and seeks */

GST_START_TEST(test_inputs_that_flush_together_flush_downstream_once) {
  g_auto(Rig) rig = make_rig("flowzip", "x:i64", "y:i64");
  push(rig.second, "10;");
  push(rig.second, "11;");
  forget_events(rig.first);
  send_event(rig.second, gst_event_new_flush_start());
  send_event(rig.first, gst_event_new_flush_start());
  send_event(rig.first, gst_event_new_flush_stop(TRUE));
  send_segment(rig.first, 0);
  push(rig.first, "1;");
  assert_new_string(flow_test_events(rig.first), "flush-start");
  send_event(rig.second, gst_event_new_flush_stop(TRUE));
  send_segment(rig.second, 0);
  push(rig.second, "20;");
  assert_new_string(flow_test_pull(rig.first), "1,20;");
  assert_new_string(flow_test_events(rig.first), "flush-stop segment gap");
}
GST_END_TEST

GST_START_TEST(test_a_flush_of_one_input_keeps_the_others_rows_and_segment) {
  g_auto(Rig) rig = make_rig("flowzip", "x:i64", "y:i64");
  send_segment(rig.first, 5);
  push(rig.first, "1;");
  flow_test_flush(rig.second);
  push(rig.second, "10;");
  assert_new_string(flow_test_pull(rig.first), "1,10;");
  g_autoptr(GstEvent) event = gst_pad_get_sticky_event(rig.first->harness->sinkpad, GST_EVENT_SEGMENT, 0);
  const GstSegment *segment = NULL;
  gst_event_parse_segment(event, &segment);
  assert_equals_uint64(segment->start, 5);
}
GST_END_TEST

GST_START_TEST(test_eos_comes_again_after_a_flush_of_another_input) {
  g_auto(Rig) rig = make_rig("flowzip", "x:i64", "y:i64");
  send_event(rig.first, gst_event_new_eos());
  send_event(rig.second, gst_event_new_eos());
  forget_events(rig.first);
  flow_test_flush(rig.second);
  assert_new_string(flow_test_events(rig.first), "flush-start flush-stop eos");
}
GST_END_TEST

GST_START_TEST(test_an_error_ends_every_input_until_a_flush) {
  g_auto(Rig) rig = make_rig("flowzip", "x:i64", "y:i64");
  push(rig.first, "1;");
  forget_events(rig.first);
  send_event(rig.second, gst_event_new_eos());
  assert_equals_int(flow_test_push(rig.first, "2;"), GST_FLOW_FLUSHING);
  send_event(rig.first, gst_event_new_eos());
  g_autofree char *error = flow_test_take_error(rig.first);
  assert_contains(error, "'sink_0' has more rows");
  assert_new_string(flow_test_events(rig.first), "");
  flow_test_flush(rig.first);
  flow_test_flush(rig.second);
  push(rig.first, "3;");
  push(rig.second, "30;");
  assert_new_string(flow_test_pull(rig.first), "3,30;");
}
GST_END_TEST

/* A source that answers a seek with the row 100 before it returns, as a quick thread might. */
static gboolean seek_to_100(GstPad *pad, G_GNUC_UNUSED GstObject *parent, GstEvent *event) {
  gboolean is_seek = GST_EVENT_TYPE(event) == GST_EVENT_SEEK;
  gst_event_unref(event);
  if (is_seek) {
    flow_test_flush(pad->eventdata);
    push(pad->eventdata, "100;");
  }
  return TRUE;
}

static gboolean refuse(G_GNUC_UNUSED GstPad *pad, G_GNUC_UNUSED GstObject *parent, GstEvent *event) {
  gst_event_unref(event);
  return FALSE;
}

static gboolean seek(const Rig *rig, GstPadEventFunction first, GstPadEventFunction second) {
  gst_pad_set_event_function_full(rig->first->harness->srcpad, first, rig->first, NULL);
  gst_pad_set_event_function_full(rig->second->harness->srcpad, second, rig->second, NULL);
  forget_events(rig->first);
  return gst_harness_push_upstream_event(
      rig->first->harness,
      gst_event_new_seek(1, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, GST_SEEK_TYPE_SET, 0, GST_SEEK_TYPE_NONE, 0));
}

GST_START_TEST(test_a_seek_never_pairs_new_rows_with_old) {
  g_auto(Rig) rig = make_rig("flowzip", "x:i64", "y:i64");
  push(rig.second, "10;");
  fail_unless(seek(&rig, seek_to_100, seek_to_100));
  wait_for_references(rig.element, rig.references);
  assert_new_string(flow_test_pull(rig.first), "100,100;");
  assert_new_string(flow_test_events(rig.first), "flush-start flush-stop segment");
}
GST_END_TEST

GST_START_TEST(test_a_seek_that_is_refused) {
  g_auto(Rig) rig = make_rig("flowzip", "x:i64", "y:i64");
  push(rig.second, "10;11;");
  fail_if(seek(&rig, refuse, seek_to_100));
  wait_for_references(rig.element, rig.references);
  push(rig.first, "1;");
  fail_if(seek(&rig, seek_to_100, refuse));
  assert_new_string(flow_test_pull(rig.first), "1,10;");
  g_autofree char *error = flow_test_take_error(rig.first);
  assert_contains(error, "'sink_1' cannot seek");
}
GST_END_TEST

static gboolean seek_without_flush(const Rig *rig) {
  return gst_harness_push_upstream_event(
      rig->first->harness,
      gst_event_new_seek(1, GST_FORMAT_TIME, GST_SEEK_FLAG_NONE, GST_SEEK_TYPE_SET, 0, GST_SEEK_TYPE_NONE, 0));
}

GST_START_TEST(test_only_a_single_input_may_seek_without_a_flush) {
  g_auto(Rig) zip = make_rig("flowzip", "x:i64", "y:i64");
  fail_if(seek_without_flush(&zip));
  g_auto(Rig) join = make_rig("flowjoin on=k", "k:i64", "k:i64");
  fail_unless(seek_without_flush(&join));
}
GST_END_TEST

GST_START_TEST(test_a_table_is_not_asked_to_seek) {
  g_auto(Rig) rig = make_rig("flowjoin on=k", "k:i64", "k:i64, s:string");
  push(rig.second, "100,a;");
  send_event(rig.second, gst_event_new_eos());
  fail_unless(seek(&rig, seek_to_100, refuse));
  wait_for_references(rig.element, rig.references);
  assert_new_string(flow_test_pull(rig.first), "100,a;");
}
GST_END_TEST

/* Threads that wait */

/* One buffer is being used, four wait, and the thread waits with the next. */
enum { BUFFERS_UNTIL_BLOCKED = 6, RUNNER_BUFFERS = 20 };

typedef struct {
  FlowTest *test;
  GThread *thread;
  gint n_begun;
  GstFlowReturn flow;
} Runner;

static GstPadProbeReturn count_buffer(G_GNUC_UNUSED GstPad *pad, G_GNUC_UNUSED GstPadProbeInfo *info, gpointer count) {
  g_atomic_int_inc((gint *)count);
  return GST_PAD_PROBE_OK;
}

static gpointer run(gpointer data) {
  Runner *runner = data;
  for (guint i = 0; i < RUNNER_BUFFERS && runner->flow == GST_FLOW_OK; i++)
    runner->flow = flow_test_push(runner->test, "1;");
  return NULL;
}

static void run_until_blocked(Runner *runner, FlowTest *test) {
  *runner = (Runner){.test = test};
  g_autoptr(GstPad) pad = gst_pad_get_peer(test->harness->srcpad);
  gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, count_buffer, &runner->n_begun, NULL);
  runner->thread = g_thread_new("runner", run, runner);
  while (g_atomic_int_get(&runner->n_begun) < BUFFERS_UNTIL_BLOCKED)
    g_thread_yield();
  /* Gives a thread that is wrongly not held back the chance to show it. */
  g_usleep(20 * G_TIME_SPAN_MILLISECOND);
  assert_equals_int(g_atomic_int_get(&runner->n_begun), BUFFERS_UNTIL_BLOCKED);
}

static GstFlowReturn await(Runner *runner) {
  g_thread_join(runner->thread);
  return runner->flow;
}

GST_START_TEST(test_an_input_that_runs_ahead_waits_for_the_other) {
  g_auto(Rig) rig = make_rig("flowzip", "x:i64", "y:i64");
  Runner runner;
  run_until_blocked(&runner, rig.first);
  for (guint i = 0; i < RUNNER_BUFFERS; i++)
    push(rig.second, "2;");
  assert_equals_int(await(&runner), GST_FLOW_OK);
  assert_equals_int(gst_harness_buffers_received(rig.first->harness), RUNNER_BUFFERS);
}
GST_END_TEST

GST_START_TEST(test_a_thread_that_waits_is_freed_by_a_stop) {
  g_auto(Rig) rig = make_rig("flowzip", "x:i64", "y:i64");
  Runner runner;
  run_until_blocked(&runner, rig.first);
  assert_equals_int(gst_element_set_state(rig.element, GST_STATE_PAUSED), GST_STATE_CHANGE_SUCCESS);
  assert_equals_int(gst_element_set_state(rig.element, GST_STATE_READY), GST_STATE_CHANGE_SUCCESS);
  assert_equals_int(await(&runner), GST_FLOW_FLUSHING);
  gst_element_set_state(rig.element, GST_STATE_PLAYING);
}
GST_END_TEST

GST_START_TEST(test_a_thread_that_waits_is_freed_by_a_flush) {
  g_auto(Rig) rig = make_rig("flowzip", "x:i64", "y:i64");
  Runner runner;
  run_until_blocked(&runner, rig.first);
  send_event(rig.first, gst_event_new_flush_start());
  assert_equals_int(await(&runner), GST_FLOW_FLUSHING);
  send_event(rig.first, gst_event_new_flush_stop(TRUE));
  send_segment(rig.first, 0);
  push(rig.first, "5;");
  push(rig.second, "6;");
  assert_new_string(flow_test_pull(rig.first), "5,6;");
}
GST_END_TEST

GST_START_TEST(test_a_thread_that_waits_is_freed_by_an_error) {
  g_auto(Rig) rig = make_rig("flowzip", "x:i64", "y:i64");
  Runner runner;
  run_until_blocked(&runner, rig.first);
  send_event(rig.second, gst_event_new_eos());
  assert_equals_int(await(&runner), GST_FLOW_FLUSHING);
  g_autofree char *error = flow_test_take_error(rig.first);
  assert_contains(error, "has more rows");
}
GST_END_TEST

GST_START_TEST(test_a_thread_that_waits_is_freed_when_the_other_pad_is_released) {
  g_auto(Rig) rig = make_rig("flowzip", "x:i64", "y:i64");
  Runner runner;
  run_until_blocked(&runner, rig.first);
  g_autoptr(GstPad) pad = gst_element_get_static_pad(rig.element, "sink_1");
  gst_element_release_request_pad(rig.element, pad);
  assert_equals_int(await(&runner), GST_FLOW_OK);
  assert_equals_int(gst_harness_buffers_received(rig.first->harness), RUNNER_BUFFERS);
  assert_new_string(output_fields(&rig), "x:i64");
}
GST_END_TEST

/* Pads, queries and whole pipelines */

GST_START_TEST(test_a_pad_that_is_added_while_playing) {
  g_auto(Rig) rig = make_rig("flowzip", "x:i64", "y:i64");
  push(rig.first, "1;2;");
  push(rig.second, "10;");
  g_autoptr(FlowTest) third = attach(rig.element, "sink_7", rig.first->bus, FALSE);
  flow_test_set_schema(third, "s:string");
  push(rig.second, "20;");
  push(third, "a;");
  assert_new_string(flow_test_pull(rig.first), "1,10;2,20,a;");
}
GST_END_TEST

GST_START_TEST(test_a_zip_with_no_inputs_says_that_it_waits) {
  g_autoptr(GstElement) element = flow_test_parse("flowzip");
  g_autoptr(GstBus) bus = gst_bus_new();
  gst_element_set_bus(element, bus);
  assert_equals_int(gst_element_set_state(element, GST_STATE_PAUSED), GST_STATE_CHANGE_SUCCESS);
  g_autoptr(GstMessage) warning = gst_bus_pop_filtered(bus, GST_MESSAGE_WARNING);
  fail_unless(warning != NULL);
  gst_bus_set_flushing(bus, TRUE);
  gst_element_set_state(element, GST_STATE_NULL);
}
GST_END_TEST

GST_START_TEST(test_latency_is_the_slowest_inputs) {
  g_auto(Rig) rig = make_rig("flowzip", "x:i64", "y:i64");
  gst_harness_set_upstream_latency(rig.first->harness, 10);
  gst_harness_set_upstream_latency(rig.second->harness, 30);
  assert_equals_uint64(gst_harness_query_latency(rig.first->harness), 30);
}
GST_END_TEST

GST_START_TEST(test_a_paused_diamond_prerolls_and_answers_for_its_first_input) {
  g_autoptr(GstElement) pipeline = flow_test_parse(
      "flowsweepsrc axes=\"y = range(500)\" ! z.sink_2  flowsweepsrc axes=\"x = range(300)\" batch-rows=1 ! tee name=t "
      "t. ! queue ! fakesink  t. ! queue ! z.sink_0  t. ! queue ! flowreduce by=\"k = -x\" ! z.sink_1 "
      "flowzip name=z length=shortest ! fakesink");
  gst_element_set_state(pipeline, GST_STATE_PAUSED);
  assert_equals_int(gst_element_get_state(pipeline, NULL, NULL, 120 * GST_SECOND), GST_STATE_CHANGE_SUCCESS);
  g_autoptr(GstElement) zip = gst_bin_get_by_name(GST_BIN(pipeline), "z");
  gint64 duration = 0;
  fail_unless(gst_element_query_duration(zip, GST_FORMAT_DEFAULT, &duration));
  assert_equals_int64(duration, 300);
  gst_element_set_state(pipeline, GST_STATE_NULL);
}
GST_END_TEST

GST_START_TEST(test_a_diamond_through_bins_plays_twice) {
  g_autoptr(GstElement) pipeline = flow_test_parse(
      "flowsweepsrc axes=\"x = range(8)\" batch-rows=1 ! tee name=t  t. ! ( identity ! queue ) ! z.sink_0 "
      "t. ! ( flowreduce by=x expr=\"y = max(-x)\" ) ! z.sink_1  flowzip name=z ! fakesink name=out");
  for (guint i = 0; i < 2; i++) {
    g_autoptr(FlowOutcome) outcome = flow_test_play(pipeline);
    fail_unless(outcome->has_ended);
    assert_equals_string(outcome->rows->str, "0,0;1,-1;2,-2;3,-3;4,-4;5,-5;6,-6;7,-7;");
  }
}
GST_END_TEST

static Suite *junction_suite(void) {
  Suite *suite = suite_create("junction");
  TCase *tests = tcase_create("general");
  suite_add_tcase(suite, tests);
  tcase_add_test(tests, test_caps_come_before_rows_and_eos_after_every_input);
  tcase_add_test(tests, test_timestamps_and_gaps_are_the_first_inputs_and_stay_in_order);
  tcase_add_test(tests, test_a_gap_follows_a_segment_even_if_the_first_input_has_sent_none);
  tcase_add_test(tests, test_new_caps_take_effect_at_their_row);
  tcase_add_test(tests, test_new_caps_wait_for_the_rest_of_a_buffer_when_another_input_changes);
  tcase_add_test(tests, test_a_join_keeps_its_table_over_new_caps_a_flush_and_eos);
  tcase_add_test(tests, test_another_table_replaces_the_first);
  tcase_add_test(tests, test_another_stream_follows_eos);
  tcase_add_test(tests, test_the_shortest_input_leaves_no_part_of_a_frame);
  tcase_add_test(tests, test_frames_stay_whole);
  tcase_add_test(tests, test_inputs_that_flush_together_flush_downstream_once);
  tcase_add_test(tests, test_a_flush_of_one_input_keeps_the_others_rows_and_segment);
  tcase_add_test(tests, test_eos_comes_again_after_a_flush_of_another_input);
  tcase_add_test(tests, test_an_error_ends_every_input_until_a_flush);
  tcase_add_test(tests, test_a_seek_never_pairs_new_rows_with_old);
  tcase_add_test(tests, test_a_seek_that_is_refused);
  tcase_add_test(tests, test_only_a_single_input_may_seek_without_a_flush);
  tcase_add_test(tests, test_a_table_is_not_asked_to_seek);
  tcase_add_test(tests, test_an_input_that_runs_ahead_waits_for_the_other);
  tcase_add_test(tests, test_a_thread_that_waits_is_freed_by_a_stop);
  tcase_add_test(tests, test_a_thread_that_waits_is_freed_by_a_flush);
  tcase_add_test(tests, test_a_thread_that_waits_is_freed_by_an_error);
  tcase_add_test(tests, test_a_thread_that_waits_is_freed_when_the_other_pad_is_released);
  tcase_add_test(tests, test_a_pad_that_is_added_while_playing);
  tcase_add_test(tests, test_a_zip_with_no_inputs_says_that_it_waits);
  tcase_add_test(tests, test_latency_is_the_slowest_inputs);
  tcase_add_test(tests, test_a_paused_diamond_prerolls_and_answers_for_its_first_input);
  tcase_add_test(tests, test_a_diamond_through_bins_plays_twice);
  return suite;
}

GST_CHECK_MAIN(junction)
