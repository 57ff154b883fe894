/* Batch memory, caps, settings and the tracer, and how a pipeline fails. */
#include <glib/gstdio.h>
#include <sys/wait.h>

#include "kernels/cpu/cpu.h"
#include "tests/check/helpers.h"

#define SWEEP "flowsweepsrc axes=\"x = range(1000)\" batch-rows=100 "

/* Memory */

GST_START_TEST(test_copies_of_a_buffer_keep_its_batch) {
  g_autoptr(GstBuffer) buffer = flow_test_buffer("x:i64, s:string", "1,a;null,b;");
  fail_unless(gst_memory_is_type(gst_buffer_peek_memory(buffer, 0), FLOW_MEMORY_TYPE));
  GstBuffer *copies[] = {gst_buffer_copy(buffer), gst_buffer_copy_deep(buffer),
                         gst_buffer_copy_region(buffer, GST_BUFFER_COPY_ALL, 1, 3)};
  gst_clear_buffer(&buffer);
  for (gsize i = 0; i < G_N_ELEMENTS(copies); i++) {
    assert_new_string(flow_test_rows(flow_buffer_get_batch(copies[i])), "1,a;null,b;");
    gst_buffer_unref(copies[i]);
  }
}
GST_END_TEST

GST_START_TEST(test_other_buffers_have_no_batch) {
  g_autoptr(GstBuffer) empty = gst_buffer_new();
  g_autoptr(GstBuffer) bytes = gst_buffer_new_memdup("x\n1\n", 4);
  g_autoptr(GstBuffer) two = gst_buffer_append(flow_test_buffer("x:i64", "1;"), flow_test_buffer("x:i64", "2;"));
  fail_if(flow_buffer_get_batch(empty) || flow_buffer_get_batch(bytes) || flow_buffer_get_batch(two));
}
GST_END_TEST

static gsize size_of_buffer_that_keeps(gsize bytes) {
  static gint64 value;
  g_autoptr(FlowSchema) schema = flow_schema_from_string("x:i64", NULL);
  g_autoptr(FlowStorage) storage = flow_storage_wrap_host(&value, bytes, NULL, NULL);
  g_autoptr(FlowBatch) batch = flow_batch_new_stored(schema, flow_cpu_device(), &(FlowColumn){.values = storage}, 0, 0);
  g_autoptr(GstBuffer) buffer = flow_buffer_new(batch);
  return gst_buffer_get_size(buffer);
}

GST_START_TEST(test_size_is_what_a_queue_can_count) {
  assert_equals_uint64(size_of_buffer_that_keeps(0), 1);
  assert_equals_uint64(size_of_buffer_that_keeps(8), 8);
  assert_equals_uint64(size_of_buffer_that_keeps((gsize)1 << 32), 1 << 30);
}
GST_END_TEST

GST_START_TEST(test_a_buffer_is_reused_only_if_nothing_else_sees_it) {
  GstBuffer *buffer = flow_test_buffer("x:i64", "1;");
  GST_BUFFER_PTS(buffer) = 7;
  fail_unless(flow_buffer_replace_batch(buffer, flow_test_batch("x:i64", "2;"), NULL) == buffer);
  g_autoptr(GstBuffer) from_shared =
      flow_buffer_replace_batch(gst_buffer_ref(buffer), flow_test_batch("x:i64", "3;"), NULL);
  g_autoptr(GstBuffer) from_copy =
      flow_buffer_replace_batch(gst_buffer_copy(buffer), flow_test_batch("x:i64", "4;"), NULL);
  assert_new_string(flow_test_rows(flow_buffer_get_batch(buffer)), "2;");
  assert_new_string(flow_test_rows(flow_buffer_get_batch(from_shared)), "3;");
  assert_new_string(flow_test_rows(flow_buffer_get_batch(from_copy)), "4;");
  assert_equals_uint64(GST_BUFFER_PTS(from_shared), 7);
  gst_buffer_unref(buffer);
}
GST_END_TEST

