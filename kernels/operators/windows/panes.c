#include "kernels/operators/windows/panes.h"

#include "common/batch/reducing.h"
#include "kernels/operators/windows/spread.h"

enum {
  LEAST_ORDERED_ROWS = 1 << 18,    /* a shorter batch gains less from a single pass than its own reducer costs */
  LEAST_ROWS_FOR_A_PANE = 16,      /* and so does one with fewer */
  LONGEST_PAUSE = 64,              /* in batches */
  UNMERGED_RECORDS_ALLOWED = 4096, /* beyond as many as the merged ones */
};

/* The number that stands for a row which breaks the order. */
#define DISORDER G_MAXUINT64

static gboolean slides(const FlowPanes *panes) {
  return panes->ledger->clock->grid.kind == FLOW_WINDOWS_SLIDE;
}

/* The reducer */

/* Its keys leave out the words of the head that tell nothing, since narrow keys are faster. */
static gboolean is_in_key(const FlowPanes *panes, guint head_word) {
  if (head_word == FLOW_WORD_RUN)
    return panes->ledger->clock->has_runs;
  return head_word == FLOW_WORD_FIRST || slides(panes);
}

static FlowReduction describe_reducer(const FlowPanes *panes) {
  FlowReduction reduction = *panes->ledger->reduction;
  for (guint word = 0; word < FLOW_HEAD_WORDS; word++)
    reduction.n_key_words += is_in_key(panes, word);
  return reduction;
}

typedef struct {
  FlowRef kept;
  FlowRef head[FLOW_HEAD_WORDS];
  const FlowLiftedRow *lifted;
  FlowRef greatest; /* for a further fold, if the reduction has one */
} Entry;

static void feed(FlowPanes *panes, FlowWorkspace *work, const FlowReduction *reduction, gint64 rows, Entry entry) {
  if (work->error)
    return;
  if (!panes->reducer)
    panes->first_ordinal = panes->rows;
  const FlowReduction *own = panes->ledger->reduction;
  guint n_roots = FLOW_ROOT_CONDITION(reduction, reduction->n_folds);
  FlowRef *roots = flow_work_refs(work, n_roots);
  guint count = 0;
  roots[count++] = entry.kept;
  for (guint word = 0; word < FLOW_HEAD_WORDS; word++)
    if (is_in_key(panes, word))
      roots[count++] = entry.head[word];
  for (guint root = FLOW_ROOT_KEY(0); root < FLOW_ROOT_CONDITION(own, own->n_folds); root++)
    roots[count++] = entry.lifted->roots[root];
  if (count < n_roots) {
    roots[count++] = flow_build_bool(work->builder, TRUE);
    roots[count++] = entry.greatest;
    roots[count] = flow_build_u64(work->builder, 0);
  }
  flow_work_reduce(work, &panes->reducer, reduction, rows, roots);
  panes->rows += rows;
}

void flow_panes_clear(FlowPanes *panes) {
  flow_reducer_clear(&panes->reducer);
}

/* Ends the reducer, and gives its records as they lie. */
static FlowArrays *finish(FlowPanes *panes, FlowWorkspace *work, const FlowReduction *reduction) {
  if (panes->reducer)
    panes->reducer->most_on_host = FLOW_LEDGER_FEW_RECORDS - panes->ledger->open->rows;
  const FlowArrays *table = flow_work_take_records(work, &panes->reducer, reduction);
  work->trail = NULL; /* no element is fused into work on records */
  return flow_ledger_place(panes->ledger, work, table, table->rows + panes->ledger->open->rows);
}

