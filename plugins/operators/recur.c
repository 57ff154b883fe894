/* flowrecur: states that depend on the row before.
 *
 *   gst-launch-1.0 -q flowsweepsrc axes="x = range(5)" ! flowrecur init="s = 0" expr="s = tanh(s + x)" ! flowprint
 *
 * Each row gets the states after it. If they are affine in the states before, the rows are computed in parallel. */
#include "kernels/operators/order/recurrence.h"
#include "plugins/base/operator.h"

G_DECLARE_FINAL_TYPE(FlowRecur, flow_recur, FLOW, RECUR, FlowOperator)

struct _FlowRecur {
  FlowOperator parent;
};

G_DEFINE_FINAL_TYPE(FlowRecur, flow_recur, FLOW_TYPE_OPERATOR)
GST_ELEMENT_REGISTER_DEFINE(flowrecur, "flowrecur", GST_RANK_NONE, flow_recur_get_type())

static gboolean check(FlowOperator *self, GError **error) {
  return flow_operator_require(self, "init", "the states and their first values, such as \"s = 0\"", error) &&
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
  return flow_operator_create_grouped(self, make, FALSE, input, parameters, error);
}

static void flow_recur_class_init(FlowRecurClass *klass) {
  gst_element_class_set_static_metadata(GST_ELEMENT_CLASS(klass), "Dataflow recurrence", "Filter/Dataflow",
                                        "Adds states that depend on the row before", FLOW_AUTHOR);
  FlowOperatorClass *operator_class = FLOW_OPERATOR_CLASS(klass);
  operator_class->check = check;
  operator_class->create = create;
  flow_class_add_text(klass, "init", "The states, and their values before the first row, such as \"s = 0\"", NULL);
  flow_operator_class_add_expr(operator_class, "How a row changes the states, such as \"s = 0.9 * s + 0.1 * x\"");
  flow_operator_class_add_by(operator_class);
  flow_operator_class_add_per(operator_class);
  flow_class_add_flag(klass, "parallel", "Compute an affine recurrence in parallel, which rounds floats differently",
                      TRUE);
}

static void flow_recur_init(G_GNUC_UNUSED FlowRecur *self) {}