GST_START_TEST(test_filesink_without_an_encoder_fails) {
  g_autofree char *path = NULL;
  g_close(g_file_open_tmp(NULL, &path, NULL), NULL);
  g_autofree char *pipeline = g_strdup_printf(SWEEP "! flowmap name=last ! queue ! filesink location=\"%s\"", path);
  /* filesink unmaps even what it could not map. */
  gst_check_add_log_filter("GStreamer", G_LOG_LEVEL_CRITICAL, g_regex_new("gst_memory_unmap", 0, 0, NULL), NULL, NULL,
                           NULL);
  g_autoptr(FlowOutcome) outcome = flow_test_run(pipeline);
  assert_contains(outcome->error, "last: ");
  assert_contains(outcome->error, "encoder such as flowcsvenc");
  gst_check_clear_log_filter();
  assert_equals_int(g_unlink(path), 0);
}
GST_END_TEST

/* Caps */

GST_START_TEST(test_caps_carry_a_schema_through_text) {
  g_autoptr(FlowSchema) schema = flow_schema_new();
  flow_schema_append(schema, "id", FLOW_TYPE_STRING);
  flow_schema_append(schema, "it's \"odd\", a:b; \\ é", FLOW_TYPE_F32);
  schema->width = 3;
  schema->height = 2;
  schema->sample_rate = 8000;
  g_autoptr(GstCaps) caps = flow_caps_from_schema(schema);
  g_autofree char *text = gst_caps_to_string(caps);
  g_autoptr(GstCaps) parsed = gst_caps_from_string(text);
  g_autoptr(FlowSchema) back = flow_caps_to_schema(parsed, NULL);
  fail_unless(back && flow_schema_equal(schema, back));
  assert_equals_int(back->width * back->height * back->sample_rate, 48000);
}
GST_END_TEST

GST_START_TEST(test_bad_caps_are_errors) {
  const char *cases[] = {"ANY",
                         "text/csv, schema=\"x:i64\"",
                         FLOW_CAPS,
                         FLOW_CAPS ", schema=3",
                         FLOW_CAPS ", schema=\"x:int\"",
                         FLOW_CAPS ", schema=\"x:i64, x:f32\"",
                         FLOW_CAPS ", schema=\"x:i64\", width=3",
                         FLOW_CAPS ", schema=\"x:i64\", width=-3, height=2",
                         FLOW_CAPS ", schema=\"x:i64\", rate=fast"};
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(GstCaps) caps = gst_caps_from_string(cases[i]);
    g_autoptr(GError) error = NULL;
    g_autoptr(FlowSchema) schema = flow_caps_to_schema(caps, &error);
    fail_unless(!schema && error, "%s was accepted", cases[i]);
  }
}
GST_END_TEST

GST_START_TEST(test_buffers_must_match_their_caps) {
  g_autoptr(FlowTest) test = flow_test_new("flowmap", "x:i64");
  fail_if(gst_harness_push(test->harness, flow_test_buffer("x:f32", "1;")) == GST_FLOW_OK);
  g_autofree char *error = flow_test_take_error(test);
  assert_contains(error, "x:f32 does not match");
}
GST_END_TEST

/* Settings */

GST_START_TEST(test_settings_read_back) {
  g_autoptr(GstElement) map = gst_object_ref_sink(gst_element_factory_make("flowmap", NULL));
  g_object_set(map, "expr", "y = 1", "fuse", FALSE, "device", "cpu", NULL);
  g_object_set(map, "device", NULL, NULL);
  g_autofree char *expr = NULL;
  g_autofree char *keep = NULL;
  g_autofree char *device = NULL;
  gboolean fuse = TRUE;
  g_object_get(map, "expr", &expr, "keep", &keep, "device", &device, "fuse", &fuse, NULL);
  assert_equals_string(expr, "y = 1");
  assert_equals_string(device, "auto");
  fail_if(keep || fuse);
}
GST_END_TEST

