/* Scans of runs. Each chunk lists its runs, and those that meet at an edge are then joined. */
#include "common/types/error.h"
#include "kernels/cpu/loops.h"
#include "kernels/cpu/memory.h"
#include "kernels/cpu/scan-job.h"
#include "kernels/cpu/threads.h"

/* A run's first rows in a block are folded one by one, together with those of other runs, and the rest by a loop. */
enum { FEW_ROWS = 4 };

/* Records without their count of runs. */
typedef struct {
  _Alignas(FLOW_CACHE_LINE) flow_u64 *records;
  gsize count, capacity;
} List;

typedef struct {
  const FlowScanJob *job;
  gint64 chunk_rows;
  guint n_chunks;
  List *lists;
  atomic_bool lacks_memory;
} Listing;

typedef struct {
  gsize count;
  gsize rows[FLOW_BLOCK_ROWS];
  flow_u64 *records[FLOW_BLOCK_ROWS];
} LoneRows;

FLOW_INLINE void fold_lone_rows(FlowFold fold, gsize first_word, const FlowVector *words, const LoneRows *lone) {
  for (gsize i = 0; i < lone->count; i++) {
    flow_u64 later[FLOW_FOLD_MOST_WORDS] = {0};
    for (int word = 0; word < flow_fold_words(fold); word++)
      later[word] = *FLOW_VECTOR_AT(flow_u64, words[first_word + (gsize)word], lone->rows[i]);
    flow_fold_combine(fold, lone->records[i] + first_word, later);
  }
}

#define FOLD(fold)                                                                                                     \
  case fold: fold_lone_rows(fold, word, words, lone); break;

static void fold_all_lone_rows(const FlowReduction *reduction, const FlowVector *words, const LoneRows *lone) {
  gsize word = reduction->n_key_words;
  for (guint fold = 0; fold < reduction->n_folds; word += (gsize)flow_fold_words(reduction->folds[fold++]))
    switch ((int)reduction->folds[fold]) { FLOW_EACH_FOLD(FOLD) }
}

static void fold_rows(const FlowScanJob *job, flow_u64 *record, const FlowVector *words, gsize first, gsize end) {
  const FlowReduction *reduction = job->scan->reduction;
  gsize word = reduction->n_key_words;
  for (guint fold = 0; fold < reduction->n_folds; word += (gsize)flow_fold_words(reduction->folds[fold++]))
    job->loops->scan(reduction->folds[fold], record + word, &(FlowScanRows){words + word, first, end, NULL});
}

static gboolean has_key(const flow_u64 *record, guint n_key_words, const FlowVector *words, gsize row) {
  flow_u64 differences = 0;
  for (guint word = 0; word < n_key_words; word++)
    differences |= record[word] ^ *FLOW_VECTOR_AT(flow_u64, words[word], row);
  return differences == 0;
}

static void take_block(const FlowScanJob *job, List *list, const FlowVector *roots, gsize rows) {
  guint n_key_words = job->scan->reduction->n_key_words;
  const FlowVector *words = roots + FLOW_SCAN_ROOT_WORDS;
  flow_u64 *record = list->records + (MAX(list->count, 1) - 1) * job->n_words;
  LoneRows lone;
  lone.count = 0;
  for (gsize row = 0, length = 0; row < rows; row++) {
    if (!*FLOW_VECTOR_AT(flow_bool, roots[FLOW_SCAN_ROOT_KEPT], row))
      continue;
    if (list->count == 0 || !has_key(record, n_key_words, words, row)) {
      record = list->records + list->count++ * job->n_words;
      for (guint word = 0; word < job->n_words; word++)
        record[word] = word < n_key_words ? *FLOW_VECTOR_AT(flow_u64, words[word], row) : 0;
      length = 0;
    }
    if (length++ < FEW_ROWS) {
      lone.rows[lone.count] = row;
      lone.records[lone.count++] = record;
    } else {
      gsize end = flow_scan_job_find_other(job, record, roots, row + 1, rows);
      fold_rows(job, record, words, row, end);
      row = end - 1;
    }
  }
  fold_all_lone_rows(job->scan->reduction, words, &lone);
}

