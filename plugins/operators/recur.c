/* flowrecur: states that depend on the row before.
 *
 * If the states are affine in those before, the rows are computed in parallel. */
#include "common/expr/syntax.h"
#include "kernels/operators/frames/across.h"
#include "kernels/operators/order/recurrence.h"
#include "plugins/base/operator.h"

G_DECLARE_FINAL_TYPE(FlowRecur, flow_recur, FLOW, RECUR, FlowOperator)

struct _FlowRecur {
  FlowOperator parent;
};

G_DEFINE_FINAL_TYPE(FlowRecur, flow_recur, FLOW_TYPE_OPERATOR)
GST_ELEMENT_REGISTER_DEFINE(flowrecur, "flowrecur", GST_RANK_NONE, flow_recur_get_type())

static gboolean goes_across_frames(FlowOperator *self) {
  return g_strcmp0(flow_setting_text(self, "across"), "frames") == 0;
}

static gboolean check_across(FlowOperator *self, GError **error) {
  if (!goes_across_frames(self))
    return flow_setting_choice(self, "across", FLOW_WORDS("rows", "frames"), &(int){0}, error);
  return (flow_syntax_is_blank(flow_setting_text(self, "by")) &&
          g_strcmp0(flow_setting_text(self, "per"), "frame") != 0) ||
         flow_fail(error, FLOW_ERROR_SETTING,
                   "With across=frames each position has its own states for the whole stream. Unset by and per.");
}

static gboolean check(FlowOperator *self, GError **error) {
  return check_across(self, error) &&
         flow_operator_require(self, "init", "the states and their first values, such as \"s = 0\"", error) &&
         flow_operator_require(self, "expr", "how a row changes the states, such as \"s = 0.9 * s + x\"", error) &&
         flow_operator_check_by(self, error) && flow_operator_check_items(self, "init", error) &&
         flow_operator_check_items(self, "expr", error);
}

static FlowTransform *make(gpointer self, FlowSchema *input, FlowGrouping grouping, FlowParameters *parameters,
                           GError **error) {
  FlowRecurrenceSettings settings = {flow_setting_text(self, "init"), flow_setting_text(self, "expr"), grouping.by,
                                     grouping.runs, flow_setting_flag(self, "parallel")};
  return flow_recurrence_new(input, &settings, parameters, error);
}

static FlowTransform *create(FlowOperator *self, FlowSchema *input, FlowParameters *parameters, GError **error) {
  if (goes_across_frames(self))
    return flow_across_new(input, flow_setting_text(self, "init"), flow_setting_text(self, "expr"), parameters, error);
  return flow_operator_create_grouped(self, make, FALSE, input, parameters, error);
}

static void flow_recur_class_init(FlowRecurClass *klass) {
  flow_class_describe(klass, "Dataflow recurrence", "Filter/Dataflow",
                      "Adds states that depend on the row before, or on the same position in the frame before. Each "
                      "row gets the states after it",
                      "gst-launch-1.0 -q flowsweepsrc axes=\"x = range(5)\" "
                      "! flowrecur init=\"s = 0\" expr=\"s = tanh(s + x)\" ! flowprint");
  FlowOperatorClass *operator_class = FLOW_OPERATOR_CLASS(klass);
  operator_class->check = check;
  operator_class->create = create;
  flow_class_add_text(klass, "init", "The states, and their values before the first row, such as \"s = 0\"", NULL);
  operator_class->memory_advice = "It keeps every key, unless runs=true.";
  flow_operator_class_add_expr(operator_class, "How a row changes the states, such as \"s = 0.9 * s + 0.1 * x\"");
  flow_operator_class_add_by(operator_class);
  flow_operator_class_add_per(operator_class);
  flow_class_add_text(klass, "across",
                      "Where states come from: rows (the row before) or frames (the same position in the frame before)",
                      "rows");
  flow_class_add_flag(klass, "parallel", "Compute an affine recurrence in parallel, which rounds floats differently",
                      TRUE);
}

static void flow_recur_init(G_GNUC_UNUSED FlowRecur *self) {}
