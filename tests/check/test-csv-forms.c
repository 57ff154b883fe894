/* CSV as people, Windows and spreadsheets save it. Each form gives what the clean file gives, or says what to set. */
#include "tests/check/decoding.h"

#define DECODER "flowcsvdec"
#define FIELDS "city:string, n:i64, x:f64"
#define ROWS "Köln,1200,2.5;Oslo,-3,1234.5;"

#define CHECK_GOOD(...)                                                                                                \
  static const FlowGoodText good[] = {__VA_ARGS__};                                                                    \
  flow_test_check_good_texts(DECODER, good, G_N_ELEMENTS(good))
#define CHECK_BAD(...)                                                                                                 \
  static const FlowBadText bad[] = {__VA_ARGS__};                                                                      \
  flow_test_check_bad_texts(DECODER, bad, G_N_ELEMENTS(bad))

static const char clean[] = "city,n,x\nKöln,1200,2.5\nOslo,-3,1234.5\n";

GST_START_TEST(separators_and_line_ends) {
  CHECK_GOOD({"", clean, FIELDS, ROWS}, {"", "city;n;x\r\nKöln;1200;2.5\r\nOslo;-3;1234.5\r\n", FIELDS, ROWS},
             {"", "city\tn\tx\rKöln\t1200\t2.5\rOslo\t-3\t1234.5", FIELDS, ROWS},
             {"", "city|n|x\r\nKöln|1200|2.5\rOslo|-3|1234.5\n", FIELDS, ROWS},
             {"", "sep=:\r\ncity:n:x\r\nKöln:1200:2.5\r\nOslo:-3:1234.5\r\n", FIELDS, ROWS},
             {"", "\"city\";\"n\";\"x\"\n\"Köln\";\"1200\";\"2.5\"\n\"Oslo\";\"-3\";\"1234.5\"\n", FIELDS, ROWS},
             {"", "city,n,x,\nKöln,1200,2.5,\nOslo,-3,1234.5,\n", FIELDS, ROWS},
             {"", "city,n,x\nKöln,1200,2.5,\nOslo,-3,1234.5,\n", FIELDS, ROWS},
             {"", "city,n,x,,\nKöln,1200,2.5\nOslo,-3,1234.5\n", FIELDS, ROWS},
             {"", "Name, first;Age\nDoe, J;3\nRoe, K;4\n", "'Name, first':string, Age:i64", "Doe, J,3;Roe, K,4;"},
             {"", "id,tags\n1,a;b;c\n2,d;e;f\n", "id:i64, tags:string", "1,a;b;c;2,d;e;f;"},
             {"", "sql\ngo 1;\ngo 2;\n", "sql:string", "go 1;;go 2;;"},
             {"", "genres\nA|B|C\nD|E|F\n", "genres:string", "A|B|C;D|E|F;"},
             {"", "tags\na;b\nc;d\n", "tags:string", "a;b;c;d;"},
             {"", "1,5;2,5\n3,5;4,5\n", "c0:f64, c1:f64", "1.5,2.5;3.5,4.5;"},
             {"", "a,b,\n1,2,\n3,4,x\n", "a:i64, b:i64, c2:string", "1,2,null;3,4,x;"});
  CHECK_BAD({"", "x\n1,5\n2,5\n", "*too long*one column with commas, set separator=\";\"."},
            {"", "a,b\n1,2\n1,5,\n3,4\n", "*line 3, column 3: the row is too long*"});
}
GST_END_TEST;

