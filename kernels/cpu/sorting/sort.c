/* A stable radix sort, lowest digit first, that passes over bits in which all keys agree. For each digit, each slice of
 * the rows counts its values; the counts give every slice its own places in the output, to which it moves its rows. */
#include "kernels/cpu/primitives.h"

#include "common/batch/stats.h"
#include "kernels/cpu/memory.h"
#include "kernels/cpu/pass.h"
#include "kernels/cpu/processor.h"
#include "kernels/cpu/threads.h"

enum { DIGIT_BITS = 11, N_BUCKETS = 1 << DIGIT_BITS, LEAST_SLICE_ROWS = 1 << 15 };

typedef struct {
  guint64 key, value;
} Pair;

/* Between digits the rows are pairs, so that a bucket is written in one place and not two. */
typedef struct {
  const guint64 *keys, *values;
  gsize step; /* words from a row to the next */
} Source;

typedef struct {
  gsize rows;
  guint n_slices;
  Source source;
  _Atomic guint64 differing;   /* bits in which some key is not as the first */
  guint shift, n_buckets;      /* of the digit */
  gsize (*buckets)[N_BUCKETS]; /* for each slice: counts, and then places */
  Pair *pairs;                 /* the target, or NULL for the last digit */
  guint64 *sorted;
} Sort;

static gsize slice_start(const Sort *sort, guint slice) {
  return slice < sort->n_slices ? sort->rows / sort->n_slices * slice : sort->rows;
}

static void compare_keys(gpointer data, FlowTasks *tasks, G_GNUC_UNUSED guint worker) {
  Sort *sort = data;
  const guint64 *keys = sort->source.keys;
  guint64 differing = 0;
  for (guint slice = 0; flow_tasks_claim(tasks, &slice);)
    for (gsize row = slice_start(sort, slice), end = slice_start(sort, slice + 1); row < end; row++)
      differing |= keys[row] ^ keys[0];
  atomic_fetch_or(&sort->differing, differing);
}

static void count_digits(gpointer data, FlowTasks *tasks, G_GNUC_UNUSED guint worker) {
  const Sort *sort = data;
  Source source = sort->source;
  guint shift = sort->shift;
  gsize mask = sort->n_buckets - 1;
  for (guint slice = 0; flow_tasks_claim(tasks, &slice);) {
    gsize *counts = sort->buckets[slice];
    memset(counts, 0, sort->n_buckets * sizeof *counts);
    for (gsize row = slice_start(sort, slice), end = slice_start(sort, slice + 1); row < end; row++)
      counts[(source.keys[row * source.step] >> shift) & mask]++;
  }
}

static void place_buckets(Sort *sort) {
  gsize place = 0;
  for (guint bucket = 0; bucket < sort->n_buckets; bucket++)
    for (guint slice = 0; slice < sort->n_slices; slice++) {
      gsize count = sort->buckets[slice][bucket];
      sort->buckets[slice][bucket] = place;
      place += count;
    }
}

static void move_rows(gpointer data, FlowTasks *tasks, G_GNUC_UNUSED guint worker) {
  const Sort *sort = data;
  Source source = sort->source;
  guint shift = sort->shift;
  gsize mask = sort->n_buckets - 1;
  Pair *pairs = sort->pairs;
  guint64 *sorted = sort->sorted;
  for (guint slice = 0; flow_tasks_claim(tasks, &slice);) {
    gsize *places = sort->buckets[slice];
    for (gsize row = slice_start(sort, slice), end = slice_start(sort, slice + 1); row < end; row++) {
      Pair pair = {source.keys[row * source.step], source.values[row * source.step]};
      gsize place = places[(pair.key >> shift) & mask]++;
      if (pairs)
        pairs[place] = pair;
      else
        sorted[place] = pair.value;
    }
  }
}

static void run_slices(Sort *sort, FlowWorker function) {
  flow_threads_run(function, sort, sort->n_slices, 2.0 * (double)sort->rows);
}

static gboolean sort_digits(Sort *sort, guint64 differing, GError **error) {
  g_autoptr(FlowStorage) source = NULL;
  g_autoptr(FlowStorage) target = NULL;
  /* Keys that are all equal take one pass, which copies the values. */
  do {
    sort->shift = differing ? (guint)__builtin_ctzll(differing) : 0;
    sort->n_buckets = 1U << g_bit_storage((differing >> sort->shift) % N_BUCKETS);
    differing &= ~((guint64)(N_BUCKETS - 1) << sort->shift);
    if (differing && !target) {
      target = flow_cpu_memory_new((gint64)sort->rows, sizeof(Pair), error);
      if (!target)
        return FALSE;
    }
    sort->pairs = differing ? (Pair *)target->data : NULL;
    run_slices(sort, count_digits);
    place_buckets(sort);
    run_slices(sort, move_rows);
    if (differing) {
      FlowStorage *filled = target;
      target = source;
      source = filled;
      sort->source = (Source){(const guint64 *)filled->data, (const guint64 *)filled->data + 1, 2};
    }
  } while (differing);
  return TRUE;
}

/* The keys themselves say more than `bits` does. */
FlowStorage *flow_cpu_sort(FlowStream *stream, FlowStorage *keys, G_GNUC_UNUSED guint bits, FlowStorage *values,
                           gint64 rows, GError **error) {
  gint64 began = flow_stats_clock();
  g_autoptr(FlowStorage) sorted = flow_cpu_memory_new(rows, sizeof(guint64), error);
  if (!sorted)
    return NULL;
  /* More slices than threads, so that a thread that is held up delays the others less. */
  guint n_slices = (guint)CLAMP(rows / LEAST_SLICE_ROWS, 1, 4 * (gint64)flow_processor()->threads);
  g_autofree gpointer buckets = g_malloc_n(n_slices, N_BUCKETS * sizeof(gsize));
  Sort sort = {.rows = (gsize)rows,
               .n_slices = n_slices,
               .source = {(const guint64 *)keys->data, (const guint64 *)values->data, 1},
               .buckets = buckets,
               .sorted = (guint64 *)sorted->data};
  run_slices(&sort, compare_keys);
  if (!sort_digits(&sort, atomic_load(&sort.differing), error))
    return NULL;
  flow_pass_report(stream, "sort", NULL, rows, began);
  return g_steal_pointer(&sorted);
}
