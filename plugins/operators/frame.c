/* flowframe: the same rows as frames.
 *
 * It computes nothing, and copies only a frame that came in several buffers. */
#include "kernels/operators/frames/frame.h"
#include "plugins/base/operator.h"

G_DECLARE_FINAL_TYPE(FlowFrame, flow_frame, FLOW, FRAME, FlowOperator)

struct _FlowFrame {
  FlowOperator parent;
  gint64 width, height;
};

G_DEFINE_FINAL_TYPE(FlowFrame, flow_frame, FLOW_TYPE_OPERATOR)
GST_ELEMENT_REGISTER_DEFINE(flowframe, "flowframe", GST_RANK_NONE, flow_frame_get_type())

static gboolean check(FlowOperator *base, GError **error) {
  FlowFrame *self = FLOW_FRAME(base);
  self->height = 1;
  return flow_operator_require(base, "width", "the number of rows in each line of a frame", error) &&
         flow_setting_count(self, "width", 1, &self->width, error) &&
         flow_setting_count(self, "height", 1, &self->height, error) &&
         flow_frame_check(self->width, self->height, error);
}

static FlowTransform *create(FlowOperator *base, FlowSchema *input, G_GNUC_UNUSED FlowParameters *parameters,
                             G_GNUC_UNUSED GError **error) {
  return flow_frame_new(input, (gint)FLOW_FRAME(base)->width, (gint)FLOW_FRAME(base)->height);
}

static void flow_frame_class_init(FlowFrameClass *klass) {
  flow_class_describe(klass, "Dataflow frames", "Filter/Dataflow",
                      "Makes frames of a stream's rows: matrices, tables or images. Rows fill each frame line by "
                      "line, and get the columns px, py and frame",
                      "gst-launch-1.0 -q flowsweepsrc axes=\"x = range(12)\" ! flowframe width=3 height=2 ! flowprint");
  FLOW_OPERATOR_CLASS(klass)->check = check;
  FLOW_OPERATOR_CLASS(klass)->create = create;
  flow_class_add_text(klass, "width", "How many of the stream's rows make one line of a frame, such as 1920", NULL);
  flow_class_add_text(klass, "height", "How many lines each frame has, such as 1080", "1");
}

static void flow_frame_init(G_GNUC_UNUSED FlowFrame *self) {}
