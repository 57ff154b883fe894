#include "kernels/operators/windows/ledger.h"

#include "kernels/cpu/cpu.h"

void flow_ledger_init(FlowLedger *ledger, FlowClock *clock, guint n_extra) {
  const FlowReduction *reduction = flow_aggregation_reduction(clock->aggregation);
  *ledger =
      (FlowLedger){clock, reduction, .n_words = FLOW_HEAD_WORDS + flow_reduction_word(reduction, reduction->n_folds)};
  g_autoptr(FlowWorkspace) work = flow_workspace_new(NULL);
  ledger->open = flow_arrays_copy(flow_work_arrays(work, NULL, ledger->n_words + n_extra));
}

gboolean flow_ledger_start(FlowLedger *ledger, FlowStream *stream, GError **error) {
  ledger->device = stream;
  if (!ledger->host)
    ledger->host = stream->device->is_host ? stream : flow_stream_new(flow_cpu_device(), stream->owner, error);
  return ledger->host != NULL;
}

void flow_ledger_clear(FlowLedger *ledger) {
  g_clear_pointer(&ledger->open, flow_arrays_free);
  if (ledger->host != ledger->device)
    g_clear_pointer(&ledger->host, flow_stream_free);
}

guint flow_ledger_count_key_words(const FlowLedger *ledger) {
  return ledger->clock->has_runs ? 0 : ledger->reduction->n_key_words;
}

FlowArrays *flow_table_before(FlowWorkspace *work, const FlowArrays *table, FlowFrontier target) {
  const FlowRef *words = flow_work_read(work, table, NULL);
  FlowRef is_due = flow_frontier_has_passed(target, work, words[FLOW_WORD_RUN], words[FLOW_WORD_FIRST]);
  return flow_work_slice(work, table, 0, flow_work_select(work, table->rows, is_due, words, 0)->rows);
}

/* Placing */

/* One wait for all the arrays. Neighbours that share their storage, as a reducer's words do, share one copy. */
static void download(FlowStream *device, FlowWorkspace *work, FlowArrays *table) {
  g_autofree FlowStorage **sources = g_new(FlowStorage *, table->count);
  g_autofree gsize *sizes = g_new0(gsize, table->count);
  g_autofree guint *source_of = g_new(guint, table->count);
  guint count = 0;
  for (guint i = 0; i < table->count; i++) {
    const FlowBinding *binding = &table->at[i].binding;
    if (count == 0 || sources[count - 1] != binding->storage)
      sources[count++] = binding->storage;
    source_of[i] = count - 1;
    gsize end = (gsize)(binding->offset + (table->rows - 1) * binding->stride) + sizeof(guint64);
    sizes[count - 1] = MAX(sizes[count - 1], end);
  }
  g_autoptr(GPtrArray) copies = g_ptr_array_new_with_free_func((GDestroyNotify)flow_storage_unref);
  g_autofree void **targets = g_new(void *, table->count);
  for (guint i = 0; i < count; i++) {
    FlowStorage *copy = flow_storage_new_host(sizes[i], &work->error);
    if (!copy)
      return;
    g_ptr_array_add(copies, copy);
    targets[i] = copy->data;
  }
  if (!flow_stream_backend(device)->download(device, count, sources, sizes, targets, &work->error))
    return;
  for (guint i = 0; i < table->count; i++) {
    flow_storage_unref(table->at[i].binding.storage);
    table->at[i].binding.storage = flow_storage_ref(copies->pdata[source_of[i]]);
  }
}

/* One copy for all the arrays, which are dense. Each starts where a kernel's widest loads can read it. */
static void upload(FlowStream *device, FlowWorkspace *work, FlowArrays *table) {
  gsize pitch = ((gsize)table->rows * sizeof(guint64) + 63) / 64 * 64;
  g_autofree guint8 *block = g_malloc0_n(table->count, pitch);
  for (guint i = 0; i < table->count; i++) {
    const FlowBinding *binding = &table->at[i].binding;
    g_assert(binding->stride == sizeof(guint64));
    memcpy(block + i * pitch, binding->storage->data + binding->offset, (gsize)table->rows * sizeof(guint64));
  }
  g_autoptr(FlowStorage) copy = flow_stream_backend(device)->upload(device, block, table->count * pitch, &work->error);
  for (guint i = 0; copy && i < table->count; i++) {
    flow_storage_unref(table->at[i].binding.storage);
    flow_arrays_fill(table, i, flow_storage_ref(copy));
    table->at[i].binding.offset = (gint64)(i * pitch);
  }
}

