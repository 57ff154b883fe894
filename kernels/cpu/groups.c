#include "kernels/cpu/groups.h"

#include "common/types/error.h"
#include "kernels/cpu/memory.h"
#include "kernels/cpu/processor.h"
#include "kernels/cpu/table.h"
#include "kernels/cpu/threads.h"

enum {
  MOST_PARTS = 256,
  /* How many records a worker keeps to itself: many while they each take several rows, and else as many as stay in the
   * second-level cache. */
  MOST_OWN_RECORDS = 1 << 18,
  MOST_OWN_BYTES = 16 << 20,
  FEW_OWN_RECORDS = 1 << 13,
};

typedef struct {
  _Alignas(FLOW_CACHE_LINE) FlowCpuTable table;
  gsize most_records;
  gsize rows;     /* folded since the table was last emptied */
  flow_u64 *keys; /* a block of them, each with its words side by side */
} Worker;

typedef struct {
  _Alignas(FLOW_CACHE_LINE) FlowCpuTable table;
  GMutex lock;
  gsize first; /* its place among the finished records */
} Part;

struct FlowCpuGroups {
  Part parts[MOST_PARTS];
  const FlowReduction *reduction;
  guint n_words, n_workers;
  guint n_parts; /* a power of two */
  atomic_bool failed;
  flow_u64 *finished;
  Worker workers[];
};

FlowCpuGroups *flow_cpu_groups_new(const FlowReduction *reduction) {
  guint n_workers = flow_processor()->threads;
  FlowCpuGroups *groups = g_aligned_alloc0(1, sizeof *groups + n_workers * sizeof(Worker), FLOW_CACHE_LINE);
  groups->reduction = reduction;
  groups->n_words = flow_reduction_word(reduction, reduction->n_folds);
  groups->n_workers = n_workers;
  /* Enough that workers seldom want the same one, but few enough that they soon fill huge pages. */
  groups->n_parts = MIN(1U << g_bit_storage(4 * n_workers - 1), MOST_PARTS);
  FlowCpuTable table = {.n_key_words = reduction->n_key_words, .n_words = groups->n_words, .slots_per_record = 2};
  for (guint part = 0; part < groups->n_parts; part++) {
    groups->parts[part].table = table;
    g_mutex_init(&groups->parts[part].lock);
  }
  table.slots_per_record = 4;
  gsize most_records = CLAMP(MOST_OWN_BYTES / sizeof(flow_u64) / groups->n_words, FEW_OWN_RECORDS, MOST_OWN_RECORDS);
  for (guint worker = 0; worker < n_workers; worker++)
    groups->workers[worker] = (Worker){.table = table, .most_records = most_records};
  return groups;
}

void flow_cpu_groups_free(FlowCpuGroups *groups) {
  for (guint part = 0; part < groups->n_parts; part++) {
    flow_cpu_table_clear(&groups->parts[part].table);
    g_mutex_clear(&groups->parts[part].lock);
  }
  for (guint worker = 0; worker < groups->n_workers; worker++) {
    flow_cpu_table_clear(&groups->workers[worker].table);
    g_free(groups->workers[worker].keys);
  }
  g_aligned_free(groups);
}

/* Lists a table's records part by part: those of part p are from `starts[p]` to `starts[p + 1]`. */
static guint32 *list_by_part(const FlowCpuTable *table, guint n_parts, guint32 starts[MOST_PARTS + 1]) {
  g_autofree guint8 *parts = g_try_malloc(table->count);
  guint32 *list = parts ? g_try_new(guint32, table->count) : NULL;
  if (!list)
    return NULL;
  memset(starts, 0, (n_parts + 1) * sizeof *starts);
  for (gsize index = 0; index < table->count; index++) {
    parts[index] = flow_cpu_table_hash(table->records + index * table->n_words, table->n_key_words) & (n_parts - 1);
    starts[parts[index]]++;
  }
  for (guint part = 0; part < n_parts; part++)
    starts[part + 1] += starts[part];
  for (gsize index = table->count; index-- > 0;)
    list[--starts[parts[index]]] = (guint32)index;
  return list;
}

