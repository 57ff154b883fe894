#include "kernels/operators/joining/concatenate.h"

#include "common/batch/sorting.h"
#include "kernels/operators/joining/recoder.h"

/* Values that one kernel writes. More would only make it slow to compile. */
enum { OUTPUTS_PER_PASS = 64 };
/* A dictionary may have this many strings more than twice its rows, before those that no row has are left out. */
enum { SPARE_STRINGS = 4096 };

typedef struct {
  FlowDictionary *dictionary;
  FlowDictionary *last; /* the latest whose strings are all in it */
  gboolean is_shared;   /* every batch has this very dictionary */
  FlowRecoder recoder;
} Strings;

typedef struct {
  guint n_columns;
  Strings *strings; /* for each column */
  GArray *stored;   /* the numbers of the roots that need storing: all but the predicate and sure validities */
  guint n_passes, n_pieces;
  gint64 rows, first_row; /* the second if row() only counts up, and so is not stored */

  /* Unless a batch is filtered, the rows are known, and are written straight to their places. */
  FlowOutput *outputs; /* for each stored root; else NULL */
  GPtrArray *parts;    /* of FlowArrays: for each piece, one for each pass */
} Concatenation;

static void clear_concatenation(Concatenation *all) {
  for (guint i = 0; i < all->n_columns; i++) {
    g_clear_pointer(&all->strings[i].dictionary, flow_dictionary_unref);
    g_clear_pointer(&all->strings[i].last, flow_dictionary_unref);
    flow_recoder_clear(&all->strings[i].recoder);
  }
  g_free(all->strings);
  for (guint i = 0; all->outputs && i < all->stored->len; i++)
    g_clear_pointer(&all->outputs[i].storage, flow_storage_unref);
  g_free(all->outputs);
  g_array_unref(all->stored);
  g_ptr_array_unref(all->parts);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Concatenation, clear_concatenation)

/* Returns whether any batch is filtered. */
static gboolean plan_row(Concatenation *all, const FlowFeed *feed) {
  gboolean is_filtered = FALSE;
  gboolean has_gaps = FALSE;
  guint64 next = 0;
  for (const GList *link = feed->batches.head; link; link = link->next) {
    const FlowBatch *batch = link->data;
    gint64 first = 0;
    is_filtered |= flow_batch_is_filtered(batch);
    has_gaps |= !flow_batch_get_first_row(batch, &first) || (link->prev && (guint64)first != next);
    all->first_row = link->prev ? all->first_row : first;
    next = (guint64)first + (guint64)batch->view.rows;
  }
  if (has_gaps)
    g_array_append_vals(all->stored, &(guint){FLOW_ROOT_ROW}, 1);
  return is_filtered;
}

static void plan(Concatenation *all, const FlowFeed *feed) {
  const FlowBatch *first = flow_feed_peek(feed);
  gboolean is_filtered = plan_row(all, feed);
  for (guint i = 0; i < all->n_columns; i++) {
    gboolean has_nulls = FALSE;
    gboolean is_shared = first != NULL;
    for (const GList *link = feed->batches.head; link; link = link->next) {
      const FlowBatch *batch = link->data;
      has_nulls |= !flow_node_is_true(flow_graph_root(batch->view.graph, FLOW_ROOT_VALID(i)));
      is_shared = is_shared && batch->dictionaries[i] == first->dictionaries[i];
    }
    g_array_append_vals(all->stored, (guint[]){FLOW_ROOT_VALUE(i), FLOW_ROOT_VALID(i)}, has_nulls ? 2 : 1);
    all->strings[i].is_shared = is_shared;
    if (feed->schema->fields[i].type == FLOW_TYPE_STRING)
      all->strings[i].dictionary = is_shared ? flow_dictionary_ref(first->dictionaries[i]) : flow_dictionary_new();
  }
  all->n_passes = (all->stored->len + OUTPUTS_PER_PASS - 1) / OUTPUTS_PER_PASS;
  all->outputs = is_filtered ? NULL : g_new0(FlowOutput, all->stored->len + 1);
  all->rows = feed->rows;
}

static void add_string(Strings *strings, const FlowDictionary *from, guint32 code) {
  gsize length;
  const char *text = flow_dictionary_get(from, code, &length);
  flow_dictionary_add(strings->dictionary, text, length);
}

