/* Compiled kernels: found in the process, else on disk, else built. These need the GPU's context to be current. */
#pragma once

#include "kernels/cuda/recipe.h"
#include "kernels/cuda/stream.h"

G_BEGIN_DECLS

typedef struct {
  const char *name; /* for statistics */
  FlowShape shape;
  guint n_slots, n_outputs;
  guint resident_blocks; /* that the whole GPU runs at once */
  CUfunction function;
} FlowKernel;

FlowKernel *flow_kernel_get(FlowCudaStream *stream, const FlowRecipe *recipe, GError **error);
/* Fills in the name and the function of a kernel that has no recipe. The caller unloads the module, even on failure. */
typedef gboolean (*FlowKernelLoader)(FlowCudaStream *stream, gconstpointer data, FlowKernel *kernel, CUmodule *module,
                                     GError **error);
/* Such a kernel, which `digest` tells from every other. It is loaded only if the process does not have it. */
FlowKernel *flow_kernel_get_other(FlowCudaStream *stream, const char *digest, FlowKernelLoader load, gconstpointer data,
                                  GError **error);
void flow_kernel_unref(FlowKernel *kernel);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlowKernel, flow_kernel_unref)

static inline gint64 flow_kernel_tiles(const FlowKernel *kernel, gint64 rows) {
  return (rows - 1) / ((gint64)kernel->shape.threads * kernel->shape.items) + 1;
}

/* The grid of a kernel whose blocks take tile after tile. */
static inline guint flow_kernel_blocks(const FlowKernel *kernel, gint64 rows) {
  return (guint)MIN(flow_kernel_tiles(kernel, rows), kernel->resident_blocks);
}

typedef struct {
  guint blocks;
  void *parameters;          /* the skeleton's own struct from launch.h */
  const FlowView *view;      /* the recipe's, or one that gives the same kernel; NULL for no rows */
  const FlowOutput *outputs; /* likewise, with their storage */
  const char *name;          /* for statistics, if not the kernel's */
  gboolean overlaps;         /* may start before the stream's last kernel ends; see reduce.cuh */
  guint shared_bytes;        /* dynamic */
  gint64 rows;               /* with no view: what the launch counts as */
} FlowLaunch;

/* Orders the stream after whatever wrote the view's storage. A launch does this for itself. */
gboolean flow_cuda_acquire_view(FlowCudaStream *stream, const FlowView *view, GError **error);
gboolean flow_kernel_launch(const FlowKernel *kernel, FlowCudaStream *stream, FlowLaunch launch, GError **error);
/* Gets and launches a kernel that reads no rows, and works through a reduction's records on the whole GPU. */
gboolean flow_kernel_run_on_records(FlowCudaStream *stream, FlowSkeleton skeleton, const FlowReduction *reduction,
                                    void *parameters, GError **error);

G_END_DECLS
