/* Records lie in sorted piles, each under half as long as the one before, and a new pile absorbs those that would break
 * that. A record that is taken is only marked, until most of its pile is. */
#include "kernels/operators/windows/shelf.h"

#include "common/batch/scanning.h"

enum {
  FREE_RECORDS = 256, /* cost less than the steps that work on them */
  /* Shelving a record and taking it back cost about as much as sorting it so many times on the host. */
  SORTS_FOR_A_SHELVING = 24,
  SCANS_FOR_A_SORT = 4,
  GPU_SPEED = 64, /* in hosts */
};

typedef struct {
  FlowArrays *records;
  FlowArrays *by_time;   /* their places in that order, if they lie by key */
  FlowStorage *is_taken; /* a byte for each */
  gint64 left;           /* not taken */
  gint64 passed;         /* so many of the earliest are all taken */
} Pile;

typedef struct {
  const FlowArrays *records;
  gint64 row;
} Pick;

static void free_pile(gpointer data) {
  Pile *pile = data;
  flow_arrays_free(pile->records);
  g_clear_pointer(&pile->by_time, flow_arrays_free);
  flow_storage_unref(pile->is_taken);
  g_free(pile);
}

void flow_shelf_clear(FlowShelf *shelf) {
  g_clear_pointer(&shelf->piles, g_ptr_array_unref);
  shelf->rows = 0;
}

static guint64 word_at(const FlowArrays *table, guint word, gint64 row) {
  const FlowBinding *binding = &table->at[word].binding;
  return *(const guint64 *)(binding->storage->data + binding->offset + row * binding->stride);
}

/* When it pays */

/* How many of a table's records can be worked on for the cost of shelving one. */
static gint64 price(const FlowShelf *shelf, gint64 held) {
  gboolean is_on_gpu = shelf->ledger->device != shelf->ledger->host && held > FLOW_LEDGER_FEW_RECORDS;
  return (gint64)SORTS_FOR_A_SHELVING * (shelf->is_for_scans ? SCANS_FOR_A_SORT : 1) * (is_on_gpu ? GPU_SPEED : 1);
}

gboolean flow_shelf_is_wanted(FlowShelf *shelf, gint64 held, gint64 used) {
  gint64 wasted = held - FREE_RECORDS - price(shelf, held) * used;
  shelf->waste = MAX(shelf->waste + wasted, 0);
  if (wasted <= 0 || shelf->waste < price(shelf, held) * held)
    return FALSE;
  shelf->waste = 0;
  return TRUE;
}

/* Making piles */

static guint time_word(const FlowShelf *shelf) {
  return shelf->orders & FLOW_SHELF_BY_FIRST ? FLOW_WORD_FIRST : FLOW_WORD_LAST;
}

static FlowArrays *find_order(const FlowShelf *shelf, FlowWorkspace *work, const FlowArrays *table, gboolean by_key,
                              guint n_further) {
  const FlowRef *words = flow_work_read(work, table, NULL);
  FlowRef *criteria = flow_work_refs(work, table->count);
  guint count = 0;
  guint key_end = FLOW_HEAD_WORDS + (by_key ? flow_ledger_count_key_words(shelf->ledger) : 0);
  if (shelf->ledger->clock->has_runs)
    criteria[count++] = words[FLOW_WORD_RUN];
  for (guint word = FLOW_HEAD_WORDS; word < key_end; word++)
    criteria[count++] = words[word];
  criteria[count++] = words[time_word(shelf)];
  for (guint word = FLOW_WORD_FIRST; word < n_further; word++)
    if (word < FLOW_HEAD_WORDS ? word != time_word(shelf) : word >= key_end)
      criteria[count++] = words[word];
  g_autofree guint *bits = g_new(guint, count);
  for (guint i = 0; i < count; i++)
    bits[i] = 64;
  return flow_work_sort(work, table->rows, criteria, bits, count);
}

