/* Scans of rows and of runs. The rows are cut into chunks by their number alone, so the result's bits depend on neither
 * timing nor the number of threads. A scan of rows folds each chunk, works out in order what comes before each, and
 * goes through the chunks again. A scan of runs lists each chunk's runs, and joins those that meet at an edge. */
#include "common/batch/affine.h"
#include "kernels/cpu/memory.h"
#include "kernels/cpu/scan-job.h"
#include "kernels/cpu/scan-loops.h"
#include "kernels/cpu/threads.h"

enum { LEAST_CHUNK_BLOCKS = 32, MOST_CHUNKS = 1024 };

/* How far a chunk has got. */
typedef struct {
  flow_u64 *record;
  flow_u64 *first_key;
  gboolean has_opened; /* a walk, so that nothing before the chunk matters to the record */
  GArray *ended;       /* in a scan of runs: the words of each that has ended */
} Cursor;

typedef struct {
  const FlowScanJob *job;
  gint64 chunk_rows;
  guint n_chunks;
  Cursor *cursors;
  gboolean stores;
} Chunks;

static gboolean keys_equal(const FlowScanJob *job, const flow_u64 *a, const flow_u64 *b) {
  return memcmp(a, b, job->scan->reduction->n_key_words * sizeof *a) == 0;
}

static gboolean is_set(FlowVector bools, gsize row) {
  return *FLOW_VECTOR_AT(flow_bool, bools, row);
}

/* The first kept row from `row` whose word is not `word`, or `end`. */
static gsize find_other(FlowVector words, FlowVector kept, flow_u64 word, gsize row, gsize end) {
  enum { STEP = 16 };
  const flow_u64 *values = words.data;
  while (row < end) {
    if (*FLOW_VECTOR_AT(flow_u64, words, row) != word && is_set(kept, row))
      break;
    for (row++; row % STEP == 0 && row + STEP <= end && words.mask; row += STEP) {
      flow_u64 differences = 0;
      for (gsize i = 0; i < STEP; i++)
        differences |= values[row + i] ^ word;
      if (differences)
        break;
    }
  }
  return row;
}

/* The end of the rows from `row` that belong to the record's run. */
static gsize find_run_end(const FlowScanJob *job, const flow_u64 *record, const FlowVector *roots, gsize row,
                          gsize end) {
  guint n_key_words = job->scan->reduction->n_key_words;
  FlowVector kept = roots[FLOW_SCAN_ROOT_KEPT];
  if (n_key_words > 0 && record[job->n_words] == 0) {
    while (row < end && !is_set(kept, row))
      row++;
    return row;
  }
  /* In growing steps, so that a word that stays the same is not read far past a run that another word ends. */
  for (gsize step = 16; n_key_words > 0 && row < end; step *= 2) {
    gsize most = MIN(row + step, end);
    gsize found = most;
    for (guint word = 0; word < n_key_words; word++)
      found = find_other(roots[FLOW_SCAN_ROOT_WORDS + word], kept, record[word], row, found);
    if (found < most)
      return found;
    row = most;
  }
  return end;
}

static void start_run(const FlowScanJob *job, Cursor *cursor, const FlowVector *roots, gsize row) {
  flow_u64 *record = cursor->record;
  guint n_key_words = job->scan->reduction->n_key_words;
  if (cursor->ended && record[job->n_words] > 0)
    g_array_append_vals(cursor->ended, record, 1);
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
    flow_scan_rows(reduction->folds[fold], record + word, &rows);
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
  Chunks chunks = {job,
                   .chunk_rows = MAX(rows / FLOW_BLOCK_ROWS / MOST_CHUNKS + 1, LEAST_CHUNK_BLOCKS) * FLOW_BLOCK_ROWS};
  chunks.n_chunks = (guint)((rows - 1) / chunks.chunk_rows + 1);
  chunks.cursors = g_new0(Cursor, chunks.n_chunks);
  for (guint chunk = 0; chunk < chunks.n_chunks; chunk++) {
    Cursor *cursor = &chunks.cursors[chunk];
    /* No two threads write one line. */
    cursor->record = g_aligned_alloc0(job->n_words / 4 + 1, FLOW_CACHE_LINE, FLOW_CACHE_LINE);
    cursor->first_key = cursor->record + job->n_words + 1;
    if (job->scan->kind == FLOW_SCAN_RUNS)
      cursor->ended = g_array_new(FALSE, FALSE, job->n_words * sizeof(flow_u64));
  }
  return chunks;
}

