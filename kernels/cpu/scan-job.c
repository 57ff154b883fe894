#include "kernels/cpu/scan-job.h"

#include "common/batch/affine.h"
#include "common/batch/carry.h"
#include "common/batch/stats.h"
#include "kernels/cpu/memory.h"
#include "kernels/cpu/pass.h"
#include "kernels/cpu/primitives.h"
#include "kernels/cpu/processor.h"

static gsize output_size(const FlowScanJob *job, guint output) {
  return flow_type_size(flow_graph_root(job->view->graph, FLOW_SCAN_ROOT_PLACE(job->n_words) + 1 + output)->type);
}

FlowScanWorker flow_scan_worker_new(const FlowScanJob *job, gboolean stores) {
  FlowScanWorker worker = {job, .words = flow_machine_new(job->words)};
  if (stores) {
    worker.outputs = flow_machine_new(job->outputs);
    worker.states = g_aligned_alloc0(job->n_words + 1, sizeof *worker.states, FLOW_CACHE_LINE);
    flow_machine_set_states(worker.outputs, worker.states);
  }
  return worker;
}

void flow_scan_worker_clear(FlowScanWorker *worker) {
  flow_machine_free(worker->words);
  g_clear_pointer(&worker->outputs, flow_machine_free);
  g_aligned_free(worker->states);
}