static FlowArrays *place_on(const FlowLedger *ledger, FlowWorkspace *work, const FlowArrays *table,
                            FlowStream *stream) {
  work->stream = stream;
  if (work->error || table->rows == 0)
    return flow_work_arrays(work, NULL, table->count);
  FlowArrays *placed = flow_work_slice(work, table, 0, table->rows);
  gboolean is_on_host = !table->at[0].binding.storage->device;
  if (is_on_host != stream->device->is_host)
    (is_on_host ? upload : download)(ledger->device, work, placed);
  return work->error ? flow_work_arrays(work, NULL, table->count) : placed;
}

FlowArrays *flow_ledger_place(const FlowLedger *ledger, FlowWorkspace *work, const FlowArrays *table, gint64 rows) {
  return place_on(ledger, work, table, rows <= FLOW_LEDGER_FEW_RECORDS ? ledger->host : ledger->device);
}

FlowArrays *flow_ledger_place_on_device(const FlowLedger *ledger, FlowWorkspace *work, const FlowArrays *table) {
  return place_on(ledger, work, table, ledger->device);
}

FlowArrays *flow_ledger_join(const FlowLedger *ledger, FlowWorkspace *work, const FlowArrays *a, const FlowArrays *b) {
  const FlowArrays *first = flow_ledger_place(ledger, work, a, a->rows + b->rows);
  const FlowArrays *second = flow_ledger_place(ledger, work, b, a->rows + b->rows);
  return flow_work_concatenate(work, (const FlowArrays *[]){first, second}, 2);
}

/* Sorting */

static FlowRef rank_among_all(FlowWorkspace *work, const FlowDictionary *strings, FlowRef code) {
  g_autofree guint32 *ranks = flow_dictionary_ranks(strings);
  FlowArray table = {.type = FLOW_TYPE_U32};
  flow_stream_upload_table(work->stream, table.type, ranks, flow_dictionary_size(strings), &table.binding,
                           &work->error);
  g_autoptr(FlowStorage) storage = table.binding.storage;
  return flow_work_gather(work, &table, code);
}

/* For a few rows, whose strings are sorted on their own. It waits. */
static FlowRef rank_among_rows(FlowWorkspace *work, const FlowDictionary *strings, gint64 rows, FlowRef code) {
  FlowStorage *stored = flow_work_store(work, rows, &code, 1)->at->binding.storage;
  g_autoptr(FlowStorage) copy =
      work->error ? NULL : flow_stream_download(work->stream, stored, (gsize)rows * sizeof(guint32), &work->error);
  if (!copy)
    return code;
  g_autoptr(FlowDictionary) few = flow_dictionary_new();
  guint32 *codes = (guint32 *)copy->data;
  for (gint64 row = 0; row < rows; row++)
    codes[row] = flow_dictionary_add_from(few, strings, codes[row]);
  FlowArray recoded = {.type = FLOW_TYPE_U32};
  flow_stream_upload_table(work->stream, recoded.type, codes, rows, &recoded.binding, &work->error);
  g_autoptr(FlowStorage) storage = recoded.binding.storage;
  return rank_among_all(work, few, flow_work_column(work, &recoded));
}

/* The words of a key in which each string is replaced by its rank. */
static const FlowRef *rank_strings(const FlowLedger *ledger, FlowWorkspace *work, gint64 rows, const FlowRef *key) {
  FlowAggregation *aggregation = ledger->clock->aggregation;
  guint n_keys = flow_aggregation_count_keys(aggregation);
  g_autofree FlowTerm *terms = g_new(FlowTerm, n_keys + 1);
  flow_key_layout_unpack(flow_aggregation_layout(aggregation), work->builder, key, terms);
  gboolean has_strings = FALSE;
  for (guint i = 0; i < n_keys && !work->error; i++) {
    const FlowDictionary *strings = flow_aggregation_strings_of_rows(aggregation, i, work, rows, &terms[i]);
    if (!strings)
      continue;
    has_strings = TRUE;
    terms[i].value = flow_dictionary_size(strings) / 2 > rows ? rank_among_rows(work, strings, rows, terms[i].value)
                                                              : rank_among_all(work, strings, terms[i].value);
  }
  if (!has_strings)
    return key;
  FlowRef *ranked = flow_work_refs(work, ledger->reduction->n_key_words);
  flow_key_layout_pack(flow_aggregation_layout(aggregation), work->builder, terms, ranked);
  return ranked;
}