GST_START_TEST(encodings) {
  static const char *const cases[][3] = {
      {"", "UTF-8", "\uFEFF"},
      {"", "UTF-16LE", "\uFEFF"},
      {"", "UTF-16BE", "\uFEFF"},
      {"", "UTF-16LE", ""},
      {"", "UTF-16BE", ""},
      {"", "UTF-32LE", "\uFEFF"},
      {"", "UTF-32BE", ""},
      {"", "WINDOWS-1252", ""},
      {"encoding=macintosh", "MACINTOSH", ""},
      {"encoding=utf-8", "UTF-8", "\uFEFF"},
      {"encoding=UTF-16LE", "UTF-16LE", "\uFEFF"},
  };
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autofree char *text = g_strconcat(cases[i][2], clean, NULL);
    gsize size = 0;
    g_autofree char *bytes = g_convert(text, -1, cases[i][1], "UTF-8", NULL, &size, NULL);
    for (gsize piece = 1; piece <= size; piece = piece * 3 / 2 + 1) {
      FlowTest *test = flow_test_new_file(DECODER, cases[i][0]);
      flow_test_push_bytes(test, bytes, size, piece);
      flow_test_check_table(test, &(FlowGoodText){"", cases[i][1], FIELDS, ROWS}, piece);
    }
  }
  CHECK_GOOD({"", "\x80,b\n\x93q\x94,caf\xE9", "'€':string, b:string", "“q”,café;"},
             {"", "a\n\x84Spa\xDF\x93\n", "a:string", "„Spaß“;"}, {"", "a\n\u07C9\n", "a:string", "\u07C9;"},
             {"encoding=cp1251", "a\n\xCC\xEE\xF1\xEA\xE2\xE0\n", "a:string", "Москва;"});
  CHECK_BAD(
      {"", "a\n\xCC\xEE\xF1\xEA\xE2\xE0\n", "*neither all UTF-8 nor plainly WINDOWS-1252 at byte 3. Set encoding*"},
      {"", "a\ncaf\xE9\ncaf\xC3\xA9\n", "*neither all UTF-8*at byte 11*"},
      {"", "a\nx\x81y\n", "*neither all UTF-8*at byte 4*"},
      {"", "\xFF\xFE\x61\x4E\x62", "*not valid UTF-16LE at byte 5*"});
}
GST_END_TEST;

GST_START_TEST(titles_and_blank_rows) {
  CHECK_GOOD({"", "Sales report\ncity,n,x\nKöln,1200,2.5\nOslo,-3,1234.5\n", FIELDS, ROWS},
             {"", "Sales, 2024\n\ncity;n;x\nKöln;1200;2,5\nOslo;-3;1234,5\n", FIELDS, ROWS},
             {"", "Sales report,,\n,,\ncity,n,x\nKöln,1200,2.5\nOslo,-3,1234.5\n", FIELDS, ROWS},
             {"", "Account:,123,\nFrom:,2024-01-01,\n\ncity,n,x\nKöln,1200,2.5\nOslo,-3,1234.5\n", FIELDS, ROWS},
             {"", "# by a, b, c\n# today\ncity,n,x\nKöln,1200,2.5\nOslo,-3,1234.5\n", FIELDS, ROWS},
             {"", "# city,n,x\nKöln,1200,2.5\nOslo,-3,1234.5\n", FIELDS, ROWS},
             {"skip-lines=2", "a,\"b,c\r\n\r\ncity,n,x\nKöln,1200,2.5\nOslo,-3,1234.5\n", FIELDS, ROWS},
             {"", "\n \ncity,n,x\n\nKöln,1200,2.5\n \t\nOslo,-3,1234.5\n\n\n", FIELDS, ROWS},
             {"", "city,n,x\nKöln,1200,2.5\nOslo,-3,1234.5\n,,\n,,\n", FIELDS, ROWS},
             {"blank-rows=skip", "city,n,x\n,,\nKöln,1200,2.5\n, ,\nOslo,-3,1234.5\n,,", FIELDS, ROWS},
             {"", "#f00,1\n#0f0,2\nred,3\n", "c0:string, c1:i64", "#f00,1;#0f0,2;red,3;"},
             {"", "#,n\nx,absent\n2,4\n3,5\n", "'#':string, n:string", "x,absent;2,4;3,5;"},
             {"header=false", "#1,a\nx,c\ny,4\n", "c0:string, c1:string", "#1,a;x,c;y,4;"},
             {"batch-rows=1", "a,b\r\n,\r\n,\r\n,\r\n", "a:f64, b:f64", "null,null;null,null;null,null;"},
             {"", "People\n\nname,city\nAl,Rome\n", "name:string, city:string", "Al,Rome;"},
             {"", "a,b,\nx,y,z\np,q,r\n", "a:string, b:string, c2:string", "x,y,z;p,q,r;"},
             {"", "a,b\r\n1,\r\n,\r\n,\r\n", "a:i64, b:f64", "1,null;"},
             {"", "a,b\n1,\n,\n,\n", "a:i64, b:f64", "1,null;null,null;null,null;"},
             {"", "a,b\n1,2\n,\n,\n3,4\n", "a:i64, b:i64", "1,2;null,null;null,null;3,4;"},
             {"", "a,b\n1,2\n,\n", "a:i64, b:i64", "1,2;null,null;"},
             {"blank-rows=keep", "a,b\n1,2\n,\n,\n", "a:i64, b:i64", "1,2;null,null;null,null;"});
  CHECK_BAD({"skip-lines=0", "Report\na,b\n1,2\n", "*line 2, column 2: the row is too long*"},
            {"", "Report\n\na,b\n1,2\n3,4\n5\n", "*line 6, column 2 ('b'): the row is too short*"},
            {"skip-lines=9", "a,b\n1,2\n", "*is empty*"});
}
GST_END_TEST;

