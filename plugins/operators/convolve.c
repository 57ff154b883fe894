/* flowconvolve: weighted sums of nearby rows.
 *
 * On framed data a small kernel of weights joins the kernel of the element that needs the values. A FIR filter's
 * history goes on from buffer to buffer. */
#include "kernels/operators/frames/convolve.h"
#include "kernels/operators/frames/weights.h"
#include "plugins/base/operator.h"

G_DECLARE_FINAL_TYPE(FlowConvolve, flow_convolve, FLOW, CONVOLVE, FlowOperator)

struct _FlowConvolve {
  FlowOperator parent;
  FlowMatrix *kernel;
  FlowBorder border;
};

G_DEFINE_FINAL_TYPE(FlowConvolve, flow_convolve, FLOW_TYPE_OPERATOR)
GST_ELEMENT_REGISTER_DEFINE(flowconvolve, "flowconvolve", GST_RANK_NONE, flow_convolve_get_type())

static gboolean read_border(FlowConvolve *self, GError **error) {
  int border = FLOW_BORDER_CLAMP;
  gboolean is_read = flow_setting_choice(self, "border", FLOW_WORDS("clamp", "zero", "mirror", "wrap"), &border, error);
  self->border = (FlowBorder)border;
  return is_read;
}

static gboolean read_kernel(FlowConvolve *self, GError **error) {
  const char *text = flow_setting_text(self, "kernel");
  const char *location = flow_setting_text(self, "kernel-location");
  if (!text == !location)
    return flow_fail(error, FLOW_ERROR_SETTING,
                     "Set either kernel, such as \"1,2,1; 2,4,2; 1,2,1\", or kernel-location, but not both.");
  g_free(self->kernel);
  self->kernel = text ? flow_matrix_parse(text, "The kernel", error) : flow_matrix_load(location, error);
  return self->kernel && (!flow_setting_flag(self, "normalize") || flow_weights_normalize(self->kernel, error));
}

static gboolean check(FlowOperator *self, GError **error) {
  return flow_operator_require(self, "expr", "what to convolve, such as \"blurred = a\"", error) &&
         flow_operator_check_items(self, "expr", error);
}

static gboolean start(FlowElement *element, GError **error) {
  return FLOW_ELEMENT_CLASS(flow_convolve_parent_class)->start(element, error) &&
         read_border(FLOW_CONVOLVE(element), error) && read_kernel(FLOW_CONVOLVE(element), error);
}

static FlowTransform *create(FlowOperator *base, FlowSchema *input, FlowParameters *parameters, GError **error) {
  FlowConvolve *self = FLOW_CONVOLVE(base);
  FlowConvolveSettings settings = {flow_setting_text(self, "expr"), self->kernel, self->border,
                                   flow_setting_text(self, "border") != NULL};
  return flow_convolve_new(input, &settings, parameters, error);
}

static void finalize(GObject *object) {
  g_free(FLOW_CONVOLVE(object)->kernel);
  G_OBJECT_CLASS(flow_convolve_parent_class)->finalize(object);
}

static void flow_convolve_class_init(FlowConvolveClass *klass) {
  flow_class_describe(klass, "Dataflow convolution", "Filter/Dataflow",
                      "Adds weighted sums of nearby rows: a centred 2-D convolution of framed data, or else a causal "
                      "FIR filter",
                      "gst-launch-1.0 -q flowsweepsrc axes=\"a = range(8)\" "
                      "! flowconvolve expr=\"b = a\" kernel=\"1,2,1\" normalize=true ! flowprint");
  G_OBJECT_CLASS(klass)->finalize = finalize;
  FLOW_ELEMENT_CLASS(klass)->start = start;
  FlowOperatorClass *operator_class = FLOW_OPERATOR_CLASS(klass);
  operator_class->check = check;
  operator_class->create = create;
  flow_operator_class_add_expr(operator_class, "What to convolve, and the names of the results, such as \"b = a\"");
  flow_class_add_text(klass, "kernel", "The weights, with semicolons between lines, such as \"1,2,1; 2,4,2; 1,2,1\"",
                      NULL);
  flow_class_add_text(klass, "kernel-location",
                      "In place of kernel: a text file, such as blur.txt, with a line for each line of the weights",
                      NULL);
  flow_class_add_flag(klass, "normalize", "Divide the weights by their sum", FALSE);
  flow_class_add_text(klass, "border", "What lies beyond a frame's edges: clamp (if unset), zero, mirror or wrap",
                      NULL);
  flow_operator_class_add_fuse(operator_class);
}

static void flow_convolve_init(G_GNUC_UNUSED FlowConvolve *self) {}