static gboolean merge_records(const FlowCpuGroups *groups, FlowCpuTable *target, const FlowCpuTable *source,
                              const guint32 *list, gsize count) {
  for (gsize first = 0; first < count; first += FLOW_BLOCK_ROWS) {
    FlowCpuKeys keys = {source->records, source->n_words, list + first, MIN(count - first, FLOW_BLOCK_ROWS)};
    flow_u64 *records[FLOW_BLOCK_ROWS];
    const flow_u64 *others[FLOW_BLOCK_ROWS];
    if (!flow_cpu_table_locate(target, &keys, records))
      return FALSE;
    for (gsize index = 0; index < keys.count; index++)
      others[index] = keys.words + keys.places[index] * keys.stride;
    flow_states_combine(groups->reduction, records, others, keys.count);
  }
  return TRUE;
}

/* Moves a worker's records to the shared tables. It first takes those that no other worker has locked. */
static gboolean share_records(FlowCpuGroups *groups, Worker *worker) {
  if (worker->table.count == 0)
    return TRUE;
  guint32 starts[MOST_PARTS + 1];
  g_autofree guint32 *list = list_by_part(&worker->table, groups->n_parts, starts);
  gboolean merged[MOST_PARTS] = {0};
  gboolean succeeded = list != NULL;
  guint first_part = (guint)(worker - groups->workers) * groups->n_parts / groups->n_workers;
  for (guint turn = 0; succeeded && turn < 2 * groups->n_parts; turn++) {
    guint index = (first_part + turn) % groups->n_parts;
    Part *part = &groups->parts[index];
    if (merged[index] || (turn < groups->n_parts && !g_mutex_trylock(&part->lock)))
      continue;
    if (turn >= groups->n_parts)
      g_mutex_lock(&part->lock);
    succeeded =
        merge_records(groups, &part->table, &worker->table, list + starts[index], starts[index + 1] - starts[index]);
    g_mutex_unlock(&part->lock);
    merged[index] = TRUE;
  }
  return succeeded;
}

static gboolean make_room(FlowCpuGroups *groups, Worker *worker) {
  if (worker->table.count + FLOW_BLOCK_ROWS <= worker->most_records)
    return TRUE;
  if (!share_records(groups, worker))
    return FALSE;
  if (worker->rows < 2 * worker->table.count && worker->most_records > FEW_OWN_RECORDS) {
    worker->most_records = FEW_OWN_RECORDS;
    flow_cpu_table_clear(&worker->table);
  }
  flow_cpu_table_empty(&worker->table);
  worker->rows = 0;
  return TRUE;
}

/* Whether all of a block's rows, kept or not, have one key, as is usual where rows arrive in its order. */
static gboolean has_one_key(const FlowBlock *block, guint n_key_words) {
  for (guint word = 0; word < n_key_words; word++) {
    FlowVector key = block->roots[FLOW_ROOT_KEY(word)];
    const flow_u64 *values = key.data;
    if (key.mask && memcmp(values, values + 1, (block->rows - 1) * sizeof *values) != 0)
      return FALSE;
  }
  return TRUE;
}

static FlowCpuKeys gather_keys(Worker *worker, const FlowBlock *block, const guint32 *rows, gsize count) {
  guint n_words = worker->table.n_key_words;
  const FlowVector *words = &block->roots[FLOW_ROOT_KEY(0)];
  if (n_words == 1)
    return (FlowCpuKeys){words->data, words->mask ? 1 : 0, rows, count};
  if (!worker->keys)
    worker->keys = g_new(flow_u64, (gsize)n_words * FLOW_BLOCK_ROWS);
  for (guint word = 0; word < n_words; word++) {
    FlowVector values = words[word];
    for (gsize index = 0; index < count; index++)
      worker->keys[rows[index] * n_words + word] = *FLOW_VECTOR_AT(flow_u64, values, rows[index]);
  }
  return (FlowCpuKeys){worker->keys, n_words, rows, count};
}

