/* flowfilter: keeps the rows where a condition is true, in order.
 *
 * Unless `fuse` is false it moves no rows itself, and its condition joins the kernel of the element that needs the
 * values. */
#include "common/expr/syntax.h"
#include "kernels/operators/map.h"
#include "plugins/base/operator.h"

G_DECLARE_FINAL_TYPE(FlowFilter, flow_filter, FLOW, FILTER, FlowOperator)

struct _FlowFilter {
  FlowOperator parent;
};

G_DEFINE_FINAL_TYPE(FlowFilter, flow_filter, FLOW_TYPE_OPERATOR)
GST_ELEMENT_REGISTER_DEFINE(flowfilter, "flowfilter", GST_RANK_NONE, flow_filter_get_type())

static gboolean check(FlowOperator *self, GError **error) {
  const char *expr = flow_setting_text(self, "expr");
  if (!expr)
    return flow_fail(error, FLOW_ERROR_SETTING, "Set expr to the condition for keeping a row, such as \"x > 0\".");
  g_autoptr(FlowSyntax) condition = flow_parse_expression(expr, error);
  return condition != NULL;
}

static FlowTransform *create(FlowOperator *self, FlowSchema *input, FlowParameters *parameters, GError **error) {
  return flow_filter_new(input, flow_setting_text(self, "expr"), parameters, error);
}

static void flow_filter_class_init(FlowFilterClass *klass) {
  flow_class_describe(klass, "Dataflow filter", "Filter/Dataflow",
                      "Keeps the rows where a condition is true, in order. A row where it is null is dropped",
                      "gst-launch-1.0 -q flowsweepsrc axes=\"x = range(10)\" ! flowfilter expr=\"x % 3 == 0\" "
                      "! flowprint");
  FlowOperatorClass *operator_class = FLOW_OPERATOR_CLASS(klass);
  operator_class->is_stateless = TRUE;
  operator_class->check = check;
  operator_class->create = create;
  flow_operator_class_add_expr(operator_class, "The condition for keeping a row, such as \"distance > 0\"");
  flow_operator_class_add_fuse(operator_class);
}

static void flow_filter_init(G_GNUC_UNUSED FlowFilter *self) {}
