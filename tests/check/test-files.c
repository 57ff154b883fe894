/* flowfilesrc and flowfilesink. Each test runs in an empty folder of its own. */
#include "tests/check/helpers.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <poll.h>
#include <sys/stat.h>

#define SWEEP "flowsweepsrc axes=\"i = range(3)\""

static char *home, *folder;

static void enter_folder(void) {
  home = g_get_current_dir();
  folder = g_dir_make_tmp("flow-test-XXXXXX", NULL);
  fail_unless(folder && g_chdir(folder) == 0);
}

static void leave_folder(void) {
  g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
  for (const char *name = g_dir_read_name(entries); name; name = g_dir_read_name(entries))
    fail_unless(g_remove(name) == 0);
  fail_unless(g_chdir(home) == 0 && g_rmdir(folder) == 0);
  g_free(home);
  g_free(folder);
}

static int count_files(void) {
  g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
  int count = 0;
  while (g_dir_read_name(entries))
    count++;
  return count;
}

static void put(const char *name, const char *text) {
  fail_unless(g_file_set_contents(name, text, -1, NULL));
}

static char *get(const char *name) {
  char *text = NULL;
  fail_unless(g_file_get_contents(name, &text, NULL, NULL));
  return text;
}

GST_START_TEST(reads_in_batches_and_again) {
  put("in.csv", "x\n1\n2\n3\n4\n5.5\n");
  g_autoptr(GstElement) pipeline =
      flow_test_parse("flowfilesrc location=in.csv batch-rows=2 ! flowmap expr=\"r = row()\" ! fakesink name=out");
  for (int run = 0; run < 2; run++) {
    g_autoptr(FlowOutcome) outcome = flow_test_play(pipeline);
    assert_equals_string(outcome->rows->str, "1.0,0;2.0,1;3.0,2;4.0,3;5.5,4;");
    assert_equals_int(outcome->n_buffers, 3);
  }
}
GST_END_TEST;

GST_START_TEST(progress_is_in_bytes) {
  put("in.csv", "x\n1\n2\n");
  g_autoptr(GstElement) pipeline = flow_test_parse("flowfilesrc name=in location=in.csv ! fakesink");
  g_autoptr(GstElement) source = gst_bin_get_by_name(GST_BIN(pipeline), "in");
  gst_element_set_state(pipeline, GST_STATE_PAUSED);
  assert_equals_int(gst_element_get_state(pipeline, NULL, NULL, GST_CLOCK_TIME_NONE), GST_STATE_CHANGE_SUCCESS);
  gint64 position = 0;
  gint64 duration = 0;
  fail_unless(gst_element_query_position(source, GST_FORMAT_BYTES, &position) && position == 6);
  fail_unless(gst_element_query_duration(source, GST_FORMAT_BYTES, &duration) && duration == 6);
  gst_element_set_state(pipeline, GST_STATE_NULL);
}
GST_END_TEST;

GST_START_TEST(formats_follow_extensions) {
  put("in.TSV", "a\tb\n1\tx,y\n");
  flow_test_assert_rows("flowfilesrc location=in.TSV ! flowfilesink location=out", "");
  assert_new_string(get("out"), "a,b\n1,\"x,y\"\n");
  flow_test_assert_rows("flowfilesrc location=out ! flowfilesink location=out.json format=tsv", "");
  assert_new_string(get("out.json"), "a\tb\n1\tx,y\n");
}
GST_END_TEST;

GST_START_TEST(a_file_may_replace_itself) {
  put("a.csv", "x\n1\n2\n");
  flow_test_assert_rows("flowfilesrc location=a.csv ! flowfilter expr=\"x > 5\" ! flowfilesink location=a.csv", "");
  assert_new_string(get("a.csv"), "x\n");
  assert_equals_int(count_files(), 1);
}
GST_END_TEST;

GST_START_TEST(files_that_cannot_be_used) {
  put("empty.csv", "");
  fail_unless(symlink("loop", "loop") == 0);
  static const char *const cases[][2] = {
      {"flowfilesrc ! fakesink", "*Set location."},
      {"flowfilesrc location=missing.csv ! fakesink", "*Could not read missing.csv: No such file*"},
      {"flowfilesrc location=. ! fakesink", "*it is a folder*"},
      {"flowfilesrc location=empty.csv ! fakesink", "*empty.csv is empty*"},
      {"flowfilesrc location=empty.csv format=cvs ! fakesink", "*no format 'cvs'*csv, tsv*"},
      {"flowfilesrc location=*.csv.gz ! fakesink", "*No file matches *.csv.gz."},
      {SWEEP " ! flowfilesink", "*Set location."},
      {SWEEP " ! flowfilesink location=missing/a.csv", "*Could not write missing/a.csv: No such file*"},
      {SWEEP " ! flowfilesink location=.", "*Is a directory."},
      {SWEEP " ! flowfilesink location=loop", "*symbolic links."},
      {SWEEP " ! flowfilesink location=a.xlsx", "*.xlsx files are not supported*"},
      {SWEEP " ! flowfilesink location=a.csv separator=ab", "*separator must be*"},
  };
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++)
    flow_test_assert_fails(cases[i][0], cases[i][1]);
  assert_equals_int(count_files(), 2);
}
GST_END_TEST;

