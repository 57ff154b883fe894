/* The C API's columns: what goes in through a FlowWrapper, what comes out through FlowColumns, and what they refuse. */
#include "tests/check/application.h"

#include <sys/mman.h>

static char *rows_of(GstBuffer *taken) {
  g_autoptr(GstBuffer) buffer = taken;
  return flow_test_rows(flow_buffer_get_batch(buffer));
}

/* The one buffer that the elements make of a wrapped one. */
static GstBuffer *pass(const char *description, FlowWrapper *wrapper, GstBuffer *buffer) {
  g_autoptr(FlowTest) test = flow_test_new(description, NULL);
  gst_harness_set_src_caps(test->harness, gst_caps_ref(flow_wrapper_get_caps(wrapper)));
  assert_equals_int(gst_harness_push(test->harness, buffer), GST_FLOW_OK);
  fail_unless(gst_harness_push_event(test->harness, gst_event_new_eos()));
  assert_equals_int(gst_harness_buffers_in_queue(test->harness), 1);
  return gst_harness_pull(test->harness);
}

/* In */

GST_START_TEST(test_every_type_goes_in) {
  g_autoptr(FlowWrapper) wrapper =
      flow_test_wrapper("b:bool, a:i8, c:i16, d:i32, e:i64, f:u8, g:u16, h:u32, i:u64, j:f32, k:f64, t:timestamp");
  FlowLoans *loans = flow_loans_new(NULL);
#define SET(name, type, ...)                                                                                           \
  flow_test_set_column(wrapper, name, flow_loans_add_array(loans, type, __VA_ARGS__), 0, NULL)
  SET("b", guint8, 0, 2);
  SET("a", gint8, G_MININT8, 1);
  SET("c", gint16, G_MININT16, 2);
  SET("d", gint32, G_MININT32, 3);
  SET("e", gint64, G_MININT64, 4);
  SET("f", guint8, G_MAXUINT8, 5);
  SET("g", guint16, G_MAXUINT16, 6);
  SET("h", guint32, G_MAXUINT32, 7);
  SET("i", guint64, G_MAXUINT64, 8);
  SET("j", float, 0.5F, -1.25F);
  SET("k", double, 1e300, 0.1);
  SET("t", gint64, 0, 86400 * GST_SECOND);
  assert_new_string(rows_of(flow_test_wrap(wrapper, 2, loans)),
                    "false,-128,-32768,-2147483648,-9223372036854775808,255,65535,4294967295,18446744073709551615,0.5,"
                    "1e+300,1970-01-01T00:00:00Z;true,1,2,3,4,5,6,7,8,-1.25,0.1,1970-01-02T00:00:00Z;");
}
GST_END_TEST

GST_START_TEST(test_structures_and_nulls_go_in) {
  typedef struct {
    gint32 unused;
    gint16 small;
    double large;
  } Record;
  const Record records[] = {{0, 1, 1.5}, {0, 2, 2.5}, {0, 3, 3.5}};
  g_autoptr(FlowWrapper) wrapper = flow_test_wrapper("large:f64, other:i32, small:i16");
  FlowLoans *loans = flow_loans_new(NULL);
  const Record *lent = flow_loans_add(loans, records, sizeof records);
  flow_test_set_column(wrapper, "small", &lent->small, sizeof *lent, flow_loans_add_array(loans, guint8, 0xFD));
  flow_test_set_column(wrapper, "large", &lent->large, sizeof *lent, NULL);
  flow_test_set_column(wrapper, "other", flow_loans_add_array(loans, gint32, 7, 0, 8, 0, 9), 8, NULL);
  assert_new_string(rows_of(flow_test_wrap(wrapper, 3, loans)), "1.5,7,1;2.5,8,null;3.5,9,3;");
}
GST_END_TEST

