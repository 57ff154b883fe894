/* Scans of rows. One pass folds each chunk, what comes before each is worked out in order, and a second pass goes
 * through the chunks again. */
#include "kernels/cpu/scan-job.h"
#include "kernels/cpu/threads.h"

/* How far a chunk has got. */
typedef struct {
  flow_u64 *record;
  flow_u64 *first_key;
  gboolean has_opened; /* a walk, so that nothing before the chunk matters to the record */
} Cursor;

typedef struct {
  const FlowScanJob *job;
  gint64 chunk_rows;
  guint n_chunks;
  Cursor *cursors;
  gboolean stores;
} Chunks;

static gboolean is_set(FlowVector bools, gsize row) {
  return *FLOW_VECTOR_AT(flow_bool, bools, row);
}

/* The end of the rows from `row` that belong to the record's run. */
static gsize find_run_end(const FlowScanJob *job, const flow_u64 *record, const FlowVector *roots, gsize row,
                          gsize end) {
  if (job->scan->reduction->n_key_words == 0 || record[job->n_words] > 0)
    return flow_scan_job_find_other(job, record, roots, row, end);
  while (row < end && !is_set(roots[FLOW_SCAN_ROOT_KEPT], row))
    row++;
  return row;
}

static void start_run(const FlowScanJob *job, Cursor *cursor, const FlowVector *roots, gsize row) {
  flow_u64 *record = cursor->record;
  guint n_key_words = job->scan->reduction->n_key_words;
  for (guint word = 0; word < job->n_words; word++)
    record[word] = word < n_key_words ? *FLOW_VECTOR_AT(flow_u64, roots[FLOW_SCAN_ROOT_WORDS + word], row) : 0;
  if (record[job->n_words]++ == 0)
    memcpy(cursor->first_key, record, n_key_words * sizeof *record);
}

static void note_prior(const FlowScanJob *job, FlowCpuState *states, const flow_u64 *record, guint word, guint end,
                       gsize row) {
  for (; states && word < end; word++)
    if (job->reads[word] & 2)
      states[word].words[1][row] = record[word];
}

/* Takes in rows that are all in the record's run. */
static void fold_rows(const FlowScanWorker *worker, flow_u64 *record, const FlowVector *roots, gsize first, gsize end) {
  const FlowScanJob *job = worker->job;
  const FlowReduction *reduction = job->scan->reduction;
  FlowCpuState *states = worker->states;
  note_prior(job, states, record, reduction->n_key_words, job->n_words, first);
  for (guint fold = 0, word = reduction->n_key_words; fold < reduction->n_folds; fold++) {
    guint n_words = (guint)flow_fold_words(reduction->folds[fold]);
    gboolean is_read = FALSE;
    for (guint i = 0; states && i < n_words; i++)
      is_read |= job->reads[word + i];
    FlowScanRows rows = {roots + FLOW_SCAN_ROOT_WORDS + word, first, end, is_read ? states + word : NULL};
    job->loops->scan(reduction->folds[fold], record + word, &rows);
    word += n_words;
  }
  for (guint word = 0; states && word <= job->n_words; word++) {
    flow_u64 *after = states[word].words[0] + first;
    if (job->reads[word] && (word < reduction->n_key_words || word == job->n_words))
      flow_vector_fill(after, &record[word], sizeof *after, end - first);
    if (job->reads[word] & 2)
      memcpy(states[word].words[1] + first + 1, after, (end - first - 1) * sizeof *after);
  }
}

static void take_block(const FlowScanWorker *worker, Cursor *cursor, const FlowVector *roots, gsize rows) {
  const FlowScanJob *job = worker->job;
  guint n_key_words = job->scan->reduction->n_key_words;
  FlowVector opens = roots[FLOW_SCAN_ROOT_OPENS];
  for (gsize row = 0, walk_end = 0, end = 0; row < rows; row = end) {
    if (row == walk_end) {
      if (is_set(opens, row)) {
        flow_scan_job_load(job, *FLOW_VECTOR_AT(gint64, roots[FLOW_SCAN_ROOT_FROM], row), cursor->record);
        cursor->has_opened = TRUE;
      }
      for (walk_end = job->scan->has_lanes ? row + 1 : rows; walk_end < rows && !is_set(opens, walk_end);)
        walk_end++;
    }
    note_prior(job, worker->states, cursor->record, 0, n_key_words, row);
    note_prior(job, worker->states, cursor->record, job->n_words, job->n_words + 1, row);
    if (find_run_end(job, cursor->record, roots, row, row + 1) == row)
      start_run(job, cursor, roots, row);
    end = find_run_end(job, cursor->record, roots, row + 1, walk_end);
    fold_rows(worker, cursor->record, roots, row, end);
    if (worker->states && end == walk_end)
      flow_scan_job_save(job, *FLOW_VECTOR_AT(gint64, roots[FLOW_SCAN_ROOT_TO], end - 1), cursor->record);
  }
}

