#include "tests/check/decoding.h"

#define DECODER "flowjsondec"

GST_START_TEST(each_layout_at_every_buffer_size) {
  static const char *const texts[] = {
      "{\"n\":1,\"s\":\"}\\\"{\\\\\"}\r\n\r\n  {\"s\":[{\"x\":1}, {\"x\":2}],\"n\":2}",
      "[{\"n\":1,\"s\":\"}\\\"{\\\\\"},{\"s\":[{\"x\":1},{\"x\":2}],\"n\":2}]",
      "\n[\r\n {\"n\": 1, \"s\": \"}\\\"{\\\\\"}\r\n][]\n[{\"s\": [{\"x\": 1},\n{\"x\": 2}], \"n\": 2} ]\n\n",
      "{\n \"n\": 1,\n \"s\": \"}\\\"{\\\\\"\n}\n{\n \"s\": [\n{\"x\": 1},\n{\"x\": 2}],\n \"n\": 2\n}\n",
  };
  for (gsize i = 0; i < G_N_ELEMENTS(texts); i++) {
    FlowGoodText good = {"", texts[i], "n:i64, s:string", "1,}\"{\\;2,[{\"x\":1},{\"x\":2}];"};
    for (gsize piece = 1; piece <= strlen(good.text); piece++) {
      FlowTest *test =
          piece % 2 ? flow_test_new_feed(DECODER, "types=n:i64,s:string") : flow_test_new_file(DECODER, "");
      flow_test_push_bytes(test, good.text, strlen(good.text), piece);
      flow_test_check_table(test, &good, piece);
    }
  }
}
GST_END_TEST;

GST_START_TEST(keys) {
  static const FlowGoodText cases[] = {
      {"", "{\"b\":1}\n{}\n{\"a\":true,\"b\":2}", "b:i64, a:bool", "1,null;null,null;2,true;"},
      {"", "\xEF\xBB\xBF{\"\\u00e9\":1}\r{\"é\":2}\r", "'é':i64", "1;2;"},
      {"", "{\"a\":null}\n{\"a\":{\"b\":{\"c\":1},\"d\":[]}}\n{\"a\":{}}\n{\"a.b.c\":2}", "'a.b.c':i64, 'a.d':string",
       "null,null;1,[];null,null;2,null;"},
      {"", "{\"a\":1}\n{\"a\":{\"b\":2}}\n{\"a\":{}}\n", "a:i64, 'a.b':i64", "1,null;null,2;null,null;"},
      {"", "{\"a\":{},\"b\":null}", "a:string, b:f64", "{},null;"},
      {"types=a:string", "{\"a\":{\"b\": {\"c\": \"x y\"}, \"b\": 1}}\n", "a:string",
       "{\"b\":{\"c\":\"x y\"},\"b\":1};"},
      {"types=c:u8,b:f32", "{\"b\":1}\n{\"a\":2}", "b:f32, a:i64, c:u8", "1.0,null,null;null,2,null;"},
      {"types=b:u8,a:u8", "{\"a\":1,\"b\":2}", "b:u8, a:u8", "2,1;"},
      {"types=p.x:u8 other-keys=false", "{\"a\":1,\"p\":{\"y\":\"z\",\"x\":2}}", "'p.x':u8", "2;"},
      {"types=a:u8", "", "a:u8", ""},
      {"types=a:u8", " [ ]\n", "a:u8", ""},
      {"batch-rows=2", "[{\"a\":1},{\"a\":2},{\"a\":3},{\"a\":4}]", "a:i64", "1;2;3;4;"},
  };
  flow_test_check_good_texts(DECODER, cases, G_N_ELEMENTS(cases));
}
GST_END_TEST;

