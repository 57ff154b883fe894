#include "kernels/operators/vocabulary.h"

#include "common/types/error.h"

#include <stdlib.h>

enum { NEVER_PRUNED = 1 << 12, KEYS_TAKEN_UNSEEN = 1 << 18 };
/* A row's string takes about as long to look up as this many take to copy. */
enum { STRINGS_FOR_A_ROW = 8, ALWAYS_SHARED = 1 << 13 };

typedef struct {
  FlowHolding holding;
  FlowRecordField field;
} Holder;

FlowVocabulary *flow_vocabulary_new(void) {
  FlowVocabulary *vocabulary = g_new0(FlowVocabulary, 1);
  vocabulary->strings = flow_dictionary_new();
  vocabulary->holders = g_array_new(FALSE, FALSE, sizeof(Holder));
  vocabulary->excerpts = g_ptr_array_new_with_free_func((GDestroyNotify)flow_dictionary_unref);
  return vocabulary;
}

static void forget_last(FlowVocabulary *vocabulary) {
  g_clear_pointer(&vocabulary->codes.storage, flow_storage_unref);
  g_clear_pointer(&vocabulary->ranks.storage, flow_storage_unref);
  g_clear_pointer(&vocabulary->last, flow_dictionary_unref);
}

void flow_vocabulary_free(FlowVocabulary *vocabulary) {
  forget_last(vocabulary);
  flow_dictionary_unref(vocabulary->strings);
  g_array_unref(vocabulary->holders);
  g_ptr_array_unref(vocabulary->excerpts);
  flow_charge_clear(&vocabulary->charge);
  g_free(vocabulary->sorted);
  g_free(vocabulary);
}

void flow_vocabulary_add_holder(FlowVocabulary *vocabulary, FlowHolding holding, FlowRecordField field) {
  g_array_append_vals(vocabulary->holders, &(Holder){holding, field}, 1);
  vocabulary->has_keys |= holding == FLOW_HOLDS_KEY;
  vocabulary->has_ranks |= holding == FLOW_HOLDS_RANK || holding == FLOW_HOLDS_REVERSE_RANK;
}

FlowDictionary *flow_vocabulary_share(FlowVocabulary *vocabulary) {
  vocabulary->is_shared = TRUE;
  return vocabulary->strings;
}

FlowDictionary *flow_vocabulary_share_rows(FlowVocabulary *vocabulary, FlowWorkspace *work, gint64 rows,
                                           FlowRef *code) {
  guint32 size = flow_dictionary_size(vocabulary->strings);
  vocabulary->calm_rows = MIN(vocabulary->calm_rows + rows, G_MAXUINT32);
  if (vocabulary->is_shared || rows == 0 || size <= ALWAYS_SHARED + STRINGS_FOR_A_ROW * vocabulary->calm_rows)
    return flow_vocabulary_share(vocabulary);
  const FlowArrays *stored = flow_work_store(work, rows, code, 1);
  g_autoptr(FlowStorage) copy = work->error ? NULL
                                            : flow_stream_download(work->stream, stored->at->binding.storage,
                                                                   rows * sizeof(guint32), &work->error);
  if (!copy)
    return vocabulary->strings;
  FlowDictionary *excerpt = flow_dictionary_new();
  g_ptr_array_add(vocabulary->excerpts, excerpt);
  guint32 *codes = (guint32 *)copy->data;
  /* A row that is null or dropped may have any code. */
  for (gint64 row = 0; row < rows; row++)
    codes[row] = flow_dictionary_add_from(excerpt, vocabulary->strings, MIN(codes[row], size - 1));
  FlowArrays *recoded = flow_work_arrays(work, code, 1);
  recoded->rows = rows;
  flow_arrays_fill(recoded, 0,
                   flow_stream_backend(work->stream)->upload(work->stream, codes, copy->size, &work->error));
  *code = flow_work_column(work, recoded->at);
  return excerpt;
}

