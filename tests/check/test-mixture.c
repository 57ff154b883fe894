/* flowgmm as an element: its messages, what events and changes of state do to it, and stopping a long fit. */
#include "kernels/operators/mixture/model.h"
#include "tests/check/device-rig.h"
#include "tests/check/helpers.h"

#include <glib/gstdio.h>

#define SCHEMA "x:f64"
/* The variances are exact. */
#define ONE_GAUSSIAN "flowgmm columns=x components=1 regularization=0 output=model"
#define ENDLESS_FIT "flowgmm components=2 iterations=1e15 tolerance=0"

#define assert_near(actual, expected, tolerance) check_near(actual, expected, tolerance, __LINE__)

static void check_near(double actual, double expected, double tolerance, int line) {
  fail_unless(fabs(actual - expected) <= tolerance, "line %d: %.17g is not %.17g", line, actual, expected);
}

/* Of a normal distribution. */
static double log_density(double squared_distance, double variance) {
  return -0.5 * (log(2 * G_PI * variance) + squared_distance / variance);
}

/* The next element message has these. Returns the rest of it. */
static GstStructure *take_message(FlowTest *test, const char *name, const char *counter, gint64 count, gint64 rows,
                                  double log_likelihood) {
  g_autoptr(GstMessage) message = gst_bus_pop_filtered(test->bus, GST_MESSAGE_ELEMENT);
  fail_unless(message && gst_message_has_name(message, name), "no %s", name);
  const GstStructure *fields = gst_message_get_structure(message);
  assert_equals_int64(g_value_get_int64(gst_structure_get_value(fields, counter)), count);
  assert_equals_int64(g_value_get_int64(gst_structure_get_value(fields, "rows")), rows);
  assert_near(g_value_get_double(gst_structure_get_value(fields, "log-likelihood")), log_likelihood, 1e-12);
  return gst_structure_copy(fields);
}

static double take_change(FlowTest *test, const char *name, const char *counter, gint64 count, gint64 rows,
                          double log_likelihood) {
  g_autoptr(GstStructure) fields = take_message(test, name, counter, count, rows, log_likelihood);
  return g_value_get_double(gst_structure_get_value(fields, "change"));
}

static char *take_warning(FlowTest *test) {
  g_autoptr(GstMessage) message = gst_bus_pop_filtered(test->bus, GST_MESSAGE_WARNING);
  g_autoptr(GError) warning = NULL;
  if (message)
    gst_message_parse_warning(message, &warning, NULL);
  return g_strdup(warning ? warning->message : "");
}

static void write_model(const char *path, double mean, double variance) {
  g_autofree char *text = g_strdup_printf("[mixture]\nversion=1\ncolumns=x\ncovariance=diag\ncomponents=1\nrows=2\n"
                                          "[component 0]\nweight=1\nmean=%.0f\nvariance=%.0f\n[end]\n",
                                          mean, variance);
  fail_unless(g_file_set_contents(path, text, -1, NULL));
}

static char *model_path;

static void make_model(void) {
  g_close(g_file_open_tmp("flow-XXXXXX.gmm", &model_path, NULL), NULL);
  write_model(model_path, 0, 4);
}

static void remove_model(void) {
  g_unlink(model_path);
  g_clear_pointer(&model_path, g_free);
}

static FlowTest *begin_loaded(const char *settings, const char *after) {
  g_autofree char *description =
      g_strdup_printf("flowgmm load-location=\"%s\" regularization=0 %s %s", model_path, settings, after);
  return flow_test_new(description, SCHEMA);
}

/* Messages */

GST_START_TEST(test_each_iteration_is_posted_and_then_convergence) {
  g_autoptr(FlowTest) test = begin_loaded("output=model", "");
  flow_test_assert_turns(test, "1;null;3;", "");
  assert_new_string(flow_test_finish(test), "0,1.0,2.0,1.0;");
  double first = log_density(5, 4);
  double best = log_density(1, 1);
  fail_unless(isinf(take_change(test, "flowgmm-iteration", "iteration", 1, 2, first)));
  assert_near(take_change(test, "flowgmm-iteration", "iteration", 2, 2, best), best - first, 1e-12);
  assert_near(take_change(test, "flowgmm-iteration", "iteration", 3, 2, best), 0, 1e-12);
  g_autoptr(GstStructure) last = take_message(test, "flowgmm-fitted", "iterations", 3, 2, best);
  fail_unless(g_value_get_boolean(gst_structure_get_value(last, "converged")));
  assert_new_string(take_warning(test),
                    "In all, 1 row had a value that is null or not finite. Such rows are left out of the fit.");
}
GST_END_TEST

