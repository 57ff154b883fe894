#include "tests/check/decoding.h"

#define DECODER "flowcsvdec"

GST_START_TEST(quoted_newlines_at_every_buffer_size) {
  FlowGoodText good = {"", "id,note,n\r\n1,\"up\n7,8,9\ndown\",10\r\n2,\"a \"\"b\"\",\",20\r\n3,,30",
                       "id:i64, note:string, n:i64", "1,up\n7,8,9\ndown,10;2,a \"b\",,20;3,null,30;"};
  for (gsize piece = 1; piece <= strlen(good.text); piece++) {
    FlowTest *tests[] = {flow_test_new_file(DECODER, ""),
                         flow_test_new_feed(DECODER, "types=\"id:i64, note:string, n:i64\"")};
    for (gsize i = 0; i < G_N_ELEMENTS(tests); i++) {
      flow_test_push_bytes(tests[i], good.text, strlen(good.text), piece);
      flow_test_check_table(tests[i], &good, piece);
    }
  }
}
GST_END_TEST;

GST_START_TEST(layouts) {
  static const FlowGoodText cases[] = {
      {"", "a,b\r1,2\r3,4\r", "a:i64, b:i64", "1,2;3,4;"},
      {"", "\xEF\xBB\xBF\"a\",b\r\n1,2", "a:i64, b:i64", "1,2;"},
      {"", "\n\r\na,b\n\n1,2\n  \n3,\n,\n\n", "a:i64, b:i64", "1,2;3,null;null,null;"},
      {"", "\na\r\n1\r\n\r\n3\r\n", "a:i64", "1;null;3;"},
      {"", "a,b\n5\" pipe,\"x\r\ny\"\n\"\"\"\",\"\"", "a:string, b:string", "5\" pipe,x\r\ny;\",;"},
      {"", "x,,x,x_2,c1,x\n1,2,3,4,5,6", "x:i64, c1_2:i64, x_3:i64, x_2:i64, c1:i64, x_4:i64", "1,2,3,4,5,6;"},
      {"", "a,b", "a:f64, b:f64", ""},
      {"types=\"b:u8, a:string\"", "", "b:u8, a:string", ""},
      {"names=p,q", "", "p:f64, q:f64", ""},
      {"header=false", "1,x\n2,y\n", "c0:i64, c1:string", "1,x;2,y;"},
      {"header=false", "\n1\n", "c0:i64", "null;1;"},
      {"header=false names=\"p, q\" types=p:f32", "1,x\n", "p:f32, q:string", "1.0,x;"},
      {"names=p,q", "a,b\n1,2\n", "p:i64, q:i64", "1,2;"},
      {"separator=tab", "a\tb\n1,5\t\n", "a:f64, b:f64", "1.5,null;"},
      {"separator=\";\"", "a;b\n\"x;y\";2\n", "a:string, b:i64", "x;y,2;"},
      {"separator=\",\" names=a", "a;b\n1;2\n", "a:string", "1;2;"},
  };
  flow_test_check_good_texts(DECODER, cases, G_N_ELEMENTS(cases));
}
GST_END_TEST;