GST_START_TEST(types) {
  static const FlowGoodText cases[] = {
      {"", "{\"a\":-9223372036854775808}\n{\"a\":9223372036854775807}\n", "a:i64",
       "-9223372036854775808;9223372036854775807;"},
      {"", "{\"a\":0}\n{\"a\":18446744073709551615}\n", "a:u64", "0;18446744073709551615;"},
      {"", "{\"a\":-1}\n{\"a\":18446744073709551615}\n", "a:string", "-1;18446744073709551615;"},
      {"", "{\"a\":18446744073709551617}\n", "a:string", "18446744073709551617;"},
      {"", "{\"a\":9007199254740992}\n{\"a\":-0.0}\n{\"a\":1E-2}\n", "a:f64", "9007199254740992.0;-0.0;0.01;"},
      {"", "{\"a\":9007199254740993}\n{\"a\":0.5}\n", "a:string", "9007199254740993;0.5;"},
      {"", "{\"a\":1e999}\n", "a:string", "1e999;"},
      {"", "{\"a\":NaN}\n{\"a\":Infinity }\n{\"a\":-Infinity}\n{\"a\":1}\n", "a:f64", "nan;inf;-inf;1.0;"},
      {"", "{\"a\":1.50}\n{\"a\":\"x\"}\n{\"a\":true}\n{\"a\":[1, NaN]}\n{\"a\":null}\n", "a:string",
       "1.50;x;true;[1,NaN];null;"},
      {"", "{\"a\":\"1\"}\n{\"a\":\"\"}\n{\"a\":\"\\ud83d\\ude00\\n\"}\n", "a:string", "1;;😀\n;"},
      {"", "{\"a\":\"2024-02-29 01:00+02:00\"}\n{\"a\":null}\n", "a:timestamp", "2024-02-28T23:00:00Z;null;"},
      {"", "{\"a\":\"2024-02-29\"}\n{\"a\":\"soon\"}\n", "a:string", "2024-02-29;soon;"},
      {"", "{\"a\":\"03/04/2020\"}\n{\"a\":\"13/04/2020\"}\n", "a:timestamp",
       "2020-04-03T00:00:00Z;2020-04-13T00:00:00Z;"},
      {"date-order=mdy", "{\"a\":\"03/04/2020\"}\n", "a:timestamp", "2020-03-04T00:00:00Z;"},
      {"types=a:i16", "{\"a\":\" 12\"}\n{\"a\":3.0}\n{\"a\":\"\"}\n{\"a\":\"NA\"}\n", "a:i16", "12;3;null;null;"},
      {"types=a:f32", "{\"a\":\"1.5\"}\n{\"a\":\"NaN\"}\n", "a:f32", "1.5;nan;"},
      {"types=a:u8 on-error=null", "{\"a\":1}\n{\"a\":256}\n{\"a\":}\n{\"a\":2}\n", "a:u8", "1;null;2;"},
      {"types=a:u8 on-error=skip", "{\"b\":null,\"a\":-1}\n{\"a\":1,\"b\n[INFO]\n{\"a\":1,\"a\":2}\n{\"a\":3,\"b\":4}",
       "b:i64, a:u8", "4,3;"},
  };
  flow_test_check_good_texts(DECODER, cases, G_N_ELEMENTS(cases));
}
GST_END_TEST;

