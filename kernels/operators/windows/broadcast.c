#include "kernels/operators/windows/broadcast.h"

#include "common/batch/keeping.h"
#include "kernels/operators/windows/shelf.h"

/* What a held row needs in order to find its window. The words of its key follow. */
enum { TAG_RUN, TAG_NUMBER, TAG_IS_LATE, TAG_KEY };
enum { N_BOUNDS = 2, LEAST_REACH = 1024 };

typedef struct {
  FlowBatch *batch;
  FlowArrays *tags;
  FlowFrontier before; /* no window of these rows, or of later ones, lies before it */
} Held;

struct FlowWindowBroadcast {
  FlowAggregation *aggregation;
  FlowAnnotation *annotation;
  GQueue held;        /* of Held, oldest first */
  FlowArrays *closed; /* the records that those may need, sorted by key and on the device; or NULL */
  FlowShelf shelf;    /* has more of them */
  gboolean is_stuck;  /* the first held row's window is known to be open */
  /* The most held rows to look at in one go. It shrinks while they stay stuck, so that short batches do not each look
   * through a long one. */
  gint64 reach;
};

static void free_held(gpointer data) {
  Held *held = data;
  flow_batch_unref(held->batch);
  flow_arrays_free(held->tags);
  g_free(held);
}

static gboolean take_call(gpointer aggregation, const FlowSyntax *call, FlowType *type, GError **error) {
  guint column = 0;
  if (!flow_aggregation_add(aggregation, call, &column, error))
    return FALSE;
  *type = flow_aggregation_schema(aggregation)->fields[column].type;
  return TRUE;
}

FlowWindowBroadcast *flow_window_broadcast_new(FlowSchema *input, const FlowSchema *bounds, const char *expr,
                                               FlowParameters *parameters, FlowAggregation *aggregation,
                                               GError **error) {
  FlowAnnotation *annotation = flow_annotation_new(input, bounds, expr, parameters, take_call, aggregation, error);
  if (!annotation)
    return NULL;
  FlowWindowBroadcast *broadcast = g_new0(FlowWindowBroadcast, 1);
  broadcast->aggregation = aggregation;
  broadcast->annotation = annotation;
  return broadcast;
}

void flow_window_broadcast_free(FlowWindowBroadcast *broadcast) {
  g_queue_clear_full(&broadcast->held, free_held);
  g_clear_pointer(&broadcast->closed, flow_arrays_free);
  flow_shelf_clear(&broadcast->shelf);
  flow_annotation_free(broadcast->annotation);
  g_free(broadcast);
}

FlowSchema *flow_window_broadcast_schema(const FlowWindowBroadcast *broadcast) {
  return flow_annotation_schema(broadcast->annotation);
}

void flow_window_broadcast_hold(FlowWindowBroadcast *broadcast, const FlowLedger *ledger, FlowWorkspace *work,
                                FlowBatch *batch, const FlowTimedRow *row, FlowRef is_late) {
  guint count = TAG_KEY + ledger->reduction->n_key_words;
  FlowRef *words = flow_work_refs(work, count);
  words[TAG_RUN] = row->run;
  words[TAG_NUMBER] = row->first_open;
  words[TAG_IS_LATE] = is_late;
  memcpy(words + TAG_KEY, row->lifted.words, ledger->reduction->n_key_words * sizeof *words);
  const FlowArrays *tags = flow_work_store(work, batch->view.rows, words, count);
  if (work->error)
    return;
  Held *held = g_new(Held, 1);
  *held = (Held){flow_batch_keep(batch), flow_arrays_copy(tags), ledger->closed};
  g_queue_push_tail(&broadcast->held, held);
  broadcast->reach = MAX(broadcast->reach, 4 * tags->rows);
  if (broadcast->closed)
    return;
  guint n_words = ledger->n_words + flow_aggregation_count_statistics(broadcast->aggregation);
  flow_work_keep(work, &broadcast->closed, flow_work_arrays(work, NULL, n_words));
  broadcast->shelf = (FlowShelf){ledger, FLOW_SHELF_BY_KEY | FLOW_SHELF_BY_LAST, .n_words = n_words};
}

