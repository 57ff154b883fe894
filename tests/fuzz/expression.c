/* Lexes, parses, checks and lowers expressions. The input is `expr`, then perhaps `@params`, then `@` and new values
 * for those. */
#include "common/expr/checker.h"
#include "common/expr/lexer.h"
#include "tests/fuzz/targets.h"

static FlowSchema *make_schema(gboolean is_framed) {
  FlowSchema *schema = flow_schema_from_string("b:bool, c:i8, h:i16, i:i32, n:i64, r:u8, w:u16, v:u32, u:u64, f:f32, "
                                               "x:f64, t:timestamp, s:string, k:string, 'Fare (USD)':f64",
                                               NULL);
  schema->width = is_framed ? 640 : 0;
  schema->height = is_framed ? 480 : 0;
  schema->sample_rate = is_framed ? 0 : 48000;
  return schema;
}

static void check_items(const GPtrArray *items, FlowParameters *parameters, FlowNeighbourUse neighbours) {
  g_autoptr(FlowSchema) schema = make_schema(neighbours != FLOW_NEIGHBOURS_REFUSED);
  g_autoptr(FlowProgram) program = flow_program_new(schema, parameters);
  program->neighbours = neighbours;
  for (guint i = 0; i < items->len; i++) {
    const FlowItem *item = items->pdata[i];
    GError *error = NULL;
    FlowValue value = {0};
    if (!flow_fuzz_check_outcome(flow_check(program, item->expression, &value, &error), &error))
      return;
    FlowRef roots[] = {value.term.value, value.term.valid};
    g_autofree guint *slots = NULL;
    g_autoptr(FlowGraph) graph = flow_builder_finish(program->builder, roots, G_N_ELEMENTS(roots), &slots);
    g_assert_cmpint(flow_graph_root(graph, 0)->type, ==, flow_type_physical(value.type));
    g_assert_cmpint(flow_graph_root(graph, 1)->type, ==, FLOW_TYPE_BOOL);
    FlowConstant constant;
    flow_fuzz_check_outcome(flow_check_constant(program, &value, &constant, &error), &error);
    flow_program_define(program, item->name, value);
  }
}

void flow_fuzz_expression(G_GNUC_UNUSED const char *name, const guint8 *data, gsize size) {
  g_autofree char *text = g_strdup_printf("%.*s", (int)size, (const char *)data);
  g_auto(GStrv) parts = g_strsplit(text, "@", 3);
  guint n_parts = g_strv_length(parts);
  const char *source = n_parts > 0 ? parts[0] : "";
  GError *error = NULL;

  g_autoptr(FlowParameters) parameters = flow_parameters_new(n_parts > 1 ? parts[1] : NULL, &error);
  flow_fuzz_check_outcome(parameters != NULL, &error);
  g_autoptr(FlowSyntax) lone = flow_parse_expression(source, &error);
  flow_fuzz_check_outcome(lone != NULL, &error);
  g_autoptr(GPtrArray) items = flow_parse_items(source, &error);
  if (flow_fuzz_check_outcome(items != NULL, &error) && items) {
    check_items(items, parameters, FLOW_NEIGHBOURS_REFUSED);
    check_items(items, parameters, FLOW_NEIGHBOURS_OF_INPUTS);
  }
  if (lone)
    g_assert_true(items && items->len == 1 && flow_syntax_equal(lone, ((FlowItem *)items->pdata[0])->expression));
  if (flow_name_is_plain(source))
    g_assert_true(lone && lone->kind == FLOW_SYNTAX_NAME);
  if (parameters && n_parts > 2)
    flow_fuzz_check_outcome(flow_parameters_update(parameters, parts[2], &error), &error);
}