static guint32 add_string(FlowVocabulary *vocabulary, const char *text, gsize length) {
  guint32 code = 0;
  if (vocabulary->is_shared && !flow_dictionary_find(vocabulary->strings, text, length, &code)) {
    g_autoptr(FlowDictionary) shared = g_steal_pointer(&vocabulary->strings);
    vocabulary->strings = flow_dictionary_copy(shared);
    vocabulary->is_shared = FALSE;
  }
  if (!vocabulary->is_shared)
    code = flow_dictionary_add(vocabulary->strings, text, length);
  return code;
}

/* Rewrites the words that are held in one way. `table` has an entry for each word from 0 to `old_size`. */
static gboolean renumber(const FlowVocabulary *vocabulary, FlowHolding holding, const guint32 *table, guint32 old_size,
                         const FlowKeeper *keeper, GError **error) {
  for (guint i = 0; i < vocabulary->holders->len && old_size > 0; i++) {
    Holder holder = g_array_index(vocabulary->holders, Holder, i);
    if (holder.holding == holding && !flow_keeper_renumber(keeper, holder.field, table, (gsize)old_size + 1, error))
      return FALSE;
  }
  return TRUE;
}

/* `moves` gives the new rank for each old one. */
static gboolean move_ranks(const FlowVocabulary *vocabulary, const guint32 *moves, guint32 old_size,
                           const FlowKeeper *keeper, GError **error) {
  guint32 past_last = flow_dictionary_size(vocabulary->strings) + 1;
  g_autofree guint32 *reversed = g_new0(guint32, (gsize)old_size + 1);
  for (guint32 rank = 1; rank <= old_size; rank++)
    reversed[old_size + 1 - rank] = past_last - moves[rank];
  return renumber(vocabulary, FLOW_HOLDS_RANK, moves, old_size, keeper, error) &&
         renumber(vocabulary, FLOW_HOLDS_REVERSE_RANK, reversed, old_size, keeper, error);
}

/* Sets `is_held` for the code of each string that some record holds. */
static gboolean find_held(const FlowVocabulary *vocabulary, const FlowKeeper *keeper, guint8 *is_held, GError **error) {
  guint32 size = flow_dictionary_size(vocabulary->strings);
  for (guint i = 0; i < vocabulary->holders->len; i++) {
    Holder holder = g_array_index(vocabulary->holders, Holder, i);
    gboolean is_code = holder.holding == FLOW_HOLDS_CODE;
    g_autofree guint8 *words = is_code ? NULL : g_new0(guint8, (gsize)size + 1);
    if (!flow_keeper_mark(keeper, holder.field, is_code ? is_held : words, error))
      return FALSE;
    for (guint32 word = 1; words && word <= size; word++)
      is_held[vocabulary->sorted[holder.holding == FLOW_HOLDS_RANK ? word - 1 : size - word]] |= words[word];
  }
  return TRUE;
}

static gboolean prune(FlowVocabulary *vocabulary, const FlowKeeper *keeper, GError **error) {
  guint32 size = flow_dictionary_size(vocabulary->strings);
  g_autofree guint8 *is_held = g_new0(guint8, size);
  if (!find_held(vocabulary, keeper, is_held, error))
    return FALSE;
  g_autoptr(FlowDictionary) old = g_steal_pointer(&vocabulary->strings);
  vocabulary->strings = flow_dictionary_new();
  vocabulary->is_shared = FALSE;
  g_autofree guint32 *codes = g_new0(guint32, (gsize)size + 1);
  for (guint32 code = 0; code < size; code++) {
    gsize length;
    const char *text = flow_dictionary_get(old, code, &length);
    codes[code + 1] = codes[code] + is_held[code];
    if (is_held[code])
      flow_dictionary_add(vocabulary->strings, text, length);
  }
  vocabulary->survivors = codes[size];

  g_autofree guint32 *moves = g_new0(guint32, (gsize)size + 1);
  for (guint32 place = 0; vocabulary->has_ranks && place < size; place++) {
    guint32 code = vocabulary->sorted[place];
    vocabulary->sorted[moves[place]] = codes[code];
    moves[place + 1] = moves[place] + is_held[code];
  }
  return renumber(vocabulary, FLOW_HOLDS_CODE, codes, size, keeper, error) &&
         move_ranks(vocabulary, moves, size, keeper, error);
}

