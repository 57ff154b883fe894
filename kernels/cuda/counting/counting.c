/* The counting primitive: chooses the shape of count.cuh, and launches it. */
#include "common/batch/counting.h"

#include "kernels/cuda/device/count-launch.h"
#include "kernels/cuda/kernel.h"
#include "kernels/cuda/memory.h"
#include "kernels/cuda/primitives.h"

enum {
  THREADS = 512,
  MOST_COPIES = 32,
  MOST_COPIED_BYTES = 32 << 10, /* more would leave too little of the cache for the loads in flight */
  RESERVED_BYTES = 1 << 10,     /* of shared memory, by the driver, for each block */
};

/* Many rows in hand hide the latency of memory. A long row function does that by itself, and is slow to compile. */
static void shape_rows(const FlowGraph *graph, FlowSpecialKernel *kernel) {
  gsize register_bytes = 0;
  gsize widest = 4;
  for (guint i = 0; i < graph->n_nodes; i++) {
    gsize size = flow_node_is_column(&graph->nodes[i]) ? MAX(flow_type_size(graph->nodes[i].type), 4) : 0;
    register_bytes += size;
    widest = MAX(widest, size);
  }
  kernel->items = 8;
  while (kernel->items > 1 && (kernel->items * graph->n_operations > 320 || kernel->items * register_bytes > 64))
    kernel->items /= 2;
  kernel->vector = MIN(16 / widest, kernel->items);
}

static guint choose_copies(gint64 cells) {
  guint copies = MOST_COPIES;
  while (copies > 1 && cells * copies * sizeof(flow_u32) > MOST_COPIED_BYTES)
    copies /= 2;
  return copies;
}

/* A block clears its table and reads it again, which is worth it only for as many rows as there are cells. */
static guint limit_blocks(const FlowGpu *gpu, const FlowLaunch *launch, gint64 cells) {
  gint64 resident = MAX(gpu->shared_bytes / (launch->shared_bytes + RESERVED_BYTES), 1) * gpu->multiprocessors;
  return (guint)MIN(MIN(launch->blocks, resident), launch->view->rows / cells + 1);
}

static gboolean count(FlowStream *base, const FlowView *view, FlowCounts *counts, GError **error) {
  FlowCudaStream *stream = (FlowCudaStream *)base;
  FLOW_GPU_SCOPE(stream->gpu);
  gboolean is_in_block = (counts->cells + 1) * (gint64)sizeof(flow_u32) <= stream->gpu->shared_bytes;
  const char *macros = is_in_block ? "#define FLOW_COUNTS_IN_BLOCK 1\n" : "#define FLOW_COUNTS_IN_BLOCK 0\n";
  FlowSpecialKernel special = {"count", THREADS, 1, 1, macros, .has_dynamic_memory = is_in_block};
  stream->longest_view = MAX(stream->longest_view, view->rows);
  if (stream->longest_view > FLOW_BRIEF_ROWS)
    shape_rows(view->graph, &special);
  g_autoptr(FlowKernel) kernel =
      flow_kernel_get(stream, &(FlowRecipe){FLOW_SKELETON_SPECIAL, view, .special = &special}, error);
  if (!kernel || !flow_cuda_acquire_view(stream, view, error) || !flow_cuda_acquire(stream, counts->storage, error))
    return FALSE;

  FlowCountLaunch parameters = {(flow_u64 *)counts->storage->data, (flow_u32)counts->cells,
                                choose_copies(counts->cells)};
  FlowLaunch launch = {flow_kernel_blocks(kernel, view->rows), &parameters, .view = view};
  if (is_in_block) {
    launch.shared_bytes = (parameters.cells + 1) * sizeof(flow_u32) * parameters.copies;
    launch.blocks = limit_blocks(stream->gpu, &launch, counts->cells);
    /* Only a launch whose inputs were ready before the last one can start early. */
    launch.overlaps = stream->gpu->can_overlap && counts->stamp == stream->lane->writes;
  }
  if (!flow_kernel_launch(kernel, stream, launch, error))
    return FALSE;
  flow_cuda_publish(counts->storage);
  counts->stamp = stream->lane->writes;
  return TRUE;
}

const FlowCountingMethods flow_cuda_counting = {.count = count};
