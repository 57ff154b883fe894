#include "kernels/operators/statistics/fraction.h"

#include "common/expr/checker.h"
#include "common/expr/conversion.h"
#include "common/expr/place.h"

struct FlowFraction {
  FlowProgram *program;
  FlowGraph *graph; /* its roots are an f64, and whether that is valid */
  guint *slots;
  char *source;
  gsize begin, end;
};

void flow_fraction_free(FlowFraction *fraction) {
  flow_program_free(fraction->program);
  g_clear_pointer(&fraction->graph, flow_graph_unref);
  g_free(fraction->slots);
  g_free(fraction->source);
  g_free(fraction);
}

static gboolean can_compute(const FlowFraction *fraction, const FlowNode *node) {
  if (node->op == FLOW_OP_SCALAR)
    return fraction->slots[node->slot] < flow_parameters_count(fraction->program->parameters);
  return node->op == FLOW_OP_CONSTANT || node->op == FLOW_OP_CAST || node->op == FLOW_OP_IF || flow_op_name(node->op);
}

static FlowScalar compute(const FlowFraction *fraction, const FlowNode *node, const FlowScalar *values) {
  const FlowRef *of = node->operands;
  FlowType from = fraction->graph->nodes[of[0]].type;
  switch (node->op) {
  case FLOW_OP_CONSTANT: return node->constant;
  case FLOW_OP_SCALAR: return flow_parameters_value(fraction->program->parameters, fraction->slots[node->slot])->value;
  case FLOW_OP_CAST: return flow_op_compute_cast(node->type, from, values[of[0]]);
  case FLOW_OP_IF: return values[of[values[of[0]].u ? 1 : 2]];
  default: return flow_op_compute(node->op, from, values[of[0]], values[of[1]]);
  }
}

gboolean flow_fraction_get(const FlowFraction *fraction, double *value, GError **error) {
  const FlowGraph *graph = fraction->graph;
  g_autofree FlowScalar *values = g_new0(FlowScalar, graph->n_nodes);
  for (guint i = 0; i < graph->n_nodes; i++)
    values[i] = compute(fraction, &graph->nodes[i], values);
  gboolean is_valid = values[graph->roots[1]].u != 0;
  *value = values[graph->roots[0]].f64;
  if (is_valid && *value >= 0 && *value <= 1)
    return TRUE;
  g_autofree char *found = is_valid ? g_strdup_printf("%.15g", *value) : g_strdup("null");
  return flow_fail_at(fraction->source, fraction->begin, fraction->end, error,
                      "The q of quantile must be from 0 to 1, as in 0.95 for the 95th percentile, but it is %s.",
                      found);
}

FlowFraction *flow_fraction_new(const FlowSyntax *syntax, FlowSchema *input, FlowParameters *parameters,
                                GError **error) {
  g_autoptr(FlowFraction) fraction = g_new(FlowFraction, 1);
  FlowProgram *program = flow_program_new(input, parameters);
  *fraction = (FlowFraction){program, .source = g_strdup(syntax->source), syntax->begin, syntax->end};
  FlowValue value = {0};
  if (!flow_check(program, syntax, &value, error))
    return NULL;
  gboolean is_fine = flow_type_is_number(value.type);
  FlowRef roots[] = {flow_build_cast(program->builder, FLOW_TYPE_F64, value.term.value), value.term.valid};
  fraction->graph = flow_builder_finish(program->builder, roots, G_N_ELEMENTS(roots), &fraction->slots);
  for (guint i = 0; i < fraction->graph->n_nodes; i++)
    is_fine = is_fine && can_compute(fraction, &fraction->graph->nodes[i]);
  if (!is_fine) {
    flow_syntax_fail(syntax, error, "The q of quantile must be a number that is a constant or a parameter.");
    return NULL;
  }
  return flow_fraction_get(fraction, &(double){0}, error) ? g_steal_pointer(&fraction) : NULL;
}
