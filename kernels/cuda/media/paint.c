/* The paint primitive. */
#include "common/batch/canvas.h"
#include "kernels/cuda/device/paint-launch.h"
#include "kernels/cuda/kernel.h"
#include "kernels/cuda/memory.h"
#include "kernels/cuda/primitives.h"

enum { WARP = 32, THREADS = 256 };

/* For samples: what the offset grows by with each of them. */
static gint64 find_plane(const FlowView *view, const FlowStroke *stroke, FlowType type) {
  return stroke->stride == (gint64)flow_type_size(type) ? stroke->offset / view->rows : 0;
}

static char *write_macros(const FlowView *view, const FlowCanvas *canvas) {
  GString *text = g_string_new(NULL);
  g_string_printf(text, "#define FLOW_LINE_GAP %d\n#define FLOW_STROKES(X)", canvas->is_interlaced ? 2 : 1);
  for (guint root = 1; root < view->graph->n_roots; root++) {
    const FlowStroke *stroke = &canvas->strokes[root - 1];
    FlowType type = flow_graph_root(view->graph, root)->type;
    gint64 plane = canvas->width ? 0 : find_plane(view, stroke, type);
    g_string_append_printf(text, " X(root%u, flow_%s, ", root, flow_type_name(type));
    if (canvas->width)
      g_string_append_printf(text, "%" G_GINT64_FORMAT ", %" G_GINT64_FORMAT ", %" G_GINT64_FORMAT ", %u, %u, %u)",
                             stroke->offset, stroke->stride, stroke->pitch, stroke->halves_across, stroke->halves_down,
                             stroke->shift);
    else
      g_string_append_printf(text, "%" G_GINT64_FORMAT ", %" G_GINT64_FORMAT ", %" G_GINT64_FORMAT ")", plane,
                             stroke->offset - plane * view->rows, stroke->stride);
  }
  return g_string_free(g_string_append_c(text, '\n'), FALSE);
}

static gboolean launch(FlowCudaStream *stream, const FlowView *view, const FlowCanvas *canvas, guint8 *memory,
                       GError **error) {
  g_autofree char *macros = write_macros(view, canvas);
  FlowSpecialKernel special = {"paint-samples", THREADS, 1, 1, .macros = macros};
  gint64 threads = view->rows;
  if (canvas->width) {
    guint items = view->rows > FLOW_BRIEF_ROWS ? flow_graph_stack_rows(view->graph) : 2;
    items = canvas->is_interlaced ? MAX(items, 4) : items;
    special = (FlowSpecialKernel){"paint", THREADS, items, 1, macros, .frames = {canvas->width, canvas->height}};
    threads = (gint64)((canvas->width - 1) / WARP + 1) * WARP * ((canvas->height - 1) / items + 1);
  }
  g_autoptr(FlowKernel) kernel =
      flow_kernel_get(stream, &(FlowRecipe){FLOW_SKELETON_SPECIAL, view, .special = &special}, error);
  FlowPaintLaunch parameters = {(char *)memory};
  guint blocks = (guint)((threads - 1) / THREADS + 1);
  return kernel && flow_kernel_launch(kernel, stream, (FlowLaunch){blocks, &parameters, view, .name = "paint"}, error);
}

static gboolean paint_for_host(FlowCudaStream *stream, const FlowView *view, const FlowCanvas *canvas, GError **error) {
  const FlowForeignMemory *memory = &canvas->memory;
  g_autoptr(FlowStorage) painted = flow_cuda_allocate(stream, (memory->size + 3) / 4 * 4, error);
  if (!painted || (canvas->has_gaps && !flow_cuda_fill(stream, painted, 0, error)) ||
      !launch(stream, view, canvas, painted->data, error) ||
      !FLOW_CUDA(error, cuMemcpyDtoHAsync, memory->data, flow_cuda_pointer(painted), memory->size,
                 stream->lane->handle))
    return FALSE;
  flow_stats_report(&stream->base, FLOW_STAT_DOWNLOAD, NULL, NULL, (gint64)memory->size);
  return TRUE;
}

static gboolean paint_in_place(FlowCudaStream *stream, const FlowView *view, const FlowCanvas *canvas, GError **error) {
  CUstream theirs = canvas->memory.queue;
  FlowLane *lane = stream->lane;
  return (!theirs || flow_lane_order(stream->gpu, lane, theirs, lane->handle, error)) &&
         launch(stream, view, canvas, canvas->memory.data, error) &&
         (!theirs || flow_lane_order(stream->gpu, lane, lane->handle, theirs, error));
}

gboolean flow_cuda_paint(FlowStream *base, const FlowView *view, const FlowCanvas *canvas, GError **error) {
  FlowCudaStream *stream = (FlowCudaStream *)base;
  FLOW_GPU_SCOPE(stream->gpu);
  if ((canvas->memory.context ? paint_in_place : paint_for_host)(stream, view, canvas, error) &&
      (canvas->memory.queue || flow_cuda_stream_wait(base, error)))
    return TRUE;
  /* The caller is about to give the memory back. */
  flow_driver.cuCtxSynchronize();
  return FALSE;
}
