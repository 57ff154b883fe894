/* The paint primitive. A block of rows never crosses the end of a line, so it is read and stored in order whatever the
 * pitch, and the two lines that share chroma samples are computed one after the other. */
#include "common/batch/canvas.h"
#include "common/batch/stats.h"
#include "kernels/cpu/machine.h"
#include "kernels/cpu/pass.h"
#include "kernels/cpu/primitives.h"
#include "kernels/cpu/threads.h"

enum { BLOCKS_PER_TASK = 8 };

/* A patch is one block's width of two such lines. */
typedef struct {
  const FlowView *view;
  const FlowCanvas *canvas;
  const FlowCpuLaunch *launch;
  gint64 width, height;
  gint64 patches_across, patches;
} Painting;

typedef struct {
  guint32 at[FLOW_BLOCK_ROWS / 2];
} Sums;

#define STORE_STRIDED(type, bytes, ...)                                                                                \
  if (size == (bytes))                                                                                                 \
    for (gsize row = 0; row < rows; row++)                                                                             \
      memcpy(target + row * stride, FLOW_VECTOR_AT(flow_##type, values, row), bytes);

static void store(guint8 *restrict target, gsize stride, FlowVector values, gsize size, gsize rows) {
  if (stride == size) {
    flow_vector_store(target, values, size, rows);
    return;
  }
  FLOW_EACH_SIZE(STORE_STRIDED, )
}

/* A last row with no partner counts twice. */
#define DEFINE_HALVING(T)                                                                                              \
  static void add_pairs_##T(Sums *restrict sums, FlowVector vector, gsize rows) {                                      \
    const flow_##T *values = vector.data;                                                                              \
    for (gsize pair = 0; vector.mask && pair < rows / 2; pair++)                                                       \
      sums->at[pair] += values[2 * pair] + values[2 * pair + 1];                                                       \
    for (gsize pair = vector.mask ? rows / 2 : 0; 2 * pair < rows; pair++)                                             \
      sums->at[pair] += 2 * *FLOW_VECTOR_AT(flow_##T, vector, 2 * pair);                                               \
  }                                                                                                                    \
  static void take_means_##T(void *restrict target, Sums *restrict sums, guint halvings, guint shift, gsize count) {   \
    for (gsize pair = 0; pair < count; pair++) {                                                                       \
      ((flow_##T *)target)[pair] = (flow_##T)((sums->at[pair] + halvings) >> halvings << shift);                       \
      sums->at[pair] = 0;                                                                                              \
    }                                                                                                                  \
  }
DEFINE_HALVING(u8)
DEFINE_HALVING(u16)

static void paint_block(const Painting *painting, guint index, FlowVector values, Sums *sums, gint64 x, gint64 y,
                        gsize rows) {
  gint64 pair = painting->canvas->is_interlaced ? y / 4 * 2 + y % 2 : y / 2;
  const FlowStroke *stroke = &painting->canvas->strokes[index];
  gsize size = flow_type_size(flow_graph_root(painting->view->graph, 1 + index)->type);
  guint8 *target = painting->canvas->memory.data + stroke->offset + (stroke->halves_down ? pair : y) * stroke->pitch +
                   (x >> stroke->halves_across) * stroke->stride;
  guint16 means[FLOW_BLOCK_ROWS / 2];
  if (stroke->halves_across) {
    (size == 1 ? add_pairs_u8 : add_pairs_u16)(sums, values, rows);
    guint lines_before = stroke->halves_down & (guint)(painting->canvas->is_interlaced ? y / 2 : y);
    if (stroke->halves_down && !lines_before && y + 1 < painting->height)
      return;
    rows = (rows + 1) / 2;
    (size == 1 ? take_means_u8 : take_means_u16)(means, sums, 1 + lines_before, stroke->shift, rows);
    values = flow_vector_varying(means);
  }
  store(target, (gsize)stroke->stride, values, size, rows);
}

static void paint_patch(const Painting *painting, FlowMachine *machine, Sums *sums, gint64 patch) {
  gint64 x = patch % painting->patches_across * FLOW_BLOCK_ROWS;
  gint64 pair = patch / painting->patches_across;
  gint64 gap = painting->canvas->is_interlaced ? 2 : 1;
  gint64 top = 2 * pair - pair % gap;
  gsize rows = (gsize)MIN(painting->width - x, FLOW_BLOCK_ROWS);
  for (gint64 y = top; y < MIN(top + 2 * gap, painting->height); y += gap) {
    const FlowVector *roots = flow_machine_run(machine, y * painting->width + x, rows);
    for (guint index = 0; index + 1 < painting->view->graph->n_roots; index++)
      paint_block(painting, index, roots[index], &sums[index], x, y, rows);
  }
}

static void paint_patches(gpointer data, FlowTasks *tasks, G_GNUC_UNUSED guint worker) {
  const Painting *painting = data;
  g_autoptr(FlowMachine) machine = flow_machine_new(painting->launch);
  g_autofree Sums *sums = g_new0(Sums, painting->view->graph->n_roots - 1);
  for (guint task = 0; flow_tasks_claim(tasks, &task);) {
    gint64 first = (gint64)task * BLOCKS_PER_TASK;
    for (gint64 patch = first; patch < MIN(first + BLOCKS_PER_TASK, painting->patches); patch++)
      paint_patch(painting, machine, sums, patch);
  }
}

gboolean flow_cpu_paint(FlowStream *stream, const FlowView *view, const FlowCanvas *canvas,
                        G_GNUC_UNUSED GError **error) {
  gint64 began = flow_stats_clock();
  guint n_strokes = view->graph->n_roots - 1;
  const FlowCpuProgram *program = flow_cpu_stream_program(stream, view->graph, 1, n_strokes);
  g_autoptr(FlowCpuLaunch) launch = flow_cpu_launch_new(program, view);
  Painting painting = {view, canvas, launch, canvas->width ? canvas->width : view->rows,
                       .height = MAX(canvas->height, 1)};
  painting.patches_across = (painting.width - 1) / FLOW_BLOCK_ROWS + 1;
  painting.patches = painting.patches_across * ((painting.height + 1) / 2);
  flow_threads_run(paint_patches, &painting, (guint)((painting.patches - 1) / BLOCKS_PER_TASK + 1),
                   (double)view->rows * (program->row_cost + 0.5 * n_strokes));
  flow_pass_report(stream, "paint", view->trail, view->rows, began);
  return TRUE;
}