GST_START_TEST(test_bad_settings_fail_the_change_of_state) {
  const char *cases[] = {"flowsweepsrc name=bad",
                         "flowsweepsrc name=bad axes=\"x = range(\"",
                         SWEEP "name=bad batch-rows=0",
                         SWEEP "name=bad batch-rows=-5",
                         SWEEP "name=bad batch-rows=1.5",
                         SWEEP "name=bad batch-rows=1e30",
                         SWEEP "name=bad batch-rows=many",
                         SWEEP "name=bad device=gpu",
                         SWEEP "! flowmap name=bad expr=\"y = x +\"",
                         SWEEP "! flowmap name=bad keep=\"x,,\"",
                         SWEEP "! flowmap name=bad params=\"k =\"",
                         SWEEP "! flowmap name=bad device=cuda:x",
                         SWEEP "! flowfilter name=bad",
                         SWEEP "! flowfilter name=bad expr=\"x > 1, x < 3\"",
                         SWEEP "! flowreduce name=bad",
                         SWEEP "! flowreduce name=bad expr=\"sum(x\"",
                         SWEEP "! flowreduce name=bad by=\"x %\""};
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autofree char *description = g_strconcat(cases[i], " ! fakesink", NULL);
    g_autoptr(GstElement) pipeline = flow_test_parse(description);
    for (int attempt = 0; attempt < 2; attempt++) {
      g_autoptr(FlowOutcome) outcome = flow_test_play(pipeline);
      fail_unless(!outcome->has_started && outcome->n_errors == 1, "%s: %u errors", cases[i], outcome->n_errors);
      assert_contains(outcome->error, "bad: ");
    }
  }
}
GST_END_TEST

/* Failures while streaming */

GST_START_TEST(test_a_wrong_name_is_one_error_whatever_is_upstream) {
  const char *sources[] = {
      SWEEP,
      SWEEP "! queue",
      SWEEP "! flowmap ! queue ! identity",
      "flowsweepsrc axes=\"x = range(0)\" ! queue",
      "flowsweepsrc axes=\"x = range(1e12)\" batch-rows=10 ! tee name=t ! queue ! fakesink t. ! queue",
      "fakesrc sizetype=fixed ! queue ! " FLOW_CAPS ",schema=x:i64"};
  for (gsize i = 0; i < G_N_ELEMENTS(sources); i++) {
    g_autofree char *pipeline = g_strconcat(sources[i], " ! flowmap name=bad expr=\"y = xx\" ! fakesink", NULL);
    flow_test_assert_fails(pipeline, "bad: *xx*");
  }
}
GST_END_TEST

GST_START_TEST(test_bytes_without_a_decoder_fail) {
  flow_test_assert_fails("fakesrc sizetype=fixed ! flowmap name=bad ! fakesink", "bad: *decoder such as flowcsvdec*");
  flow_test_assert_fails("fakesrc sizetype=fixed ! queue ! flowreduce name=bad by=x ! fakesink", "bad: *decoder*");
}
GST_END_TEST

GST_START_TEST(test_refused_caps_fail_on_an_empty_stream) {
  flow_test_assert_fails("flowsweepsrc name=bad axes=\"x = range(0)\" ! " FLOW_CAPS ",schema=y:f32 ! fakesink",
                         "bad: *do not accept rows of x:i64*");
  flow_test_assert_fails("flowsweepsrc axes=\"x = range(0)\" ! flowmap name=bad ! queue ! " FLOW_CAPS
                         ",schema=y:f32 ! fakesink",
                         "bad: *do not accept rows of x:i64*");
}
GST_END_TEST

GST_START_TEST(test_a_result_with_nowhere_to_go_fails) {
  flow_test_assert_fails(SWEEP "! flowreduce name=bad expr=\"count()\"", "bad: *nothing is linked*");
}
GST_END_TEST

GST_START_TEST(test_a_failed_branch_does_not_end_the_others_early) {
  g_autoptr(FlowOutcome) outcome =
      flow_test_run(SWEEP "! tee name=t ! flowreduce expr=\"count()\" ! fakesink name=out "
                          "async=false t. ! identity error-after=3 ! fakesink async=false");
  fail_unless(outcome->n_errors > 0);
  assert_equals_string(outcome->rows->str, "");
}
GST_END_TEST

#define ENDLESS "flowsweepsrc axes=\"x = range(1e18)\" batch-rows=10 device=cpu "

