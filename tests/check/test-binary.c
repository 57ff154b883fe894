/* flownpydec and flowrawdec, with their bytes cut at every place. */
#include "tests/check/decoding.h"

#define BYTES(literal) literal, sizeof(literal) - 1

typedef struct {
  const char *properties;
  const char *dtype, *order, *shape; /* NULL for raw records */
  const char *data;
  gsize size;
  const char *fields, *rows;
} Case;

static const Case cases[] = {
    {"", "'<i2'", "False", "(3,)", BYTES("\1\0\2\0\xFF\xFF"), "value:i16", "1;2;-1;"},
    {"batch-rows=2", "'>u2'", "False", "(3, 2)", BYTES("\0\1\0\2\0\3\0\4\0\5\1\0"), "c0:u16, c1:u16", "1,2;3,4;5,256;"},
    {"batch-rows=2", "'|u1'", "True", "(3, 2)", BYTES("\1\2\3\4\5\6"), "c0:u8, c1:u8", "1,4;2,5;3,6;"},
    {"on-error=skip types=c1:bool", "'|u1'", "True", "(3, 2)", BYTES("\1\2\3\0\5\1"), "c0:u8, c1:bool",
     "1,false;3,true;"},
    {"", "[('s', '|S2'), ('', '|V1'), ('d', '<m8[us]')]", "False", "(2,)",
     BYTES("ab?\2\0\0\0\0\0\0\0c\0?\0\0\0\0\0\0\0\x80"), "s:string, d:i64", "ab,2000;c,null;"},
    {"types=\"a:bool, b:u16\"", NULL, NULL, NULL, BYTES("\7\1\0\0\0\1\1\2\0"), "a:bool, b:u16",
     "true,1;false,256;true,2;"},
    {"types=\"a:u8, b:i8\" batch-rows=2", NULL, NULL, NULL, BYTES("\1\2\3\4\5\xFF"), "a:u8, b:i8", "1,2;3,4;5,-1;"},
};

static const char *decoder_of(const Case *given) {
  return given->dtype ? "flownpydec" : "flowrawdec";
}

static GString *bytes_of(const Case *given) {
  GString *bytes = g_string_new(NULL);
  if (given->dtype) {
    g_autofree char *header =
        g_strdup_printf("{'descr': %s, 'fortran_order': %s, 'shape': %s}\n", given->dtype, given->order, given->shape);
    g_string_append_printf(bytes, "\x93NUMPY\1%c%c%c%s", 0, (int)strlen(header), 0, header);
  }
  return g_string_append_len(bytes, given->data, (gssize)given->size);
}

GST_START_TEST(every_buffer_size) {
  for (const Case *given = cases; given < cases + G_N_ELEMENTS(cases); given++) {
    g_autoptr(GString) bytes = bytes_of(given);
    FlowGoodText good = {given->properties, given->fields, given->fields, given->rows};
    for (gsize piece = 1; piece <= bytes->len; piece++) {
      FlowTest *tests[] = {flow_test_new_file(decoder_of(given), given->properties),
                           flow_test_new_feed(decoder_of(given), given->properties)};
      for (gsize i = 0; i < G_N_ELEMENTS(tests); i++) {
        flow_test_push_bytes(tests[i], bytes->str, bytes->len, piece);
        flow_test_check_table(tests[i], &good, piece);
      }
    }
  }
}
GST_END_TEST;

GST_START_TEST(an_array_cut_short_anywhere_fails) {
  for (const Case *given = cases; given < cases + G_N_ELEMENTS(cases) && given->dtype; given++) {
    g_autoptr(GString) bytes = bytes_of(given);
    for (gsize size = 1; size < bytes->len; size++) {
      g_autoptr(FlowTest) test = flow_test_new_feed("flownpydec", given->properties);
      flow_test_push_bytes(test, bytes->str, size, size);
      gst_harness_push_event(test->harness, gst_event_new_eos());
      g_autofree char *error = flow_test_take_error(test);
      assert_contains(error, "cut short");
    }
  }
}
GST_END_TEST;

GST_START_TEST(whole_records_never_wait) {
  g_autoptr(FlowTest) test = flow_test_new_feed("flowrawdec", "types=a:u8,b:u8");
  flow_test_push_text(test, "\1\2\3");
  assert_new_string(flow_test_pull(test), "1,2;");
  flow_test_push_text(test, "\4");
  g_autoptr(GstBuffer) buffer = gst_harness_pull(test->harness);
  fail_unless(gst_buffer_get_size(buffer) < 4096, "one record keeps the memory of a whole batch");
  flow_test_push_text(test, "\5\6\7");
  assert_new_string(flow_test_pull(test), "5,6;");
  gst_harness_push_event(test->harness, gst_event_new_eos());
  g_autofree char *error = flow_test_take_error(test);
  assert_contains(error, "7 bytes, which is no whole number of records");
}
GST_END_TEST;

GST_START_TEST(whole_rows_of_an_array_never_wait) {
  g_autoptr(GString) bytes = bytes_of(&cases[0]);
  g_autoptr(FlowTest) test = flow_test_new_feed("flownpydec", "");
  flow_test_push_bytes(test, bytes->str, bytes->len - 1, bytes->len);
  assert_new_string(flow_test_pull(test), "1;2;");
  flow_test_push_text(test, "\xFF");
  assert_new_string(flow_test_pull(test), "-1;");
}
GST_END_TEST;

GST_START_TEST(columns_may_not_change) {
  g_autoptr(FlowTest) test = flow_test_new("flowrawenc", "x:i64");
  assert_equals_int(flow_test_push(test, "1;"), GST_FLOW_OK);
  flow_test_set_schema(test, "x:f64");
  flow_test_push(test, "1;");
  g_autofree char *error = flow_test_take_error(test);
  assert_contains(error, "The columns changed");
}
GST_END_TEST;

static Suite *binary_suite(void) {
  Suite *suite = suite_create("npy and raw");
  TCase *tests = tcase_create("general");
  suite_add_tcase(suite, tests);
  tcase_add_test(tests, every_buffer_size);
  tcase_add_test(tests, an_array_cut_short_anywhere_fails);
  tcase_add_test(tests, whole_records_never_wait);
  tcase_add_test(tests, whole_rows_of_an_array_never_wait);
  tcase_add_test(tests, columns_may_not_change);
  return suite;
}

GST_CHECK_MAIN(binary)