static GstBuffer *wrap_codes(FlowWrapper *wrapper, guint8 validity, GError **error) {
  FlowLoans *loans = flow_loans_new(NULL);
  flow_test_set_column(wrapper, "s", flow_loans_add_array(loans, guint32, 2, 1, G_MAXUINT32, 0), 0,
                       flow_loans_add(loans, &validity, 1));
  return flow_wrapper_wrap(wrapper, 4, NULL, NULL, flow_loans_release, loans, error);
}

GST_START_TEST(test_strings_go_in) {
  g_autoptr(FlowWrapper) wrapper = flow_test_wrapper("s:string");
  assert_refused(wrap_codes(wrapper, 11, &error), "Column 's' has no strings.*");
  fail_unless(flow_wrapper_set_strings(wrapper, "s", (const char *[]){"pear", "äpfel", "pear", NULL}, NULL));
  assert_new_string(rows_of(pass("flowreduce by=s expr=count()", wrapper, wrap_codes(wrapper, 11, NULL))),
                    "pear,2;äpfel,1;null,1;");
  assert_refused(wrap_codes(wrapper, 15, &error), "Column 's' has the code 4294967295, but only 3 strings.");

  g_autoptr(GstBuffer) earlier = wrap_codes(wrapper, 11, NULL);
  fail_unless(flow_wrapper_set_strings(wrapper, "s", (const char *[]){NULL}, NULL));
  assert_new_string(rows_of(wrap_codes(wrapper, 0, NULL)), "null;null;null;null;");
  assert_refused(wrap_codes(wrapper, 8, &error), "Column 's' has the code 0, but only 0 strings.");
  assert_new_string(rows_of(g_steal_pointer(&earlier)), "pear;äpfel;null;pear;");
  assert_refused(flow_wrapper_set_strings(wrapper, "s", (const char *[]){"a", "\xE4", NULL}, &error),
                 "String 1 of column 's', '\\xE4', is not UTF-8.");
}
GST_END_TEST

static GstBuffer *wrap_numbers(FlowWrapper *wrapper, gint64 rows, GAsyncQueue *released) {
  FlowLoans *loans = flow_loans_new(released);
  flow_test_set_column(wrapper, "x", flow_loans_add_array(loans, gint64, 10, 20, 30), 0, NULL);
  return flow_test_wrap(wrapper, rows, loans);
}

GST_START_TEST(test_rows_are_counted_across_buffers) {
  g_autoptr(FlowWrapper) wrapper = flow_test_wrapper("x:i64");
  g_autoptr(FlowTest) test = flow_test_new("flowmap expr=r=row()", "x:i64");
  for (gint64 rows = 3; rows >= 0; rows--) {
    assert_equals_int(gst_harness_push(test->harness, wrap_numbers(wrapper, (rows + 2) % 4, NULL)), GST_FLOW_OK);
    assert_refused(flow_wrapper_wrap(wrapper, 1, NULL, NULL, NULL, NULL, &error), "Column 'x' has no values.*");
  }
  assert_new_string(flow_test_finish(test), "10,0;10,1;20,2;30,3;10,4;20,5;");
}
GST_END_TEST

GST_START_TEST(test_memory_is_released_once_after_its_last_use) {
  g_autoptr(GAsyncQueue) released = g_async_queue_new();
  FlowWrapper *wrapper = flow_test_wrapper("x:i64");
  GstBuffer *deferred = pass("flowmap expr=y=x+1 keep=y", wrapper, wrap_numbers(wrapper, 3, released));
  assert_equals_int(g_async_queue_length(released), 0);
  assert_new_string(rows_of(deferred), "11;21;31;");
  gst_buffer_unref(wrap_numbers(wrapper, 0, released));
  gst_buffer_unref(wrap_numbers(wrapper, 3, released));
  assert_refused(flow_wrapper_wrap(wrapper, -1, NULL, NULL, flow_loans_release, flow_loans_new(released), &error),
                 "A buffer cannot have -1 rows.");
  g_object_unref(wrapper);
  assert_equals_int(g_async_queue_length(released), 4);
}
GST_END_TEST

