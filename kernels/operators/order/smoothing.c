#include "kernels/operators/order/smoothing.h"

#include "common/batch/affine.h"
#include "common/expr/checker.h"
#include "common/expr/conversion.h"
#include "common/types/error.h"

#define ADVICE "must be from 0 to 1. For a span of n rows, it is 2 / (n + 1)."

static gboolean is_weight(const FlowConstant *constant) {
  double alpha = flow_op_compute_cast(FLOW_TYPE_F64, constant->type, constant->value).f64;
  return !constant->is_null && alpha >= 0 && alpha <= 1;
}

static gboolean add_number(FlowAggregation *aggregation, const FlowSyntax *syntax, guint *argument, FlowType *type,
                           GError **error) {
  return flow_aggregation_add_argument(aggregation, syntax, argument, type, error) &&
         (flow_type_is_number(*type) ||
          flow_syntax_fail(syntax, error, "ema needs a number, but this is a %s.", flow_type_name(*type)));
}

gboolean flow_smoothing_init(FlowSmoothing *smoothing, const FlowSyntax *call, FlowSchema *input,
                             FlowParameters *parameters, FlowAggregation *aggregation, GError **error) {
  if (call->operands->len != 2)
    return flow_syntax_fail(call, error, "ema takes two arguments. Write ema(x, alpha), as in ema(x, 0.1).");
  const FlowSyntax *alpha = call->operands->pdata[1];
  g_autoptr(FlowProgram) program = flow_program_new(input, parameters);
  FlowValue value = {0};
  if (!add_number(aggregation, call->operands->pdata[0], &smoothing->value, &smoothing->type, error) ||
      !add_number(aggregation, alpha, &smoothing->alpha, &value.type, error) ||
      !flow_check(program, alpha, &value, error))
    return FALSE;
  smoothing->type = smoothing->type == FLOW_TYPE_F32 ? FLOW_TYPE_F32 : FLOW_TYPE_F64;
  const FlowNode *node = flow_builder_node(program->builder, value.term.value);
  gboolean is_parameter = node->op == FLOW_OP_SCALAR && node->slot < flow_parameters_count(program->parameters);
  smoothing->parameter = is_parameter ? (gint)node->slot : -1;
  FlowConstant constant;
  if (flow_program_get_constant(program, &value, &constant) && !is_weight(&constant))
    return flow_syntax_fail(alpha, error, "The alpha of ema " ADVICE);
  return flow_smoothing_check(smoothing, parameters, error);
}

gboolean flow_smoothing_check(const FlowSmoothing *smoothing, const FlowParameters *parameters, GError **error) {
  guint parameter = (guint)smoothing->parameter;
  return smoothing->parameter < 0 || is_weight(flow_parameters_value(parameters, parameter)) ||
         flow_fail(error, FLOW_ERROR_SETTING, "The parameter '%s' is the alpha of ema, so it " ADVICE,
                   flow_parameters_name(parameters, parameter));
}

static FlowRef has_value(const FlowSmoothing *smoothing, FlowBuilder *builder, const FlowLiftedRow *row) {
  return flow_build_binary(builder, FLOW_OP_LOGICAL_AND, flow_lifted_argument(row, smoothing->value).valid,
                           flow_lifted_argument(row, smoothing->alpha).valid);
}

void flow_smoothing_lift(const FlowSmoothing *smoothing, FlowBuilder *builder, const FlowLiftedRow *row,
                         FlowRef *words) {
  FlowRef value = flow_build_cast(builder, FLOW_TYPE_F64, flow_lifted_argument(row, smoothing->value).value);
  FlowRef alpha = flow_build_cast(builder, FLOW_TYPE_F64, flow_lifted_argument(row, smoothing->alpha).value);
  /* An alpha that is computed could be refused only by waiting for the device. */
  FlowRef is_in_range = flow_build_binary(
      builder, FLOW_OP_LOGICAL_AND, flow_build_binary(builder, FLOW_OP_LESS_EQUAL, flow_build_f64(builder, 0), alpha),
      flow_build_binary(builder, FLOW_OP_LESS_EQUAL, alpha, flow_build_f64(builder, 1)));
  alpha = flow_build_if(builder, is_in_range, alpha, flow_build_f64(builder, NAN));
  const int factor = flow_affine_factor(1, 0, 0);
  words[0] = flow_build_if(builder, has_value(smoothing, builder, row), flow_build_u64(builder, 1U | 1U << factor),
                           flow_build_u64(builder, 0));
  words[factor] =
      flow_build_bits(builder, flow_build_binary(builder, FLOW_OP_SUBTRACT, flow_build_f64(builder, 1), alpha));
  words[flow_affine_offset(1, 0)] =
      flow_build_bits(builder, flow_build_binary(builder, FLOW_OP_MULTIPLY, alpha, value));
  words[flow_affine_result(1, 0)] = flow_build_bits(builder, value);
}

FlowTerm flow_smoothing_finish(const FlowSmoothing *smoothing, FlowBuilder *builder, const FlowLiftedRow *row,
                               const FlowRef *words) {
  FlowRef mean = flow_build_from_bits(builder, FLOW_TYPE_F64, words[flow_affine_result(1, 0)]);
  return (FlowTerm){flow_build_cast(builder, smoothing->type, mean),
                    flow_build_binary(builder, FLOW_OP_LOGICAL_OR, has_value(smoothing, builder, row),
                                      flow_build_cast(builder, FLOW_TYPE_BOOL, words[0]))};
}