/* Appends what finish() gave to the open table. */
static void enter(FlowPanes *panes, FlowWorkspace *work, const FlowArrays *records) {
  FlowLedger *ledger = panes->ledger;
  FlowBuilder *builder = work->builder;
  const FlowRef *read = flow_work_read(work, records, NULL);
  FlowRef *words = flow_work_refs(work, ledger->n_words);
  words[FLOW_WORD_RUN] = is_in_key(panes, FLOW_WORD_RUN) ? *read++ : flow_build_u64(builder, 0);
  words[FLOW_WORD_FIRST] = *read++;
  words[FLOW_WORD_LAST] = is_in_key(panes, FLOW_WORD_LAST) ? *read++ : words[FLOW_WORD_FIRST];
  memcpy(words + FLOW_HEAD_WORDS, read, (ledger->n_words - FLOW_HEAD_WORDS) * sizeof *words);
  /* Each reducer counts its rows from 0, and ties must go to the earliest row of all. */
  FlowRef earlier_rows = flow_work_scalar(work, FLOW_TYPE_U64, (FlowScalar){.i = panes->first_ordinal});
  for (guint fold = 0; fold < ledger->reduction->n_folds; fold++) {
    if (ledger->reduction->folds[fold] != FLOW_FOLD_PICK)
      continue;
    FlowRef *ordinal = &words[FLOW_HEAD_WORDS + flow_reduction_word(ledger->reduction, fold) + FLOW_PICK_ORDINAL];
    FlowRef moved = flow_build_binary(builder, FLOW_OP_SUBTRACT, *ordinal, earlier_rows);
    *ordinal = flow_build_if(builder, flow_build_with(builder, FLOW_OP_EQUAL, *ordinal, 0), *ordinal, moved);
  }
  const FlowArrays *entered = flow_work_store(work, records->rows, words, ledger->n_words);
  flow_work_keep(work, &ledger->open, flow_ledger_join(ledger, work, ledger->open, entered));
}

static void merge(FlowPanes *panes, FlowWorkspace *work) {
  FlowLedger *ledger = panes->ledger;
  if (ledger->open->rows == panes->merged_rows)
    return;
  const FlowArrays *open = flow_ledger_place(ledger, work, ledger->open, ledger->open->rows);
  flow_work_keep(work, &ledger->open, flow_ledger_combine(ledger, work, open, slides(panes)));
  panes->merged_rows = ledger->open->rows;
}

static void limit_repeats(FlowPanes *panes, FlowWorkspace *work) {
  if (panes->ledger->open->rows > 2 * panes->merged_rows + UNMERGED_RECORDS_ALLOWED)
    merge(panes, work);
}

void flow_panes_settle(FlowPanes *panes, FlowWorkspace *work) {
  if (!panes->reducer)
    return;
  FlowReduction reduction = describe_reducer(panes);
  enter(panes, work, finish(panes, work, &reduction));
  limit_repeats(panes, work);
}

/* The shelf */

FlowShelf flow_panes_describe_shelf(const FlowLedger *ledger) {
  FlowShelf shelf = {ledger, FLOW_SHELF_BY_FIRST, ledger->n_words, .repeats = *ledger->reduction};
  shelf.repeats.n_key_words += FLOW_HEAD_WORDS;
  return shelf;
}

static void take_back(FlowPanes *panes, FlowWorkspace *work, const FlowArrays *taken) {
  if (taken->rows > 0)
    flow_work_keep(work, &panes->ledger->open, flow_ledger_join(panes->ledger, work, panes->ledger->open, taken));
}

void flow_panes_gather(FlowPanes *panes, FlowWorkspace *work) {
  flow_panes_settle(panes, work);
  take_back(panes, work, flow_shelf_take_all(panes->shelf, work));
}

/* A pane whose first window is the next to close would come straight back. So it is cut at the roundest number that it
 * reaches: all of a key's panes share a few first parts, and the second part can wait. That happens to a pane at most
 * once for each bit of its length. */
static FlowArrays *cut_begun(const FlowLedger *ledger, FlowWorkspace *work, const FlowArrays *open) {
  FlowBuilder *builder = work->builder;
  FlowRef *words = flow_work_read(work, open, NULL);
  FlowRef first = words[FLOW_WORD_FIRST];
  FlowRef last = words[FLOW_WORD_LAST];
  FlowRef differing =
      flow_build_binary(builder, FLOW_OP_BIT_XOR, first, flow_build_with(builder, FLOW_OP_ADD, last, 1));
  FlowRef lower = flow_build_with(builder, FLOW_OP_SHIFT_RIGHT, differing, 1);
  for (gint64 shift = 1; shift < 64; shift *= 2)
    lower =
        flow_build_binary(builder, FLOW_OP_BIT_OR, lower, flow_build_with(builder, FLOW_OP_SHIFT_RIGHT, lower, shift));
  FlowRef next = flow_work_scalar(work, FLOW_TYPE_U64, (FlowScalar){.u = ledger->closed.mark});
  FlowRef before_cut = flow_build_if(builder, flow_build_binary(builder, FLOW_OP_EQUAL, first, next),
                                     flow_build_binary(builder, FLOW_OP_BIT_OR, first, lower), last);
  words[FLOW_WORD_LAST] = before_cut;
  const FlowArrays *parts[] = {flow_work_store(work, open->rows, words, open->count), NULL};
  words[FLOW_WORD_FIRST] = flow_build_with(builder, FLOW_OP_ADD, before_cut, 1);
  words[FLOW_WORD_LAST] = last;
  parts[1] = flow_work_select(work, open->rows, flow_build_binary(builder, FLOW_OP_LESS, before_cut, last), words,
                              open->count);
  return flow_work_concatenate(work, parts, G_N_ELEMENTS(parts));
}

