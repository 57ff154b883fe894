#include "kernels/operators/windows/sessions.h"

static FlowRef negate(FlowBuilder *builder, FlowRef condition) {
  return flow_build_unary(builder, FLOW_OP_LOGICAL_NOT, condition);
}

static FlowRef both(FlowBuilder *builder, FlowRef a, FlowRef b) {
  return flow_build_binary(builder, FLOW_OP_LOGICAL_AND, a, b);
}

static guint count_group_words(const FlowLedger *ledger) {
  return 1 + ledger->reduction->n_key_words;
}

/* Stores `output` for each record of a table that is sorted by key, scanning for the greatest `word` of the run and
 * key so far. That state is word number count_group_words(). */
static FlowRef scan_groups(const FlowLedger *ledger, FlowWorkspace *work, const FlowArrays *table, FlowRef word,
                           FlowRef output) {
  static const FlowFold greatest = FLOW_FOLD_MAXIMUM;
  FlowReduction reduction = {count_group_words(ledger), 1, &greatest};
  const FlowRef *record = flow_work_read(work, table, NULL);
  FlowRef *words = flow_work_refs(work, reduction.n_key_words + 1);
  words[0] = record[FLOW_WORD_RUN];
  memcpy(words + 1, record + FLOW_HEAD_WORDS, ledger->reduction->n_key_words * sizeof *words);
  words[reduction.n_key_words] = word;
  FlowScanning scanning = {FLOW_SCAN_ROWS, table->rows, &reduction, flow_build_bool(work->builder, TRUE),
                           .words = words};
  return flow_work_column(work, flow_work_scan(work, &scanning, &output, 1)->at);
}

/* The FIRST of the session that each record of such a table is part of. */
static FlowRef find_sessions(const FlowLedger *ledger, FlowWorkspace *work, const FlowArrays *table) {
  FlowBuilder *builder = work->builder;
  guint state = count_group_words(ledger);
  const FlowRef *record = flow_work_read(work, table, NULL);
  FlowRef first = record[FLOW_WORD_FIRST];
  FlowRef opens = flow_build_binary(builder, FLOW_OP_LESS_EQUAL, flow_work_prior_state(work, state), first);
  opens = scan_groups(ledger, work, table, flow_build_with(builder, FLOW_OP_ADD, record[FLOW_WORD_LAST], 1), opens);
  FlowRef opening = flow_build_if(builder, opens, first, flow_build_u64(builder, 0));
  return scan_groups(ledger, work, table, opening, flow_work_state(work, state));
}

/* Combines each session's records. LAST is a fold rather than a part of the key, so meanwhile it goes to the end. */
static FlowArrays *fold_sessions(const FlowLedger *ledger, FlowWorkspace *work, const FlowArrays *table) {
  const FlowReduction *own = ledger->reduction;
  g_autofree FlowFold *folds = g_new(FlowFold, own->n_folds + 2);
  for (guint fold = 0; fold < own->n_folds + 2; fold++)
    folds[fold] = fold < own->n_folds ? own->folds[fold] : FLOW_FOLD_MAXIMUM;
  FlowReduction reduction = {FLOW_WORD_LAST + own->n_key_words, own->n_folds + 2, folds};
  guint n_moved = table->count - FLOW_HEAD_WORDS;

  FlowRef *words = flow_work_read(work, table, NULL);
  FlowRef last = words[FLOW_WORD_LAST];
  words[FLOW_WORD_FIRST] = find_sessions(ledger, work, table);
  memmove(words + FLOW_WORD_LAST, words + FLOW_HEAD_WORDS, n_moved * sizeof *words);
  words[table->count - 1] = last;
  FlowScanning scanning = {FLOW_SCAN_RUNS, table->rows,
                           &reduction,     flow_build_bool(work->builder, TRUE),
                           words,          .expected_runs = table->rows};
  FlowArrays *sessions = flow_work_fold_runs(work, &scanning);
  FlowArray lasts = sessions->at[table->count - 1];
  memmove(sessions->at + FLOW_HEAD_WORDS, sessions->at + FLOW_WORD_LAST, n_moved * sizeof *sessions->at);
  sessions->at[FLOW_WORD_LAST] = lasts;
  return sessions;
}

/* A record for each row where `condition` holds. */
static FlowArrays *record_rows(const FlowLedger *ledger, FlowWorkspace *work, gint64 rows, const FlowTimedRow *row,
                               FlowRef condition) {
  guint count = ledger->open->count;
  FlowRef *words = flow_work_refs(work, count);
  words[FLOW_WORD_RUN] = row->run;
  words[FLOW_WORD_FIRST] = row->first_open;
  words[FLOW_WORD_LAST] = row->last;
  memcpy(words + FLOW_HEAD_WORDS, row->lifted.words, (ledger->n_words - FLOW_HEAD_WORDS) * sizeof *words);
  words[ledger->n_words] = flow_build_unary(work->builder, FLOW_OP_BIT_NOT, row->first);
  return flow_work_select(work, rows, condition, words, count);
}