GST_START_TEST(an_error_leaves_the_earlier_file) {
  put("in.csv", "x\n1\n2\nthree\n");
  put("out.csv", "earlier");
  static const char *const sources[] = {"flowfilesrc location=in.csv", "filesrc location=in.csv ! flowcsvdec",
                                        "filesrc location=in.csv ! queue ! flowcsvdec"};
  for (gsize i = 0; i < G_N_ELEMENTS(sources); i++) {
    g_autofree char *description =
        g_strconcat(sources[i], " types=x:i64 batch-rows=1 ! tee name=t ! queue ! flowfilesink location=out.csv",
                    " t. ! flowfilesink location=new.csv", NULL);
    flow_test_assert_fails(description, "*line 4, column 1 ('x')*: 'three' is not a valid i64.");
    assert_new_string(get("out.csv"), "earlier");
    assert_equals_int(count_files(), 2);
  }
}
GST_END_TEST;

/* Pauses, resumes and stops a pipeline that is stuck on a FIFO; if `reader` is open, once it has bytes to read. */
static void stop_while_stuck(const char *description, int reader) {
  g_autoptr(GstElement) pipeline = flow_test_parse(description);
  fail_if(gst_element_set_state(pipeline, GST_STATE_PLAYING) == GST_STATE_CHANGE_FAILURE);
  struct pollfd request = {.fd = reader, .events = POLLIN};
  fail_unless(reader < 0 || poll(&request, 1, -1) == 1);
  g_usleep(100 * G_TIME_SPAN_MILLISECOND);
  for (int round = 0; round < 5; round++) {
    fail_if(gst_element_set_state(pipeline, GST_STATE_PAUSED) == GST_STATE_CHANGE_FAILURE);
    fail_if(gst_element_set_state(pipeline, GST_STATE_PLAYING) == GST_STATE_CHANGE_FAILURE);
    g_usleep(G_TIME_SPAN_MILLISECOND);
  }
  g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
  g_autoptr(GstMessage) end = gst_bus_pop_filtered(bus, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
  fail_unless(end == NULL);
  assert_equals_int(gst_element_set_state(pipeline, GST_STATE_NULL), GST_STATE_CHANGE_SUCCESS);
}

GST_START_TEST(a_fifo_does_not_prevent_a_stop) {
  static const char writer[] = "flowsweepsrc axes=\"i = range(1e9)\" ! flowfilesink location=fifo";
  fail_unless(mkfifo("fifo", S_IRUSR | S_IWUSR) == 0);
  stop_while_stuck("flowfilesrc location=fifo ! fakesink async=false", -1);
  stop_while_stuck(writer, -1);
  int reader = open("fifo", O_RDONLY | O_NONBLOCK);
  fail_unless(reader >= 0);
  stop_while_stuck(writer, reader);
  close(reader);
}
GST_END_TEST;

/* The last line is not whole, and the others are still being held back for their types. */
GST_START_TEST(a_forced_end_keeps_the_rows_so_far) {
  static const char *const cases[][2] = {{"x\n1\n2\n3", "x\n1\n2\n"}, {"x", "earlier"}};
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
    int ends[2];
    fail_unless(pipe(ends) == 0 && write(ends[1], cases[i][0], strlen(cases[i][0])) > 0);
    put("out.csv", "earlier");
    g_autofree char *description =
        g_strdup_printf("flowfilesrc location=/dev/fd/%d ! flowfilesink location=out.csv", ends[0]);
    g_autoptr(GstElement) pipeline = flow_test_parse(description);
    gst_element_set_state(pipeline, GST_STATE_PLAYING);
    for (struct pollfd request = {.fd = ends[0], .events = POLLIN}; poll(&request, 1, 0) > 0;)
      g_usleep(G_TIME_SPAN_MILLISECOND);
    fail_unless(gst_element_send_event(pipeline, gst_event_new_eos()));
    g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
    g_autoptr(GstMessage) end =
        gst_bus_timed_pop_filtered(bus, GST_CLOCK_TIME_NONE, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
    assert_equals_int(GST_MESSAGE_TYPE(end), GST_MESSAGE_EOS);
    gst_element_set_state(pipeline, GST_STATE_NULL);
    assert_new_string(get("out.csv"), cases[i][1]);
    fail_unless(close(ends[0]) == 0 && close(ends[1]) == 0);
  }
}
GST_END_TEST;

static Suite *files_suite(void) {
  Suite *suite = suite_create("files");
  TCase *tests = tcase_create("general");
  suite_add_tcase(suite, tests);
  tcase_add_checked_fixture(tests, enter_folder, leave_folder);
  tcase_add_test(tests, reads_in_batches_and_again);
  tcase_add_test(tests, progress_is_in_bytes);
  tcase_add_test(tests, formats_follow_extensions);
  tcase_add_test(tests, a_file_may_replace_itself);
  tcase_add_test(tests, files_that_cannot_be_used);
  tcase_add_test(tests, an_error_leaves_the_earlier_file);
  tcase_add_test(tests, a_fifo_does_not_prevent_a_stop);
  tcase_add_test(tests, a_forced_end_keeps_the_rows_so_far);
  return suite;
}

GST_CHECK_MAIN(files)