GST_START_TEST(inferred_types) {
  static const FlowGoodText cases[] = {
      {"", "a,b\nTRUE,true\nfalse,1", "a:bool, b:string", "true,true;false,1;"},
      {"", "a\n-9223372036854775808\n+4\n\"7\"\n 8 \n0", "a:i64", "-9223372036854775808;4;7;8;0;"},
      {"", "a\n1\n.5\n-0.25\n1E3\nNaN\n-inf\n5.", "a:f64", "1.0;0.5;-0.25;1000.0;nan;-inf;5.0;"},
      {"", "a,b\n1969-12-31,2023-02-28\n2024-02-29 01:00+02:00,2023-02-29", "a:timestamp, b:string",
       "1969-12-31T00:00:00Z,2023-02-28;2024-02-28T23:00:00Z,2023-02-29;"},
      {"", "a,b,c,d\n1,\"\",\"\",\n\"\",x,,", "a:i64, b:string, c:string, d:f64", "1,,,null;null,x,null,null;"},
      {"", "a,b,c\n1,1.5,1\n08123,-01.5,9223372036854775808", "a:string, b:string, c:string",
       "1,1.5,1;08123,-01.5,9223372036854775808;"},
      {"", "a,b,c\n9007199254740993,100000000000000000,1\n0.5,0.5,1e999", "a:string, b:f64, c:string",
       "9007199254740993,1e+17,1;0.5,0.5,1e999;"},
      {"", "a,b,c,d,e\n-,.,1.2.3,1-2,+-1", "a:string, b:string, c:string, d:string, e:string", "-,.,1.2.3,1-2,+-1;"},
      {"types=\"a:i8, b:u64, c:bool, d:string\"", "a,b,c,d\n-128,18446744073709551615,1,1.50\n007,0,0,2",
       "a:i8, b:u64, c:bool, d:string", "-128,18446744073709551615,true,1.50;7,0,false,2;"},
  };
  flow_test_check_good_texts(DECODER, cases, G_N_ELEMENTS(cases));
}
GST_END_TEST;

GST_START_TEST(malformed_input) {
  static const FlowBadText cases[] = {
      {"", "a,b\n1,2\n3\n", "*line 3, column 2 ('b'): the row is too short, with 1 cell where the table has 2."},
      {"", "a,b\r\n\r\n1,2,3", "*line 3, column 3: the row is too long*"},
      {"", "a,b,c\n\"x\r\ny\",2,3\n\"x\ny\",5\n", "*line 5, column 3 ('c'): the row is too short*"},
      {"on-error=skip", "a,b\n1,\"x\n2,y\n", "*line 2, column 2 ('b'): the quote * is never closed."},
      {"", "Report\na,b\nx,y\n", "*line 2, column 2: the row is too long*title*skip-lines*"},
      {"", "a,\"b", "*line 1, column 2: the quote * is never closed."},
      {"", "a,b\n\"x\"y,2\n", "*line 2, column 1 ('a'): text follows the closing quote*"},
      {"", "a,b\n\xC3\xA9,caf\xE9\n", "*line 2, column 2 ('b'): 'caf\\xE9' is not UTF-8*encoding*"},
      {"encoding=utf-8", "caf\xE9,b\n", "*line 1, column 1: 'caf\\xE9' is not UTF-8*"},
      {"", "\x1F\x8B\x08", "*cut short*"},
      {"", "PAR1\x15\x04,\"", "*is Parquet, not CSV*"},
      {"", "PK\x03\x04,\"", "*a spreadsheet*"},
      {"", "a\x01\x02,\"", "*binary*"},
      {"", "", "*is empty*"},
      {"", "\xEF\xBB\xBF\r\n", "*is empty*"},
      {"names=p", "a,b\n", "*line 1, column 2: the row is too long*"},
      {"types=fair:f32", "id,fare\n", "*no column 'fair'*Did you mean 'fare'?"},
  };
  flow_test_check_bad_texts(DECODER, cases, G_N_ELEMENTS(cases));
}
GST_END_TEST;

GST_START_TEST(values_that_do_not_fit) {
  static const FlowBadText cases[] = {
      {"types=a:i64", "a\n1\n2.5\n", "*line 3, column 1 ('a'): '2.5' is not a valid i64."},
      {"types=a:i8", "a\n128", "*'128' is not a valid i8."},
      {"types=a:u8", "a\n-1", "*'-1' is not a valid u8."},
      {"types=a:u64", "a\n18446744073709551616", "*not a valid u64."},
      {"types=a:f32", "a\n1e39", "*not a valid f32."},
      {"types=a:f64", "a\n1.5x", "*not a valid f64."},
      {"types=a:bool", "a\n2", "*not a valid bool."},
      {"types=a:timestamp", "a\n2262-04-12", "*not a valid timestamp*"},
      {"types=a:timestamp", "a\n0000-01-01", "*not a valid timestamp*"},
      {"types=a:timestamp", "a\n1900-02-29", "*not a valid timestamp*"},
      {"types=a:timestamp", "a\n2020-01-01 24:00", "*not a valid timestamp*"},
      {"types=a:timestamp", "a\n2020-01-01 00:00:00.0000000001", "*not a valid timestamp*"},
  };
  flow_test_check_bad_texts(DECODER, cases, G_N_ELEMENTS(cases));
}
GST_END_TEST;