/* Without this, a window of rows that is concatenated again and again would keep every string that it ever had. */
static void add_used_strings(Strings *strings, FlowWorkspace *work, const FlowBatch *piece, const FlowRef *roots,
                             guint column) {
  FlowRef is_used =
      flow_build_binary(work->builder, FLOW_OP_LOGICAL_AND, roots[FLOW_ROOT_PREDICATE], roots[FLOW_ROOT_VALID(column)]);
  const FlowArrays *used = flow_work_select(work, piece->view.rows, is_used, &roots[FLOW_ROOT_VALUE(column)], 1);
  if (used->rows == 0)
    return;
  g_autoptr(FlowStorage) codes =
      flow_stream_download(work->stream, used->at[0].binding.storage, used->rows * sizeof(guint32), &work->error);
  for (gint64 row = 0; codes && row < used->rows; row++)
    add_string(strings, piece->dictionaries[column], ((const guint32 *)codes->data)[row]);
}

static FlowRef recode(Strings *strings, FlowWorkspace *work, const FlowBatch *piece, const FlowBatch *next,
                      const FlowRef *roots, guint column) {
  FlowDictionary *from = piece->dictionaries[column];
  if (from != strings->last) {
    g_clear_pointer(&strings->last, flow_dictionary_unref);
    flow_recoder_clear(&strings->recoder);
    if (flow_dictionary_size(from) > 2 * piece->view.rows + SPARE_STRINGS &&
        (!next || next->dictionaries[column] != from)) {
      add_used_strings(strings, work, piece, roots, column);
    } else {
      for (guint32 code = 0; code < flow_dictionary_size(from); code++)
        add_string(strings, from, code);
      strings->last = flow_dictionary_ref(from);
    }
  }
  FlowRef code = flow_recode(&strings->recoder, work, roots[FLOW_ROOT_VALUE(column)], from, strings->dictionary);
  return flow_build_if(work->builder, roots[FLOW_ROOT_VALID(column)], code,
                       flow_build_constant(work->builder, FLOW_TYPE_STRING, (FlowScalar){0}));
}

/* `place` is that of the piece's first row, if it is known. */
static void store_pass(Concatenation *all, FlowWorkspace *work, const FlowRef *roots, gint64 rows, gint64 place,
                       guint first) {
  guint count = MIN(OUTPUTS_PER_PASS, all->stored->len - first);
  FlowRef chosen[1 + OUTPUTS_PER_PASS] = {roots[FLOW_ROOT_PREDICATE]};
  for (guint i = 0; i < count; i++)
    chosen[1 + i] = roots[g_array_index(all->stored, guint, first + i)];
  if (!all->outputs) {
    g_ptr_array_add(all->parts, flow_arrays_copy(flow_work_select(work, rows, chosen[0], chosen + 1, count)));
  } else if (!work->error) {
    g_auto(FlowView) view = {0};
    flow_work_view(work, rows, chosen, 1 + count, &view);
    flow_stream_sorting(work->stream)
        ->evaluate_part(work->stream, &view, all->outputs + first, place, all->rows, &work->error);
  }
}

static gboolean store_piece(Concatenation *all, FlowFeed *feed, FlowStream *stream, GError **error) {
  gint64 place = all->rows - feed->rows;
  g_autoptr(FlowBatch) piece = flow_feed_take(feed, all->outputs ? G_MAXINT64 : FLOW_FEED_PIECE_ROWS);
  g_autoptr(FlowWorkspace) work = flow_workspace_new(stream);
  FlowRef *roots = flow_work_import(work, &piece->view, NULL);
  for (guint i = 0; i < all->n_columns; i++)
    if (all->strings[i].dictionary && !all->strings[i].is_shared)
      roots[FLOW_ROOT_VALUE(i)] = recode(&all->strings[i], work, piece, flow_feed_peek(feed), roots, i);
  for (guint first = 0; first < all->stored->len; first += OUTPUTS_PER_PASS)
    store_pass(all, work, roots, piece->view.rows, place, first);
  all->n_pieces++;
  return flow_workspace_check(work, error);
}