gboolean flow_cpu_groups_add(FlowCpuGroups *groups, const FlowFolding *folding) {
  const FlowBlock *block = folding->block;
  Worker *worker = &groups->workers[block->worker];
  guint64 kept[FLOW_BLOCK_STRIPS];
  guint32 rows[FLOW_BLOCK_ROWS];
  flow_u64 *records[FLOW_BLOCK_ROWS];
  flow_vector_to_bits(kept, block->roots[FLOW_ROOT_PREDICATE], block->rows);
  gsize count = flow_bits_list(rows, kept, flow_whole_strips(block->rows) / FLOW_STRIP_ROWS);
  gboolean one_key = has_one_key(block, groups->reduction->n_key_words);
  FlowCpuKeys keys = gather_keys(worker, block, rows, one_key ? 1 : count);
  if (!make_room(groups, worker) || !flow_cpu_table_locate(&worker->table, &keys, records))
    return FALSE;
  if (one_key)
    flow_states_fold_block(folding, records[0]);
  else
    flow_states_fold_rows(folding, rows, records, count);
  worker->rows += count;
  return TRUE;
}

static gsize count_shared(const FlowCpuGroups *groups) {
  gsize count = 0;
  for (guint part = 0; part < groups->n_parts; part++)
    count += groups->parts[part].table.count;
  return count;
}

static gsize count_own(const FlowCpuGroups *groups) {
  gsize count = 0;
  for (guint worker = 0; worker < groups->n_workers; worker++)
    count += groups->workers[worker].table.count;
  return count;
}

gboolean flow_cpu_groups_fail(const FlowCpuGroups *groups, GError **error) {
  gsize shared = count_shared(groups);
  return flow_fail(error, FLOW_ERROR_MEMORY, "Out of memory for groups, after about %" G_GSIZE_FORMAT " distinct keys.",
                   shared > 0 ? shared : count_own(groups));
}

/* The parts' tables, then the workers', then NULL. */
static FlowCpuTable *table_at(FlowCpuGroups *groups, guint number) {
  if (number < groups->n_parts)
    return &groups->parts[number].table;
  return number - groups->n_parts < groups->n_workers ? &groups->workers[number - groups->n_parts].table : NULL;
}

void flow_cpu_groups_visit(FlowCpuGroups *groups, guint word, FlowWordVisitor *visitor) {
  const FlowCpuTable *table;
  for (guint number = 0; (table = table_at(groups, number)); number++)
    if (table->count > 0)
      flow_visit_words(visitor, table->records + word, (gint64)table->count, table->n_words * (gint64)sizeof(flow_u64));
}

static void share_all_records(gpointer data, FlowTasks *tasks, G_GNUC_UNUSED guint worker) {
  FlowCpuGroups *groups = data;
  for (guint task = 0; flow_tasks_claim(tasks, &task);) {
    if (!share_records(groups, &groups->workers[task]))
      atomic_store(&groups->failed, TRUE);
    flow_cpu_table_clear(&groups->workers[task].table);
  }
}

static void collect_parts(gpointer data, FlowTasks *tasks, G_GNUC_UNUSED guint worker) {
  FlowCpuGroups *groups = data;
  for (guint task = 0; flow_tasks_claim(tasks, &task);) {
    Part *part = &groups->parts[task];
    if (part->table.count > 0)
      memcpy(groups->finished + part->first * groups->n_words, part->table.records,
             part->table.count * groups->n_words * sizeof(flow_u64));
    flow_cpu_table_clear(&part->table);
  }
}

gboolean flow_cpu_groups_finish(FlowCpuGroups *groups, FlowRecords *records, GError **error) {
  flow_threads_run(share_all_records, groups, groups->n_workers, 30.0 * (double)count_own(groups));
  if (atomic_load(&groups->failed))
    return flow_cpu_groups_fail(groups, error);
  gsize count = 0;
  for (guint part = 0; part < groups->n_parts; part++) {
    groups->parts[part].first = count;
    count += groups->parts[part].table.count;
  }
  gsize stride = groups->n_words * sizeof(flow_u64);
  FlowStorage *storage = flow_cpu_memory_new((gint64)count, stride, error);
  if (!storage)
    return FALSE;
  groups->finished = (flow_u64 *)storage->data;
  flow_threads_run(collect_parts, groups, groups->n_parts, 0.3 * (double)storage->size);
  *records = (FlowRecords){storage, (gint64)count, (gint64)stride};
  return TRUE;
}
