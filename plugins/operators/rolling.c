/* flowrolling: aggregates over the latest rows. */
#include "kernels/operators/order/rolling.h"
#include "kernels/operators/extent.h"
#include "plugins/base/operator.h"

G_DECLARE_FINAL_TYPE(FlowRolling, flow_rolling, FLOW, ROLLING, FlowOperator)

struct _FlowRolling {
  FlowOperator parent;
};

G_DEFINE_FINAL_TYPE(FlowRolling, flow_rolling, FLOW_TYPE_OPERATOR)
GST_ELEMENT_REGISTER_DEFINE(flowrolling, "flowrolling", GST_RANK_NONE, flow_rolling_get_type())

static gboolean check(FlowOperator *self, GError **error) {
  gboolean has_time = !flow_syntax_is_blank(flow_setting_text(self, "time"));
  g_autoptr(FlowSyntax) time = has_time ? flow_parse_expression(flow_setting_text(self, "time"), error) : NULL;
  return (time || !has_time) &&
         flow_operator_require(self, "expr", "the aggregates, such as \"mean = avg(x)\"", error) &&
         flow_operator_require(self, "size", "a number of rows, or with time a duration such as 5min", error) &&
         flow_extent_check("size", flow_setting_text(self, "size"), has_time, FALSE, error) &&
         flow_setting_count(self, "min-rows", 0, &(gint64){0}, error) && flow_operator_check_by(self, error) &&
         flow_operator_check_items(self, "expr", error);
}

static FlowTransform *create(FlowOperator *self, FlowSchema *input, FlowParameters *parameters, GError **error) {
  FlowRollingSettings settings = {flow_setting_text(self, "expr"), flow_setting_text(self, "by"),
                                  flow_setting_text(self, "time"), flow_setting_text(self, "size"),
                                  flow_setting_flag(self, "runs"), .least_rows = 1};
  if (!flow_setting_count(self, "min-rows", 0, &settings.least_rows, error))
    return NULL;
  return flow_rolling_new(input, &settings, parameters, error);
}

static void flow_rolling_class_init(FlowRollingClass *klass) {
  flow_class_describe(klass, "Dataflow rolling aggregates", "Filter/Dataflow",
                      "Adds to each row aggregates over the latest rows of its key: so many rows, or so much time",
                      "gst-launch-1.0 -q flowsweepsrc axes=\"x = range(5)\" "
                      "! flowrolling size=3 expr=\"mean = avg(x)\" ! flowprint");
  FlowOperatorClass *operator_class = FLOW_OPERATOR_CLASS(klass);
  operator_class->check = check;
  operator_class->create = create;
  operator_class->memory_advice = "It keeps the last window of every key, unless runs=true.";
  flow_operator_class_add_expr(operator_class, "The aggregates, such as \"z = (x - avg(x)) / stddev(x)\"");
  flow_class_add_text(klass, "size",
                      "How far back a window goes: a number of rows such as 100, or with time a length such as 5min",
                      NULL);
  flow_class_add_text(klass, "time",
                      "Each row's time, such as \"pickup\": a timestamp or number that never falls within a key; if "
                      "unset, size counts rows",
                      NULL);
  flow_class_add_text(klass, "min-rows", "The fewest rows in a window, such as 10; one with fewer gives nulls", "1");
  flow_operator_class_add_by(operator_class);
}

static void flow_rolling_init(G_GNUC_UNUSED FlowRolling *self) {}
