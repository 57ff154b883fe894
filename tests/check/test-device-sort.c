/* The sort primitive; and flowsort as an element: when it gives rows out, and what events do to those that it holds. */
#include "tests/check/device-rig.h"
#include "tests/check/helpers.h"

/* Keys have random bits where `mask` has ones, and `fixed` elsewhere. Each row's value gives away its place. */
static void check_sort(Rig *rig, gint64 rows, guint bits, guint64 mask, guint64 fixed) {
  g_autoptr(GError) error = NULL;
  gsize size = (gsize)rows * sizeof(guint64);
  g_autofree guint64 *keys = g_new0(guint64, rows + 1);
  g_autofree gint64 *values = g_new0(gint64, rows + 1);
  for (gint64 row = 0; row < rows; row++) {
    keys[row] = (rig_random(rig) & mask) | fixed;
    values[row] = ~row;
  }
  g_autoptr(FlowStorage) stored_keys = rig->backend->upload(rig->stream, keys, size, NULL);
  g_autoptr(FlowStorage) stored_values = rig->backend->upload(rig->stream, values, size, NULL);
  ck_assert(stored_keys && stored_values);
  g_autoptr(FlowStorage) storage = rig->backend->sort(rig->stream, stored_keys, bits, stored_values, rows, &error);
  g_assert_no_error(error);

  /* Pairs of key and place that only ever rise are a permutation, and a stable one. */
  g_autofree gint64 *sorted = rig_download(rig, storage, size);
  for (gint64 index = 0, before = -1; index < rows; index++) {
    gint64 row = ~sorted[index];
    expect(row >= 0 && row < rows, "value %" G_GINT64_FORMAT " was not in the input", index);
    expect(before < 0 || keys[before] < keys[row] || (keys[before] == keys[row] && before < row),
           "value %" G_GINT64_FORMAT " of %" G_GINT64_FORMAT " is out of order, with %u bits", index, rows, bits);
    before = row;
  }
  g_autofree guint64 *keys_after = rig_download(rig, stored_keys, size);
  g_autofree gint64 *values_after = rig_download(rig, stored_values, size);
  ck_assert(memcmp(keys, keys_after, size) == 0 && memcmp(values, values_after, size) == 0);
}

GST_START_TEST(keys_of_every_width) {
  static const gint64 sizes[] = {0, 1, 2, 255, 256, 257, 5000, 65535, 65537};
  static const guint widths[] = {0, 1, 8, 11, 12, 22, 23, 32, 33, 63, 64};
  g_autoptr(Rig) rig = rig_new();
  for (guint size = 0; size < G_N_ELEMENTS(sizes); size++)
    for (guint width = 0; width < G_N_ELEMENTS(widths); width++)
      check_sort(rig, sizes[size], widths[width], widths[width] ? G_MAXUINT64 >> (64 - widths[width]) : 0, 0);
}
GST_END_TEST

GST_START_TEST(keys_that_agree_in_most_bits) {
  g_autoptr(Rig) rig = rig_new();
  check_sort(rig, 100003, 64, 0, G_MAXUINT64);
  check_sort(rig, 100003, 64, 0x8000000000000000, 5);
  check_sort(rig, 100003, 64, 0xc000000300000801, 0x00ff00000000f000);
}
GST_END_TEST

GST_START_TEST(millions_of_rows) {
  g_autoptr(Rig) rig = rig_new();
  check_sort(rig, 2000003, 18, (1 << 18) - 1, 0);
  check_sort(rig, 1000003, 64, G_MAXUINT64, 0);
}
GST_END_TEST

#define SCHEMA "k:string, x:i64"
#define ROWS "a,2;a,1;b,4;b,3;"

/* What comes out for ROWS, at once and at the end. */
static const struct {
  const char *element, *first, *at_eos;
} cases[] = {
    {"flowsort expr=-x", "", "b,4;b,3;a,2;a,1;"},
    {"flowsort expr=x by=k limit=1", "", "a,1;b,3;"},
    {"flowsort expr=x by=k runs=true", "a,1;a,2;", "b,3;b,4;"},
    {"flowframe width=2 height=2 ! flowsort expr=x by=py ! flowmap keep=k,x", "a,1;a,2;b,3;b,4;", ""},
};

GST_START_TEST(a_flush_and_a_restart_forget) {
  g_autoptr(FlowTest) test = flow_test_new(cases[__i__].element, SCHEMA);
  flow_test_assert_turns(test, ROWS, cases[__i__].first);
  flow_test_flush(test);
  flow_test_assert_turns(test, ROWS, cases[__i__].first);
  gst_element_set_state(test->harness->element, GST_STATE_READY);
  gst_harness_play(test->harness);
  flow_test_assert_turns(test, ROWS, cases[__i__].first);
  assert_new_string(flow_test_finish(test), cases[__i__].at_eos);
}
GST_END_TEST

GST_START_TEST(only_other_columns_start_it_again) {
  g_autoptr(FlowTest) test = flow_test_new("flowsort expr=x", SCHEMA);
  flow_test_assert_turns(test, "a,3;", "");
  flow_test_set_schema(test, SCHEMA);
  flow_test_assert_turns(test, "b,2;", "");
  flow_test_set_schema(test, "k:string, x:f64");
  flow_test_assert_turns(test, "c,1.5;d,0.5;", "b,2;a,3;");
  g_autoptr(GstMessage) warning = gst_bus_pop_filtered(test->bus, GST_MESSAGE_WARNING);
  fail_unless(warning != NULL);
  assert_new_string(flow_test_finish(test), "d,0.5;c,1.5;");
}
GST_END_TEST

/* The first rows are enough to set a bound, which the last one passes only under the new value. */
GST_START_TEST(a_limit_follows_a_new_parameter) {
  g_autoptr(FlowTest) test = flow_test_new("flowsort expr=\"abs(x - goal)\" params=\"goal = 0\" limit=1", "x:i64");
  g_autoptr(GString) rows = g_string_new(NULL);
  for (guint x = 0; x < 2000; x++)
    g_string_append_printf(rows, "%u;", x);
  flow_test_assert_turns(test, rows->str, "");
  gst_harness_set(test->harness, "flowsort", "params", "goal = 5000", NULL);
  flow_test_assert_turns(test, "4000;", "");
  assert_new_string(flow_test_finish(test), "4000;");
}
GST_END_TEST

static Suite *device_sort_suite(void) {
  Suite *suite = suite_create("device-sort");
  TCase *sort = rig_test_case(suite, "sort");
  tcase_add_test(sort, keys_of_every_width);
  tcase_add_test(sort, keys_that_agree_in_most_bits);
  tcase_add_test(sort, millions_of_rows);
  TCase *element = rig_test_case(suite, "element");
  tcase_add_loop_test(element, a_flush_and_a_restart_forget, 0, G_N_ELEMENTS(cases));
  tcase_add_test(element, only_other_columns_start_it_again);
  tcase_add_test(element, a_limit_follows_a_new_parameter);
  return suite;
}

GST_CHECK_MAIN(device_sort)