/* Adds records to `closed`, and drops those that no held row can need. */
static void enter(FlowWindowBroadcast *broadcast, const FlowLedger *ledger, FlowWorkspace *work,
                  const FlowArrays *records) {
  const Held *oldest = g_queue_peek_head(&broadcast->held);
  if (records->rows == 0 || !oldest)
    return;
  const FlowArrays *all = flow_ledger_join(ledger, work, broadcast->closed, records);
  const FlowRef *words = flow_ledger_sort_by_key(ledger, work, all);
  FlowRef is_spent = flow_frontier_has_passed(oldest->before, work, words[FLOW_WORD_RUN], words[FLOW_WORD_LAST]);
  all = flow_work_select(work, all->rows, flow_build_unary(work->builder, FLOW_OP_LOGICAL_NOT, is_spent), words,
                         all->count);
  flow_work_keep(work, &broadcast->closed, flow_ledger_place_on_device(ledger, work, all));
}

static void shelve_if_wanted(FlowWindowBroadcast *broadcast, FlowWorkspace *work, gint64 used) {
  if (!flow_shelf_is_wanted(&broadcast->shelf, broadcast->closed->rows, used))
    return;
  flow_shelf_put(&broadcast->shelf, work, broadcast->closed);
  flow_work_keep(work, &broadcast->closed, flow_work_arrays(work, NULL, broadcast->closed->count));
}

void flow_window_broadcast_learn(FlowWindowBroadcast *broadcast, const FlowLedger *ledger, FlowWorkspace *work,
                                 const FlowArrays *closed) {
  const Held *oldest = g_queue_peek_head(&broadcast->held);
  if (closed->rows == 0 || !oldest)
    return;
  flow_shelf_take_before(&broadcast->shelf, work, oldest->before);
  shelve_if_wanted(broadcast, work, closed->rows + MIN(oldest->tags->rows, broadcast->reach));
  enter(broadcast, ledger, work, closed);
  broadcast->is_stuck = FALSE;
}

/* Makes sure that `closed` has the records of the oldest held rows, if their windows have closed. */
static void take_needed(FlowWindowBroadcast *broadcast, const FlowLedger *ledger, FlowWorkspace *work, gint64 rows,
                        const FlowRef *tags, FlowRef has_window) {
  if (flow_shelf_is_empty(&broadcast->shelf))
    return;
  shelve_if_wanted(broadcast, work, rows);
  FlowRef head[] = {tags[TAG_RUN], tags[TAG_NUMBER], tags[TAG_NUMBER]};
  enter(broadcast, ledger, work,
        flow_shelf_take_touching(&broadcast->shelf, work, rows, has_window, head, tags + TAG_KEY));
}

/* Appends the first `rows` held rows to `output`. `place` is each one's record, which a late row lacks. */
static gboolean annotate(FlowWindowBroadcast *broadcast, const FlowLedger *ledger, FlowWorkspace *work, gint64 rows,
                         FlowTerm place, GPtrArray *output, GError **error) {
  FlowBuilder *builder = work->builder;
  FlowAggregation *aggregation = broadcast->aggregation;
  guint n_keys = flow_aggregation_count_keys(aggregation);
  guint n_calls = flow_annotation_count_calls(broadcast->annotation);
  const FlowRef *words = flow_work_read(work, broadcast->closed, &place.value);
  g_autofree FlowTerm *results = g_new(FlowTerm, n_keys + n_calls + 1);
  flow_aggregation_finish(aggregation, builder, words + FLOW_HEAD_WORDS, results);

  g_autofree FlowTerm *terms = g_new(FlowTerm, N_BOUNDS + n_calls);
  g_autofree FlowDictionary **dictionaries = g_new0(FlowDictionary *, N_BOUNDS + n_calls);
  terms[0] = (FlowTerm){flow_grid_start(&ledger->clock->grid, builder, words[FLOW_WORD_FIRST]), place.valid};
  terms[1] = (FlowTerm){flow_grid_end(&ledger->clock->grid, builder, words[FLOW_WORD_LAST]), place.valid};
  for (guint call = 0; call < n_calls; call++) {
    FlowTerm result = results[n_keys + call];
    terms[N_BOUNDS + call] =
        (FlowTerm){result.value, flow_build_binary(builder, FLOW_OP_LOGICAL_AND, result.valid, place.valid)};
    dictionaries[N_BOUNDS + call] =
        flow_aggregation_strings_of_rows(aggregation, n_keys + call, work, rows, &terms[N_BOUNDS + call]);
  }
  const Held *oldest = g_queue_peek_head(&broadcast->held);
  g_autoptr(FlowBatch) ready = flow_batch_slice(oldest->batch, 0, rows);
  return flow_annotation_give(broadcast->annotation, work, ready, terms, dictionaries, output, error);
}