GST_START_TEST(test_elements_that_give_nothing_for_long_can_be_paused) {
  static const char *const descriptions[] = {
      ENDLESS "! flowreduce expr=count() ! fakesink",
      ENDLESS "! flowjoin name=j on=x ! fakesink flowsweepsrc axes=\"x = [-1]\" ! j.table",
      /* As behind a tee, a sink that is still in its last preroll would otherwise hold up the other's next. */
      ENDLESS "! flowwindow name=w size=1e17 expr=count() ! queue ! fakesink w.late ! queue ! fakesink",
  };
  g_autoptr(GstElement) pipeline = flow_test_parse(descriptions[__i__]);
  for (int i = 0; i < 4; i++) {
    gst_element_set_state(pipeline, i % 2 ? GST_STATE_PAUSED : GST_STATE_PLAYING);
    assert_equals_int(gst_element_get_state(pipeline, NULL, NULL, 60 * GST_SECOND), GST_STATE_CHANGE_SUCCESS);
  }
  gst_element_set_state(pipeline, GST_STATE_NULL);
}
GST_END_TEST

GST_START_TEST(test_a_missing_gpu_is_an_error) {
  flow_test_assert_fails(SWEEP "name=bad device=cuda:99 ! fakesink", "bad: *");
  flow_test_assert_fails(SWEEP "! flowmap name=bad device=cuda:99 ! fakesink", "bad: *");
  flow_test_assert_fails("flowsweepsrc axes=\"x = range(0)\" ! flowmap name=bad device=cuda:99 ! fakesink", "bad: *");
}
GST_END_TEST

/* The error comes within a millisecond, often before gst-launch-1.0 is listening for it. */
GST_START_TEST(test_gst_launch_ends_with_a_failure_after_an_early_error) {
  for (int attempt = 0; attempt < 20; attempt++) {
    g_autofree char *report = NULL;
    gint status = 0;
    fail_unless(g_spawn_command_line_sync("timeout -s KILL 60 gst-launch-1.0 -q " SWEEP
                                          "device=cpu ! flowmap expr=y=nope ! fakesink",
                                          NULL, &report, &status, NULL));
    fail_unless(WIFEXITED(status) && (WEXITSTATUS(status) == 1 || WEXITSTATUS(status) == 255), "status %d", status);
    assert_contains(report, "flowmap0: There is no column 'nope'");
  }
}
GST_END_TEST

/* The tracer */

/* What gst-launch-1.0 prints to standard error under these tracers. */
static char *trace(const char *tracers, const char *debug, const char *description) {
  g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "GST_TRACERS", tracers, TRUE);
  environment = g_environ_setenv(environment, "GST_DEBUG", debug, TRUE);
  g_autofree char *command = g_strconcat("gst-launch-1.0 -q ", description, NULL);
  g_auto(GStrv) arguments = NULL;
  fail_unless(g_shell_parse_argv(command, NULL, &arguments, NULL));
  char *report = NULL;
  gint status = 0;
  fail_unless(g_spawn_sync(NULL, arguments, environment, G_SPAWN_SEARCH_PATH | G_SPAWN_STDOUT_TO_DEV_NULL, NULL, NULL,
                           NULL, &report, &status, NULL));
  fail_unless(status == 0, "%s failed: %s", command, report);
  return report;
}

static void assert_line(const char *report, const char *pattern, gboolean is_expected) {
  g_auto(GStrv) lines = g_strsplit(report, "\n", -1);
  gboolean is_found = FALSE;
  for (char **line = lines; *line; line++)
    is_found |= g_pattern_match_simple(pattern, *line);
  fail_unless(is_found == is_expected, "%s line '%s' in:\n%s", is_found ? "a" : "no", pattern, report);
}

#define CHAIN(options)                                                                                                 \
  SWEEP "! flowmap name=a expr=\"y = x * 2\" " options " ! queue ! flowfilter name=b expr=\"y > 5\" "                  \
        "! flowreduce name=c expr=\"sum(y)\" ! queue ! flowmap name=d device=cpu fuse=false expr=\"z = row() + 1\" ! " \
        "fakesink"

