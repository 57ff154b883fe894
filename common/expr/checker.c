#include "common/expr/checker.h"

#include "common/expr/function.h"
#include "common/expr/names.h"
#include "common/expr/offsets.h"

FlowValue *flow_check_operands(FlowProgram *program, const FlowSyntax *syntax, GError **error) {
  g_autofree FlowValue *values = g_new0(FlowValue, syntax->operands->len + 1);
  for (guint i = 0; i < syntax->operands->len; i++) {
    if (!flow_check(program, syntax->operands->pdata[i], &values[i], error))
      return NULL;
  }
  return g_steal_pointer(&values);
}

static gboolean fail_aggregate(const FlowSyntax *call, GError **error) {
  static const char *const of_whole_groups[] = {"median", "quantile", "count_distinct", NULL};
  const char *home = flow_syntax_is_running(call)                   ? "flowscan"
                     : g_strv_contains(of_whole_groups, call->text) ? "flowreduce or flowwindow"
                                                                    : "flowreduce, flowscan, flowrolling or flowwindow";
  return flow_syntax_fail(call, error, "'%s'%s is an aggregate: it belongs in the expr of %s, and cannot be nested.",
                          call->text, flow_function_find(call->text) ? " of one argument" : "", home);
}

/* a < b <= c is a < b and b <= c. */
static gboolean check_chain(FlowProgram *program, const FlowSyntax *chain, const FlowValue *operands, FlowValue *value,
                            GError **error) {
  g_auto(GStrv) operators = g_strsplit(chain->text, " ", -1);
  *value = flow_program_constant(program, &(FlowConstant){FLOW_TYPE_BOOL, .value.u = TRUE});
  for (guint i = 0; operators[i]; i++) {
    FlowValue sides[2] = {operands[i], operands[i + 1]};
    FlowValue links[2] = {*value};
    if (!flow_function_call(program, operators[i], chain, sides, 2, &links[1], error) ||
        !flow_function_call(program, "and", chain, links, 2, value, error))
      return FALSE;
  }
  return TRUE;
}

static gboolean check_call(FlowProgram *program, const FlowSyntax *call, FlowValue *value, GError **error) {
  if (flow_syntax_is_aggregate(call))
    return fail_aggregate(call, error);
  gboolean is_known = flow_function_find(call->text) != NULL;
  if (!is_known && call->kind == FLOW_SYNTAX_CALL)
    return flow_names_fail_function(program->input, call, error);
  g_autofree FlowValue *operands = flow_check_operands(program, call, error);
  if (!operands)
    return FALSE;
  return is_known ? flow_function_call(program, call->text, call, operands, call->operands->len, value, error)
                  : check_chain(program, call, operands, value, error);
}

gboolean flow_check(FlowProgram *program, const FlowSyntax *syntax, FlowValue *value, GError **error) {
  if (!flow_syntax_may_descend(error))
    return FALSE;
  gboolean checked = TRUE;
  switch (syntax->kind) {
  case FLOW_SYNTAX_LITERAL:
    *value =
        flow_program_constant(program, &(FlowConstant){syntax->type, .value = syntax->value, .text = syntax->text});
    break;
  case FLOW_SYNTAX_NULL:
    *value = flow_program_constant(program, &(FlowConstant){FLOW_TYPE_I64, .is_null = TRUE});
    value->is_untyped = TRUE;
    break;
  case FLOW_SYNTAX_FIELD: *value = flow_program_column(program, syntax->field); break;
  case FLOW_SYNTAX_NAME: checked = flow_names_resolve(program, syntax, value, error); break;
  case FLOW_SYNTAX_CALL:
  case FLOW_SYNTAX_OPERATOR: checked = check_call(program, syntax, value, error); break;
  case FLOW_SYNTAX_NEIGHBOUR: checked = flow_check_neighbour(program, syntax, value, error); break;
  case FLOW_SYNTAX_LIST:
    checked = flow_syntax_fail(syntax, error, "A list can only follow 'in', or be an axis of flowsweepsrc.");
    break;
  }
  value->place = syntax;
  return checked;
}

gboolean flow_check_constant(const FlowProgram *program, const FlowValue *value, FlowConstant *constant,
                             GError **error) {
  return flow_program_get_constant(program, value, constant) ||
         flow_syntax_fail(value->place, error, "This must be a constant, but it depends on the row.");
}