GST_START_TEST(bad_settings) {
  static const char *const cases[][2] = {
      {"separator=t", "*separator must be*"},
      {"separator=\",,\"", "*separator must be*"},
      {"types=a:float", "*types*float*"},
      {"names=a,a", "*'a' twice*"},
      {"names=a,,b", "*column 2 no name*"},
      {"batch-rows=0", "*batch-rows*"},
      {"encoding=klingon", "*no encoding 'klingon'*"},
      {"decimal=x", "*decimal must be*"},
      {"date-order=ymd", "*date-order must be*"},
      {"skip-lines=-1", "*skip-lines must be*"},
      {"blank-rows=drop", "*blank-rows must be*"},
  };
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autofree char *description = g_strdup_printf("fakesrc num-buffers=1 ! flowcsvdec %s ! fakesink", cases[i][0]);
    flow_test_assert_fails(description, cases[i][1]);
  }
}
GST_END_TEST;

GST_START_TEST(warnings) {
  static const char faulty[] = "a,b\n,oops\nx,1\ny\nz,2,3\n\"q\"q,4\nw,5\n";
  static const struct {
    const char *properties, *csv, *rows, *warnings;
  } cases[] = {
      {"types=b:i64 on-error=skip", faulty, "x,1;w,5;", "*line 2*'oops'*\n*skipped: 4. Cells made null: 0.\n"},
      {"types=b:i64 on-error=null", faulty, "null,null;x,1;y,null;w,5;", "*\n*skipped: 2. Cells made null: 2.\n"},
      {"", "a\n1\ntwo\n3\n", "1;two;3;", "*line 3*'two' makes the whole column a string*types=\"a:i64\"*"},
      {"names=k,n", "x,1\ny,2\n", "x,1;y,2;", ""},
      {"names=k,n", "x,y\ny,2\n", "y,2;", ""},
      {"", "a,b\na,c\n\"a\",b\na,b\n", "a,c;a,b;a,b;", "At line 3, column 1 ('a'): the header comes again*concat.\n"},
      {"", ",b\nx,y\n,b\n", "x,y;null,b;", "At line 3*the header comes again*"},
      {"on-error=skip", "a\nx\n1\ny\n", "x;1;y;", ""},
  };
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(FlowTest) test = flow_test_new_file(DECODER, cases[i].properties);
    flow_test_push_text(test, cases[i].csv);
    assert_new_string(flow_test_finish(test), cases[i].rows);
    g_autofree char *posted = flow_test_take_warnings(test);
    fail_unless(g_pattern_match_simple(cases[i].warnings, posted), "'%s' gave '%s'", cases[i].csv, posted);
  }
}
GST_END_TEST;

GST_START_TEST(a_typed_feed_never_waits) {
  g_autoptr(FlowTest) test = flow_test_new_feed(DECODER, "types=\"a:i64, b:string\"");
  flow_test_push_text(test, "a,b\r\n1,x\r");
  assert_new_string(flow_test_pull(test), "1,x;");
  flow_test_push_text(test, "\n2,\"y\n");
  assert_new_string(flow_test_pull(test), "");
  flow_test_push_text(test, "\"\r\n3");
  assert_new_string(flow_test_pull(test), "2,y\n;");
  flow_test_flush(test);
  flow_test_push_text(test, "b,a\nz,4\n");
  assert_new_string(flow_test_finish(test), "z,4;");
}
GST_END_TEST;

