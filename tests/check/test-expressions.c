/* What of the expression language a pipeline string cannot reach: changing parameters, kept tables, framed schemas. */
#include "kernels/cpu/cpu.h"
#include "kernels/operators/map.h"
#include "tests/check/helpers.h"

static FlowTransform *map_new(const FlowBatch *input, const char *expr, FlowParameters *parameters) {
  g_autoptr(GError) error = NULL;
  FlowTransform *map = flow_map_new(input->schema, expr, NULL, parameters, &error);
  g_assert_no_error(error);
  return map;
}

static FlowBatch *apply(FlowTransform *transform, FlowBatch *input, FlowStream *stream) {
  g_autoptr(GPtrArray) output = g_ptr_array_new();
  fail_unless(transform->methods->process(transform, input, stream, output, NULL));
  assert_equals_int(output->len, 1);
  return output->pdata[0];
}

static void assert_refused(FlowParameters *parameters, const char *text, const char *words) {
  g_autoptr(GError) error = NULL;
  fail_if(flow_parameters_update(parameters, text, &error), "'%s' was accepted", text);
  assert_contains(error->message, words);
}

static const FlowConstant *value_of(const FlowParameters *parameters, const char *name) {
  return flow_parameters_value(parameters, flow_parameters_find(parameters, name));
}

GST_START_TEST(test_a_parameter_keeps_its_type) {
  g_autoptr(FlowParameters) parameters = flow_parameters_new("n = 1, x = 0.5, b = u8(1), t = timestamp(0)", NULL);
  fail_unless(flow_parameters_update(parameters, "n = 1e3, x = 2, t = '1970-01-02'", NULL));
  assert_refused(parameters, "n = 2.5", "has type i64");
  assert_refused(parameters, "n = nan", "has type i64");
  assert_refused(parameters, "b = 256", "has type u8");
  assert_refused(parameters, "x = 'a'", "has type f64");
  assert_refused(parameters, "t = 5", "has type timestamp");
  assert_refused(parameters, "t = 'May'", "not a timestamp");
  assert_refused(parameters, "n = 7, xx = 1", "Did you mean 'x'?");
  assert_equals_int64(value_of(parameters, "n")->value.i, 1000);
  assert_equals_float(value_of(parameters, "x")->value.f64, 2);
  assert_equals_int64(value_of(parameters, "b")->value.i, 1);
  assert_equals_int64(value_of(parameters, "t")->value.i, 86400 * GST_SECOND);
}
GST_END_TEST

GST_START_TEST(test_a_string_parameter_changes_later_batches_and_no_graph) {
  g_autoptr(FlowStream) stream = flow_stream_new(flow_cpu_device(), "test", NULL);
  g_autoptr(FlowParameters) parameters = flow_parameters_new("p = 'a'", NULL);
  g_autoptr(FlowBatch) input = flow_test_batch("s:string", "a;bc;null;");
  g_autoptr(FlowTransform) map = map_new(input, "s == p, s < p, coalesce(s, upper(p)), length(p)", parameters);
  g_autoptr(FlowBatch) before = apply(map, input, stream);
  fail_unless(flow_parameters_update(parameters, "p = 'bc'", NULL));
  g_autoptr(FlowBatch) after = apply(map, input, stream);
  assert_new_string(flow_test_rows(before), "a,true,false,a,1;bc,false,false,bc,1;null,null,null,A,1;");
  assert_new_string(flow_test_rows(after), "a,false,true,a,2;bc,true,false,bc,2;null,null,null,BC,2;");
  fail_unless(before->view.graph == after->view.graph);
}
GST_END_TEST

GST_START_TEST(test_text_that_is_read_as_a_timestamp_must_stay_one) {
  g_autoptr(FlowParameters) parameters = flow_parameters_new("since = '2020-01-01'", NULL);
  g_autoptr(FlowBatch) input = flow_test_batch("i:i64", "1;");
  flow_transform_free(map_new(input, "timestamp(i) > since", parameters));
  assert_refused(parameters, "since = '2020-13-01'", "not a timestamp");
  fail_unless(flow_parameters_update(parameters, "since = '2020-12-01'", NULL));
}
GST_END_TEST