GST_START_TEST(test_tracer_shows_one_pass_for_each_buffer) {
  g_autofree char *report = trace("flowstats", "0", CHAIN(""));
  g_autofree char *device = g_strdup_printf("flowstats: device name=%s description=*", flow_test_device()->name);
  assert_line(report, device, TRUE);
  assert_line(report,
              "flowstats: kernel name=reduce elements=\"a ! b ! c\" * launches=10 launches-at-eos=0 rows=1000 *", TRUE);
  assert_line(report, "flowstats: kernel * elements=d device=cpu launches=0 launches-at-eos=1 rows=1 *", TRUE);
  assert_line(report, "flowstats: kernel * elements=a *", FALSE);
  fail_if(g_regex_match_simple(" (waits|downloaded-bytes)=[1-9]", report, 0, 0), "%s", report);
  if (!flow_test_device()->is_host)
    fail_unless(g_regex_match_simple("element name=d .* downloaded-bytes-at-eos=[1-9]", report, 0, 0), "%s", report);
}
GST_END_TEST

GST_START_TEST(test_tracer_shows_the_kernel_of_an_unfused_element) {
  g_autofree char *report = trace("flowstats", "0", CHAIN("fuse=false"));
  assert_line(report, "flowstats: kernel name=evaluate elements=a * launches=10 *", TRUE);
  assert_line(report, "flowstats: kernel name=reduce elements=\"b ! c\" * launches=10 *", TRUE);
  fail_if(g_regex_match_simple(" downloaded-bytes=[1-9]", report, 0, 0), "%s", report);
}
GST_END_TEST

GST_START_TEST(test_tracer_says_when_nothing_was_computed) {
  g_autofree char *report = trace("flowstats", "0", SWEEP "! flowmap expr=\"y = x\" ! fakesink");
  assert_line(report, "flowstats: note *Nothing was computed*", TRUE);
}
GST_END_TEST

GST_START_TEST(test_no_gstreamer_object_is_leaked) {
  g_autofree char *report = trace("leaks", "GST_TRACER:7", CHAIN(""));
  assert_contains(report, "object-alive.class");
  fail_if(g_regex_match_simple("object-alive, type-name=\\(string\\)\\w", report, 0, 0), "%s", report);
}
GST_END_TEST

static Suite *base_suite(void) {
  Suite *suite = suite_create("base");
  TCase *tests = tcase_create("base");
  suite_add_tcase(suite, tests);
  tcase_add_test(tests, test_copies_of_a_buffer_keep_its_batch);
  tcase_add_test(tests, test_other_buffers_have_no_batch);
  tcase_add_test(tests, test_size_is_what_a_queue_can_count);
  tcase_add_test(tests, test_a_buffer_is_reused_only_if_nothing_else_sees_it);
  tcase_add_test(tests, test_filesink_without_an_encoder_fails);
  tcase_add_test(tests, test_caps_carry_a_schema_through_text);
  tcase_add_test(tests, test_bad_caps_are_errors);
  tcase_add_test(tests, test_buffers_must_match_their_caps);
  tcase_add_test(tests, test_settings_read_back);
  tcase_add_test(tests, test_bad_settings_fail_the_change_of_state);
  tcase_add_test(tests, test_a_wrong_name_is_one_error_whatever_is_upstream);
  tcase_add_test(tests, test_bytes_without_a_decoder_fail);
  tcase_add_test(tests, test_refused_caps_fail_on_an_empty_stream);
  tcase_add_test(tests, test_a_result_with_nowhere_to_go_fails);
  tcase_add_test(tests, test_a_failed_branch_does_not_end_the_others_early);
  tcase_add_loop_test(tests, test_elements_that_give_nothing_for_long_can_be_paused, 0, 3);
  tcase_add_test(tests, test_a_missing_gpu_is_an_error);
  tcase_add_test(tests, test_gst_launch_ends_with_a_failure_after_an_early_error);
  tcase_add_test(tests, test_tracer_shows_one_pass_for_each_buffer);
  tcase_add_test(tests, test_tracer_shows_the_kernel_of_an_unfused_element);
  tcase_add_test(tests, test_tracer_says_when_nothing_was_computed);
  tcase_add_test(tests, test_no_gstreamer_object_is_leaked);
  return suite;
}

GST_CHECK_MAIN(base)