/* Of a table on the host. NULL after a failure. */
static Pile *make_pile(const FlowShelf *shelf, FlowWorkspace *outer, const FlowArrays *table) {
  FlowWorkspace *work = flow_work_begin_part(outer);
  work->stream = shelf->ledger->host;
  gboolean by_key = (shelf->orders & FLOW_SHELF_BY_KEY) != 0;
  FlowRef place = flow_work_column(work, find_order(shelf, work, table, by_key, shelf->repeats.n_key_words)->at);
  const FlowRef *words = flow_work_read(work, table, &place);
  FlowScanning scanning = {FLOW_SCAN_RUNS,  table->rows,
                           &shelf->repeats, flow_build_bool(work->builder, TRUE),
                           words,           .expected_runs = table->rows};
  const FlowArrays *records = shelf->repeats.n_key_words ? flow_work_fold_runs(work, &scanning)
                                                         : flow_work_store(work, table->rows, words, table->count);
  const FlowArrays *by_time =
      by_key && shelf->orders != FLOW_SHELF_BY_KEY ? find_order(shelf, work, records, FALSE, 0) : NULL;
  FlowStorage *is_taken = work->error ? NULL : flow_storage_new_host((gsize)records->rows, &work->error);
  Pile *pile = NULL;
  if (is_taken) {
    memset(is_taken->data, 0, (gsize)records->rows);
    pile = g_new(Pile, 1);
    *pile = (Pile){flow_arrays_copy(records), by_time ? flow_arrays_copy(by_time) : NULL, is_taken, records->rows, 0};
  }
  flow_work_end_part(outer, work, NULL);
  return pile;
}

static void pick(Pile *pile, gint64 row, GArray *picks) {
  if (pile->is_taken->data[row])
    return;
  pile->is_taken->data[row] = TRUE;
  pile->left--;
  g_array_append_vals(picks, &(Pick){pile->records, row}, 1);
}

static void pick_all(Pile *pile, GArray *picks) {
  for (gint64 row = 0; row < pile->records->rows; row++)
    pick(pile, row, picks);
}

static FlowArrays *gather(FlowShelf *shelf, FlowWorkspace *work, const GArray *picks) {
  FlowArrays *table = flow_work_arrays(work, NULL, shelf->n_words);
  shelf->rows -= picks->len;
  table->rows = picks->len;
  for (guint word = 0; word < table->count && picks->len > 0 && !work->error; word++) {
    FlowStorage *storage = flow_storage_new_host(picks->len * sizeof(guint64), &work->error);
    flow_arrays_fill(table, word, storage);
    for (guint i = 0; storage && i < picks->len; i++) {
      Pick from = g_array_index(picks, Pick, i);
      ((guint64 *)storage->data)[i] = word_at(from.records, word, from.row);
    }
  }
  return work->error ? flow_work_arrays(work, NULL, shelf->n_words) : table;
}

/* Replaces the piles from `first` to before `end` by one of what is left in them and of `added`, which may be NULL. */
static void restack(FlowShelf *shelf, FlowWorkspace *outer, guint first, guint end, const FlowArrays *added) {
  FlowWorkspace *work = flow_work_begin_part(outer);
  g_autoptr(GArray) picks = g_array_new(FALSE, FALSE, sizeof(Pick));
  for (guint i = first; i < end; i++)
    pick_all(shelf->piles->pdata[i], picks);
  for (gint64 row = 0; added && row < added->rows; row++, shelf->rows++)
    g_array_append_vals(picks, &(Pick){added, row}, 1);
  const FlowArrays *table = gather(shelf, work, picks);
  g_ptr_array_remove_range(shelf->piles, first, end - first);
  Pile *pile = table->rows > 0 ? make_pile(shelf, work, table) : NULL;
  if (pile) {
    g_ptr_array_insert(shelf->piles, (gint)first, pile);
    shelf->rows += pile->left;
  }
  flow_work_end_part(outer, work, NULL);
}

static FlowArrays *bring_to_host(const FlowShelf *shelf, FlowWorkspace *work, const FlowArrays *table) {
  FlowStream *stream = work->stream;
  FlowArrays *placed = flow_ledger_place(shelf->ledger, work, table, 0);
  work->stream = stream;
  return placed;
}

void flow_shelf_put(FlowShelf *shelf, FlowWorkspace *work, const FlowArrays *table) {
  if (!shelf->piles)
    shelf->piles = g_ptr_array_new_with_free_func(free_pile);
  guint first = shelf->piles->len;
  for (gint64 rows = table->rows; first > 0; first--) {
    const Pile *below = shelf->piles->pdata[first - 1];
    if (below->left > 2 * rows)
      break;
    rows += below->left;
  }
  restack(shelf, work, first, shelf->piles->len, bring_to_host(shelf, work, table));
}

/* Taking */

