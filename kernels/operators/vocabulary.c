#include "kernels/operators/vocabulary.h"

#include "common/types/error.h"

enum { NEVER_PRUNED = 1 << 12, KEYS_TAKEN_UNSEEN = 1 << 18 };
/* A row's string takes about as long to look up as this many take to copy. */
enum { STRINGS_FOR_A_ROW = 8, ALWAYS_SHARED = 1 << 13 };
/* Pruning takes less time for this many words of records than a new string takes. */
enum { WORDS_FOR_A_STRING = 16 };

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
  g_clear_pointer(&vocabulary->ranking, flow_ranks_free);
  g_free(vocabulary);
}

static gboolean is_rank(FlowHolding holding) {
  return holding == FLOW_HOLDS_RANK || holding == FLOW_HOLDS_REVERSE_RANK;
}

void flow_vocabulary_add_holder(FlowVocabulary *vocabulary, FlowHolding holding, FlowRecordField field) {
  g_array_append_vals(vocabulary->holders, &(Holder){holding, field}, 1);
  vocabulary->has_keys |= holding == FLOW_HOLDS_KEY;
  if (is_rank(holding) && !vocabulary->ranking)
    vocabulary->ranking = flow_ranks_new();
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

/* A look at the records, for one holder after another. */
typedef struct {
  const FlowVocabulary *vocabulary;
  Holder holder;
  const GArray *ranks;  /* those that the records hold, as flow_ranks_list() */
  guint8 *is_held;      /* for mark(), by code */
  const guint32 *codes; /* for recode(): the new one for each old one */
} Visit;

/* From a word to its rank, or back. */
static guint64 turn(const Visit *visit, guint64 word) {
  return visit->holder.holding == FLOW_HOLDS_REVERSE_RANK ? ~word : word;
}

static guint64 mark(gpointer data, guint64 word) {
  const Visit *visit = data;
  if (!is_rank(visit->holder.holding))
    visit->is_held[(guint32)(word >> visit->holder.field.shift)] = 1;
  else if (word)
    visit->is_held[flow_ranks_find(visit->ranks, turn(visit, word))] = 1;
  return word;
}

static guint64 recode(gpointer data, guint64 word) {
  const Visit *visit = data;
  guint32 code = (guint32)(word >> visit->holder.field.shift);
  return word ^ (guint64)(code ^ visit->codes[code]) << visit->holder.field.shift;
}

static guint64 rerank(gpointer data, guint64 word) {
  const Visit *visit = data;
  if (!word)
    return 0;
  return turn(visit, flow_ranks_get(visit->vocabulary->ranking, flow_ranks_find(visit->ranks, turn(visit, word))));
}

static gboolean needs_marking(Holder holder) {
  return !holder.field.is_beside_code;
}

static gboolean holds_code(Holder holder) {
  return holder.holding == FLOW_HOLDS_CODE;
}

static gboolean holds_rank(Holder holder) {
  return is_rank(holder.holding);
}

/* The visitor's data is a Visit. */
static gboolean visit_holders(const FlowKeeper *keeper, gboolean (*is_wanted)(Holder), FlowWordVisitor *visitor,
                              GError **error) {
  Visit *visit = visitor->data;
  for (guint i = 0; i < visit->vocabulary->holders->len; i++) {
    visit->holder = g_array_index(visit->vocabulary->holders, Holder, i);
    if (is_wanted(visit->holder) && !flow_keeper_visit(keeper, visit->holder.field.word, visitor, error))
      return FALSE;
  }
  return TRUE;
}

static gboolean prune(FlowVocabulary *vocabulary, const FlowKeeper *keeper, GError **error) {
  guint32 size = flow_dictionary_size(vocabulary->strings);
  g_autofree guint8 *is_held = g_new0(guint8, size);
  g_autofree guint32 *codes = g_new0(guint32, (gsize)size + 1);
  g_autoptr(GArray) ranks = vocabulary->ranking ? flow_ranks_list(vocabulary->ranking) : NULL;
  Visit visit = {vocabulary, .ranks = ranks, .is_held = is_held, .codes = codes};
  FlowWordVisitor marker = {mark, &visit, .changes = FALSE};
  if (!visit_holders(keeper, needs_marking, &marker, error))
    return FALSE;
  g_autoptr(FlowDictionary) old = g_steal_pointer(&vocabulary->strings);
  vocabulary->strings = flow_dictionary_new();
  vocabulary->is_shared = FALSE;
  for (guint32 code = 0; code < size; code++) {
    codes[code + 1] = codes[code] + is_held[code];
    if (is_held[code])
      flow_dictionary_add_from(vocabulary->strings, old, code);
  }
  vocabulary->survivors = codes[size];
  vocabulary->visited = marker.count;
  if (vocabulary->ranking)
    flow_ranks_prune(vocabulary->ranking, codes);
  return visit_holders(keeper, holds_code, &(FlowWordVisitor){recode, &visit, .changes = TRUE}, error);
}

static gboolean rank_new_strings(FlowVocabulary *vocabulary, const FlowKeeper *keeper, GError **error) {
  if (flow_ranks_extend(vocabulary->ranking, vocabulary->strings))
    return TRUE;
  g_autoptr(GArray) old = flow_ranks_list(vocabulary->ranking);
  flow_ranks_spread(vocabulary->ranking);
  flow_ranks_extend(vocabulary->ranking, vocabulary->strings);
  Visit visit = {vocabulary, .ranks = old};
  return visit_holders(keeper, holds_rank, &(FlowWordVisitor){rerank, &visit, .changes = TRUE}, error);
}

static gboolean upload_ranks(FlowVocabulary *vocabulary, const guint32 *codes, guint32 length, FlowStream *stream,
                             GError **error) {
  g_autofree guint64 *table = g_new(guint64, (gsize)length + 1);
  for (guint32 i = 0; i < length; i++)
    table[i] = flow_ranks_get(vocabulary->ranking, codes[i]);
  return flow_stream_upload_table(stream, FLOW_TYPE_U64, table, length, &vocabulary->ranks, error);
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
  guint64 most =
      NEVER_PRUNED + 2 * ((guint64)vocabulary->survivors + length) + (guint64)vocabulary->visited / WORDS_FOR_A_STRING;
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
  if (vocabulary->ranking &&
      (!rank_new_strings(vocabulary, keeper, error) || !upload_ranks(vocabulary, codes, length, keeper->stream, error)))
    return FALSE;
  gsize rank_bytes = vocabulary->ranking ? flow_ranks_bytes(vocabulary->ranking) : 0;
  flow_charge_set(&vocabulary->charge, NULL, flow_dictionary_bytes(vocabulary->strings) + rank_bytes);
  vocabulary->last = flow_dictionary_ref(dictionary);
  return TRUE;
}