/* Merges records into the open sessions, and returns to the operator's stream. */
static void merge(FlowLedger *ledger, FlowWorkspace *work, const FlowArrays *added) {
  work->stream = ledger->device;
  if (added->rows == 0)
    return;
  const char *trail = g_steal_pointer(&work->trail); /* no element is fused into work on records */
  const FlowArrays *all = flow_ledger_join(ledger, work, ledger->open, added);
  all = flow_work_store(work, all->rows, flow_ledger_sort_by_key(ledger, work, all), all->count);
  flow_work_keep(work, &ledger->open, fold_sessions(ledger, work, all));
  work->stream = ledger->device;
  work->trail = trail;
}

FlowShelf flow_sessions_describe_shelf(const FlowLedger *ledger) {
  return (FlowShelf){ledger, FLOW_SHELF_BY_KEY | FLOW_SHELF_BY_LAST, .n_words = ledger->open->count};
}

void flow_sessions_gather(FlowLedger *ledger, FlowShelf *shelf, FlowWorkspace *work) {
  merge(ledger, work, flow_shelf_take_all(shelf, work));
}

static void shelve_if_wanted(FlowLedger *ledger, FlowShelf *shelf, FlowWorkspace *work, gint64 used) {
  if (!flow_shelf_is_wanted(shelf, ledger->open->rows, used))
    return;
  flow_shelf_put(shelf, work, ledger->open);
  flow_work_keep(work, &ledger->open, flow_work_arrays(work, NULL, ledger->open->count));
}

/* The shelved sessions that rows may join. For one that covers only closed instants, that is the one at the watermark.
 */
static FlowArrays *take_touched(FlowShelf *shelf, FlowWorkspace *work, gint64 rows, const FlowTimedRow *row) {
  FlowBuilder *builder = work->builder;
  FlowRef head[] = {row->run, row->first_open, flow_build_binary(builder, FLOW_OP_MAXIMUM, row->first_open, row->last)};
  return flow_shelf_take_touching(shelf, work, rows, both(builder, row->lifted.kept, row->has_time), head,
                                  row->lifted.words);
}

/* Whether a row that covers only closed instants lies in a session that was open when it came. Such a session reaches
 * from the row's time to the watermark. Later rows cannot have made it so, since they cover nothing before that. */
static FlowRef lies_in_session(const FlowLedger *ledger, FlowWorkspace *work, const FlowTimedRow *row) {
  FlowBuilder *builder = work->builder;
  const FlowArrays *open = flow_ledger_place_on_device(ledger, work, ledger->open);
  FlowTerm place = flow_ledger_find(ledger, work, open, row->run, row->lifted.words, row->mark);
  FlowRef start =
      flow_build_unary(builder, FLOW_OP_BIT_NOT, flow_work_gather(work, &open->at[ledger->n_words], place.value));
  return both(builder, place.valid, flow_build_binary(builder, FLOW_OP_LESS_EQUAL, start, row->first));
}

FlowRef flow_sessions_add(FlowLedger *ledger, FlowShelf *shelf, FlowWorkspace *work, gint64 rows,
                          const FlowTimedRow *row) {
  FlowBuilder *builder = work->builder;
  shelve_if_wanted(ledger, shelf, work, rows);
  const FlowArrays *touched = take_touched(shelf, work, rows, row);
  const FlowArrays *added = record_rows(ledger, work, rows, row, row->is_open);
  merge(ledger, work, touched->rows > 0 ? flow_ledger_join(ledger, work, touched, added) : added);
  FlowRef is_behind = both(builder, row->lifted.kept, negate(builder, row->is_open));
  if (!ledger->clock->time.is_set || flow_work_select(work, rows, is_behind, &is_behind, 0)->rows == 0)
    return flow_build_bool(builder, FALSE);
  FlowRef joins = both(builder, row->has_time, lies_in_session(ledger, work, row));
  merge(ledger, work, record_rows(ledger, work, rows, row, both(builder, is_behind, joins)));
  return both(builder, is_behind, negate(builder, joins));
}

/* Removes the sessions that have closed from the open table, and gives them. */
static FlowArrays *take_due(FlowLedger *ledger, FlowWorkspace *work) {
  const FlowArrays *open = flow_ledger_place(ledger, work, ledger->open, ledger->open->rows);
  const FlowRef *words = flow_work_read(work, open, NULL);
  FlowRef is_due = flow_frontier_has_passed(ledger->closed, work, words[FLOW_WORD_RUN], words[FLOW_WORD_LAST]);
  FlowArrays *due = flow_work_select(work, open->rows, is_due, words, open->count);
  if (due->rows > 0)
    flow_work_keep(work, &ledger->open,
                   flow_work_select(work, open->rows, negate(work->builder, is_due), words, open->count));
  return due;
}

FlowArrays *flow_sessions_close(FlowLedger *ledger, FlowShelf *shelf, FlowWorkspace *work) {
  ledger->closed = ledger->clock->frontier;
  const FlowArrays *due = take_due(ledger, work);
  due = flow_ledger_join(ledger, work, due, flow_shelf_take_before(shelf, work, ledger->closed));
  shelve_if_wanted(ledger, shelf, work, due->rows);
  if (due->rows == 0)
    return flow_work_arrays(work, NULL, ledger->n_words);
  FlowRef *words = flow_ledger_sort_by_window(ledger, work, due);
  words[FLOW_WORD_FIRST] = flow_build_unary(work->builder, FLOW_OP_BIT_NOT, words[ledger->n_words]);
  return flow_work_store(work, due->rows, words, ledger->n_words);
}