/* Reads each stored root from its output, with the type that it has in `roots`. Returns the number of rows. */
static gint64 read_outputs(const Concatenation *all, FlowWorkspace *work, FlowRef *roots) {
  for (guint i = 0; i < all->stored->len && all->rows > 0; i++) {
    FlowRef *root = &roots[g_array_index(all->stored, guint, i)];
    FlowType type = flow_builder_node(work->builder, *root)->type;
    FlowBinding binding = {all->outputs[i].storage, .stride = (gint64)flow_type_size(type), .length = all->rows};
    *root = flow_work_column(work, &(FlowArray){type, binding});
  }
  return all->rows;
}

/* Likewise from its parts, laid end to end. */
static gint64 join_parts(const Concatenation *all, FlowWorkspace *work, FlowRef *roots) {
  guint n_pieces = all->n_pieces;
  g_autofree const FlowArrays **parts = g_new(const FlowArrays *, n_pieces);
  gint64 rows = 0;
  for (guint pass = 0; pass < all->n_passes && n_pieces > 0; pass++) {
    for (guint piece = 0; piece < n_pieces; piece++)
      parts[piece] = all->parts->pdata[piece * all->n_passes + pass];
    const FlowArrays *whole = flow_work_concatenate(work, parts, n_pieces);
    for (guint i = 0; i < whole->count && whole->rows > 0; i++)
      roots[g_array_index(all->stored, guint, pass * OUTPUTS_PER_PASS + i)] = flow_work_column(work, &whole->at[i]);
    rows = whole->rows;
  }
  return rows;
}

FlowBatch *flow_feed_concatenate(FlowFeed *feed, FlowStream *stream, GError **error) {
  guint n_columns = feed->schema->n_fields;
  g_auto(Concatenation) all = {n_columns, g_new0(Strings, n_columns + 1), g_array_new(FALSE, FALSE, sizeof(guint)),
                               .parts = g_ptr_array_new_with_free_func((GDestroyNotify)flow_arrays_free)};
  plan(&all, feed);
  while (feed->rows > 0)
    if (!store_piece(&all, feed, stream, error))
      return NULL;

  g_autoptr(FlowWorkspace) work = flow_workspace_new(stream);
  FlowRef *roots = flow_work_refs(work, FLOW_N_ROOTS(n_columns));
  g_autofree FlowDictionary **dictionaries = g_new0(FlowDictionary *, n_columns + 1);
  roots[FLOW_ROOT_PREDICATE] = flow_build_bool(work->builder, TRUE);
  FlowRef index = flow_build_index(work->builder);
  roots[FLOW_ROOT_ROW] = flow_build_binary(work->builder, FLOW_OP_ADD, index, flow_work_i64(work, all.first_row));
  for (guint i = 0; i < n_columns; i++) {
    roots[FLOW_ROOT_VALUE(i)] = flow_build_constant(work->builder, feed->schema->fields[i].type, (FlowScalar){0});
    roots[FLOW_ROOT_VALID(i)] = roots[FLOW_ROOT_PREDICATE];
    dictionaries[i] = all.strings[i].dictionary;
    /* A null has code 0. */
    if (dictionaries[i] && !all.strings[i].is_shared && flow_dictionary_size(dictionaries[i]) == 0)
      flow_dictionary_add(dictionaries[i], "", 0);
  }
  gint64 rows = (all.outputs ? read_outputs : join_parts)(&all, work, roots);
  return flow_workspace_check(work, error) ? flow_work_batch(work, feed->schema, rows, roots, dictionaries) : NULL;
}

FlowBatch *flow_batch_copy(FlowBatch *batch, FlowStream *stream, GError **error) {
  FlowFeed feed = {.schema = batch->schema};
  flow_feed_append(&feed, flow_batch_ref(batch));
  FlowBatch *copy = flow_feed_concatenate(&feed, stream, error);
  flow_feed_clear(&feed);
  return copy;
}

FlowBatch *flow_batch_hold(FlowBatch *batch, FlowStream *stream, GError **error) {
  gboolean wastes = flow_batch_is_filtered(batch) && flow_batch_bytes(batch) >= (guint64)batch->view.rows;
  return wastes || flow_batch_is_lent(batch) ? flow_batch_copy(batch, stream, error) : flow_batch_ref(batch);
}

FlowBatch *flow_batch_detach(FlowBatch *batch, FlowStream *stream, GError **error) {
  return flow_batch_has_lent_storage(batch) ? flow_batch_copy(batch, stream, error) : flow_batch_ref(batch);
}