static void take_chunks(gpointer data, FlowTasks *tasks, G_GNUC_UNUSED guint thread) {
  const Chunks *chunks = data;
  g_auto(FlowScanWorker) worker = flow_scan_worker_new(chunks->job, chunks->stores);
  for (guint chunk = 0; flow_tasks_claim(tasks, &chunk);) {
    gint64 end = MIN((chunk + 1) * chunks->chunk_rows, chunks->job->view->rows);
    for (gint64 first = chunk * chunks->chunk_rows; first < end; first += FLOW_BLOCK_ROWS) {
      gsize rows = (gsize)MIN(end - first, FLOW_BLOCK_ROWS);
      take_block(&worker, &chunks->cursors[chunk], flow_scan_worker_lift(&worker, first, rows), rows);
      if (chunks->stores)
        flow_scan_worker_store(&worker, first, rows);
    }
  }
}

static Chunks cut_chunks(const FlowScanJob *job) {
  gint64 rows = job->view->rows;
  Chunks chunks = {job, .chunk_rows = flow_scan_job_chunk_rows(job)};
  chunks.n_chunks = (guint)((rows - 1) / chunks.chunk_rows + 1);
  chunks.cursors = g_new0(Cursor, chunks.n_chunks);
  for (guint chunk = 0; chunk < chunks.n_chunks; chunk++) {
    Cursor *cursor = &chunks.cursors[chunk];
    /* No two threads write one line. */
    cursor->record = g_aligned_alloc0(job->n_words / 4 + 1, FLOW_CACHE_LINE, FLOW_CACHE_LINE);
    cursor->first_key = cursor->record + job->n_words + 1;
  }
  return chunks;
}

static void clear_chunks(Chunks *chunks) {
  for (guint chunk = 0; chunk < chunks->n_chunks; chunk++)
    g_aligned_free(chunks->cursors[chunk].record);
  g_free(chunks->cursors);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Chunks, clear_chunks)

static void run_chunks(Chunks *chunks, guint count) {
  if (count > 0)
    flow_threads_run(take_chunks, chunks, count, (double)chunks->job->view->rows * chunks->job->row_cost);
}

/* Takes a record from the start of a chunk to its end. */
static void pass_over(const FlowScanJob *job, flow_u64 *record, const Cursor *chunk) {
  gboolean has_keys = job->scan->reduction->n_key_words > 0;
  flow_u64 before = chunk->has_opened ? 0 : record[job->n_words];
  flow_u64 runs = chunk->record[job->n_words];
  gboolean continues = before > 0 && runs > 0 && flow_scan_job_keys_equal(job, record, chunk->first_key);
  if (chunk->has_opened || (has_keys && runs > (flow_u64)continues))
    memcpy(record, chunk->record, job->n_words * sizeof *record);
  else
    flow_scan_job_combine(job, record, chunk->record);
  record[job->n_words] = before + runs - (flow_u64)continues;
}

gboolean flow_cpu_scan_rows(FlowScanJob *job, G_GNUC_UNUSED GError **error) {
  g_auto(Chunks) chunks = cut_chunks(job);
  run_chunks(&chunks, chunks.n_chunks - 1);
  gsize size = (job->n_words + 1) * sizeof(flow_u64);
  g_autofree flow_u64 *record = g_malloc(size);
  g_autofree flow_u64 *before = g_malloc(size);
  flow_scan_job_load(job, job->scan->has_lanes ? -1 : 0, record);
  for (guint chunk = 0; chunk < chunks.n_chunks; chunk++) {
    memcpy(before, record, size);
    pass_over(job, record, &chunks.cursors[chunk]);
    memcpy(chunks.cursors[chunk].record, before, size);
  }
  chunks.stores = TRUE;
  run_chunks(&chunks, chunks.n_chunks);
  if (!job->scan->has_lanes)
    flow_scan_job_save(job, 0, chunks.cursors[chunks.n_chunks - 1].record);
  return TRUE;
}
