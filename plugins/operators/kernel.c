/* flowkernel: adds the columns that the user's own CUDA kernel writes.
 *
 * The file is read when the element starts, and compiled when caps arrive. It runs only on a GPU. */
#include "common/expr/syntax.h"
#include "kernels/operators/custom.h"
#include "kernels/operators/devices.h"
#include "plugins/base/operator.h"

G_DECLARE_FINAL_TYPE(FlowKernel, flow_kernel, FLOW, KERNEL, FlowOperator)

struct _FlowKernel {
  FlowOperator parent;
  FlowDevice *gpu;
  FlowCustomFile *file;
  FlowSchema *outputs;
};

G_DEFINE_FINAL_TYPE(FlowKernel, flow_kernel, FLOW_TYPE_OPERATOR)
GST_ELEMENT_REGISTER_DEFINE(flowkernel, "flowkernel", GST_RANK_NONE, flow_kernel_get_type())

static gboolean check(FlowOperator *self, GError **error) {
  if (!flow_operator_require(self, "location", "a file of CUDA source", error) ||
      !flow_operator_require(self, "function", "the name of the __global__ function to launch", error) ||
      !flow_operator_require(self, "outputs", "the columns that the kernel writes, such as \"z:f32, n:i64\"", error) ||
      !flow_custom_check_function(flow_setting_text(self, "function"), error))
    return FALSE;
  g_autoptr(GPtrArray) inputs = flow_parse_optional_items(flow_setting_text(self, "inputs"), error);
  return inputs != NULL;
}

static gboolean start(FlowElement *element, GError **error) {
  FlowKernel *self = FLOW_KERNEL(element);
  if (!FLOW_ELEMENT_CLASS(flow_kernel_parent_class)->start(element, error))
    return FALSE;
  self->outputs = flow_custom_parse_outputs(flow_setting_text(self, "outputs"), error);
  self->gpu = self->outputs ? flow_devices_open_gpu(flow_setting_text(self, "device"), error) : NULL;
  self->file = self->gpu ? self->gpu->backend->custom->file_read(flow_setting_text(self, "location"), error) : NULL;
  return self->file != NULL;
}

static void stop(FlowElement *element) {
  FlowKernel *self = FLOW_KERNEL(element);
  FLOW_ELEMENT_CLASS(flow_kernel_parent_class)->stop(element);
  if (self->file)
    self->gpu->backend->custom->file_free(g_steal_pointer(&self->file));
  g_clear_pointer(&self->outputs, flow_schema_unref);
}

/* No batch has said yet which GPU the input is on, and a mistake in the file must be found before any does. */
static FlowTransform *create(FlowOperator *base, FlowSchema *input, FlowParameters *parameters, GError **error) {
  FlowKernel *self = FLOW_KERNEL(base);
  g_autofree char *name = gst_element_get_name(self);
  g_autoptr(FlowStream) stream = flow_stream_new(self->gpu, name, error);
  FlowCustomSettings settings = {self->file, flow_setting_text(self, "function"), flow_setting_text(self, "inputs"),
                                 self->outputs};
  return stream ? flow_custom_new(input, &settings, parameters, stream, error) : NULL;
}

static FlowDevice *get_gpu(FlowOperator *base) {
  return FLOW_KERNEL(base)->gpu;
}

static void flow_kernel_class_init(FlowKernelClass *klass) {
  flow_class_describe(
      klass, "Dataflow kernel", "Filter/Dataflow",
      "Adds the columns that a CUDA kernel of your own writes. It takes the number of rows, then inputs, "
      "outputs and params, and runs only on a GPU, with a thread for each row",
      "echo '__global__ void square(long long rows, const long long *x, long long *y) { "
      "int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < rows) y[i] = x[i] * x[i]; }' > square.cu "
      "&& gst-launch-1.0 -q flowsweepsrc axes=\"x = range(5)\" "
      "! flowkernel location=square.cu function=square inputs=x outputs=y:i64 ! flowprint");
  FLOW_ELEMENT_CLASS(klass)->start = start;
  FLOW_ELEMENT_CLASS(klass)->stop = stop;
  FlowOperatorClass *operator_class = FLOW_OPERATOR_CLASS(klass);
  operator_class->is_stateless = TRUE;
  operator_class->check = check;
  operator_class->create = create;
  operator_class->get_gpu = get_gpu;
  flow_class_add_text(klass, "device",
                      "Where to work: cuda, cuda:N, or auto for the GPU that the input is on, else the default one",
                      "auto");
  flow_class_add_text(klass, "location", "The file of CUDA source, such as square.cu", NULL);
  flow_class_add_text(klass, "function", "The __global__ function to launch, such as square or my::square<float>",
                      NULL);
  flow_class_add_text(klass, "inputs", "What it reads, each through a const pointer, such as \"x, y = f32(a * 2)\"",
                      NULL);
  flow_class_add_text(klass, "outputs", "The columns that it writes, each through a pointer, such as \"z:f32, n:i64\"",
                      NULL);
  flow_class_add_live_text(klass, "params",
                           "Its last arguments, such as \"gain = 1.5\", whose values can be changed while playing");
}

static void flow_kernel_init(G_GNUC_UNUSED FlowKernel *self) {}