GST_START_TEST(test_tables_last_as_long_as_the_dictionary) {
  g_autoptr(FlowStream) stream = flow_stream_new(flow_cpu_device(), "test", NULL);
  g_autoptr(FlowBatch) input = flow_test_batch("s:string", "a;b;");
  g_autoptr(FlowBatch) other = flow_test_batch("s:string", "b;c;");
  g_autoptr(FlowTransform) map = map_new(input, "s = upper(s), s == 'B'", NULL);
  g_autoptr(FlowBatch) first = apply(map, input, stream);
  g_autoptr(FlowBatch) second = apply(map, input, stream);
  g_autoptr(FlowBatch) third = apply(map, other, stream);
  fail_unless(first->dictionaries[0] == second->dictionaries[0]);
  fail_unless(first->view.graph == third->view.graph);
  assert_new_string(flow_test_rows(second), "A,false;B,true;");
  assert_new_string(flow_test_rows(third), "B,true;C,false;");
}
GST_END_TEST

GST_START_TEST(test_bytes_that_are_not_utf8) {
  g_autoptr(FlowStream) stream = flow_stream_new(flow_cpu_device(), "test", NULL);
  g_autoptr(FlowBatch) input = flow_test_batch("s:string", "r\xe9n\xe9;");
  g_autoptr(FlowTransform) map = map_new(input, "s = upper(s), length(s)", NULL);
  g_autoptr(FlowBatch) output = apply(map, input, stream);
  assert_new_string(flow_test_rows(output), "R\xe9N\xe9,4;");

  g_autoptr(GError) error = NULL;
  fail_if(flow_filter_new(input->schema, "s == 'r\xe9n\xe9'", NULL, &error));
  assert_contains(error->message, "not UTF-8");
  fail_unless(g_utf8_validate(error->message, -1, NULL));
}
GST_END_TEST

GST_START_TEST(test_a_map_keeps_the_framing_and_a_filter_removes_it) {
  g_autoptr(FlowStream) stream = flow_stream_new(flow_cpu_device(), "test", NULL);
  g_autoptr(FlowBatch) input = flow_test_batch("x:i64", "1;");
  input->schema->width = 3;
  input->schema->height = 2;
  input->schema->sample_rate = 8000;
  g_autoptr(FlowTransform) map = map_new(input, "width(), height(), sample_rate()", NULL);
  g_autoptr(FlowBatch) output = apply(map, input, stream);
  assert_new_string(flow_test_rows(output), "1,3,2,8000;");
  g_autoptr(FlowTransform) filter = flow_filter_new(map->schema, "x < width() * height()", NULL, NULL);
  fail_unless(filter && filter->schema->width == 0 && filter->schema->height == 0);
  assert_equals_int(filter->schema->sample_rate, 8000);
}
GST_END_TEST

/* No word of a command line can be so long. */
GST_START_TEST(test_the_longest_text) {
  enum { LONGEST = 8 << 20 };
  g_autofree char *text = g_strnfill(LONGEST + 1, ' ');
  text[LONGEST] = '7';
  g_autoptr(FlowBatch) input = flow_test_batch("x:i64", "1;");
  g_autoptr(FlowTransform) map = map_new(input, text + 1, NULL);
  assert_equals_string(map->schema->fields[1].name, "7");
  g_autoptr(GError) error = NULL;
  fail_if(flow_map_new(input->schema, text, NULL, NULL, &error));
  assert_contains(error->message, "longer than 8 MiB");
}
GST_END_TEST

static Suite *expressions_suite(void) {
  Suite *suite = suite_create("expressions");
  TCase *tests = tcase_create("expressions");
  suite_add_tcase(suite, tests);
  tcase_add_test(tests, test_a_parameter_keeps_its_type);
  tcase_add_test(tests, test_a_string_parameter_changes_later_batches_and_no_graph);
  tcase_add_test(tests, test_text_that_is_read_as_a_timestamp_must_stay_one);
  tcase_add_test(tests, test_tables_last_as_long_as_the_dictionary);
  tcase_add_test(tests, test_bytes_that_are_not_utf8);
  tcase_add_test(tests, test_a_map_keeps_the_framing_and_a_filter_removes_it);
  tcase_add_test(tests, test_the_longest_text);
  return suite;
}

GST_CHECK_MAIN(expressions)
