#include "tests/check/helpers.h"

#include <glib/gstdio.h>

static char *output_path;

/* The element takes its own copy of standard output as it starts, so ours is redirected only for that long. */
static FlowTest *new_printer(const char *description, const char *schema) {
  int saved = dup(STDOUT_FILENO);
  fflush(stdout);
  int file = g_file_open_tmp("flow-test-XXXXXX", &output_path, NULL);
  fail_unless(saved >= 0 && file >= 0 && dup2(file, STDOUT_FILENO) >= 0);
  FlowTest *test = flow_test_new(description, schema);
  fail_unless(dup2(saved, STDOUT_FILENO) >= 0);
  close(saved);
  close(file);
  return test;
}

static char *printed(void) {
  char *text = NULL;
  fail_unless(g_file_get_contents(output_path, &text, NULL, NULL));
  return text;
}

static char *finish(FlowTest *test) {
  fail_unless(gst_harness_push_event(test->harness, gst_event_new_eos()));
  flow_test_free(test);
  char *text = printed();
  g_unlink(output_path);
  g_clear_pointer(&output_path, g_free);
  return text;
}

GST_START_TEST(rows_are_printed_as_they_arrive) {
  FlowTest *test = new_printer("flowprint", "s:string, x:f32");
  flow_test_push(test, "abc,0.1;null,12;");
  assert_new_string(printed(), "s        x\nabc    0.1\nnull  12.0\n");
  flow_test_push(test, "wider,null;a,1;");
  assert_new_string(finish(test), "s        x\nabc    0.1\nnull  12.0\nwider  null\na       1.0\n");
}
GST_END_TEST;

GST_START_TEST(an_empty_stream_has_a_header) {
  assert_new_string(finish(new_printer("flowprint", "a:i64, 'b c':string")), "a  b c\n");
}
GST_END_TEST;

GST_START_TEST(max_rows_counts_across_batches) {
  static const char *const cases[][2] = {{"flowprint max-rows=3", "a\n1\n2\n3\n"}, {"flowprint max-rows=0", "a\n"}};
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
    FlowTest *test = new_printer(cases[i][0], "a:i64");
    flow_test_push(test, "1;2;");
    flow_test_push(test, "3;4;");
    assert_equals_int(flow_test_push(test, "5;"), GST_FLOW_OK);
    assert_new_string(finish(test), cases[i][1]);
  }
}
GST_END_TEST;

GST_START_TEST(new_columns_start_a_new_table) {
  FlowTest *test = new_printer("flowprint", "a:i64");
  flow_test_push(test, "1;");
  flow_test_set_schema(test, "b:bool");
  flow_test_push(test, "true;");
  assert_new_string(finish(test), "a\n1\n\nb\ntrue\n");
}
GST_END_TEST;

GST_START_TEST(text_cannot_drive_the_terminal) {
  FlowTest *test = new_printer("flowprint", "s:string");
  flow_test_push(test, "\x1B[2J\r\t\xC2\x9B\xFF\xC3\xA9;");
  assert_new_string(finish(test), "s\n\\x1B[2J\\r\\t\\xC2\\x9B\\xFF\xC3\xA9\n");
}
GST_END_TEST;

GST_START_TEST(bad_max_rows) {
  flow_test_assert_fails("flowsweepsrc axes=\"i = range(2)\" ! flowprint max-rows=-1", "flowprint*max-rows*");
  flow_test_assert_fails("flowsweepsrc axes=\"i = range(2)\" ! flowprint max-rows=2.5", "flowprint*max-rows*");
}
GST_END_TEST;

static Suite *print_suite(void) {
  Suite *suite = suite_create("flowprint");
  TCase *tests = tcase_create("general");
  suite_add_tcase(suite, tests);
  tcase_add_test(tests, rows_are_printed_as_they_arrive);
  tcase_add_test(tests, an_empty_stream_has_a_header);
  tcase_add_test(tests, max_rows_counts_across_batches);
  tcase_add_test(tests, new_columns_start_a_new_table);
  tcase_add_test(tests, text_cannot_drive_the_terminal);
  tcase_add_test(tests, bad_max_rows);
  return suite;
}

GST_CHECK_MAIN(print)