static int compare_codes(const void *a, const void *b, void *strings) {
  return flow_dictionary_compare(strings, *(const guint32 *)a, *(const guint32 *)b);
}

/* The number of the first `known` sorted strings that come before `code`; at least `low`. */
static guint32 count_before(const FlowVocabulary *vocabulary, guint32 code, guint32 low, guint32 known) {
  for (guint32 high = known; low < high;) {
    guint32 middle = low + (high - low) / 2;
    if (flow_dictionary_compare(vocabulary->strings, vocabulary->sorted[middle], code) < 0)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

/* Merges the strings from code `known` on into `sorted`. */
static gboolean rank_new_strings(FlowVocabulary *vocabulary, guint32 known, const FlowKeeper *keeper, GError **error) {
  guint32 size = flow_dictionary_size(vocabulary->strings);
  guint32 n_added = size - known;
  if (n_added == 0)
    return TRUE;
  g_autofree guint32 *added = g_new(guint32, n_added);
  for (guint32 i = 0; i < n_added; i++)
    added[i] = known + i;
  qsort_r(added, n_added, sizeof *added, compare_codes, vocabulary->strings);

  g_autofree guint32 *moves = g_new0(guint32, (gsize)known + 1);
  guint32 *sorted = g_new0(guint32, size);
  guint32 old = 0;
  for (guint32 i = 0; i <= n_added; i++) {
    for (guint32 end = i < n_added ? count_before(vocabulary, added[i], old, known) : known; old < end; old++) {
      sorted[old + i] = vocabulary->sorted[old];
      moves[old + 1] = old + i + 1;
    }
    if (i < n_added)
      sorted[old + i] = added[i];
  }
  g_free(vocabulary->sorted);
  vocabulary->sorted = sorted;
  return move_ranks(vocabulary, moves, known, keeper, error);
}

static gboolean upload_ranks(FlowVocabulary *vocabulary, const guint32 *codes, guint32 length, FlowStream *stream,
                             GError **error) {
  guint32 size = flow_dictionary_size(vocabulary->strings);
  g_autofree guint32 *ranks = g_new0(guint32, (gsize)size + 1);
  for (guint32 place = 0; place < size; place++)
    ranks[vocabulary->sorted[place]] = place + 1;
  g_autofree guint32 *table = g_new(guint32, (gsize)length + 1);
  for (guint32 i = 0; i < length; i++)
    table[i] = ranks[codes[i]];
  return flow_stream_upload_table(stream, FLOW_TYPE_U32, table, length, &vocabulary->ranks, error);
}

/* Whether the batch may bring many keys that no row will have. Finding out waits for the device. */
static gboolean is_worth_sifting(const FlowVocabulary *vocabulary, const FlowBatch *batch, guint column) {
  const FlowDictionary *dictionary = batch->dictionaries[column];
  if (!vocabulary->has_keys || dictionary == vocabulary->last ||
      flow_dictionary_size(vocabulary->strings) < KEYS_TAKEN_UNSEEN ||
      flow_node_is_true(flow_graph_root(batch->view.graph, FLOW_ROOT_PREDICATE)))
    return FALSE;
  for (guint32 code = 0, known; code < flow_dictionary_size(dictionary); code++) {
    gsize length;
    const char *text = flow_dictionary_get(dictionary, code, &length);
    if (!flow_dictionary_find(vocabulary->strings, text, length, &known))
      return TRUE;
  }
  return FALSE;
}

/* Sets `is_used` for the code of each row that passes the predicate. */
static gboolean sift(const FlowBatch *batch, guint column, FlowStream *stream, guint8 *is_used, GError **error) {
  g_autoptr(FlowBuilder) builder = flow_builder_new();
  g_autofree FlowRef *roots = g_new(FlowRef, batch->view.graph->n_roots);
  flow_builder_import(builder, batch->view.graph, (FlowImport){0}, roots);
  g_auto(FlowView) view = {.start = batch->view.start, .rows = batch->view.rows, .trail = batch->view.trail};
  flow_view_bind(&view, builder, (FlowRef[]){roots[FLOW_ROOT_PREDICATE], roots[FLOW_ROOT_VALUE(column)]}, 2,
                 batch->view.bindings);
  FlowOutput output = {0};
  FlowEvaluation result = {.outputs = &output};
  if (!flow_stream_backend(stream)->evaluate(stream, &view, &result, error))
    return FALSE;
  g_clear_pointer(&result.selection, flow_storage_unref);
  g_autoptr(FlowStorage) stored = output.storage;
  gsize size = (gsize)result.rows * sizeof(guint32);
  g_autoptr(FlowStorage) codes = flow_stream_download(stream, stored, size, error);
  if (!codes)
    return FALSE;
  guint32 length = flow_dictionary_size(batch->dictionaries[column]);
  for (gint64 row = 0; row < result.rows; row++)
    is_used[MIN(((const guint32 *)codes->data)[row], length)] = 1; /* a null may have any code */
  return TRUE;
}

gboolean flow_vocabulary_meet(FlowVocabulary *vocabulary, const FlowBatch *batch, guint column,
                              const FlowKeeper *keeper, GError **error) {
  FlowDictionary *dictionary = batch->dictionaries[column];
  g_ptr_array_set_size(vocabulary->excerpts, 0);
  if ((dictionary == vocabulary->last && !vocabulary->lacks_some) || vocabulary->holders->len == 0)
    return TRUE;
  vocabulary->lacks_some = is_worth_sifting(vocabulary, batch, column);
  forget_last(vocabulary);
  guint32 length = flow_dictionary_size(dictionary);
  /* Pruning waits for the device, so strings that keep coming back must not cause it. */
  guint64 most = NEVER_PRUNED + 2 * ((guint64)vocabulary->survivors + length);
  if (!vocabulary->has_keys && flow_dictionary_size(vocabulary->strings) > most && !prune(vocabulary, keeper, error))
    return FALSE;

  guint32 known = flow_dictionary_size(vocabulary->strings);
  if ((guint64)known + length > G_MAXINT32)
    return flow_fail(error, FLOW_ERROR_MEMORY, "A column has more than 2^31 distinct strings.");
  g_autofree guint8 *is_used = vocabulary->lacks_some ? g_new0(guint8, (gsize)length + 1) : NULL;
  if (is_used && !sift(batch, column, keeper->stream, is_used, error))
    return FALSE;
  g_autofree guint32 *codes = g_new(guint32, (gsize)length + 1);
  for (guint32 code = 0; code < length; code++) {
    gsize bytes;
    const char *text = flow_dictionary_get(dictionary, code, &bytes);
    codes[code] = !is_used || is_used[code] ? add_string(vocabulary, text, bytes) : 0;
  }
  if (flow_dictionary_size(vocabulary->strings) > known)
    vocabulary->calm_rows = 0;
  if (!flow_stream_upload_table(keeper->stream, FLOW_TYPE_U32, codes, length, &vocabulary->codes, error))
    return FALSE;
  if (vocabulary->has_ranks && (!rank_new_strings(vocabulary, known, keeper, error) ||
                                !upload_ranks(vocabulary, codes, length, keeper->stream, error)))
    return FALSE;
  flow_charge_set(&vocabulary->charge, NULL, flow_dictionary_bytes(vocabulary->strings));
  vocabulary->last = flow_dictionary_ref(dictionary);
  return TRUE;
}
