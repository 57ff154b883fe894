#include "tests/check/helpers.h"

GST_START_TEST(values_and_quoting) {
  static const char *const cases[][4] = {
      {"flowcsvenc", "b:bool, n:u64, x:f32, y:f64", "true,18446744073709551615,0.1,2;null,null,null,null;",
       "b,n,x,y\ntrue,18446744073709551615,0.1,2.0\n,,,\n"},
      {"flowcsvenc", "t:timestamp", "1969-12-31 23:59:59.5;null;2000-01-01;",
       "t\n1969-12-31T23:59:59.500Z\n\n2000-01-01T00:00:00Z\n"},
      {"flowcsvenc", "'a,b':string, c:string", "say \"hi\",;x\ry,null;",
       "\"a,b\",c\n\"say \"\"hi\"\"\",\"\"\n\"x\ry\",\n"},
      {"flowcsvenc", "'a | b':i8", "-1;", "\"a | b\"\n-1\n"},
      {"flowcsvenc separator=tab header=false", "s:string, n:i8", "a\tb,1;", "\"a\tb\"\t1\n"},
      {"flowcsvenc", "7:string, '#':string", " x,NA;", "\"7\",#\n\" x\",\"NA\"\n"},
      {"flowcsvenc", "s:string, n:i8", "=1+1,-1;", "s,n\n=1+1,-1\n"},
      {"flowcsvenc guard-formulas=true", "'=a':string, n:i8", "=1+\"1\",-1;-2,2;+x,3;@x,4; =x,5;\tx,6;a=b,7;",
       "\"'=a\",n\n\"'=1+\"\"1\"\"\",-1\n\"'-2\",2\n\"'+x\",3\n\"'@x\",4\n\"' =x\",5\n\"'\tx\",6\na=b,7\n"},
      {"flowcsvenc separator=-", "a:i8, b:i8", "-1,1;", "a-b\n\"-1\"-1\n"},
      {"flowcsvenc", "a:i8, b:i8", "", "a,b\n"},
  };
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(FlowTest) test = flow_test_new(cases[i][0], cases[i][1]);
    assert_equals_int(flow_test_push(test, cases[i][2]), GST_FLOW_OK);
    assert_new_string(flow_test_finish(test), cases[i][3]);
  }
}
GST_END_TEST;

GST_START_TEST(one_header_for_each_stream) {
  g_autoptr(FlowTest) test = flow_test_new("flowcsvenc", "a:i64");
  flow_test_push(test, "1;");
  flow_test_push(test, "2;");
  assert_new_string(flow_test_pull(test), "a\n1\n2\n");
  flow_test_flush(test);
  flow_test_push(test, "3;");
  assert_new_string(flow_test_finish(test), "a\n3\n");
}
GST_END_TEST;

GST_START_TEST(columns_that_change) {
  g_autoptr(FlowTest) test = flow_test_new("flowcsvenc", "a:i64");
  flow_test_push(test, "1;");
  flow_test_set_schema(test, "b:i64");
  fail_if(flow_test_push(test, "2;") == GST_FLOW_OK);
  g_autofree char *error = flow_test_take_error(test);
  assert_contains(error, "changed from (a:i64) to (b:i64)");
  assert_new_string(flow_test_pull(test), "a\n1\n");
}
GST_END_TEST;

GST_START_TEST(bad_separator) {
  flow_test_assert_fails("flowsweepsrc axes=\"i = range(2)\" ! flowcsvenc separator=1 ! fakesink",
                         "flowcsvenc*: separator must be*");
}
GST_END_TEST;

static Suite *csvenc_suite(void) {
  Suite *suite = suite_create("flowcsvenc");
  TCase *tests = tcase_create("general");
  suite_add_tcase(suite, tests);
  tcase_add_test(tests, values_and_quoting);
  tcase_add_test(tests, one_header_for_each_stream);
  tcase_add_test(tests, columns_that_change);
  tcase_add_test(tests, bad_separator);
  return suite;
}

GST_CHECK_MAIN(csvenc)