GST_START_TEST(test_a_fit_that_is_cut_short_says_so) {
  g_autoptr(FlowTest) test = begin_loaded("output=model iterations=1", "");
  flow_test_assert_turns(test, "1;3;", "");
  g_free(flow_test_finish(test));
  take_change(test, "flowgmm-iteration", "iteration", 1, 2, log_density(5, 4));
  g_autoptr(GstStructure) last = take_message(test, "flowgmm-fitted", "iterations", 1, 2, log_density(5, 4));
  fail_if(g_value_get_boolean(gst_structure_get_value(last, "converged")));
  g_autofree char *warning = take_warning(test);
  assert_contains(warning, "has not converged");
}
GST_END_TEST

GST_START_TEST(test_no_iterations_only_measure) {
  g_autoptr(FlowTest) test = begin_loaded("output=model iterations=0", "");
  flow_test_assert_turns(test, "1;3;", "");
  assert_new_string(flow_test_finish(test), "0,1.0,0.0,4.0;");
  take_change(test, "flowgmm-fitted", "iterations", 0, 2, log_density(5, 4));
  assert_new_string(take_warning(test), "");
}
GST_END_TEST

/* These rows leave the loaded model as it is. */
GST_START_TEST(test_online_posts_now_and_then_and_at_the_end) {
  g_autoptr(FlowTest) test = begin_loaded("mode=online step-rows=2 report-steps=2", "! flowmap keep=component");
  flow_test_assert_turns(test, "2;-2;2;", "0;0;0;");
  fail_if(gst_bus_pop_filtered(test->bus, GST_MESSAGE_ELEMENT));
  flow_test_assert_turns(test, "-2;4;-4;", "0;0;0;");
  take_change(test, "flowgmm-step", "step", 2, 6, log_density(4, 4));
  assert_new_string(flow_test_finish(test), "");
  assert_near(take_change(test, "flowgmm-step", "step", 3, 8, log_density(16, 4)), -1.5, 1e-12);
}
GST_END_TEST

GST_START_TEST(test_unusable_rows_are_warned_of_before_the_end) {
  g_autoptr(FlowTest) test = begin_loaded(__i__ ? "mode=online step-rows=2" : "mode=score", "! flowmap keep=component");
  flow_test_assert_turns(test, "nan;2;", "null;0;");
  g_autofree char *first = take_warning(test);
  assert_contains(first, "So far, 1 row had");
  flow_test_assert_turns(test, "null;", "null;");
  g_free(flow_test_finish(test));
  g_autofree char *total = take_warning(test);
  assert_contains(total, "In all, 2 rows had");
}
GST_END_TEST

/* Starting again */

static void restart(FlowTest *test) {
  gst_element_set_state(test->harness->element, GST_STATE_READY);
  gst_harness_play(test->harness);
}

static void (*const beginnings[])(FlowTest *test) = {flow_test_flush, flow_test_seek, restart};
static const char *const fits[] = {ONE_GAUSSIAN, ONE_GAUSSIAN " mode=online step-rows=2"};

GST_START_TEST(test_it_forgets_rows_and_what_it_has_learnt) {
  g_autoptr(FlowTest) test = flow_test_new(fits[__i__ % 2], SCHEMA);
  flow_test_assert_turns(test, "100;200;300;400;500;", "");
  beginnings[__i__ / 2](test);
  flow_test_assert_turns(test, "1;3;", "");
  assert_new_string(flow_test_finish(test), "0,1.0,2.0,1.0;");
}
GST_END_TEST

GST_START_TEST(test_a_flush_goes_back_to_the_loaded_model_and_a_restart_loads_again) {
  g_autoptr(FlowTest) test = begin_loaded("mode=online step-rows=2 output=model", "");
  flow_test_assert_turns(test, "100;200;", "");
  write_model(model_path, 7, 9);
  flow_test_flush(test);
  assert_new_string(flow_test_finish(test), "0,1.0,0.0,4.0;");
  flow_test_flush(test);
  restart(test);
  flow_test_assert_turns(test, "4;10;", "");
  assert_new_string(flow_test_finish(test), "0,1.0,7.0,9.0;");
}
GST_END_TEST

GST_START_TEST(test_it_carries_on_over_other_columns_and_types) {
  g_autoptr(FlowTest) test = flow_test_new(fits[__i__], SCHEMA);
  flow_test_assert_turns(test, "1;", "");
  flow_test_set_schema(test, "word:string, x:i64");
  flow_test_assert_turns(test, "a,3;", "");
  assert_new_string(flow_test_finish(test), "0,1.0,2.0,1.0;");
  assert_new_string(take_warning(test), "");
}
GST_END_TEST

GST_START_TEST(test_held_rows_are_let_go_by_new_columns) {
  g_autoptr(FlowTest) test = flow_test_new("flowgmm columns=x components=1 ! flowmap keep=x,component", SCHEMA);
  flow_test_assert_turns(test, "1;3;", "");
  flow_test_set_schema(test, "word:string, x:f64");
  flow_test_assert_turns(test, "a,5;", "1.0,0;3.0,0;");
  g_autofree char *warning = take_warning(test);
  assert_contains(warning, "starts again");
  assert_new_string(flow_test_finish(test), "5.0,0;");
}
GST_END_TEST

/* Interruption */