static void shelve(FlowPanes *panes, FlowWorkspace *work) {
  FlowLedger *ledger = panes->ledger;
  flow_shelf_put(panes->shelf, work, slides(panes) ? cut_begun(ledger, work, ledger->open) : ledger->open);
  flow_work_keep(work, &ledger->open, flow_work_arrays(work, NULL, ledger->n_words));
}

/* Rows in */

FlowRef flow_panes_add(FlowPanes *panes, FlowWorkspace *work, gint64 rows, const FlowTimedRow *row) {
  FlowBuilder *builder = work->builder;
  FlowReduction reduction = describe_reducer(panes);
  /* An open row's tumbling window is its own, so the key need not read the watermark. */
  FlowRef first = slides(panes) ? row->first_open : row->first;
  feed(panes, work, &reduction, rows, (Entry){row->is_open, {row->run, first, row->last}, .lifted = &row->lifted});
  FlowRef is_between = flow_build_binary(builder, FLOW_OP_LESS, row->last, row->first);
  FlowRef is_on_time = flow_build_binary(builder, FLOW_OP_LESS_EQUAL, row->mark, row->last);
  FlowRef is_fine = flow_build_binary(builder, FLOW_OP_LOGICAL_OR, is_between, is_on_time);
  is_fine = flow_build_binary(builder, FLOW_OP_LOGICAL_AND, row->has_time, is_fine);
  return flow_build_binary(builder, FLOW_OP_LOGICAL_AND, row->lifted.kept,
                           flow_build_unary(builder, FLOW_OP_LOGICAL_NOT, is_fine));
}

gboolean flow_panes_expect_order(FlowPanes *panes, gint64 rows) {
  const FlowClock *clock = panes->ledger->clock;
  if (rows < LEAST_ORDERED_ROWS || !clock->time.is_set || clock->has_runs)
    return FALSE;
  if (panes->paused == 0)
    return TRUE;
  panes->paused--;
  return FALSE;
}

/* Rows that are not kept take part in the check of order, since that makes it a matter of neighbours alone. */
static Entry check_order(const FlowClock *clock, FlowWorkspace *work, const FlowView *lifted,
                         const FlowLiftedRow *row) {
  FlowBuilder *builder = work->builder;
  FlowRef place = flow_build_with(builder, FLOW_OP_SUBTRACT, flow_build_index(builder), 1);
  FlowLiftedRow previous = flow_aggregation_import(clock->aggregation, work, lifted, &place);
  FlowRef earlier = flow_time_read(&clock->time, builder, &previous).value;
  FlowTerm time = flow_clock_read(clock, builder, row);
  FlowRef is_ordered = flow_build_binary(builder, FLOW_OP_LESS_EQUAL, earlier, time.value);
  is_ordered = flow_build_binary(builder, FLOW_OP_LOGICAL_OR, is_ordered,
                                 flow_build_with(builder, FLOW_OP_EQUAL, flow_build_index(builder), 0));

  FlowRef first = flow_grid_first(&clock->grid, builder, time.value);
  FlowRef mark = flow_work_scalar(work, FLOW_TYPE_U64, (FlowScalar){.u = clock->frontier.mark});
  FlowRef is_good = flow_build_binary(builder, FLOW_OP_LESS_EQUAL, mark, first);
  is_good = flow_build_binary(builder, FLOW_OP_LOGICAL_AND, is_good, time.valid);
  is_good = flow_build_binary(builder, FLOW_OP_LOGICAL_AND, is_good, is_ordered);
  FlowRef disorder = flow_build_u64(builder, DISORDER);
  Entry entry = {.lifted = row};
  entry.kept = flow_build_binary(builder, FLOW_OP_LOGICAL_OR, row->kept,
                                 flow_build_unary(builder, FLOW_OP_LOGICAL_NOT, is_ordered));
  entry.head[FLOW_WORD_FIRST] = flow_build_if(builder, is_good, first, disorder);
  entry.head[FLOW_WORD_LAST] = flow_grid_last(&clock->grid, builder, time.value);
  entry.greatest = flow_build_if(builder, is_good, flow_grid_mark(&clock->grid, builder, time.value), disorder);
  return entry;
}