#define SCATTER(type, bytes, ...)                                                                                      \
  if (size == (bytes))                                                                                                 \
    for (gsize row = 0; row < rows; row++)                                                                             \
      memcpy(target + *FLOW_VECTOR_AT(gint64, places, row) * (bytes), FLOW_VECTOR_AT(flow_##type, values, row), bytes);

static void scatter(guint8 *target, FlowVector places, FlowVector values, gsize size, gsize rows) {
  FLOW_EACH_SIZE(SCATTER, )
}

void flow_scan_worker_store(FlowScanWorker *worker, gint64 first, gsize rows) {
  const FlowScanJob *job = worker->job;
  if (job->scan->n_outputs == 0)
    return;
  const FlowVector *roots = flow_machine_run(worker->outputs, first, rows);
  for (guint output = 0; output < job->scan->n_outputs; output++) {
    guint8 *target = job->scan->outputs[output].storage->data;
    gsize size = output_size(job, output);
    if (job->scatters)
      scatter(target, roots[0], roots[1 + output], size, rows);
    else
      flow_vector_store(target + (gsize)first * size, roots[output], size, rows);
  }
}

static flow_u64 *find_lane(const FlowScanJob *job, gint64 lane, gboolean writes) {
  const FlowCarry *carry = job->scan->carry;
  return carry && lane >= 0
             ? flow_carry_find((flow_u64 *)carry->storage->data, job->n_words, lane, carry->stamp, writes)
             : NULL;
}

void flow_scan_job_load(const FlowScanJob *job, gint64 lane, flow_u64 *record) {
  const flow_u64 *carried = find_lane(job, lane, FALSE);
  for (guint word = 0; word <= job->n_words; word++)
    record[word] = carried ? carried[word] : 0;
}

void flow_scan_job_save(const FlowScanJob *job, gint64 lane, const flow_u64 *record) {
  flow_u64 *carried = find_lane(job, lane, TRUE);
  if (carried) {
    memcpy(carried, record, (job->n_words + 1) * sizeof *record);
    carried[job->n_words + 1] = job->scan->carry->stamp;
  }
}

gint64 flow_scan_job_chunk_rows(const FlowScanJob *job) {
  enum { LEAST_CHUNK_BLOCKS = 32, MOST_CHUNKS = 1024 };
  return MAX(job->view->rows / FLOW_BLOCK_ROWS / MOST_CHUNKS + 1, LEAST_CHUNK_BLOCKS) * FLOW_BLOCK_ROWS;
}

gboolean flow_scan_job_keys_equal(const FlowScanJob *job, const flow_u64 *a, const flow_u64 *b) {
  return memcmp(a, b, job->scan->reduction->n_key_words * sizeof *a) == 0;
}

/* In growing steps, so that a word that stays the same is not read far past a run that another word ends. */
gsize flow_scan_job_find_other(const FlowScanJob *job, const flow_u64 *key, const FlowVector *roots, gsize row,
                               gsize end) {
  guint n_key_words = job->scan->reduction->n_key_words;
  for (gsize step = n_key_words > 1 ? 16 : FLOW_BLOCK_ROWS; n_key_words > 0 && row < end; step *= 2) {
    gsize most = MIN(row + step, end);
    gsize found = most;
    for (guint word = 0; word < n_key_words; word++)
      found =
          job->loops->find_other(roots[FLOW_SCAN_ROOT_WORDS + word], roots[FLOW_SCAN_ROOT_KEPT], key[word], row, found);
    if (found < most)
      return found;
    row = most;
  }
  return end;
}

void flow_scan_job_combine(const FlowScanJob *job, flow_u64 *record, const flow_u64 *later) {
  const FlowReduction *reduction = job->scan->reduction;
  for (guint fold = 0, word = reduction->n_key_words; fold < reduction->n_folds; fold++) {
    flow_scan_combine(reduction->folds[fold], record + word, later + word);
    word += (guint)flow_fold_words(reduction->folds[fold]);
  }
}

static FlowCpuLaunch *launch_roots(FlowScanJob *job, guint first, guint end) {
  if (first == end)
    first--;
  const FlowCpuProgram *program = flow_cpu_stream_program(job->stream, job->view->graph, first, end - first);
  job->row_cost += program->row_cost;
  return flow_cpu_launch_new(program, job->view);
}

static gboolean run(FlowScanJob *job, GError **error) {
  FlowScan *scan = job->scan;
  for (guint output = 0; scan->kind != FLOW_SCAN_RUNS && output < scan->n_outputs; output++)
    if (!(scan->outputs[output].storage = flow_cpu_memory_new(job->view->rows, output_size(job, output), error)))
      return FALSE;
  if (scan->kind == FLOW_SCAN_IN_ORDER)
    return flow_cpu_scan_in_order(job, error);
  guint place = FLOW_SCAN_ROOT_PLACE(job->n_words);
  g_autoptr(FlowCpuLaunch) words = launch_roots(job, FLOW_SCAN_ROOT_KEPT, place);
  g_autoptr(FlowCpuLaunch) outputs = launch_roots(job, place + !job->scatters, job->view->graph->n_roots);
  job->words = words;
  job->outputs = outputs;
  if (scan->kind == FLOW_SCAN_SLIDING)
    return flow_cpu_scan_sliding(job, error);
  return scan->kind == FLOW_SCAN_RUNS ? flow_cpu_scan_runs(job, error) : flow_cpu_scan_rows(job, error);
}

gboolean flow_cpu_scan(FlowStream *stream, const FlowView *view, FlowScan *scan, GError **error) {
  gint64 began = flow_stats_clock();
  guint n_words = flow_scan_words(scan);
  g_autofree guint8 *reads = g_new0(guint8, n_words + 1);
  for (guint i = 0; i < view->graph->n_nodes; i++)
    if (flow_node_is_state(&view->graph->nodes[i]))
      reads[view->graph->nodes[i].slot] |= view->graph->nodes[i].op == FLOW_OP_STATE ? 1 : 2;
  FlowScanJob job = {stream,
                     view,
                     scan,
                     n_words,
                     flow_scan_scatters(scan, view->graph),
                     reads,
                     flow_processor()->scan_loops,
                     .row_cost = n_words};
  for (guint output = 0; output < scan->n_outputs; output++)
    scan->outputs[output].storage = NULL;
  if (!run(&job, error)) {
    for (guint output = 0; output < scan->n_outputs; output++)
      g_clear_pointer(&scan->outputs[output].storage, flow_storage_unref);
    return FALSE;
  }
  flow_pass_report(stream, flow_scan_name(scan->kind), view->trail, view->rows, began);
  return TRUE;
}