static void let_go(FlowWindowBroadcast *broadcast, FlowWorkspace *work, gint64 rows) {
  Held *oldest = g_queue_peek_head(&broadcast->held);
  gint64 left = oldest->tags->rows - rows;
  if (left == 0) {
    free_held(g_queue_pop_head(&broadcast->held));
    return;
  }
  g_autoptr(FlowBatch) whole = oldest->batch;
  oldest->batch = flow_batch_slice(whole, rows, left);
  flow_work_keep(work, &oldest->tags, flow_work_slice(work, oldest->tags, rows, left));
}

gboolean flow_window_broadcast_give(FlowWindowBroadcast *broadcast, const FlowLedger *ledger, GPtrArray *output,
                                    GError **error) {
  const Held *oldest = g_queue_peek_head(&broadcast->held);
  if (!oldest || broadcast->is_stuck)
    return TRUE;
  g_autoptr(FlowWorkspace) work = flow_workspace_new(ledger->device);
  FlowBuilder *builder = work->builder;
  const FlowRef *tags = flow_work_read(work, oldest->tags, NULL);
  FlowRef has_window = flow_build_unary(builder, FLOW_OP_LOGICAL_NOT, tags[TAG_IS_LATE]);
  gint64 rows = MIN(oldest->tags->rows, broadcast->reach);
  take_needed(broadcast, ledger, work, rows, tags, has_window);
  FlowTerm place = flow_ledger_find(ledger, work, broadcast->closed, tags[TAG_RUN], tags + TAG_KEY, tags[TAG_NUMBER]);
  FlowRef waits = flow_build_binary(builder, FLOW_OP_LOGICAL_AND, has_window,
                                    flow_build_unary(builder, FLOW_OP_LOGICAL_NOT, place.valid));
  FlowRef index = flow_build_index(builder);
  const FlowArrays *waiting = flow_work_select(work, rows, waits, &index, 1);
  FlowScalar ready = {.i = rows};
  broadcast->is_stuck = waiting->rows > 0;
  if (broadcast->is_stuck)
    flow_work_fetch(work, waiting, 0, &ready);
  broadcast->reach = MAX(broadcast->is_stuck ? broadcast->reach / 2 : broadcast->reach, 2 * ready.i + LEAST_REACH);
  if (ready.i == 0)
    return flow_workspace_check(work, error);
  if (!annotate(broadcast, ledger, work, ready.i, (FlowTerm){place.value, has_window}, output, error))
    return FALSE;
  let_go(broadcast, work, ready.i);
  return TRUE;
}

void flow_window_broadcast_list(FlowWindowBroadcast *broadcast, const FlowLedger *ledger, FlowWorkspace *work,
                                guint word, GArray *held) {
  enter(broadcast, ledger, work, flow_shelf_take_all(&broadcast->shelf, work));
  if (broadcast->closed)
    flow_keeper_hold(held, broadcast->closed, FLOW_HEAD_WORDS + word);
  for (GList *link = broadcast->held.head; link; link = link->next) {
    FlowArrays *tags = ((Held *)link->data)->tags;
    if (TAG_KEY + word < tags->count)
      flow_keeper_hold(held, tags, TAG_KEY + word);
  }
}
