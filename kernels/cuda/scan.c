/* The scan primitive. */
#include "kernels/cuda/device/launch.h"
#include "kernels/cuda/kernel.h"
#include "kernels/cuda/memory.h"
#include "kernels/cuda/pinned.h"
#include "kernels/cuda/primitives.h"
#include "kernels/cuda/scan-recipe.h"

enum { LEAST_ROOM_FOR_RUNS = 1 << 16 };

/* A block that folds runs waits for others once, so the blocks fill the GPU as few times as they can. A warp that meets
 * more runs than it can keep must walk twice, which limits its rounds. */
static int count_rounds(const FlowKernel *kernel, const FlowScan *scan, gint64 rows) {
  if (scan->kind != FLOW_SCAN_RUNS)
    return (int)kernel->shape.rounds;
  gint64 most_rounds = MAX(kernel->shape.kept_runs * 3 / 4, 32);
  gint64 rounds = (flow_kernel_tiles(kernel, rows) - 1) / kernel->resident_blocks + 1;
  gint64 waves = (rounds - 1) / most_rounds + 1;
  return (int)((rounds - 1) / waves + 1);
}

static gint64 count_blocks(const FlowKernel *kernel, const FlowScan *scan, gint64 rows) {
  const FlowShape *shape = &kernel->shape;
  if (scan->kind == FLOW_SCAN_IN_ORDER)
    return scan->has_lanes ? (scan->starts.length - 1) / shape->threads + 1 : 1;
  gint64 tile_rows = (gint64)(shape->threads - shape->halo) * shape->items * count_rounds(kernel, scan, rows);
  gint64 early = scan->kind == FLOW_SCAN_SLIDING && !shape->halo ? (scan->window - 1) / tile_rows : 0;
  return early + (rows - 1) / tile_rows + 1;
}

/* Each launch has a mark that no word of the stream's cells holds, so they are seldom cleared. */
static gboolean prepare_cells(FlowCudaStream *stream, gsize size, FlowScanLaunch *parameters, GError **error) {
  if (!stream->cells || stream->cells->size < size || ++stream->cell_mark == 0) {
    g_clear_pointer(&stream->cells, flow_storage_unref);
    g_autoptr(FlowStorage) cells = flow_cuda_allocate(stream, size, error);
    if (!cells || !flow_cuda_fill(stream, cells, 0, error))
      return FALSE;
    stream->cells = g_steal_pointer(&cells);
    stream->cell_mark = 1;
  }
  parameters->cells = (flow_u64 *)stream->cells->data;
  parameters->mark = stream->cell_mark;
  return TRUE;
}

static gboolean launch(FlowCudaStream *stream, const FlowView *view, const FlowScan *scan, FlowScanLaunch parameters,
                       GError **error) {
  FlowRecipe recipe = {flow_scan_skeleton(scan->kind),
                       view,
                       scan->outputs,
                       scan->reduction,
                       .is_brief = stream->longest_view <= FLOW_BRIEF_ROWS,
                       .scan = scan};
  g_autoptr(FlowKernel) kernel = flow_kernel_get(stream, &recipe, error);
  if (!kernel)
    return FALSE;
  gint64 blocks = count_blocks(kernel, scan, view->rows);
  /* A block has at most two cells, and each word of a span takes two of theirs. */
  gsize cell_bytes = (gsize)blocks * 4 * flow_scan_span_words(scan) * sizeof(guint64);
  if ((scan->kind != FLOW_SCAN_IN_ORDER && !prepare_cells(stream, cell_bytes, &parameters, error)) ||
      (scan->starts.storage && !flow_cuda_acquire(stream, scan->starts.storage, error)))
    return FALSE;
  parameters.lead = kernel->resident_blocks / (scan->kind == FLOW_SCAN_SLIDING ? 2 : 4);
  parameters.rounds = count_rounds(kernel, scan, view->rows);
  parameters.walks = scan->has_lanes ? scan->starts.length : 1;
  if (scan->starts.storage)
    parameters.starts = (const flow_i64 *)(scan->starts.storage->data + scan->starts.offset);
  if (scan->carry) {
    parameters.carry = (flow_u64 *)scan->carry->storage->data;
    parameters.stamp = scan->carry->stamp;
  }
  return flow_kernel_launch(kernel, stream, (FlowLaunch){(guint)blocks, &parameters, view, .outputs = scan->outputs},
                            error);
}

static gboolean allocate_outputs(FlowCudaStream *stream, const FlowView *view, const FlowScan *scan, GError **error) {
  for (guint i = 0; i < scan->n_outputs; i++) {
    FlowType type = flow_graph_root(view->graph, view->graph->n_roots - scan->n_outputs + i)->type;
    if (!(scan->outputs[i].storage = flow_cuda_allocate(stream, (gsize)view->rows * flow_type_size(type), error)))
      return FALSE;
  }
  return TRUE;
}

/* The GPU is idle while the host does this, so the words share one allocation. */
static gboolean allocate_runs(FlowCudaStream *stream, const FlowScan *scan, gint64 runs, GError **error) {
  enum { ALIGNMENT = 256 };
  for (guint i = 0; i < scan->n_outputs; i++)
    g_clear_pointer(&scan->outputs[i].storage, flow_storage_unref);
  gsize size = (gsize)runs * sizeof(guint64);
  gsize pitch = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
  g_autoptr(FlowStorage) whole = flow_cuda_allocate(stream, scan->n_outputs * pitch, error);
  for (guint i = 0; whole && i < scan->n_outputs; i++)
    scan->outputs[i].storage = flow_cuda_alias(whole, whole->data + i * pitch, size);
  return whole != NULL;
}

/* The number of runs is not known beforehand. If the guess is too low, the scan is run again. */
static gboolean fold_runs(FlowCudaStream *stream, const FlowView *view, FlowScan *scan, GError **error) {
  g_autoptr(FlowPinned) runs = flow_pinned_take_mailbox(stream, error);
  if (!runs)
    return FALSE;
  for (gint64 room = MIN(MAX(2 * scan->rows, LEAST_ROOM_FOR_RUNS), view->rows);; room = scan->rows) {
    FlowScanLaunch parameters = {.runs = runs->data, .most_runs = (flow_u64)room};
    *parameters.runs = -1;
    if (!allocate_runs(stream, scan, room, error) || !launch(stream, view, scan, parameters, error) ||
        !flow_pinned_wait_for_count(runs, stream, &scan->rows, error))
      return FALSE;
    if (scan->rows <= room)
      return TRUE;
  }
}

gboolean flow_cuda_scan(FlowStream *base, const FlowView *view, FlowScan *scan, GError **error) {
  FlowCudaStream *stream = (FlowCudaStream *)base;
  FLOW_GPU_SCOPE(stream->gpu);
  g_assert(view->rows <= G_MAXINT32);
  stream->longest_view = MAX(stream->longest_view, view->rows);
  for (guint i = 0; i < scan->n_outputs; i++)
    scan->outputs[i].storage = NULL;
  gboolean ok = scan->kind == FLOW_SCAN_RUNS ? fold_runs(stream, view, scan, error)
                                             : allocate_outputs(stream, view, scan, error) &&
                                                   launch(stream, view, scan, (FlowScanLaunch){0}, error);
  for (guint i = 0; i < scan->n_outputs; i++)
    flow_cuda_hand_over(&scan->outputs[i].storage, ok);
  return ok;
}
