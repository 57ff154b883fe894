/* flowreduce: aggregates a whole stream, or each key's rows.
 *
 * With no `by` there is exactly one row, and with no `expr` the rows are the distinct keys. */
#include "kernels/operators/reduce.h"
#include "kernels/operators/joining/broadcast.h"
#include "kernels/operators/order/runs.h"
#include "plugins/base/operator.h"

G_DECLARE_FINAL_TYPE(FlowReduce, flow_reduce, FLOW, REDUCE, FlowOperator)

struct _FlowReduce {
  FlowOperator parent;
};

G_DEFINE_FINAL_TYPE(FlowReduce, flow_reduce, FLOW_TYPE_OPERATOR)
GST_ELEMENT_REGISTER_DEFINE(flowreduce, "flowreduce", GST_RANK_NONE, flow_reduce_get_type())

static gboolean check(FlowOperator *self, GError **error) {
  if (!flow_setting_text(self, "expr") && !flow_setting_text(self, "by"))
    return flow_fail(error, FLOW_ERROR_SETTING,
                     "Set expr to the aggregates, such as \"n = count()\", or by to the keys, or both.");
  return flow_operator_check_by(self, error) && flow_operator_check_items(self, "expr", error);
}

static FlowTransform *make(gpointer self, FlowSchema *input, FlowGrouping grouping, FlowParameters *parameters,
                           GError **error) {
  if (grouping.runs)
    return flow_runs_new(input, flow_setting_text(self, "expr"), grouping.by, flow_setting_flag(self, "broadcast"),
                         parameters, error);
  if (flow_setting_flag(self, "broadcast"))
    return flow_broadcast_new(input, flow_setting_text(self, "expr"), grouping.by, parameters, error);
  return flow_reduce_new(input, flow_setting_text(self, "expr"), grouping.by, parameters, error);
}

static FlowTransform *create(FlowOperator *self, FlowSchema *input, FlowParameters *parameters, GError **error) {
  return flow_operator_create_grouped(self, make, !flow_setting_flag(self, "broadcast"), input, parameters, error);
}

static void flow_reduce_class_init(FlowReduceClass *klass) {
  flow_class_describe(klass, "Dataflow reduce", "Filter/Dataflow",
                      "Aggregates a whole stream, or each key's rows. At the end it gives a row for each key, in "
                      "order: the keys, then the items of expr",
                      "gst-launch-1.0 -q flowsweepsrc axes=\"x = range(100)\" "
                      "! flowreduce by=\"odd = x % 2\" expr=\"total = sum(x)\" ! flowprint");
  FlowOperatorClass *operator_class = FLOW_OPERATOR_CLASS(klass);
  operator_class->check = check;
  operator_class->create = create;
  operator_class->memory_advice = "It keeps every key, the values of median, quantile and count_distinct, and rows to "
                                  "broadcast. Windows and runs=true free them as they end.";
  flow_operator_class_add_expr(operator_class, "The aggregates, such as \"trips = count(), rate = avg(rate)\"");
  flow_operator_class_add_by(operator_class);
  flow_operator_class_add_per(operator_class);
  flow_class_add_flag(klass, "broadcast", "Give out every input row, with the aggregates of its group", FALSE);
}

static void flow_reduce_init(G_GNUC_UNUSED FlowReduce *self) {}