GST_START_TEST(spaces) {
  CHECK_GOOD({"", " city , n ,x \n Köln , 1200 ,\t2.5\nOslo, -3, 1234.5 \n", FIELDS, ROWS},
             {"", "a, b\n1, \"x, y\" \n2,  \" z \"\n3, \n", "a:i64, b:string", "1,x, y;2, z ;3,null;"},
             {"trim=false", "a, b\n 1, x \n2, \n", "a:i64, ' b':string", "1, x ;2, ;"});
}
GST_END_TEST;

GST_START_TEST(headers) {
  CHECK_GOOD({"", "Köln,1200,2.5\nOslo,-3,1234.5\n", "c0:string, c1:i64, c2:f64", ROWS},
             {"names=city,n,x", "Köln,1200,2.5\nOslo,-3,1234.5\n", FIELDS, ROWS}, {"", "0\n1\n2\n", "c0:i64", "0;1;2;"},
             {"", "2024-01-01,1\n", "c0:timestamp, c1:i64", "2024-01-01T00:00:00Z,1;"},
             {"header=true", "1,2\n3,4\n", "1:i64, 2:i64", "3,4;"}, {"", "\"1\",\"2\"\n3,4\n", "1:i64, 2:i64", "3,4;"},
             {"", "land,2019,2020\nNO,5,6\n", "land:string, 2019:i64, 2020:i64", "NO,5,6;"},
             {"", "k,2024-01-01\nx,5\n", "k:string, '2024-01-01':i64", "x,5;"},
             {"", ",0,1\n0,5,6\n", "c0:i64, 0:i64, 1:i64", "0,5,6;"},
             {"names=zip,n", "02134,5\n12345,6\n", "zip:string, n:i64", "02134,5;12345,6;"},
             {"", ",1,2\na,5,6\n", "c0:string, 1:i64, 2:i64", "a,5,6;"},
             {"", "land,2019,2020\nA,15,1950\n", "land:string, 2019:i64, 2020:i64", "A,15,1950;"},
             {"", "\"a\x01\"\n2\n", "'a\x01':i64", "2;"}, {"", "inf\n2.5\n", "inf:f64", "2.5;"},
             {"", ",x,x\n1,2,3\n", "c0:i64, x:i64, x_2:i64", "1,2,3;"});
  CHECK_BAD({"", "rent,2000\nfood,350\n", "*'rent,2000', which may be names or values*"},
            {"names=a,b", "1,oops\n4,5\n", "*may be names or values*"},
            {"", "0,1\n5,6\n", "*may be names or values. Set header=true or header=false."});
}
GST_END_TEST;

GST_START_TEST(missing_values) {
  CHECK_GOOD({"", "a\n1\nNA\nn/a\n#N/A\nNULL\nNone\n\\N\n-\n?\n\"NA\"\n", "a:i64",
              "1;null;null;null;null;null;null;null;null;null;"},
             {"", "t,b\nNaT,true\n2024-01-01,NA\n", "t:timestamp, b:bool", "null,true;2024-01-01T00:00:00Z,null;"},
             {"", "land,a,b,c\nNA,NA,\"NA\",-\nNO,NA,\"NA\",-\n", "land:string, a:f64, b:string, c:string",
              "NA,null,NA,-;NO,null,NA,-;"},
             {"types=a:u8", "a\nN/A\n7\n", "a:u8", "null;7;"},
             {"nulls=\"NA, -999\"", "s,n\nNA,-999\n\"NA\",4\nx, NA\n", "s:string, n:i64", "null,null;NA,4;x,null;"},
             {"nulls=\"\"", "a\n1\nNA\n", "a:string", "1;NA;"});
}
GST_END_TEST;