GST_START_TEST(malformed_input) {
  static const FlowBadText cases[] = {
      {"", "", "*has no keys*set types."},
      {"", "{\"a\":1}\r\n\r\n{\"a\":2", "*At line 3: *does not end in }.*jq -c*"},
      {"", "{\"a\":{\"b\":1}", "*At line 1: *is not valid JSON*"},
      {"", "{\"a\":\"x}", "*At line 1: *is not valid JSON*"},
      {"", "{\"a\":1,}", "*At line 1: *is not valid JSON*"},
      {"", "{\"a\":}", "*At line 1: *is not valid JSON*"},
      {"", "{a:1}", "*At line 1: *is not valid JSON*"},
      {"", "{\"a\":\"b\":1},\"c\":2}", "*At line 1: *is not valid JSON*"},
      {"", "{\"a\":[1,]}", "*At line 1: *is not valid JSON*"},
      {"", "{\"a\":[01]}", "*At line 1: *is not valid JSON*"},
      {"", "{\"a\":1.}", "*At line 1: *is not valid JSON*"},
      {"", "{\"a\":1e}", "*At line 1: *is not valid JSON*"},
      {"", "{\"a\":-}", "*At line 1: *is not valid JSON*"},
      {"", "{\"a\":True}", "*At line 1: 'True}' is not valid JSON*"},
      {"", "{\"a\":\"\\x\"}", "*bad escape."},
      {"", "{\"a\":\"\t\"}", "*control character."},
      {"", "{\"a\":\"é\"}\n{\"a\":\"\xFF\"}", "*At line 2: *is not UTF-8*"},
      {"", "{\"\\u0000\":1}", "*NUL*"},
      {"", "{\"a\":1}{\"a\":2}", "*follows an object on its line*"},
      {"", "[1,2]\n", "*At line 1: '[1,2]' is not a JSON object."},
      {"", "{\"a\":1,\"a\":1}", "*At line 1, column 'a': the key comes twice*"},
      {"", "{\"a\":{\"b\":1},\"a.b\":2}", "*column 'a.b': the key comes twice*"},
      {"", "[{\"a\":1},{\"a\":2}", "*cut short*"},
      {"", "[{\"a\":1},", "*cut short*"},
      {"", "[{\"a\":1}][", "*cut short*"},
      {"on-error=skip", "[{\"a\":1},\n{\"a\":", "*At line 2, object 2: *cut short."},
      {"", "[{\"a\":1} {\"a\":2}]", "*object 2: *comma*"},
      {"", "[{\"a\":1},]", "*no comma may follow the last object."},
      {"", "[{\"a\":1},2]", "*is not a JSON object."},
      {"", "[{\"a\":1}]x", "*is not valid JSON*"},
      {"", "{\n\"a\": 1\n}\n{\n\"a\": x\n}", "*At line 5: 'x' is not valid JSON*"},
  };
  flow_test_check_bad_texts(DECODER, cases, G_N_ELEMENTS(cases));
}
GST_END_TEST;

GST_START_TEST(values_and_settings_that_do_not_fit) {
  static const FlowBadText cases[] = {
      {"types=a:u8", "{\"a\":1}\n{\"a\":256}\n", "*At line 2, column 'a': '256' is not a valid u8.*"},
      {"types=a:i64", "{\"a\":1.5}\n", "*'1.5' is not a valid i64.*"},
      {"types=a:timestamp", "{\"a\":1700000000}\n", "*timestamp(t * 1ms)."},
      {"on-error=null", "{\"a\":\"03/04/2020\"}\n", "*At line 1, column 'a': '03/04/2020' *date-order=dmy*"},
  };
  flow_test_check_bad_texts(DECODER, cases, G_N_ELEMENTS(cases));
}
GST_END_TEST;

GST_START_TEST(bad_settings) {
  flow_test_assert_fails("fakesrc ! " DECODER " other-keys=false ! fakesink", "*Set types.");
  flow_test_assert_fails("fakesrc ! " DECODER " types=a ! fakesink", "*In types: *");
}
GST_END_TEST;

GST_START_TEST(limits) {
  g_autofree char *brackets = g_strnfill(5000, '[');
  g_autofree char *deep = g_strdup_printf("{\"a\":%s}", brackets);
  g_autofree char *long_key = g_strdup_printf("{\"%s\":1}", brackets);
  FlowBadText cases[] = {{"", deep, "*nested more than 128 deep."}, {"", long_key, "*more than 1024 bytes."}};
  flow_test_check_bad_texts(DECODER, cases, G_N_ELEMENTS(cases));
}
GST_END_TEST;

