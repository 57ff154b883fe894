/* The correlate primitive. */
#include "common/batch/correlation.h"
#include "kernels/cuda/device/launch.h"
#include "kernels/cuda/kernel.h"
#include "kernels/cuda/memory.h"
#include "kernels/cuda/primitives.h"

enum { THREADS = 128 };

static FlowCorrelateLaunch describe(const FlowCorrelation *of, FlowStorage *results) {
  gint64 across = of->is_upright ? of->width : flow_correlation_pad(of->width) / FLOW_CORRELATION_STEP;
  gint64 down = of->is_upright ? flow_correlation_pad(of->height) / FLOW_CORRELATION_STEP : of->height;
  return (FlowCorrelateLaunch){.values = of->values->data,
                               .weights = of->weights->data,
                               .results = results->data,
                               .width = of->width,
                               .height = of->height,
                               .pitch = flow_correlation_pitch(of),
                               .lines = flow_correlation_lines(of),
                               .across = across,
                               .down = down,
                               .threads = of->frames * across * down,
                               .strands = (flow_i32)of->strands,
                               .strand_length = (flow_i32)of->strand_length};
}

FlowStorage *flow_cuda_correlate(FlowStream *base, const FlowCorrelation *correlation, GError **error) {
  FlowCudaStream *stream = (FlowCudaStream *)base;
  FLOW_GPU_SCOPE(stream->gpu);
  g_autofree char *macros =
      g_strdup_printf("#define FLOW_VALUE flow_%s\n#define FLOW_IS_UPRIGHT %d\n#define FLOW_RUN %d\n",
                      flow_type_name(correlation->type), correlation->is_upright, FLOW_CORRELATION_RUN);
  FlowSpecialKernel special = {"correlate", THREADS, FLOW_CORRELATION_STEP, 1, .macros = macros};
  g_autoptr(FlowKernel) kernel =
      flow_kernel_get(stream, &(FlowRecipe){FLOW_SKELETON_SPECIAL, .special = &special}, error);
  gint64 rows = correlation->frames * correlation->width * correlation->height;
  g_autoptr(FlowStorage) results =
      kernel ? flow_cuda_allocate(stream, (gsize)rows * flow_type_size(correlation->type), error) : NULL;
  if (!results || !flow_cuda_acquire(stream, correlation->values, error) ||
      !flow_cuda_acquire(stream, correlation->weights, error))
    return NULL;
  FlowCorrelateLaunch parameters = describe(correlation, results);
  FlowLaunch launch = {(guint)((parameters.threads - 1) / THREADS + 1), .parameters = &parameters, .rows = rows};
  if (!flow_kernel_launch(kernel, stream, launch, error))
    return NULL;
  flow_cuda_publish(results);
  return g_steal_pointer(&results);
}
