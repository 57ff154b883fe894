/* flowsort: puts rows in order.
 *
 * With `by`, a key's rows are permuted among the places that they hold. `limit` keeps only the first rows of each key,
 * and so needs little memory. */
#include "kernels/operators/sorting/sort.h"
#include "kernels/operators/sorting/directions.h"
#include "plugins/base/operator.h"

G_DECLARE_FINAL_TYPE(FlowSort, flow_sort, FLOW, SORT, FlowOperator)

struct _FlowSort {
  FlowOperator parent;
};

G_DEFINE_FINAL_TYPE(FlowSort, flow_sort, FLOW_TYPE_OPERATOR)
GST_ELEMENT_REGISTER_DEFINE(flowsort, "flowsort", GST_RANK_NONE, flow_sort_get_type())

static gboolean check(FlowOperator *self, GError **error) {
  if (!flow_operator_require(self, "expr", "the keys to sort by, such as \"fare desc, id\"", error))
    return FALSE;
  g_autoptr(GArray) descends = g_array_new(FALSE, FALSE, sizeof(gboolean));
  g_autoptr(GPtrArray) keys = flow_parse_sort_keys(flow_setting_text(self, "expr"), descends, error);
  return keys && flow_setting_count(self, "limit", 0, &(gint64){0}, error) && flow_operator_check_by(self, error);
}

static FlowTransform *create(FlowOperator *self, FlowSchema *input, FlowParameters *parameters, GError **error) {
  FlowSortSettings settings = {flow_setting_text(self, "expr"), flow_setting_text(self, "by"), .limit = -1,
                               .runs = flow_setting_flag(self, "runs")};
  if (!flow_setting_count(self, "limit", 0, &settings.limit, error) ||
      !flow_operator_get_per(self, input, &settings.per_frame, error))
    return NULL;
  return flow_sort_new(input, &settings, parameters, error);
}

static void flow_sort_class_init(FlowSortClass *klass) {
  flow_class_describe(klass, "Dataflow sort", "Filter/Dataflow",
                      "Puts the rows of a stream, or of each key or frame, in order, or keeps only the first in that "
                      "order. Ties keep their order",
                      "gst-launch-1.0 -q flowsweepsrc axes=\"x = range(100)\" "
                      "! flowsort expr=\"x % 7 desc, x\" limit=5 ! flowprint");
  FlowOperatorClass *operator_class = FLOW_OPERATOR_CLASS(klass);
  operator_class->check = check;
  operator_class->create = create;
  operator_class->memory_advice = "It keeps every row, unless limit or runs is set.";
  flow_operator_class_add_expr(operator_class, "The keys to sort by, such as \"fare desc, id\"");
  flow_class_add_text(klass, "limit", "How many rows of each key to keep, such as 10; all if unset", NULL);
  flow_operator_class_add_by(operator_class);
  flow_operator_class_add_per(operator_class);
}

static void flow_sort_init(G_GNUC_UNUSED FlowSort *self) {}
