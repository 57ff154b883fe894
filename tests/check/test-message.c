#include "tests/check/helpers.h"

#define ENDLESS "flowsweepsrc axes=\"i = range(1e12)\" ! flowmessage max-unread=10 ! fakesink async=false"

/* The structures of the element messages that are on the bus, one after another. */
static char *take_messages(GstBus *bus) {
  GString *text = g_string_new(NULL);
  for (;;) {
    g_autoptr(GstMessage) message = gst_bus_pop_filtered(bus, GST_MESSAGE_ELEMENT);
    if (!message)
      return g_string_free(text, FALSE);
    g_autofree char *structure = gst_structure_to_string(gst_message_get_structure(message));
    g_string_append(text, structure);
  }
}

GST_START_TEST(a_field_for_each_value) {
  static const char *const cases[][3] = {
      {"b:bool, s:string", "true,hi;null,there;null,null;",
       "flowmessage, b=(boolean)true, s=(string)hi;flowmessage, s=(string)there;flowmessage;"},
      {"a:i8, b:i16, c:i32, d:i64", "-128,-2,-3,-9223372036854775808;",
       "flowmessage, a=(int)-128, b=(int)-2, c=(int)-3, d=(gint64)-9223372036854775808;"},
      {"a:u8, b:u16, c:u32, d:u64", "255,2,4294967295,18446744073709551615;",
       "flowmessage, a=(uint)255, b=(uint)2, c=(uint)4294967295, d=(guint64)18446744073709551615;"},
      {"x:f32, y:f64, t:timestamp", "0.5,inf,1969-12-31 23:59:59.999999999;",
       "flowmessage, x=(float)0.5, y=(double)inf, t=(gint64)-1;"},
      {"'1 (%s)':string", "a\xff;", "flowmessage, 1 (%s)=(string)\"a\\357\\277\\275\";"},
  };
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(FlowTest) test = flow_test_new("flowmessage", cases[i][0]);
    assert_equals_int(flow_test_push(test, cases[i][1]), GST_FLOW_OK);
    assert_new_string(take_messages(test->bus), cases[i][2]);
  }
}
GST_END_TEST;

GST_START_TEST(dropped_rows_are_not_posted) {
  g_autoptr(FlowTest) test = flow_test_new("flowfilter expr=\"x > 1\" ! flowmessage ! flowmap expr=r=row()", "x:i32");
  flow_test_assert_turns(test, "1;2;0;3;", "2,1;3,3;");
  assert_new_string(take_messages(test->bus), "flowmessage, x=(int)2;flowmessage, x=(int)3;");
}
GST_END_TEST;

/* Returns the buffer, borrowed. */
static GstBuffer *push_timed(FlowTest *test, const char *rows) {
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  segment.start = 100;
  segment.time = 1000;
  segment.base = 5000;
  fail_unless(gst_harness_push_event(test->harness, gst_event_new_segment(&segment)));
  GstBuffer *buffer = flow_test_buffer(test->schema, rows);
  GST_BUFFER_PTS(buffer) = 130;
  GST_BUFFER_DURATION(buffer) = 7;
  assert_equals_int(gst_harness_push(test->harness, buffer), GST_FLOW_OK);
  return buffer;
}

GST_START_TEST(times_and_the_same_buffer) {
  g_autoptr(FlowTest) test = flow_test_new("flowmessage", "x:i8");
  GstBuffer *input = push_timed(test, "1;");
  assert_new_string(take_messages(test->bus), "flowmessage, timestamp=(guint64)130, stream-time=(guint64)1030, "
                                              "running-time=(guint64)5030, duration=(guint64)7, x=(int)1;");
  g_autoptr(GstBuffer) output = gst_harness_pull(test->harness);
  fail_unless(output == input);
  fail_unless(flow_buffer_get_batch(output)->device == flow_test_device());
  g_autoptr(GstCaps) before = gst_pad_get_current_caps(test->harness->srcpad);
  g_autoptr(GstCaps) after = gst_pad_get_current_caps(test->harness->sinkpad);
  fail_unless(gst_caps_is_equal(before, after));
}
GST_END_TEST;

GST_START_TEST(times_give_way_to_columns) {
  g_autoptr(FlowTest) test = flow_test_new("flowmessage", "timestamp:i8, 'buffer-timestamp':i8, duration:i8");
  push_timed(test, "1,2,null;");
  assert_new_string(take_messages(test->bus),
                    "flowmessage, buffer-buffer-timestamp=(guint64)130, stream-time=(guint64)1030, running-time="
                    "(guint64)5030, buffer-duration=(guint64)7, timestamp=(int)1, buffer-timestamp=(int)2;");
}
GST_END_TEST;

static GstMessage *await_row(GstBus *bus) {
  GstMessage *message = gst_bus_timed_pop_filtered(bus, 120 * GST_SECOND, GST_MESSAGE_ELEMENT | GST_MESSAGE_ERROR);
  fail_unless(message);
  return message;
}

GST_START_TEST(waits_for_the_reader_and_can_be_stopped) {
  g_autoptr(GstElement) pipeline = flow_test_parse(ENDLESS);
  g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
  gst_element_set_state(pipeline, GST_STATE_PLAYING);
  for (gint64 expected = 0, i = -1; expected < 50; expected++) {
    g_autoptr(GstMessage) message = await_row(bus);
    fail_unless(gst_structure_get_int64(gst_message_get_structure(message), "i", &i));
    assert_equals_int64(i, expected);
  }
  g_usleep(G_USEC_PER_SEC / 20);
  gst_element_set_state(pipeline, GST_STATE_READY);
  for (guint unread = 0;; unread++) {
    g_autoptr(GstMessage) message = gst_bus_pop_filtered(bus, GST_MESSAGE_ELEMENT | GST_MESSAGE_ERROR);
    if (!message)
      break;
    fail_unless(GST_MESSAGE_TYPE(message) == GST_MESSAGE_ELEMENT && unread < 10);
  }
  gst_element_set_state(pipeline, GST_STATE_NULL);
}
GST_END_TEST;

GST_START_TEST(a_bus_that_is_never_read) {
  g_autoptr(FlowTest) test = flow_test_new("flowmessage max-unread=2", "x:i8");
  fail_if(flow_test_push(test, "1;2;3;") == GST_FLOW_OK);
  g_autofree char *error = flow_test_take_error(test);
  assert_contains(error, "2 messages, one for each row, have lain unread");
  assert_new_string(flow_test_pull(test), "");
}
GST_END_TEST;

GST_START_TEST(mistakes) {
  flow_test_assert_fails("flowsweepsrc axes=\"i = range(2)\" ! flowmessage max-unread=0 ! fakesink",
                         "flowmessage*: max-unread must be*");
  flow_test_assert_fails("flowsweepsrc axes=\"i = range(2)\" ! flowreduce expr=count() ! flowmessage",
                         "*nothing is linked*");
}
GST_END_TEST;

static Suite *message_suite(void) {
  Suite *suite = suite_create("flowmessage");
  TCase *tests = tcase_create("general");
  suite_add_tcase(suite, tests);
  tcase_add_test(tests, a_field_for_each_value);
  tcase_add_test(tests, dropped_rows_are_not_posted);
  tcase_add_test(tests, times_and_the_same_buffer);
  tcase_add_test(tests, times_give_way_to_columns);
  tcase_add_test(tests, waits_for_the_reader_and_can_be_stopped);
  tcase_add_test(tests, a_bus_that_is_never_read);
  tcase_add_test(tests, mistakes);
  return suite;
}

GST_CHECK_MAIN(message)