static void clear_chunks(Chunks *chunks) {
  for (guint chunk = 0; chunk < chunks->n_chunks; chunk++) {
    g_aligned_free(chunks->cursors[chunk].record);
    g_clear_pointer(&chunks->cursors[chunk].ended, g_array_unref);
  }
  g_free(chunks->cursors);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Chunks, clear_chunks)

static void run_chunks(Chunks *chunks, guint count) {
  if (count > 0)
    flow_threads_run(take_chunks, chunks, count, (double)chunks->job->view->rows * chunks->job->row_cost);
}

static void combine_folds(const FlowReduction *reduction, flow_u64 *record, const flow_u64 *later) {
  for (guint fold = 0, word = reduction->n_key_words; fold < reduction->n_folds; fold++) {
    flow_scan_combine(reduction->folds[fold], record + word, later + word);
    word += (guint)flow_fold_words(reduction->folds[fold]);
  }
}

/* Takes a record from the start of a chunk to its end. */
static void pass_over(const FlowScanJob *job, flow_u64 *record, const Cursor *chunk) {
  gboolean has_keys = job->scan->reduction->n_key_words > 0;
  flow_u64 before = chunk->has_opened ? 0 : record[job->n_words];
  flow_u64 runs = chunk->record[job->n_words];
  gboolean continues = before > 0 && runs > 0 && keys_equal(job, record, chunk->first_key);
  if (chunk->has_opened || (has_keys && runs > (flow_u64)continues))
    memcpy(record, chunk->record, job->n_words * sizeof *record);
  else
    combine_folds(job->scan->reduction, record, chunk->record);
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

static void give_run(const FlowScanJob *job, const flow_u64 *record) {
  for (guint word = 0; word < job->n_words; word++)
    ((flow_u64 *)job->scan->outputs[word].storage->data)[job->scan->rows] = record[word];
  job->scan->rows++;
}

static void join_run(const FlowScanJob *job, flow_u64 *open, const flow_u64 *run) {
  if (open[job->n_words] > 0 && keys_equal(job, open, run)) {
    combine_folds(job->scan->reduction, open, run);
    return;
  }
  if (open[job->n_words] > 0)
    give_run(job, open);
  memcpy(open, run, job->n_words * sizeof *open);
  open[job->n_words] = 1;
}

gboolean flow_cpu_scan_runs(FlowScanJob *job, GError **error) {
  g_auto(Chunks) chunks = cut_chunks(job);
  run_chunks(&chunks, chunks.n_chunks);
  gint64 most = 1;
  for (guint chunk = 0; chunk < chunks.n_chunks; chunk++)
    most += chunks.cursors[chunk].ended->len + 1;
  for (guint word = 0; word < job->n_words; word++)
    if (!(job->scan->outputs[word].storage = flow_cpu_memory_new(most, sizeof(flow_u64), error)))
      return FALSE;

  g_autofree flow_u64 *open = g_new(flow_u64, job->n_words + 1);
  flow_scan_job_load(job, 0, open);
  job->scan->rows = 0;
  for (const Cursor *cursor = chunks.cursors; cursor < chunks.cursors + chunks.n_chunks; cursor++) {
    for (gsize run = 0; run < cursor->ended->len; run++)
      join_run(job, open, &g_array_index(cursor->ended, flow_u64, run * job->n_words));
    if (cursor->record[job->n_words] > 0)
      join_run(job, open, cursor->record);
  }
  flow_scan_job_save(job, 0, open);
  if (!job->scan->carry && open[job->n_words] > 0)
    give_run(job, open);
  return TRUE;
}
