/* flowhistogram: counts the values of an expression in bins of equal width. */
#include "kernels/operators/statistics/histogram.h"
#include "common/expr/syntax.h"
#include "plugins/base/operator.h"

G_DECLARE_FINAL_TYPE(FlowHistogram, flow_histogram, FLOW, HISTOGRAM, FlowOperator)

struct _FlowHistogram {
  FlowOperator parent;

  /* Read by the hooks, so that each frame's transform need not do it again. */
  FlowBins bins;
};

G_DEFINE_FINAL_TYPE(FlowHistogram, flow_histogram, FLOW_TYPE_OPERATOR)
GST_ELEMENT_REGISTER_DEFINE(flowhistogram, "flowhistogram", GST_RANK_NONE, flow_histogram_get_type())

static gboolean check(FlowOperator *self, GError **error) {
  gint64 count = 10;
  return flow_operator_require(self, "expr", "the value to count, such as \"fare / distance\"", error) &&
         flow_operator_check_items(self, "expr", error) && flow_operator_check_by(self, error) &&
         flow_setting_count(self, "bins", 1, &count, error) &&
         flow_bins_read(&FLOW_HISTOGRAM(self)->bins, count, flow_setting_text(self, "min"),
                        flow_setting_text(self, "max"), error);
}

static FlowTransform *make(gpointer data, FlowSchema *input, FlowGrouping grouping, FlowParameters *parameters,
                           GError **error) {
  FlowHistogram *self = data;
  FlowHistogramSettings settings = {.expr = flow_setting_text(self, "expr"),
                                    .by = grouping.by,
                                    .bins = self->bins,
                                    .runs = grouping.runs,
                                    .broadcasts = flow_setting_flag(self, "broadcast")};
  return flow_histogram_new(input, &settings, parameters, error);
}

/* The frames of one batch keep their counts at once, and with `by` each row may bring a key. */
static gint64 limit_framed_rows(FlowHistogram *self, const FlowSchema *input) {
  enum { MOST_COUNTS = 1 << 22 };
  gint64 groups = MAX(MOST_COUNTS / self->bins.count, 1);
  return flow_syntax_is_blank(flow_setting_text(self, "by")) ? groups * flow_frame_rows(input) : groups;
}

static FlowTransform *create(FlowOperator *self, FlowSchema *input, FlowParameters *parameters, GError **error) {
  gboolean is_per_frame = FALSE;
  if (!flow_operator_get_per(self, input, &is_per_frame, error))
    return NULL;
  FlowTransform *transform =
      flow_operator_create_grouped(self, make, !flow_setting_flag(self, "broadcast"), input, parameters, error);
  if (transform && is_per_frame)
    transform->most_rows = MIN(transform->most_rows, limit_framed_rows(FLOW_HISTOGRAM(self), input));
  return transform;
}

static void flow_histogram_class_init(FlowHistogramClass *klass) {
  flow_class_describe(klass, "Dataflow histogram", "Filter/Dataflow",
                      "Counts values in bins of equal width, as numpy.histogram does. It gives a row for each bin of "
                      "each key: the keys, lower, upper and count",
                      "gst-launch-1.0 -q flowsweepsrc axes=\"i = range(1e5)\" "
                      "! flowhistogram expr=\"randn(1)\" bins=8 min=-4 max=4 ! flowprint");
  FlowOperatorClass *operator_class = FLOW_OPERATOR_CLASS(klass);
  operator_class->check = check;
  operator_class->create = create;
  operator_class->memory_advice =
      "It keeps a count for every bin of every key, and rows too unless min and max are set and broadcast is not.";
  flow_operator_class_add_expr(operator_class, "The number to count, such as \"fare / distance\"");
  flow_class_add_text(klass, "bins", "How many bins, from 1 to 1048576, such as 256", "10");
  flow_class_add_text(klass, "min", "The lower edge of the first bin, such as -2.5; each group's least value if unset",
                      NULL);
  flow_class_add_text(
      klass, "max",
      "The upper edge of the last bin, which includes it, such as \"2 * pi\"; each group's greatest value if unset",
      NULL);
  flow_operator_class_add_by(operator_class);
  flow_operator_class_add_per(operator_class);
  flow_class_add_flag(klass, "broadcast", "Give out every input row, with its bin's count and cumulative count", FALSE);
}

static void flow_histogram_init(G_GNUC_UNUSED FlowHistogram *self) {}
