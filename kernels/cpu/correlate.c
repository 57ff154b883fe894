/* The correlate primitive. A task is a tile that is narrow enough for the lines that it reads to stay in the cache. */
#include "kernels/cpu/primitives.h"

#include "common/batch/stats.h"
#include "kernels/cpu/correlate-loops.h"
#include "kernels/cpu/memory.h"
#include "kernels/cpu/pass.h"
#include "kernels/cpu/processor.h"
#include "kernels/cpu/threads.h"

enum { TILE_WIDTH = 512, TILE_LINES = 64 };

typedef struct {
  const FlowCorrelation *correlation;
  guint8 *results;
  gint64 tiles_across;
} Job;

static void correlate_tiles(gpointer data, FlowTasks *tasks, G_GNUC_UNUSED guint worker) {
  const Job *job = data;
  const FlowCorrelation *of = job->correlation;
  FlowCorrelateLine *correlate_line = FLOW_CHOOSE_VARIANT(flow_correlate_line);
  gint64 size = (gint64)flow_type_size(of->type);
  for (guint tile = 0; flow_tasks_claim(tasks, &tile);) {
    gint64 x = tile % job->tiles_across * TILE_WIDTH;
    gint64 first = tile / job->tiles_across * TILE_LINES;
    for (gint64 line = first; line < MIN(first + TILE_LINES, of->frames * of->height); line++) {
      gint64 padded = line / of->height * flow_correlation_lines(of) + line % of->height;
      correlate_line(of, of->values->data + (padded * flow_correlation_pitch(of) + x) * size,
                     job->results + (line * of->width + x) * size, MIN(of->width - x, TILE_WIDTH));
    }
  }
}

FlowStorage *flow_cpu_correlate(FlowStream *stream, const FlowCorrelation *correlation, GError **error) {
  gint64 began = flow_stats_clock();
  gint64 lines = correlation->frames * correlation->height;
  gint64 rows = lines * correlation->width;
  FlowStorage *results = flow_cpu_memory_new(rows, flow_type_size(correlation->type), error);
  if (!results)
    return NULL;
  Job job = {correlation, results->data, (correlation->width - 1) / TILE_WIDTH + 1};
  double products = (double)rows * (double)(correlation->strands * correlation->strand_length);
  flow_threads_run(correlate_tiles, &job, (guint)(job.tiles_across * ((lines - 1) / TILE_LINES + 1)), 0.05 * products);
  flow_pass_report(stream, "correlate", NULL, rows, began);
  return results;
}
