/* Binds a view to a kernel's parameters, and launches it. */
#include "kernels/cuda/device/launch.h"
#include "kernels/cuda/kernel.h"
#include "kernels/cuda/memory.h"

gboolean flow_cuda_acquire_view(FlowCudaStream *stream, const FlowView *view, GError **error) {
  for (guint slot = 0; slot < view->graph->n_slots; slot++)
    if (view->bindings[slot].storage && !flow_cuda_acquire(stream, view->bindings[slot].storage, error))
      return FALSE;
  return TRUE;
}

/* Returns the bytes that the launch keeps in use. */
static guint64 bind_slots(const FlowView *view, const FlowOutput *outputs, guint n_outputs, FlowSlot *slots) {
  guint64 bytes = 0;
  for (guint slot = 0; slot < view->graph->n_slots; slot++) {
    const FlowBinding *binding = &view->bindings[slot];
    const FlowStorage *storage = binding->storage;
    slots[slot] = storage ? (FlowSlot){(char *)storage->data, binding->offset, binding->stride, binding->length}
                          : (FlowSlot){.length = binding->scalar.i};
    /* Slices of one allocation keep it in use only once. */
    bytes += storage ? MIN(storage->size, (guint64)view->rows * 8) : 0;
  }
  for (guint i = 0; outputs && i < n_outputs; i++) {
    slots[view->graph->n_slots + i].address = (char *)outputs[i].storage->data;
    bytes += outputs[i].storage->size;
  }
  return bytes;
}

gboolean flow_kernel_launch(const FlowKernel *kernel, FlowCudaStream *stream, FlowLaunch launch, GError **error) {
  const FlowView *view = launch.view;
  if (view && !flow_cuda_acquire_view(stream, view, error))
    return FALSE;
  FlowSlot *slots = g_newa0(FlowSlot, kernel->n_slots);
  guint64 bytes = view ? bind_slots(view, launch.outputs, kernel->n_outputs, slots) : 0;
  FlowRows rows = view ? (FlowRows){view->start, view->rows} : (FlowRows){0, launch.rows};
  void *parameters[] = {slots, &rows, launch.parameters};

  CUlaunchAttribute overlap = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                               .value.programmaticStreamSerializationAllowed = 1};
  CUlaunchConfig configuration = {
      launch.blocks,          1, 1, kernel->shape.threads, 1, 1, launch.shared_bytes, stream->lane->handle, &overlap,
      launch.overlaps ? 1 : 0};
  const char *name = launch.name ? launch.name : kernel->name;
  flow_cuda_stream_begin_launch(stream, name, view ? view->trail : NULL, rows.count);
  return FLOW_CUDA(error, cuLaunchKernelEx, &configuration, kernel->function, parameters, NULL) &&
         flow_cuda_stream_end_launch(stream, rows.count, bytes, error);
}

gboolean flow_kernel_run_on_records(FlowCudaStream *stream, FlowSkeleton skeleton, const FlowReduction *reduction,
                                    void *parameters, GError **error) {
  g_autoptr(FlowKernel) kernel = flow_kernel_get(stream, &(FlowRecipe){skeleton, .reduction = reduction}, error);
  return kernel &&
         flow_kernel_launch(kernel, stream, (FlowLaunch){kernel->resident_blocks, .parameters = parameters}, error);
}