GST_START_TEST(warnings) {
  static const FlowBadText cases[] = {
      {"types=a:u8 on-error=null", "{\"a\":-1}\n{\"a\":}\n{\"a\":-2}\n",
       "At line 1, column 'a': '-1'*Going on*\n*Rows skipped: 1. Cells made null: 2.\n"},
      {"types=a:u8 on-error=skip", "{\"a\":-1}\n{\"a\":}\n{\"a\":2}\n", "*\n*Rows skipped: 2. Cells made null: 0.\n"},
      {"", "{\"a\":1}\n{\"a\":\"x\"}\n", "The key 'a' has both numbers and other values*"},
      {"types=fares:f32", "{\"fare\":1}", "*no key 'fares'*Did you mean 'fare'?\n"},
      {"", "{\"a\":1}\n{\"a\":2.5}\n", ""},
  };
  for (const FlowBadText *bad = cases; bad < cases + G_N_ELEMENTS(cases); bad++) {
    g_autoptr(FlowTest) test = flow_test_new_file(DECODER, bad->properties);
    flow_test_push_text(test, bad->text);
    g_free(flow_test_finish(test));
    g_autofree char *told = flow_test_take_warnings(test);
    fail_unless(g_pattern_match_simple(bad->message, told), "'%s' gave '%s'", bad->text, told);
  }
}
GST_END_TEST;

GST_START_TEST(a_typed_feed_never_waits) {
  static const char *const turns[][3] = {
      {"{\"a\":1}\n{\"b\":", "\"x\"", "}\n"},
      {"[{\"a\":1}", ",\n{\"b\":\"x\"", "}"},
      {"{\n\"a\":1\n}", "\n{\n\"b\":\"x\"\n", "}"},
  };
  for (gsize i = 0; i < G_N_ELEMENTS(turns); i++) {
    g_autoptr(FlowTest) test = flow_test_new_feed(DECODER, "types=a:i64,b:string");
    for (gsize turn = 0; turn < 3; turn++) {
      flow_test_push_text(test, turns[i][turn]);
      assert_new_string(flow_test_pull(test), turn == 0 ? "1,null;" : turn == 1 ? "" : "null,x;");
    }
  }
}
GST_END_TEST;

GST_START_TEST(a_quiet_feed_is_typed_and_never_misread) {
  static const FlowBadText cases[] = {
      {"on-error=null", "{\"a\":2.75}\n", "*At line 2, column 'a': '2.75' does not fit i64*types=\"a:f64\"."},
      {"", "{\"a\":\"7\"}\n", "*'7' is a string*types=\"a:string\"."},
      {"on-error=skip", "{\"b\":\"x\"}\n", "*types=\"b:string\"."},
      {"", "{\"b\":9007199254740993}\n", "*types=\"b:i64\"."},
      {"", "{\"d\":null,\"c\":{\"x\":true}}\n",
       "*At line 2, column 'c.x': 'true' *Add \"'c.x':bool\" to types*other-keys=false*"},
  };
  FlowTest *tests[G_N_ELEMENTS(cases)];
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
    tests[i] = flow_test_new_feed(DECODER, cases[i].properties);
    flow_test_push_text(tests[i], "{\"a\":2,\"b\":null}\n");
  }
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(FlowTest) test = tests[i];
    gst_buffer_unref(gst_harness_pull(test->harness));
    flow_test_push_text(test, cases[i].text);
    g_autofree char *error = flow_test_take_error(test);
    fail_unless(g_pattern_match_simple(cases[i].message, error), "'%s' gave '%s'", cases[i].text, error);
  }
}
GST_END_TEST;

static Suite *jsondec_suite(void) {
  Suite *suite = suite_create(DECODER);
  TCase *tests = tcase_create("general");
  suite_add_tcase(suite, tests);
  tcase_add_test(tests, each_layout_at_every_buffer_size);
  tcase_add_test(tests, keys);
  tcase_add_test(tests, types);
  tcase_add_test(tests, malformed_input);
  tcase_add_test(tests, values_and_settings_that_do_not_fit);
  tcase_add_test(tests, bad_settings);
  tcase_add_test(tests, limits);
  tcase_add_test(tests, warnings);
  tcase_add_test(tests, a_typed_feed_never_waits);
  tcase_add_test(tests, a_quiet_feed_is_typed_and_never_misread);
  return suite;
}

GST_CHECK_MAIN(jsondec)
