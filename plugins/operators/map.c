/* flowmap: computes columns, row by row.
 *
 * Unless `fuse` is false it computes nothing itself, and its work joins the kernel of the element that needs the
 * values. */
#include "kernels/operators/map.h"
#include "plugins/base/operator.h"

G_DECLARE_FINAL_TYPE(FlowMap, flow_map, FLOW, MAP, FlowOperator)

struct _FlowMap {
  FlowOperator parent;
};

G_DEFINE_FINAL_TYPE(FlowMap, flow_map, FLOW_TYPE_OPERATOR)
GST_ELEMENT_REGISTER_DEFINE(flowmap, "flowmap", GST_RANK_NONE, flow_map_get_type())

static gboolean check(FlowOperator *self, GError **error) {
  return flow_operator_check_items(self, "expr", error) && flow_operator_check_items(self, "keep", error);
}

static FlowTransform *create(FlowOperator *self, FlowSchema *input, FlowParameters *parameters, GError **error) {
  return flow_map_new(input, flow_setting_text(self, "expr"), flow_setting_text(self, "keep"), parameters, error);
}

static void flow_map_class_init(FlowMapClass *klass) {
  flow_class_describe(klass, "Dataflow map", "Filter/Dataflow",
                      "Computes columns, row by row. It gives the input's columns, with those of expr added or "
                      "replaced",
                      "gst-launch-1.0 -q flowsweepsrc axes=\"x = range(5)\" "
                      "! flowmap expr=\"y = x * x, z = sqrt(y + 1)\" ! flowprint");
  FlowOperatorClass *operator_class = FLOW_OPERATOR_CLASS(klass);
  operator_class->is_stateless = TRUE;
  operator_class->check = check;
  operator_class->create = create;
  flow_operator_class_add_expr(operator_class, "The columns to add or replace, such as \"rate = fare / distance\"");
  flow_class_add_live_text(klass, "keep", "The columns to give out, in order, such as \"id, rate\"; all if unset");
  flow_operator_class_add_fuse(operator_class);
}

static void flow_map_init(G_GNUC_UNUSED FlowMap *self) {}