GST_START_TEST(test_the_application_can_wait_for_all_releases) {
  g_autoptr(GAsyncQueue) released = g_async_queue_new();
  g_autoptr(FlowWrapper) wrapper = flow_test_wrapper("x:i64");
  fail_unless(flow_wrapper_wait(wrapper, 0));
  GstElement *pipeline = flow_test_parse("appsrc name=in ! flowmap expr=y=x+1 ! appsink name=out");
  GstElement *source = gst_bin_get_by_name(GST_BIN(pipeline), "in");
  GstElement *sink = gst_bin_get_by_name(GST_BIN(pipeline), "out");
  g_object_set(source, "caps", flow_wrapper_get_caps(wrapper), NULL);
  gst_element_set_state(pipeline, GST_STATE_PLAYING);
  for (int i = 0; i < 3; i++) {
    g_autoptr(GstBuffer) buffer = wrap_numbers(wrapper, 3, released);
    g_signal_emit_by_name(source, "push-buffer", buffer, &(GstFlowReturn){GST_FLOW_OK});
  }
  GstSample *sample = NULL;
  g_signal_emit_by_name(sink, "pull-sample", &sample);
  gst_element_set_state(pipeline, GST_STATE_NULL);
  gst_object_unref(source);
  gst_object_unref(sink);
  gst_object_unref(pipeline);
  fail_if(flow_wrapper_wait(wrapper, GST_MSECOND));
  gst_sample_unref(sample);
  fail_unless(flow_wrapper_wait(wrapper, GST_CLOCK_TIME_NONE));
  assert_equals_int(g_async_queue_length(released), 3);
}
GST_END_TEST

GST_START_TEST(test_caps_cannot_add_framing) {
  g_autoptr(FlowWrapper) wrapper = flow_test_wrapper("x:i64");
  g_autoptr(FlowTest) test = flow_test_new("flowmap", NULL);
  gst_harness_set_src_caps_str(test->harness, FLOW_CAPS ", schema=x:i64, width=3, height=1");
  gst_harness_push(test->harness, wrap_numbers(wrapper, 3, NULL));
  g_autofree char *error = flow_test_take_error(test);
  assert_contains(error, "flowframe");
}
GST_END_TEST

GST_START_TEST(test_a_wrapper_refuses_bad_settings) {
  assert_refused(flow_wrapper_new("x:float", "cpu", &error), "*float*");
  assert_refused(flow_wrapper_new("x:f32, x:f32", "cpu", &error), "*'x'*");
  assert_refused(flow_wrapper_new("", "cpu", &error), "The schema has no columns.");
  assert_refused(flow_wrapper_new("x:f32", "auto", &error), "The device must be cpu, cuda or cuda:N, not 'auto'.");
  assert_refused(flow_wrapper_new("x:f32", "gpu", &error), "The device must be*");
  assert_refused(flow_wrapper_new("x:f32", "cuda:4096", &error), "*");

  g_autoptr(GError) failure = NULL;
  g_autoptr(FlowWrapper) wrapper = flow_wrapper_new("speed:f32", "cpu", NULL);
  const float values[4] = {0};
  fail_if(flow_wrapper_set_column(wrapper, "sped", values, 4, NULL, &failure));
  g_assert_error(failure, GST_LIBRARY_ERROR, GST_LIBRARY_ERROR_SETTINGS);
  assert_equals_string(failure->message, "There is no column 'sped'. Did you mean 'speed'?");
  assert_refused(flow_wrapper_set_column(wrapper, "speed", (const char *)values + 1, 4, NULL, &error),
                 "*multiples of 4*");
  assert_refused(flow_wrapper_set_column(wrapper, "speed", values, 6, NULL, &error), "*multiples of 4*");
  assert_refused(flow_wrapper_set_column(wrapper, "speed", values, -4, NULL, &error), "*is -4. It must be above 0*");
  /* To NumPy this means one value for all rows. */
  assert_refused(flow_wrapper_set_column(wrapper, "speed", values, 0, NULL, &error),
                 "*is 0.*4 for values with no gaps.");
  assert_refused(flow_wrapper_set_strings(wrapper, "speed", (const char *[]){NULL}, &error), "*is f32, not string.");
  flow_test_set_column(wrapper, "speed", NULL, 0, NULL);
  assert_refused(flow_wrapper_wrap(wrapper, 1, NULL, NULL, NULL, NULL, &error), "Column 'speed' has no values.*");
  flow_test_set_column(wrapper, "speed", values, 0, NULL);
  assert_refused(flow_wrapper_wrap(wrapper, 1, wrapper, NULL, NULL, NULL, &error), "Host memory takes no stream*");
  flow_test_set_column(wrapper, "speed", values, 0, NULL);
  assert_refused(flow_wrapper_wrap(wrapper, G_MAXINT64, NULL, NULL, NULL, NULL, &error), "A buffer cannot have*");
}
GST_END_TEST