static gpointer send_eos(gpointer test) {
  gst_pad_push_event(((FlowTest *)test)->harness->srcpad, gst_event_new_eos());
  return NULL;
}

GST_START_TEST(test_a_fit_is_stopped_by_a_flush_or_a_change_of_state) {
  g_autoptr(FlowTest) test = flow_test_new(ENDLESS_FIT, SCHEMA);
  flow_test_assert_turns(test, "1;2;8;9;", "");
  GThread *thread = g_thread_new("fit", send_eos, test);
  gst_message_unref(gst_bus_timed_pop_filtered(test->bus, GST_CLOCK_TIME_NONE, GST_MESSAGE_ELEMENT));
  if (__i__ == 0)
    gst_harness_push_event(test->harness, gst_event_new_flush_start());
  else
    gst_element_set_state(test->harness->element, GST_STATE_READY);
  g_thread_join(thread);
  assert_new_string(flow_test_pull(test), "");
  g_autofree char *events = flow_test_events(test);
  fail_if(strstr(events, "eos"));
  if (__i__ == 0) {
    gst_harness_push_event(test->harness, gst_event_new_flush_stop(TRUE));
    assert_new_string(flow_test_finish(test), "");
    g_autofree char *warning = take_warning(test);
    assert_contains(warning, "no row to fit");
  }
}
GST_END_TEST

/* The primitives */

static gboolean never_stop(G_GNUC_UNUSED gpointer owner) {
  return FALSE;
}

/* Only a stream too long for the emulator reaches them in several views. These use more blocks and fewer than the one
 * before, in each of the GPU's kernels. */
GST_START_TEST(test_views_of_any_lengths_add_up) {
  enum { ROWS = 6000 };
  g_autoptr(Rig) rig = rig_new();
  g_autofree double *values = g_new(double, ROWS);
  for (int row = 0; row < ROWS; row++)
    values[row] = row;
  FlowMixtureShape shape = {__i__ ? 20 : 1, 1, .is_f64 = TRUE};
  g_autoptr(FlowMixtureModel) model = flow_mixture_model_new(shape, NULL);
  *flow_mixture_weight(model, 0) = 1;
  for (int i = 0; i < shape.columns; i++) {
    *flow_mixture_covariance(model, 0, i, i) = 1;
    rig_add_root(rig, rig_column(rig, FLOW_TYPE_F64, values, ROWS));
  }
  g_autoptr(FlowMixer) mixer = flow_mixer_new((FlowMixer){rig->stream, shape, .is_stopping = never_stop}, model, NULL);
  static const gint64 ends[] = {0, 700, 5999, ROWS};
  for (gsize i = 1; i < G_N_ELEMENTS(ends); i++) {
    g_auto(FlowView) view = {0};
    rig_view(rig, ends[i - 1], ends[i] - ends[i - 1], &view);
    fail_unless(flow_mixer_methods(mixer)->add(mixer, &view, NULL));
  }
  fail_unless(flow_mixer_methods(mixer)->update(mixer, &(FlowMixtureRule){0}, NULL));
  g_autoptr(FlowMixtureModel) fitted = flow_mixer_fetch(mixer, NULL, NULL);
  assert_equals_int64(fitted->rows, ROWS);
  for (int i = 0; i < shape.columns; i++) {
    assert_near(flow_mixture_mean(fitted, 0)[i], (ROWS - 1) / 2.0, 1e-9);
    assert_near(*flow_mixture_covariance(fitted, 0, i, i), (ROWS * ROWS - 1) / 12.0, 1e-6);
  }
}
GST_END_TEST

static Suite *mixture_suite(void) {
  Suite *suite = suite_create("mixture");
  TCase *tests = rig_test_case(suite, "general");
  tcase_add_checked_fixture(tests, make_model, remove_model);
  tcase_add_test(tests, test_each_iteration_is_posted_and_then_convergence);
  tcase_add_test(tests, test_a_fit_that_is_cut_short_says_so);
  tcase_add_test(tests, test_no_iterations_only_measure);
  tcase_add_test(tests, test_online_posts_now_and_then_and_at_the_end);
  tcase_add_loop_test(tests, test_unusable_rows_are_warned_of_before_the_end, 0, 2);
  tcase_add_loop_test(tests, test_it_forgets_rows_and_what_it_has_learnt, 0, 2 * G_N_ELEMENTS(beginnings));
  tcase_add_test(tests, test_a_flush_goes_back_to_the_loaded_model_and_a_restart_loads_again);
  tcase_add_loop_test(tests, test_it_carries_on_over_other_columns_and_types, 0, G_N_ELEMENTS(fits));
  tcase_add_test(tests, test_held_rows_are_let_go_by_new_columns);
  tcase_add_loop_test(tests, test_a_fit_is_stopped_by_a_flush_or_a_change_of_state, 0, 2);
  tcase_add_loop_test(tests, test_views_of_any_lengths_add_up, 0, 2);
  return suite;
}

GST_CHECK_MAIN(mixture)