GST_START_TEST(numbers) {
  CHECK_GOOD({"", "city;n;x\nKöln;1200;2,5\nOslo;-3;1234,5\n", FIELDS, ROWS},
             {"", "city;n;x\nKöln;1.200;2,5\nOslo;-3;1.234,5\n", FIELDS, ROWS},
             {"", "city;n;x\nKöln;1\u00A0200;2,5\nOslo;\u22123;1\u202F234,50\n", FIELDS, ROWS},
             {"", "city;n;x\nKöln;1'200;2.5\nOslo;-3;1'234.5\n", FIELDS, ROWS},
             {"", "city,n,x\nKöln,\"1,200\",2.5\nOslo,-3,\"1,234.5\"\n", FIELDS, ROWS},
             {"", "city\tn\tx\nKöln\t1,200\t2.5\nOslo\t-3\t1,234.5\n", FIELDS, ROWS},
             {"", "city,n,x\nKöln,1200,\"2,5\"\nOslo,-3,\"1234,5\"\n", FIELDS, ROWS},
             {"types=\"" FIELDS "\"", "city;n;x\nKöln;1.200;2,5\nOslo;-3;1.234,5\n", FIELDS, ROWS},
             {"", "a;b\n1,5E3;12,34,567\n", "a:f64, b:i64", "1500.0,1234567;"},
             {"", "a\tb\n1,234\t2,5\n", "a:f64, b:f64", "1.234,2.5;"},
             {"", "a;b;c\n1.;3.645;2,5\n", "a:f64, b:i64, c:f64", "1.0,3645,2.5;"},
             {"", "a\tb\n1.234\t1\n", "a:f64, b:i64", "1.234,1;"},
             {"decimal=comma", "a;b\n1.234;1,234\n", "a:i64, b:f64", "1234,1.234;"},
             {"decimal=point", "a;b\n1.234;1,234\n", "a:f64, b:i64", "1.234,1234;"},
             {"", "a,b\n\"1,2\",0.5\n", "a:string, b:f64", "1,2,0.5;"},
             {"", "a;b\n1,5;1,23,4\n2.5;12 34\n", "a:string, b:string", "1,5,1,23,4;2.5,12 34;"},
             {"", "ip;b\n192.168.100.200;1.000.000\n", "ip:string, b:i64", "192.168.100.200,1000000;"},
             {"", "version,b\n1.100.200,x\n", "version:string, b:string", "1.100.200,x;"},
             {"", "zip;b\n08123;007,5\n10001;1\n", "zip:string, b:string", "08123,007,5;10001,1;"});
  CHECK_BAD({"", "a;b\nx;7\ny;1.234\n", "*line 3, column 2 ('b'): '1.234' could have a decimal mark*decimal=comma."},
            {"", "ids\tw\n1,2\t1.125\n", "*'1.125' could have a decimal mark*"},
            {"", "a;b\n1.;3.645\n", "*'3.645' could have a decimal mark*"},
            {"", "a\tb\nx\t1,234\n", "*'1,234' could have a decimal mark*"},
            {"types=b:f64 on-error=null", "a;b\nx;1,234\n", "*'1,234' could have a decimal mark*"},
            {"", "a,b\n\"1,5\",1.234\n", "*'1.234' could have a decimal mark*"},
            {"types=b:i64", "a,b\nx,1.234\n", "*'1.234' is not a valid i64*"},
            {"types=b:f64 decimal=point", "a;b\nx;1,5\n", "*'1,5' is not a valid f64*set decimal=comma."});
}
GST_END_TEST;

GST_START_TEST(the_order_of_dates) {
  CHECK_GOOD(
      {"", "d\n03/04/2020\n13/04/2020\n", "d:timestamp", "2020-04-03T00:00:00Z;2020-04-13T00:00:00Z;"},
      {"", "d\n3/4/20\n4/13/20\n", "d:timestamp", "2020-03-04T00:00:00Z;2020-04-13T00:00:00Z;"},
      {"types=d:timestamp", "d\n3/4/20\n4/13/20\n", "d:timestamp", "2020-03-04T00:00:00Z;2020-04-13T00:00:00Z;"},
      {"", "d,e\n03/04/2020,04/13/2020\n", "d:timestamp, e:timestamp", "2020-03-04T00:00:00Z,2020-04-13T00:00:00Z;"},
      {"", "d\n03.04.2020\n04/04/2020\n", "d:timestamp", "2020-04-03T00:00:00Z;2020-04-04T00:00:00Z;"},
      {"date-order=dmy", "d\n03/04/2020\n", "d:timestamp", "2020-04-03T00:00:00Z;"},
      {"date-order=mdy", "d\n03-04-2020\n", "d:timestamp", "2020-03-04T00:00:00Z;"},
      {"", "d\n13/04/2020\n04/13/2020\n", "d:string", "13/04/2020;04/13/2020;"},
      {"", "a,b,c,d,e\n1.2.10,12-10-11,May,31/04/2020,2020-01-01 10:00 IST\n",
       "a:string, b:string, c:string, d:string, e:string", "1.2.10,12-10-11,May,31/04/2020,2020-01-01 10:00 IST;"});
  CHECK_BAD(
      {"", "d\n04/04/2020\n03/04/2020\n", "*line 3, column 1 ('d'): '03/04/2020' could have the day*date-order=mdy."},
      {"types=d:timestamp", "d\n03/04/2020\n", "*could have the day or the month first*"},
      {"types=d:timestamp date-order=dmy", "d\n04/13/2020\n", "*not a valid timestamp*set date-order=mdy."});
}
GST_END_TEST;