GST_START_TEST(a_quiet_feed_is_typed_and_never_misread) {
  static const char *const cases[][3] = {
      {"a,b\n2,\n", "2.75,\n", "types=\"a:f64\""},
      {"a,b\n2,\n", "007,\n", "types=\"a:string\""},
      {"a,b\n2,\n", "3,x\n", "types=\"b:string\""},
      {"a,b\n2,\n", "3,9007199254740993\n", "types=\"b:i64\""},
  };
  FlowTest *tests[G_N_ELEMENTS(cases)];
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
    tests[i] = flow_test_new_feed(DECODER, "on-error=null");
    flow_test_push_text(tests[i], cases[i][0]);
  }
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(FlowTest) test = tests[i];
    g_autoptr(GstBuffer) first = gst_harness_pull(test->harness);
    assert_new_string(flow_test_rows(flow_buffer_get_batch(first)), "2,null;");
    flow_test_push_text(test, cases[i][1]);
    g_autofree char *error = flow_test_take_error(test);
    assert_contains(error, cases[i][2]);
  }
}
GST_END_TEST;

GST_START_TEST(only_a_new_stream_ends_a_row) {
  g_autoptr(FlowTest) test = flow_test_new_feed(DECODER, "types=a:i64");
  flow_test_push_text(test, "a\n1");
  gst_harness_push_event(test->harness, gst_pad_get_sticky_event(test->harness->srcpad, GST_EVENT_STREAM_START, 0));
  flow_test_push_text(test, "2");
  gst_harness_push_event(test->harness, gst_event_new_stream_start("next"));
  assert_new_string(flow_test_pull(test), "12;");
  flow_test_push_text(test, "a\n3");
  assert_new_string(flow_test_finish(test), "3;");
}
GST_END_TEST;

static FlowBatch *pull_batch(FlowTest *test) {
  g_autoptr(GstBuffer) buffer = gst_harness_pull(test->harness);
  return flow_batch_ref(flow_buffer_get_batch(buffer));
}

GST_START_TEST(dictionaries_are_shared_but_never_changed) {
  g_autoptr(FlowTest) test = flow_test_new_file(DECODER, "batch-rows=2");
  flow_test_push_text(test, "s\na\nb\nb\na\na\nc\nb\n");
  fail_unless(gst_harness_push_event(test->harness, gst_event_new_eos()));
  g_autoptr(FlowBatch) first = pull_batch(test);
  g_autoptr(FlowBatch) second = pull_batch(test);
  g_autoptr(FlowBatch) third = pull_batch(test);
  g_autoptr(FlowBatch) fourth = pull_batch(test);
  fail_unless(first->dictionaries[0] == second->dictionaries[0] && third->dictionaries[0] == fourth->dictionaries[0]);
  fail_unless(flow_dictionary_size(first->dictionaries[0]) == 2);
  assert_new_string(flow_test_rows(third), "a;c;");
}
GST_END_TEST;

GST_START_TEST(unique_strings_do_not_pile_up) {
  g_autoptr(FlowTest) test = flow_test_new_feed(DECODER, "header=false types=c0:string");
  for (int batch = 0; batch < 100; batch++) {
    g_autoptr(GString) csv = g_string_new(NULL);
    for (int row = 0; row < 200; row++)
      g_string_append_printf(csv, "id-%d-%d\n", batch, row);
    flow_test_push_text(test, csv->str);
    g_autoptr(FlowBatch) decoded = pull_batch(test);
    fail_unless(flow_dictionary_size(decoded->dictionaries[0]) < 2000);
  }
}
GST_END_TEST;

static Suite *csvdec_suite(void) {
  Suite *suite = suite_create("flowcsvdec");
  TCase *tests = tcase_create("general");
  suite_add_tcase(suite, tests);
  tcase_add_test(tests, quoted_newlines_at_every_buffer_size);
  tcase_add_test(tests, layouts);
  tcase_add_test(tests, inferred_types);
  tcase_add_test(tests, malformed_input);
  tcase_add_test(tests, values_that_do_not_fit);
  tcase_add_test(tests, bad_settings);
  tcase_add_test(tests, warnings);
  tcase_add_test(tests, a_typed_feed_never_waits);
  tcase_add_test(tests, a_quiet_feed_is_typed_and_never_misread);
  tcase_add_test(tests, only_a_new_stream_ends_a_row);
  tcase_add_test(tests, dictionaries_are_shared_but_never_changed);
  tcase_add_test(tests, unique_strings_do_not_pile_up);
  return suite;
}

GST_CHECK_MAIN(csvdec)