gboolean flow_panes_add_ordered(FlowPanes *panes, FlowWorkspace *work, const FlowView *lifted) {
  FlowClock *clock = panes->ledger->clock;
  flow_panes_settle(panes, work);
  work->stream = panes->ledger->device;

  /* With no lateness a row's mark is its first window, which is in the key. Else a fold finds the greatest, which
   * changes so seldom that it costs no atomic operation. */
  FlowReduction reduction = describe_reducer(panes);
  g_autofree FlowFold *folds = g_new(FlowFold, reduction.n_folds + 1);
  for (guint fold = 0; fold <= reduction.n_folds; fold++)
    folds[fold] = fold < reduction.n_folds ? reduction.folds[fold] : FLOW_FOLD_MAXIMUM;
  gboolean has_lateness = clock->grid.lateness.u != 0;
  reduction = (FlowReduction){reduction.n_key_words, reduction.n_folds + has_lateness, folds};

  FlowLiftedRow row = flow_aggregation_import(clock->aggregation, work, lifted, NULL);
  feed(panes, work, &reduction, lifted->rows, check_order(clock, work, lifted, &row));
  const FlowArrays *records = finish(panes, work, &reduction);
  if (records->rows == 0)
    return TRUE;
  FlowRef marks = flow_work_column(work, &records->at[has_lateness ? records->count - 1 : 0]);
  guint64 mark = *flow_work_maxima(work, records->rows, &marks, 1);
  gboolean has_paid = mark != DISORDER && records->rows <= lifted->rows / LEAST_ROWS_FOR_A_PANE;
  panes->paused = panes->pause = has_paid ? 0 : MIN(2 * panes->pause + 1, LONGEST_PAUSE);
  if (mark == DISORDER)
    return FALSE;
  mark = flow_senders_reach(clock->senders, mark);
  clock->frontier.mark = MAX(clock->frontier.mark, mark);
  enter(panes, work, records);
  limit_repeats(panes, work);
  return TRUE;
}

/* Windows out */

/* The panes that have windows from the target on, with only those. They stay in the order of their first. */
static FlowArrays *trim(FlowWorkspace *work, const FlowArrays *open, FlowFrontier target) {
  FlowBuilder *builder = work->builder;
  FlowRef *words = flow_work_read(work, open, NULL);
  FlowRef is_begun = flow_frontier_has_passed(target, work, words[FLOW_WORD_RUN], words[FLOW_WORD_FIRST]);
  FlowRef is_done = flow_frontier_has_passed(target, work, words[FLOW_WORD_RUN], words[FLOW_WORD_LAST]);
  FlowRef mark = flow_work_scalar(work, FLOW_TYPE_U64, (FlowScalar){.u = target.mark});
  words[FLOW_WORD_FIRST] = flow_build_if(builder, is_begun, mark, words[FLOW_WORD_FIRST]);
  return flow_work_select(work, open->rows, flow_build_unary(builder, FLOW_OP_LOGICAL_NOT, is_done), words,
                          open->count);
}

FlowArrays *flow_panes_close(FlowPanes *panes, FlowWorkspace *work) {
  FlowLedger *ledger = panes->ledger;
  FlowFrontier target = ledger->clock->frontier;
  flow_panes_settle(panes, work);
  take_back(panes, work, flow_shelf_take_before(panes->shelf, work, target));
  merge(panes, work);
  const FlowArrays *open = flow_ledger_place(ledger, work, ledger->open, ledger->open->rows);
  FlowArrays *closed =
      slides(panes) ? flow_spread_panes(ledger, work, open, &target) : flow_table_before(work, open, target);
  open = flow_ledger_place(ledger, work, open, open->rows); /* spreading may have switched the stream */
  flow_work_keep(work, &ledger->open,
                 slides(panes) ? trim(work, open, target)
                               : flow_work_slice(work, open, closed->rows, open->rows - closed->rows));
  ledger->closed = target;
  if (!flow_frontier_precedes(target, ledger->clock->frontier) &&
      flow_shelf_is_wanted(panes->shelf, ledger->open->rows, panes->rows - panes->rows_at_closing + closed->rows))
    shelve(panes, work);
  panes->rows_at_closing = panes->rows;
  panes->merged_rows = ledger->open->rows;
  return closed;
}