GST_START_TEST(what_is_assumed_is_warned_of) {
  static const char *const cases[][2] = {
      {clean, ""},
      {"s,0\nA,2\n", "*seems to have no header*header=true*\n"},
      {"a;b\n1.234;2,5\n", "*'1.234' has two readings, and other columns suggest decimal=comma*\n"},
      {"a\ntrue\nfalse\n1.5\n", "*'1.5' makes the whole column a string: its values are of several kinds*\n"},
      {"a\ncaf\xE9\n", "*read as Windows-1252. If that is wrong, set encoding.\n"},
      {"Report\n\na,b\n1,2\n", "*starts with 'Report'*from line 3*skip-lines.\n"},
      {"a,b\n1,2\n,\n3,4\n,\n", "At line 3*nothing but separators*blank-rows=skip or keep.\n"},
      {"a,b\n1,2\n,\n,\n", "*ends in 2 rows*blank-rows=keep.\n"},
      {"a,b\nx,2\ny,3\nTotal,5\n", "At line 4*'Total' may be a row of totals*\n"},
  };
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(FlowTest) test = flow_test_new_file(DECODER, "");
    flow_test_push_text(test, cases[i][0]);
    g_free(flow_test_finish(test));
    g_autofree char *posted = flow_test_take_warnings(test);
    fail_unless(g_pattern_match_simple(cases[i][1], posted) && strchr(posted, '\n') == strrchr(posted, '\n'),
                "'%s' gave '%s'", cases[i][0], posted);
  }
}
GST_END_TEST;

GST_START_TEST(a_feed_keeps_to_its_notation) {
  g_autoptr(FlowTest) test = flow_test_new_feed(DECODER, "types=\"x:f64, d:timestamp\"");
  flow_test_push_text(test, "Report\n");
  flow_test_push_text(test, "\nx;d\n");
  flow_test_push_text(test, "1,5;13/04/2020\n");
  assert_new_string(flow_test_pull(test), "1.5,2020-04-13T00:00:00Z;");
  flow_test_push_text(test, "1.234;\n");
  g_autofree char *error = flow_test_take_error(test);
  assert_contains(error, "line 5, column 1 ('x'): '1.234' could have a decimal mark");
}
GST_END_TEST;

GST_START_TEST(a_feed_does_not_hold_back_rows_of_nulls) {
  g_autoptr(FlowTest) test = flow_test_new_feed(DECODER, "types=\"a:i64, b:f64\"");
  flow_test_push_text(test, "a\tb\r\n1\t1.250\r\n\t\r\n\t\r\n");
  assert_new_string(flow_test_pull(test), "1,1.25;null,null;null,null;");
  flow_test_push_text(test, "2\t2,5\n");
  g_autofree char *error = flow_test_take_error(test);
  assert_contains(error, "set decimal=comma");
}
GST_END_TEST;

GST_START_TEST(a_pause_above_the_data_settles_nothing) {
  g_autoptr(FlowTest) comments = flow_test_new_feed(DECODER, "");
  g_autoptr(FlowTest) years = flow_test_new_feed(DECODER, "");
  flow_test_push_text(comments, "# a\n# b\n");
  flow_test_push_text(years, "land,2019,2020\n");
  g_usleep(G_TIME_SPAN_SECOND * 3 / 4);
  flow_test_push_text(comments, "t,x\n1,2\n");
  flow_test_push_text(years, "A,1,2\n");
  assert_new_string(flow_test_finish(comments), "1,2;");
  assert_new_string(flow_test_finish(years), "A,1,2;");
}
GST_END_TEST;

static Suite *forms_suite(void) {
  Suite *suite = suite_create("csv-forms");
  TCase *tests = tcase_create("general");
  suite_add_tcase(suite, tests);
  tcase_add_test(tests, separators_and_line_ends);
  tcase_add_test(tests, encodings);
  tcase_add_test(tests, titles_and_blank_rows);
  tcase_add_test(tests, spaces);
  tcase_add_test(tests, headers);
  tcase_add_test(tests, missing_values);
  tcase_add_test(tests, numbers);
  tcase_add_test(tests, the_order_of_dates);
  tcase_add_test(tests, what_is_assumed_is_warned_of);
  tcase_add_test(tests, a_feed_keeps_to_its_notation);
  tcase_add_test(tests, a_feed_does_not_hold_back_rows_of_nulls);
  tcase_add_test(tests, a_pause_above_the_data_settles_nothing);
  return suite;
}

GST_CHECK_MAIN(forms)
