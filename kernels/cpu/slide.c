/* Sliding scans. Each chunk starts a window early, and so is several windows long. */
#include "common/types/error.h"
#include "kernels/cpu/memory.h"
#include "kernels/cpu/scan-job.h"
#include "kernels/cpu/threads.h"

enum { LEAST_CHUNK_ROWS = 1 << 16, WINDOWS_IN_CHUNK = 8 };

typedef struct {
  const FlowScanJob *job;
  gint64 chunk_rows;
  atomic_bool lacks_memory;
} Sliding;

static void slide_block(FlowScanWorker *worker, FlowSlider *sliders, gint64 first, gsize rows) {
  const FlowReduction *reduction = worker->job->scan->reduction;
  const FlowVector *words = flow_scan_worker_lift(worker, first, rows) + FLOW_SCAN_ROOT_WORDS;
  for (guint fold = 0, word = 0; fold < reduction->n_folds; word += (guint)flow_fold_words(reduction->folds[fold++]))
    if (sliders[fold].states)
      worker->job->loops->slide(reduction->folds[fold], &sliders[fold],
                                &(FlowScanRows){words + word, 0, rows, worker->states + word});
}

static gsize state_bytes(const FlowScanJob *job, guint fold) {
  return (gsize)(job->scan->window + 1) * (gsize)flow_fold_words(job->scan->reduction->folds[fold]) * sizeof(flow_u64);
}

/* A fold that nothing reads gets no states. What an earlier chunk left in them reaches no row that is stored. */
static gboolean allocate_sliders(const FlowScanJob *job, FlowSlider *sliders) {
  const FlowReduction *reduction = job->scan->reduction;
  for (guint fold = 0; fold < reduction->n_folds; fold++) {
    guint n_words = (guint)flow_fold_words(reduction->folds[fold]);
    if (flow_graph_reads_state(job->view->graph, FLOW_OP_STATE, flow_reduction_word(reduction, fold), n_words) &&
        !(sliders[fold].states = flow_cpu_memory_take_zeros(state_bytes(job, fold))))
      return FALSE;
  }
  return TRUE;
}

static void slide_chunks(gpointer data, FlowTasks *tasks, G_GNUC_UNUSED guint thread) {
  Sliding *sliding = data;
  const FlowScanJob *job = sliding->job;
  guint n_folds = job->scan->reduction->n_folds;
  g_auto(FlowScanWorker) worker = flow_scan_worker_new(job, TRUE);
  g_autofree FlowSlider *sliders = g_new0(FlowSlider, n_folds + 1);
  gboolean has_memory = allocate_sliders(job, sliders);
  if (!has_memory)
    atomic_store(&sliding->lacks_memory, TRUE);
  for (guint chunk = 0; has_memory && flow_tasks_claim(tasks, &chunk);) {
    for (guint fold = 0; fold < n_folds; fold++)
      sliders[fold] = (FlowSlider){(gsize)job->scan->window, .states = sliders[fold].states};
    gint64 begin = chunk * sliding->chunk_rows;
    gint64 end = MIN(begin + sliding->chunk_rows, job->view->rows);
    for (gint64 first = begin - job->scan->window, rows = 0; first < end; first += rows) {
      rows = MIN((first < begin ? begin : end) - first, FLOW_BLOCK_ROWS);
      slide_block(&worker, sliders, first, (gsize)rows);
      if (first >= begin)
        flow_scan_worker_store(&worker, first, (gsize)rows);
    }
  }
  for (guint fold = 0; fold < n_folds; fold++)
    flow_cpu_memory_give_back(sliders[fold].states, state_bytes(job, fold));
}

gboolean flow_cpu_scan_sliding(FlowScanJob *job, GError **error) {
  gint64 rows = job->view->rows;
  gint64 n_chunks = MAX(rows / MAX(WINDOWS_IN_CHUNK * job->scan->window, LEAST_CHUNK_ROWS), 1);
  Sliding sliding = {job, (rows - 1) / n_chunks + 1, FALSE};
  flow_threads_run(slide_chunks, &sliding, (guint)((rows - 1) / sliding.chunk_rows + 1), (double)rows * job->row_cost);
  return !atomic_load(&sliding.lacks_memory) ||
         flow_fail(error, FLOW_ERROR_MEMORY, "Out of host memory for a window of %" G_GINT64_FORMAT " rows.",
                   job->scan->window);
}
