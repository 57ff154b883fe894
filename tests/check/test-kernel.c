/* flowkernel as an element: timestamps, changes while playing, and files that change within one process. */
#include "common/batch/stats.h"
#include "tests/check/device-rig.h"
#include "tests/check/helpers.h"

#include <glib/gstdio.h>

#define SOURCE                                                                                                         \
  "#include \"bias.h\"\n"                                                                                              \
  "__global__ void f(long rows, const long *x, long *y, long gain) {\n"                                                \
  "  if (threadIdx.x < rows) y[threadIdx.x] = gain * x[threadIdx.x] + BIAS;\n"                                         \
  "}\n"

static char *folder, *source_path, *header_path;
static gint n_builds;

static void write_file(const char *path, const char *text) {
  fail_unless(g_file_set_contents(path, text, -1, NULL));
}

static void count_builds(const FlowStat *stat) {
  if ((stat->kind == FLOW_STAT_COMPILATION || stat->kind == FLOW_STAT_CACHE_LOAD) && g_str_equal(stat->kernel, "f"))
    g_atomic_int_inc(&n_builds);
}

static void make_files(void) {
  folder = g_dir_make_tmp("flow-kernel-XXXXXX", NULL);
  source_path = g_build_filename(folder, "kernel.cu", NULL);
  header_path = g_build_filename(folder, "bias.h", NULL);
  write_file(source_path, SOURCE);
  write_file(header_path, "#define BIAS 1");
  n_builds = 0;
  flow_stats_set_observer(count_builds);
}

static void remove_files(void) {
  flow_stats_set_observer(NULL);
  g_unlink(source_path);
  g_unlink(header_path);
  g_rmdir(folder);
  g_free(source_path);
  g_free(header_path);
  g_free(folder);
}

static FlowTest *start(const char *schema) {
  g_autofree char *description =
      g_strdup_printf("flowkernel location=\"%s\" function=f inputs=x outputs=y:i64 params=gain=10", source_path);
  return flow_test_new(description, schema);
}

GST_START_TEST(test_params_flushes_and_new_columns_compile_nothing) {
  if (!flow_test_has_gpu(__func__))
    return;
  g_autoptr(FlowTest) test = start("x:i64");
  assert_equals_int(n_builds, 1);
  flow_test_assert_turns(test, "1;null;", "1,11;null,null;");
  gst_harness_set(test->harness, "flowkernel", "params", "gain = 20", NULL);
  flow_test_assert_turns(test, "2;", "2,41;");
  /* The signature has no room for another parameter, so this change is refused. */
  gst_harness_set(test->harness, "flowkernel", "params", "other = 1", NULL);
  flow_test_assert_turns(test, "2;", "2,41;");
  flow_test_flush(test);
  flow_test_set_schema(test, "s:string, x:i64");
  GstBuffer *input = flow_test_buffer("s:string, x:i64", "a,3;");
  GST_BUFFER_PTS(input) = 5 * GST_SECOND;
  GST_BUFFER_DURATION(input) = GST_SECOND;
  g_autoptr(GstBuffer) output = gst_harness_push_and_pull(test->harness, input);
  assert_new_string(flow_test_rows(flow_buffer_get_batch(output)), "a,3,61;");
  assert_equals_uint64(GST_BUFFER_PTS(output), 5 * GST_SECOND);
  assert_equals_uint64(GST_BUFFER_DURATION(output), GST_SECOND);
  assert_equals_int(n_builds, 1);

  flow_test_set_schema(test, "x:f64");
  g_autofree char *error = flow_test_take_error(test);
  assert_contains(error, "const double *x");
}
GST_END_TEST

GST_START_TEST(test_files_are_read_when_the_element_starts) {
  if (!flow_test_has_gpu(__func__))
    return;
  g_autoptr(FlowTest) first = start("x:i64");
  write_file(header_path, "#define BIAS 2");
  g_autoptr(FlowTest) second = start("x:i64");
  write_file(source_path, "half an edit");
  flow_test_flush(first);
  flow_test_assert_turns(first, "1;", "1,11;");
  flow_test_assert_turns(second, "1;", "1,12;");
}
GST_END_TEST

GST_START_TEST(test_a_header_that_changes_before_caps_spoils_no_cache) {
  if (!flow_test_has_gpu(__func__))
    return;
  g_autoptr(FlowTest) overtaken = start(NULL);
  write_file(header_path, "#define BIAS 2");
  flow_test_set_schema(overtaken, "x:i64");
  g_autofree char *error = flow_test_take_error(overtaken);
  assert_contains(error, "includes has changed since the element started");
  write_file(header_path, "#define BIAS 1");
  g_autoptr(FlowTest) later = start("x:i64");
  flow_test_assert_turns(later, "1;", "1,11;");
}
GST_END_TEST

static Suite *kernel_suite(void) {
  Suite *suite = suite_create("kernel");
  TCase *tests = rig_test_case(suite, "general");
  tcase_add_checked_fixture(tests, make_files, remove_files);
  tcase_add_test(tests, test_params_flushes_and_new_columns_compile_nothing);
  tcase_add_test(tests, test_files_are_read_when_the_element_starts);
  tcase_add_test(tests, test_a_header_that_changes_before_caps_spoils_no_cache);
  return suite;
}

GST_CHECK_MAIN(kernel)
