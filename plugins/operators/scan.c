/* flowscan: running aggregates.
 *
 *   gst-launch-1.0 -q flowsweepsrc axes="x = range(5)" ! flowscan expr="total = sum(x), step = x - lag(x)" ! flowprint
 *
 * Each row gets the items of `expr`, whose aggregates are over the rows of its key up to itself. */
#include "kernels/operators/order/running.h"
#include "plugins/base/operator.h"

G_DECLARE_FINAL_TYPE(FlowScanElement, flow_scan_element, FLOW, SCAN_ELEMENT, FlowOperator)

struct _FlowScanElement {
  FlowOperator parent;
};

G_DEFINE_FINAL_TYPE(FlowScanElement, flow_scan_element, FLOW_TYPE_OPERATOR)
GST_ELEMENT_REGISTER_DEFINE(flowscan, "flowscan", GST_RANK_NONE, flow_scan_element_get_type())

static gboolean check(FlowOperator *self, GError **error) {
  return flow_operator_require(self, "expr", "the running aggregates, such as \"total = sum(x)\"", error) &&
         flow_operator_check_by(self, error) && flow_operator_check_items(self, "expr", error);
}

static FlowTransform *create(FlowOperator *self, FlowSchema *input, FlowParameters *parameters, GError **error) {
  return flow_running_new(input, flow_setting_text(self, "expr"), flow_setting_text(self, "by"),
                          flow_setting_flag(self, "runs"), parameters, error);
}

static void flow_scan_element_class_init(FlowScanElementClass *klass) {
  gst_element_class_set_static_metadata(GST_ELEMENT_CLASS(klass), "Dataflow scan", "Filter/Dataflow",
                                        "Adds running aggregates to each row", FLOW_AUTHOR);
  FlowOperatorClass *operator_class = FLOW_OPERATOR_CLASS(klass);
  operator_class->check = check;
  operator_class->create = create;
  flow_operator_class_add_expr(operator_class, "The running aggregates, such as \"total = sum(x), e = ema(x, 0.1)\"");
  flow_operator_class_add_by(operator_class);
}

static void flow_scan_element_init(G_GNUC_UNUSED FlowScanElement *self) {}
