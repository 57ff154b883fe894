/* The evaluate primitive. */
#include "kernels/cuda/device/launch.h"
#include "kernels/cuda/kernel.h"
#include "kernels/cuda/memory.h"
#include "kernels/cuda/pinned.h"
#include "kernels/cuda/primitives.h"

static gsize output_size(const FlowView *view, const FlowOutput *outputs, guint index, gint64 rows) {
  FlowType type = flow_graph_root(view->graph, 1 + index)->type;
  gsize size = flow_bitmap_size(rows);
  return outputs[index].as_bitmap || g_size_checked_mul(&size, rows, flow_type_size(type)) ? size : G_MAXSIZE;
}

/* The frames of a long view that reads neighbours, if it holds only whole ones that are large enough for tiles. */
static const FlowNeighbour *find_tiled_frames(const FlowView *view, const FlowOutput *outputs) {
  enum { LEAST_WIDTH = 96, LEAST_HEIGHT = 8 };
  const FlowNeighbour *frames = view->rows > FLOW_BRIEF_ROWS ? flow_graph_find_frames(view->graph) : NULL;
  if (!frames || frames->width < LEAST_WIDTH || frames->height < LEAST_HEIGHT)
    return NULL;
  for (guint i = 0; i + 1 < view->graph->n_roots; i++)
    if (outputs[i].as_bitmap)
      return NULL;
  gint64 frame_rows = (gint64)frames->width * frames->height;
  return view->start % frame_rows == 0 && view->rows % frame_rows == 0 ? frames : NULL;
}

static guint count_frame_tiles(const FlowKernel *kernel, const FlowNeighbour *frames, gint64 rows) {
  gint64 width = kernel->shape.tile_width;
  gint64 height = kernel->shape.threads / width * kernel->shape.items;
  gint64 of_frame = ((frames->width - 1) / width + 1) * ((frames->height - 1) / height + 1);
  return (guint)(rows / frames->width / frames->height * of_frame);
}

static gboolean run_evaluate(FlowCudaStream *stream, const FlowView *view, FlowEvaluation *result, GError **error) {
  if (view->rows == 0 || view->graph->n_roots == 1)
    return TRUE;
  const FlowNeighbour *frames = find_tiled_frames(view, result->outputs);
  FlowRecipe recipe = {frames ? FLOW_SKELETON_EVALUATE_TILES : FLOW_SKELETON_EVALUATE, view, result->outputs,
                       .is_brief = stream->longest_view <= FLOW_BRIEF_ROWS};
  g_autoptr(FlowKernel) kernel = flow_kernel_get(stream, &recipe, error);
  if (!kernel)
    return FALSE;
  guint blocks = frames ? count_frame_tiles(kernel, frames, view->rows) : (guint)flow_kernel_tiles(kernel, view->rows);
  return flow_kernel_launch(kernel, stream, (FlowLaunch){blocks, .view = view, .outputs = result->outputs}, error);
}

/* Blocks tell each other their counts in words that the stream keeps. Each launch has a greater mark than all words
 * hold, so they are seldom cleared. */
static gboolean prepare_tiles(FlowCudaStream *stream, guint blocks, FlowCompactLaunch *parameters, GError **error) {
  const guint64 first_mark = (guint64)1 << FLOW_LAUNCH_NUMBER_SHIFT;
  gsize size = blocks * sizeof(guint64);
  stream->tile_mark += first_mark;
  if (!stream->tiles || stream->tiles->size < size || stream->tile_mark == 0) {
    g_clear_pointer(&stream->tiles, flow_storage_unref);
    stream->tiles = flow_cuda_allocate(stream, size, error);
    stream->tile_mark = first_mark;
    if (!stream->tiles || !flow_cuda_fill(stream, stream->tiles, 0, error))
      return FALSE;
  }
  parameters->tiles = (flow_u64 *)stream->tiles->data;
  parameters->mark = stream->tile_mark;
  return TRUE;
}

/* The host waits here, for the number of rows. */
static gboolean run_compact(FlowCudaStream *stream, const FlowView *view, FlowEvaluation *result, GError **error) {
  gsize spans = (gsize)(view->rows + FLOW_SELECTION_SPAN - 1) / FLOW_SELECTION_SPAN;
  result->selection = flow_cuda_allocate(stream, spans * FLOW_SELECTION_WORDS * sizeof(guint64), error);
  if (!result->selection || view->rows == 0)
    return result->selection != NULL;
  FlowOutput *outputs = result->outputs;
  guint n_outputs = view->graph->n_roots - 1;
  for (guint i = 0; i < n_outputs; i++)
    if (outputs[i].as_bitmap && !flow_cuda_fill(stream, outputs[i].storage, G_MAXUINT32, error))
      return FALSE;

  FlowRecipe recipe = {FLOW_SKELETON_COMPACT, view, outputs ? outputs : &(FlowOutput){0},
                       .is_brief = stream->longest_view <= FLOW_BRIEF_ROWS};
  g_autoptr(FlowKernel) kernel = flow_kernel_get(stream, &recipe, error);
  if (!kernel)
    return FALSE;
  guint blocks = (guint)flow_kernel_tiles(kernel, view->rows);
  g_autoptr(FlowPinned) kept = flow_pinned_take_mailbox(stream, error);
  FlowCompactLaunch parameters = {.selection = (flow_u64 *)result->selection->data,
                                  .lead = kernel->resident_blocks / 2};
  if (!kept || !prepare_tiles(stream, blocks, &parameters, error))
    return FALSE;
  parameters.kept = kept->data;
  *parameters.kept = -1;
  if (!flow_kernel_launch(kernel, stream, (FlowLaunch){blocks, &parameters, view, .outputs = outputs}, error) ||
      !flow_pinned_wait_for_count(kept, stream, &result->rows, error))
    return FALSE;
  for (guint i = 0; i < n_outputs; i++)
    if (!flow_cuda_shrink(stream, &outputs[i].storage, output_size(view, outputs, i, result->rows), error))
      return FALSE;
  return TRUE;
}

gboolean flow_cuda_evaluate(FlowStream *base, const FlowView *view, FlowEvaluation *result, GError **error) {
  FlowCudaStream *stream = (FlowCudaStream *)base;
  FLOW_GPU_SCOPE(stream->gpu);
  FlowOutput *outputs = result->outputs;
  guint n_outputs = view->graph->n_roots - 1;
  *result = (FlowEvaluation){outputs, view->rows, NULL};
  stream->longest_view = MAX(stream->longest_view, view->rows);
  gboolean ok = TRUE;
  for (guint i = 0; i < n_outputs; i++) {
    outputs[i].storage = ok ? flow_cuda_allocate(stream, output_size(view, outputs, i, view->rows), error) : NULL;
    ok = outputs[i].storage != NULL;
  }
  gboolean keeps_all = flow_node_is_true(flow_graph_root(view->graph, FLOW_ROOT_PREDICATE));
  ok = ok && (keeps_all ? run_evaluate : run_compact)(stream, view, result, error);
  for (guint i = 0; i < n_outputs; i++)
    flow_cuda_hand_over(&outputs[i].storage, ok);
  flow_cuda_hand_over(&result->selection, ok);
  return ok;
}