GST_START_TEST(test_host_memory_that_cannot_be_read_is_refused) {
  const gint64 page = sysconf(_SC_PAGESIZE);
  guint8 *pages = mmap(NULL, 2 * page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  assert_equals_int(mprotect(pages + page, page, PROT_NONE), 0);
  g_autoptr(FlowWrapper) wrapper = flow_wrapper_new("x:u8", "cpu", NULL);
  flow_test_set_column(wrapper, "x", pages, 0, NULL);
  gst_buffer_unref(flow_test_wrap(wrapper, page, NULL));
  flow_test_set_column(wrapper, "x", pages, 0, NULL);
  assert_refused(flow_wrapper_wrap(wrapper, page + 1, NULL, NULL, NULL, NULL, &error), "*not all memory of the host.*");
  flow_test_set_column(wrapper, "x", pages, 0, pages + page);
  assert_refused(flow_wrapper_wrap(wrapper, 1, NULL, NULL, NULL, NULL, &error), "*not all memory of the host.*");
  flow_test_set_column(wrapper, "x", pages, 1 << 30, NULL);
  assert_refused(flow_wrapper_wrap(wrapper, G_GINT64_CONSTANT(1) << 40, NULL, NULL, NULL, NULL, &error),
                 "*not all memory*");
  munmap(pages, 2 * page);
}
GST_END_TEST

/* Out */

GST_START_TEST(test_columns_come_out_on_the_host) {
  g_autoptr(FlowTest) test =
      flow_test_new("flowfilter expr=x>1 ! flowmap expr=\"q = 12 // (x - 3), odd = x % 2 == 1\"", "x:i32, s:string");
  assert_equals_int(flow_test_push(test, "1,a;2,b;3,null;4,a;"), GST_FLOW_OK);
  g_autoptr(FlowColumns) columns = flow_test_columns(gst_harness_pull(test->harness), "cpu", NULL);
  g_clear_pointer(&test, flow_test_free);

  assert_equals_int(flow_columns_get_rows(columns), 3);
  assert_new_string(g_strjoinv(" ", (char **)flow_columns_get_names(columns)), "x s q odd");
  assert_equals_string(flow_columns_get_type_name(columns, "q"), "i64");
  fail_if(flow_columns_get_type_name(columns, "nothing"));
  g_assert_cmpmem(flow_test_values(columns, "x", "i32"), 12, ((const gint32[]){2, 3, 4}), 12);
  g_assert_cmpmem(flow_test_values(columns, "odd", "bool"), 3, ((const guint8[]){0, 1, 0}), 3);

  const gint64 *quotients = NULL;
  const guint32 *codes = NULL;
  const guint8 *validity = NULL;
  fail_unless(flow_columns_get(columns, "q", "i64", (gconstpointer *)&quotients, (gconstpointer *)&validity, NULL));
  fail_unless(quotients[0] == -12 && quotients[2] == 12 && (*validity & 7) == 5);
  fail_unless(flow_columns_get(columns, "s", "string", (gconstpointer *)&codes, (gconstpointer *)&validity, NULL));
  gsize length = 0;
  assert_equals_int(*validity & 7, 5);
  assert_equals_string(flow_columns_get_string(columns, "s", codes[0], &length), "b");
  assert_equals_int(length, 1);
  assert_equals_string(flow_columns_get_string(columns, "s", codes[2], NULL), "a");
  fail_if(flow_columns_get_string(columns, "s", 1000, NULL) || flow_columns_get_string(columns, "x", 0, NULL));

  gconstpointer values = NULL;
  assert_refused(flow_columns_get(columns, "x", "f32", &values, NULL, &error), "Column 'x' is i32, not f32.*");
  assert_refused(flow_columns_get(columns, "q", "i64", &values, NULL, &error), "Column 'q' has nulls.*");
  assert_refused(flow_columns_get(columns, "length", "i64", &values, NULL, &error),
                 "There is no column 'length'. The columns are x:i32, s:string, q:i64, odd:bool.");
}
GST_END_TEST

GST_START_TEST(test_a_slice_comes_out_dense_with_its_bitmap_at_a_byte) {
  g_autoptr(FlowBatch) whole = flow_test_batch("x:i16", "0;1;2;null;4;5;6;7;8;null;10;");
  const struct {
    gint64 first, rows;
    guint8 validity;
  } slices[] = {{2, 3, 5}, {8, 3, 5}, {4, 5, 0}, {0, 3, 0}};
  for (gsize i = 0; i < G_N_ELEMENTS(slices); i++) {
    g_autoptr(FlowBatch) slice = flow_batch_slice(whole, slices[i].first, slices[i].rows);
    g_autoptr(FlowColumns) columns = flow_test_columns(flow_buffer_new(slice), "cpu", NULL);
    const gint16 *values = NULL;
    const guint8 *validity = NULL;
    fail_unless(flow_columns_get(columns, "x", "i16", (gconstpointer *)&values, (gconstpointer *)&validity, NULL));
    fail_unless(values[0] == slices[i].first && values[2] == slices[i].first + 2);
    assert_equals_int(validity ? *validity & 7 : 0, slices[i].validity);
  }
}
GST_END_TEST

GST_START_TEST(test_a_column_that_passes_through_is_not_copied) {
  g_autoptr(GAsyncQueue) released = g_async_queue_new();
  FlowWrapper *wrapper = flow_test_wrapper("x:i64, gaps:i32");
  FlowLoans *loans = flow_loans_new(released);
  const void *x = flow_loans_add_array(loans, gint64, 1, 2, 3);
  const void *validity = flow_loans_add_array(loans, guint8, 5);
  flow_test_set_column(wrapper, "x", x, 0, validity);
  flow_test_set_column(wrapper, "gaps", flow_loans_add_array(loans, gint32, 4, 0, 5, 0, 6), 8, NULL);
  g_autoptr(GstBuffer) buffer = pass("flowmap expr=y=x+1", wrapper, flow_test_wrap(wrapper, 3, loans));

  FlowColumns *on_host = flow_test_columns(gst_buffer_ref(buffer), "cpu", NULL);
  g_assert_cmpmem(flow_test_values(on_host, "gaps", "i32"), 12, ((const gint32[]){4, 5, 6}), 12);
  g_object_unref(on_host);
  FlowColumns *columns = flow_test_columns(g_steal_pointer(&buffer), flow_test_device()->name, NULL);
  gconstpointer found[2] = {0};
  fail_unless(flow_columns_get(columns, "x", "i64", &found[0], &found[1], NULL));
  fail_unless(found[0] == x && found[1] == validity);
  assert_equals_int(g_async_queue_length(released), 0);
  g_object_unref(columns);
  g_object_unref(wrapper);
  assert_equals_int(g_async_queue_length(released), 1);
}
GST_END_TEST

GST_START_TEST(test_samples_with_no_rows_have_columns) {
  g_autoptr(FlowWrapper) wrapper = flow_test_wrapper("x:i64");
  g_autoptr(FlowColumns) filtered = flow_test_columns(
      pass("flowfilter expr=x<0", wrapper, wrap_numbers(wrapper, 3, NULL)), flow_test_device()->name, NULL);
  assert_equals_int(flow_columns_get_rows(filtered), 0);
  fail_if(flow_test_values(filtered, "x", "i64"));

  g_autoptr(GstBuffer) empty = flow_test_wrap(wrapper, 0, NULL);
  g_autoptr(GstSample) sample = gst_sample_new(empty, flow_wrapper_get_caps(wrapper), NULL, NULL);
  g_autoptr(FlowColumns) columns = flow_columns_new(sample, "cpu", NULL, NULL);
  assert_equals_int(flow_columns_get_rows(columns), 0);
  assert_equals_string(flow_columns_get_type_name(columns, "x"), "i64");
}
GST_END_TEST

GST_START_TEST(test_samples_that_cannot_be_read_are_refused) {
  g_autoptr(GstBuffer) bytes = gst_buffer_new_allocate(NULL, 8, NULL);
  g_autoptr(GstSample) of_bytes = gst_sample_new(bytes, NULL, NULL, NULL);
  assert_refused(flow_columns_new(of_bytes, "cpu", NULL, &error), "The sample does not hold rows of a table.*");
  g_autoptr(GstSample) of_nothing = gst_sample_new(NULL, NULL, NULL, NULL);
  assert_refused(flow_columns_new(of_nothing, "cpu", NULL, &error), "The sample does not hold rows of a table.*");

  g_autoptr(GstHarness) sweep = gst_harness_new_parse("flowsweepsrc axes=\"x = range(1e13)\" batch-rows=1e13");
  gst_harness_play(sweep);
  g_autoptr(GstBuffer) endless = gst_harness_pull(sweep);
  g_autoptr(GstSample) sample = gst_sample_new(endless, NULL, NULL, NULL);
  assert_refused(flow_columns_new(sample, "auto", NULL, &error), "The device must be*");
  assert_refused(flow_columns_new(sample, "cpu", NULL, &error), "Out of *memory*");
}
GST_END_TEST

static Suite *api_suite(void) {
  Suite *suite = suite_create("api");
  TCase *tests = tcase_create("general");
  suite_add_tcase(suite, tests);
  tcase_add_test(tests, test_every_type_goes_in);
  tcase_add_test(tests, test_structures_and_nulls_go_in);
  tcase_add_test(tests, test_strings_go_in);
  tcase_add_test(tests, test_rows_are_counted_across_buffers);
  tcase_add_test(tests, test_memory_is_released_once_after_its_last_use);
  tcase_add_test(tests, test_the_application_can_wait_for_all_releases);
  tcase_add_test(tests, test_caps_cannot_add_framing);
  tcase_add_test(tests, test_a_wrapper_refuses_bad_settings);
  tcase_add_test(tests, test_host_memory_that_cannot_be_read_is_refused);
  tcase_add_test(tests, test_columns_come_out_on_the_host);
  tcase_add_test(tests, test_a_slice_comes_out_dense_with_its_bitmap_at_a_byte);
  tcase_add_test(tests, test_a_column_that_passes_through_is_not_copied);
  tcase_add_test(tests, test_samples_with_no_rows_have_columns);
  tcase_add_test(tests, test_samples_that_cannot_be_read_are_refused);
  return suite;
}

GST_CHECK_MAIN(api)