typedef struct {
  FlowRef *words;
  guint *bits;
  guint count;
} Criteria;

static void add_criterion(Criteria *criteria, FlowRef word, guint bits) {
  criteria->words[criteria->count] = word;
  criteria->bits[criteria->count++] = bits;
}

static FlowRef *sort(const FlowLedger *ledger, FlowWorkspace *work, const FlowArrays *table, gboolean by_window,
                     gboolean by_first) {
  const FlowRef *words = flow_work_read(work, table, NULL);
  if (table->rows < 2)
    return flow_work_read(work, table, NULL);
  g_autofree guint *bits = g_new(guint, ledger->n_words);
  Criteria criteria = {flow_work_refs(work, ledger->n_words), bits, 0};
  if (ledger->clock->has_runs)
    add_criterion(&criteria, words[FLOW_WORD_RUN], 64);
  for (guint word = by_first ? FLOW_WORD_FIRST : FLOW_WORD_LAST; by_window && word <= FLOW_WORD_LAST; word++)
    add_criterion(&criteria, words[word], 64);
  /* A run has only one key. */
  if (!ledger->clock->has_runs) {
    const FlowRef *key =
        by_window ? rank_strings(ledger, work, table->rows, words + FLOW_HEAD_WORDS) : words + FLOW_HEAD_WORDS;
    const FlowKeyLayout *layout = flow_aggregation_layout(ledger->clock->aggregation);
    for (guint word = 0; word < ledger->reduction->n_key_words; word++)
      add_criterion(&criteria, key[word], flow_key_layout_bits(layout, word));
  }
  if (!by_window)
    add_criterion(&criteria, words[FLOW_WORD_FIRST], 64);
  FlowRef place = flow_work_column(work, flow_work_sort(work, table->rows, criteria.words, bits, criteria.count)->at);
  return flow_work_read(work, table, &place);
}

FlowRef *flow_ledger_sort_by_window(const FlowLedger *ledger, FlowWorkspace *work, const FlowArrays *table) {
  return sort(ledger, work, table, TRUE, FALSE);
}

FlowRef *flow_ledger_sort_by_key(const FlowLedger *ledger, FlowWorkspace *work, const FlowArrays *table) {
  return sort(ledger, work, table, FALSE, FALSE);
}

FlowArrays *flow_ledger_combine(const FlowLedger *ledger, FlowWorkspace *work, const FlowArrays *table,
                                gboolean by_first) {
  FlowReduction reduction = *ledger->reduction;
  reduction.n_key_words += FLOW_HEAD_WORDS;
  const FlowRef *words = sort(ledger, work, table, TRUE, by_first);
  FlowScanning scanning = {FLOW_SCAN_RUNS, table->rows,
                           &reduction,     flow_build_bool(work->builder, TRUE),
                           words,          .expected_runs = table->rows};
  return flow_work_fold_runs(work, &scanning);
}

static FlowBounds find_key(const FlowLedger *ledger, FlowWorkspace *work, const FlowArrays *table, FlowRef run,
                           const FlowRef *key) {
  FlowBounds bounds = flow_work_bounds(work, table);
  if (ledger->clock->has_runs)
    bounds = flow_work_search(work, &table->at[FLOW_WORD_RUN], run, bounds);
  for (guint word = 0; word < flow_ledger_count_key_words(ledger); word++)
    bounds = flow_work_search(work, &table->at[FLOW_HEAD_WORDS + word], key[word], bounds);
  return bounds;
}

FlowTerm flow_ledger_find(const FlowLedger *ledger, FlowWorkspace *work, const FlowArrays *table, FlowRef run,
                          const FlowRef *key, FlowRef number) {
  FlowBounds bounds = find_key(ledger, work, table, run, key);
  FlowRef place = flow_work_search(work, &table->at[FLOW_WORD_LAST], number, bounds).low;
  return (FlowTerm){place, flow_build_binary(work->builder, FLOW_OP_LESS, place, bounds.high)};
}

FlowBounds flow_ledger_find_all(const FlowLedger *ledger, FlowWorkspace *work, const FlowArrays *table, FlowRef run,
                                const FlowRef *key, FlowRef first, FlowRef last) {
  FlowBounds bounds = find_key(ledger, work, table, run, key);
  FlowRef low = flow_work_search(work, &table->at[FLOW_WORD_LAST], first, bounds).low;
  return (FlowBounds){low, flow_work_search(work, &table->at[FLOW_WORD_LAST], last, bounds).high};
}