/* Adds a pile's records to `picks`. */
typedef void (*Picker)(const FlowShelf *shelf, Pile *pile, gconstpointer data, GArray *picks);

static FlowArrays *take(FlowShelf *shelf, FlowWorkspace *work, Picker picker, gconstpointer data) {
  if (shelf->rows == 0 || work->error)
    return flow_work_arrays(work, NULL, shelf->n_words);
  g_autoptr(GArray) picks = g_array_new(FALSE, FALSE, sizeof(Pick));
  for (guint i = 0; i < shelf->piles->len; i++)
    picker(shelf, shelf->piles->pdata[i], data, picks);
  FlowArrays *taken = gather(shelf, work, picks);
  for (guint i = shelf->piles->len; i-- > 0;) {
    const Pile *pile = shelf->piles->pdata[i];
    if (2 * pile->left < pile->records->rows)
      restack(shelf, work, i, i + 1, NULL);
  }
  return taken;
}

static void pick_any(G_GNUC_UNUSED const FlowShelf *shelf, Pile *pile, G_GNUC_UNUSED gconstpointer data,
                     GArray *picks) {
  pick_all(pile, picks);
}

FlowArrays *flow_shelf_take_all(FlowShelf *shelf, FlowWorkspace *work) {
  return take(shelf, work, pick_any, NULL);
}

static void pick_before(const FlowShelf *shelf, Pile *pile, gconstpointer target, GArray *picks) {
  for (; pile->passed < pile->records->rows; pile->passed++) {
    gint64 row = pile->by_time ? (gint64)word_at(pile->by_time, 0, pile->passed) : pile->passed;
    FlowFrontier due = {word_at(pile->records, FLOW_WORD_RUN, row), word_at(pile->records, time_word(shelf), row)};
    if (!flow_frontier_precedes(due, *(const FlowFrontier *)target))
      return;
    pick(pile, row, picks);
  }
}

FlowArrays *flow_shelf_take_before(FlowShelf *shelf, FlowWorkspace *work, FlowFrontier target) {
  return take(shelf, work, pick_before, &target);
}

/* Compares a record with a row of `wanted`, by run and key. */
static int compare_groups(const FlowArrays *records, gint64 record, const FlowArrays *wanted, gint64 row) {
  for (guint word = FLOW_WORD_RUN; word < wanted->count; word = MAX(word + 1, FLOW_HEAD_WORDS)) {
    guint64 a = word_at(records, word, record);
    guint64 b = word_at(wanted, word, row);
    if (a != b)
      return a < b ? -1 : 1;
  }
  return 0;
}

static void pick_touching(G_GNUC_UNUSED const FlowShelf *shelf, Pile *pile, gconstpointer data, GArray *picks) {
  const FlowArrays *wanted = data;
  const FlowArrays *records = pile->records;
  for (gint64 row = 0; row < wanted->rows; row++) {
    gint64 low = 0;
    for (gint64 high = records->rows; low < high;) {
      gint64 middle = low + (high - low) / 2;
      int order = compare_groups(records, middle, wanted, row);
      if (order ? order < 0 : word_at(records, FLOW_WORD_LAST, middle) < word_at(wanted, FLOW_WORD_FIRST, row))
        low = middle + 1;
      else
        high = middle;
    }
    for (; low < records->rows && compare_groups(records, low, wanted, row) == 0 &&
           word_at(records, FLOW_WORD_FIRST, low) <= word_at(wanted, FLOW_WORD_LAST, row);
         low++)
      pick(pile, low, picks);
  }
}

FlowArrays *flow_shelf_take_touching(FlowShelf *shelf, FlowWorkspace *work, gint64 rows, FlowRef kept,
                                     const FlowRef head[FLOW_HEAD_WORDS], const FlowRef *key) {
  /* Batches have become long enough to work on everything. */
  if (shelf->rows <= rows * price(shelf, shelf->rows) / 2)
    return flow_shelf_take_all(shelf, work);
  guint n_key_words = flow_ledger_count_key_words(shelf->ledger);
  const FlowRef *words = flow_work_join(work, head, FLOW_HEAD_WORDS, key, n_key_words);
  const FlowArrays *wanted = flow_work_select(work, rows, kept, words, FLOW_HEAD_WORDS + n_key_words);
  return take(shelf, work, pick_touching, bring_to_host(shelf, work, wanted));
}
