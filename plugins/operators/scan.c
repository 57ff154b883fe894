/* flowscan: running aggregates. */
#include "kernels/operators/order/running.h"
#include "plugins/base/operator.h"

static gboolean check(FlowOperator *self, GError **error) {
  return flow_operator_require(self, "expr", "the running aggregates, such as \"total = sum(x)\"", error) &&
         flow_operator_check_by(self, error) && flow_operator_check_items(self, "expr", error);
}

static FlowTransform *make(gpointer self, FlowSchema *input, FlowGrouping grouping, FlowParameters *parameters,
                           GError **error) {
  return flow_running_new(input, flow_setting_text(self, "expr"), grouping.by, grouping.runs, parameters, error);
}

static FlowTransform *create(FlowOperator *self, FlowSchema *input, FlowParameters *parameters, GError **error) {
  return flow_operator_create_grouped(self, make, FALSE, input, parameters, error);
}

static void class_init(gpointer klass, G_GNUC_UNUSED gpointer data) {
  flow_class_describe(klass, "Dataflow scan", "Filter/Dataflow",
                      "Adds to each row aggregates over the rows of its key so far, exponential means (ema) and "
                      "earlier values (lag)",
                      "gst-launch-1.0 -q flowsweepsrc axes=\"x = range(5)\" "
                      "! flowscan expr=\"total = sum(x), step = x - lag(x)\" ! flowprint");
  FlowOperatorClass *operator_class = FLOW_OPERATOR_CLASS(klass);
  operator_class->check = check;
  operator_class->create = create;
  operator_class->memory_advice = "It keeps every key, unless runs=true.";
  flow_operator_class_add_expr(operator_class, "The running aggregates, such as \"total = sum(x), e = ema(x, 0.1)\"");
  flow_operator_class_add_by(operator_class);
  flow_operator_class_add_per(operator_class);
}

/* Elements are named after their type, as flowscan0. G_DEFINE_FINAL_TYPE() would need FlowScan as a name in C too,
 * where the scan primitive has it. */
static GType register_type(void) {
  static GType type;
  if (g_once_init_enter(&type))
    g_once_init_leave(&type, g_type_register_static_simple(FLOW_TYPE_OPERATOR, "FlowScan", sizeof(FlowOperatorClass),
                                                           class_init, sizeof(FlowOperator), NULL, G_TYPE_FLAG_FINAL));
  return type;
}

GST_ELEMENT_REGISTER_DEFINE(flowscan, "flowscan", GST_RANK_NONE, register_type())