static gboolean make_room(const FlowScanJob *job, List *list, gsize rows) {
  if (list->count + rows <= list->capacity)
    return TRUE;
  gsize capacity = 2 * list->count + rows + FLOW_STRIP_ROWS;
  flow_u64 *records = g_try_realloc_n(list->records, capacity, job->n_words * sizeof *records);
  if (records)
    *list = (List){records, list->count, capacity};
  return records != NULL;
}

static void list_runs(gpointer data, FlowTasks *tasks, G_GNUC_UNUSED guint thread) {
  Listing *listing = data;
  const FlowScanJob *job = listing->job;
  g_auto(FlowScanWorker) worker = flow_scan_worker_new(job, FALSE);
  for (guint chunk = 0; flow_tasks_claim(tasks, &chunk);) {
    gint64 end = MIN((chunk + 1) * listing->chunk_rows, job->view->rows);
    for (gint64 first = chunk * listing->chunk_rows; first < end; first += FLOW_BLOCK_ROWS) {
      gsize rows = (gsize)MIN(end - first, FLOW_BLOCK_ROWS);
      if (!make_room(job, &listing->lists[chunk], rows)) {
        atomic_store(&listing->lacks_memory, TRUE);
        flow_tasks_cancel(tasks);
        return;
      }
      take_block(job, &listing->lists[chunk], flow_scan_worker_lift(&worker, first, rows), rows);
    }
  }
}

static void clear_listing(Listing *listing) {
  for (guint chunk = 0; chunk < listing->n_chunks; chunk++)
    g_free(listing->lists[chunk].records);
  g_aligned_free(listing->lists);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Listing, clear_listing)

static void give_runs(const FlowScanJob *job, const flow_u64 *records, gsize count) {
  for (guint word = 0; word < job->n_words; word++) {
    flow_u64 *target = (flow_u64 *)job->scan->outputs[word].storage->data + job->scan->rows;
    for (gsize run = 0; run < count; run++)
      target[run] = records[run * job->n_words + word];
  }
  job->scan->rows += (gint64)count;
}

/* Gives the runs that a chunk ends, and leaves its last in `open`. */
static void join_list(const FlowScanJob *job, flow_u64 *open, List *list) {
  if (list->count == 0)
    return;
  if (open[job->n_words] > 0 && flow_scan_job_keys_equal(job, open, list->records))
    flow_scan_job_combine(job, list->records, open);
  else if (open[job->n_words] > 0)
    give_runs(job, open, 1);
  give_runs(job, list->records, list->count - 1);
  memcpy(open, list->records + (list->count - 1) * job->n_words, job->n_words * sizeof *open);
  open[job->n_words] = 1;
}

gboolean flow_cpu_scan_runs(FlowScanJob *job, GError **error) {
  g_auto(Listing) listing = {job, .chunk_rows = flow_scan_job_chunk_rows(job)};
  listing.n_chunks = (guint)((job->view->rows - 1) / listing.chunk_rows + 1);
  listing.lists = g_aligned_alloc0(listing.n_chunks, sizeof(List), FLOW_CACHE_LINE);
  flow_threads_run(list_runs, &listing, listing.n_chunks, (double)job->view->rows * job->row_cost);
  if (atomic_load(&listing.lacks_memory))
    return flow_fail(error, FLOW_ERROR_MEMORY, "Out of host memory for the runs of a buffer. Make buffers shorter.");
  gsize most = 1;
  for (guint chunk = 0; chunk < listing.n_chunks; chunk++)
    most += listing.lists[chunk].count;
  for (guint word = 0; word < job->n_words; word++)
    if (!(job->scan->outputs[word].storage = flow_cpu_memory_new((gint64)most, sizeof(flow_u64), error)))
      return FALSE;

  g_autofree flow_u64 *open = g_new(flow_u64, job->n_words + 1);
  flow_scan_job_load(job, 0, open);
  job->scan->rows = 0;
  for (guint chunk = 0; chunk < listing.n_chunks; chunk++)
    join_list(job, open, &listing.lists[chunk]);
  flow_scan_job_save(job, 0, open);
  if (!job->scan->carry && open[job->n_words] > 0)
    give_runs(job, open, 1);
  return TRUE;
}
