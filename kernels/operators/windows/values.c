/* A value's tags are its run or else the words of its key, then the number of its first window, and for sliding windows
 * that of its last. For a session the number is any instant that it covers. */
#include "kernels/operators/windows/values.h"

#include "kernels/operators/statistics/samples.h"
#include "kernels/operators/windows/shelf.h"

struct FlowWindowValues {
  const FlowLedger *ledger;
  FlowSamples *samples;
  gint64 new_rows;     /* since windows last closed */
  FlowShelf shelves[]; /* one for each sample. A record is a head, a key and a value. */
};

typedef struct {
  const FlowLedger *ledger;
  const FlowArrays *closed; /* sorted by key */
} Closing;

static guint count_group_tags(const FlowClock *clock) {
  return clock->has_runs ? 1 : flow_aggregation_reduction(clock->aggregation)->n_key_words;
}

static gboolean slides(const FlowClock *clock) {
  return clock->grid.kind == FLOW_WINDOWS_SLIDE;
}

static gboolean has_sessions(const FlowClock *clock) {
  return clock->grid.kind == FLOW_WINDOWS_SESSIONS;
}

FlowWindowValues *flow_window_values_new(const FlowLedger *ledger) {
  const FlowClock *clock = ledger->clock;
  FlowSamples *samples = flow_samples_new(clock->aggregation, count_group_tags(clock) + (slides(clock) ? 2 : 1));
  if (!samples)
    return NULL;
  FlowWindowValues *values = g_malloc0(sizeof *values + flow_samples_count(samples) * sizeof(FlowShelf));
  values->ledger = ledger;
  values->samples = samples;
  guint n_words = FLOW_HEAD_WORDS + flow_ledger_count_key_words(ledger) + 1;
  for (guint i = 0; i < flow_samples_count(samples); i++)
    values->shelves[i] = (FlowShelf){ledger,
                                     has_sessions(clock) ? FLOW_SHELF_BY_KEY : FLOW_SHELF_BY_FIRST,
                                     n_words,
                                     {.n_key_words = flow_samples_are_distinct(samples, i) ? n_words : 0},
                                     .is_for_scans = TRUE};
  return values;
}

void flow_window_values_free(FlowWindowValues *values) {
  for (guint i = 0; i < flow_samples_count(values->samples); i++)
    flow_shelf_clear(&values->shelves[i]);
  flow_samples_free(values->samples);
  g_free(values);
}

/* The shelves */

static void shelve(FlowWindowValues *values, FlowWorkspace *outer, guint sample) {
  const FlowClock *clock = values->ledger->clock;
  FlowShelf *shelf = &values->shelves[sample];
  FlowWorkspace *work = flow_work_begin_part(outer);
  const FlowArrays *held = flow_samples_take_out(values->samples, work, sample);
  const FlowRef *read = flow_work_read(work, held, NULL);
  const FlowRef *tags = read + 1;
  FlowRef *words = flow_work_refs(work, shelf->n_words);
  words[FLOW_WORD_RUN] = clock->has_runs ? tags[0] : flow_build_u64(work->builder, 0);
  words[FLOW_WORD_FIRST] = tags[count_group_tags(clock)];
  words[FLOW_WORD_LAST] = read[held->count - 1];
  memcpy(words + FLOW_HEAD_WORDS, tags, flow_ledger_count_key_words(values->ledger) * sizeof *words);
  words[shelf->n_words - 1] = read[0];
  flow_shelf_put(shelf, work, flow_work_store(work, held->rows, words, shelf->n_words));
  flow_work_end_part(outer, work, NULL);
}

static void take_back(FlowWindowValues *values, FlowWorkspace *work, guint sample, const FlowArrays *taken) {
  if (taken->rows == 0)
    return;
  const FlowClock *clock = values->ledger->clock;
  taken = flow_ledger_place_on_device(values->ledger, work, taken);
  const FlowRef *words = flow_work_read(work, taken, NULL);
  const FlowRef *group = &words[clock->has_runs ? FLOW_WORD_RUN : FLOW_HEAD_WORDS];
  const FlowRef *tags = flow_work_join(work, group, count_group_tags(clock), &words[FLOW_WORD_FIRST], 2);
  flow_samples_put_back(values->samples, work, sample, taken->rows, words[taken->count - 1], tags);
}

/* `closed` is on the workspace's stream. */
static void take_due(FlowWindowValues *values, FlowWorkspace *outer, guint sample, const FlowArrays *closed) {
  FlowShelf *shelf = &values->shelves[sample];
  if (flow_shelf_is_empty(shelf))
    return;
  FlowWorkspace *work = flow_work_begin_part(outer);
  const FlowRef *words = flow_work_read(work, closed, NULL);
  take_back(values, work, sample,
            has_sessions(values->ledger->clock)
                ? flow_shelf_take_touching(shelf, work, closed->rows, flow_build_bool(work->builder, TRUE), words,
                                           words + FLOW_HEAD_WORDS)
                : flow_shelf_take_before(shelf, work, values->ledger->closed));
  flow_work_end_part(outer, work, NULL);
}

/* Rows in */

/* The first instant seldom changes, so a value that comes again has the same tags. */
static FlowRef find_session(const FlowLedger *ledger, FlowWorkspace *work, const FlowTimedRow *row) {
  const FlowArrays *open = flow_ledger_place_on_device(ledger, work, ledger->open);
  FlowTerm place = flow_ledger_find(ledger, work, open, row->run, row->lifted.words, row->first_open);
  return flow_work_gather(work, &open->at[FLOW_WORD_FIRST], place.value);
}

void flow_window_values_add(FlowWindowValues *values, FlowWorkspace *work, gint64 rows, const FlowTimedRow *row,
                            FlowRef is_late) {
  const FlowClock *clock = values->ledger->clock;
  FlowRef kept = row->is_open;
  FlowRef numbers[] = {row->first_open, row->last};
  if (has_sessions(clock)) {
    FlowRef is_on_time = flow_build_unary(work->builder, FLOW_OP_LOGICAL_NOT, is_late);
    kept = flow_build_binary(work->builder, FLOW_OP_LOGICAL_AND, row->lifted.kept, is_on_time);
    numbers[0] = find_session(values->ledger, work, row);
  }
  const FlowRef *group = clock->has_runs ? &row->run : row->lifted.words;
  const FlowRef *tags = flow_work_join(work, group, count_group_tags(clock), numbers, G_N_ELEMENTS(numbers));
  flow_samples_add(values->samples, work, rows, kept, tags, &row->lifted);
  values->new_rows += rows;
}

/* Windows out */

static FlowMembership place_value(gpointer data, FlowWorkspace *work, const FlowRef *tags) {
  const Closing *closing = data;
  const FlowLedger *ledger = closing->ledger;
  const FlowClock *clock = ledger->clock;
  FlowRef run = clock->has_runs ? tags[0] : flow_build_u64(work->builder, 0);
  FlowRef first = tags[count_group_tags(clock)];
  if (has_sessions(clock)) {
    FlowTerm place = flow_ledger_find(ledger, work, closing->closed, run, tags, first);
    return (FlowMembership){
        place.valid, {place.value, place.value}, flow_build_unary(work->builder, FLOW_OP_LOGICAL_NOT, place.valid)};
  }
  FlowRef last = slides(clock) ? tags[count_group_tags(clock) + 1] : first;
  FlowRef is_due = flow_frontier_has_passed(ledger->closed, work, run, first);
  FlowRef is_spent = flow_frontier_has_passed(ledger->closed, work, run, last);
  FlowBounds groups = flow_ledger_find_all(ledger, work, closing->closed, run, tags, first, last);
  return (FlowMembership){is_due, groups, flow_build_unary(work->builder, FLOW_OP_LOGICAL_NOT, is_spent)};
}

/* `closed` is sorted by key, and on the device. */
static FlowArrays *complete_by_key(FlowWindowValues *values, FlowWorkspace *work, const FlowArrays *closed) {
  const FlowLedger *ledger = values->ledger;
  guint count = flow_samples_count(values->samples);
  for (guint i = 0; i < count; i++)
    take_due(values, work, i, closed);
  Closing closing = {ledger, closed};
  FlowEndedGroups ended = {closed->rows, place_value, &closing, slides(ledger->clock),
                           ledger->clock->grid.kind != FLOW_WINDOWS_TUMBLE};
  FlowArrays *complete = flow_samples_complete(values->samples, work, closed, ledger->n_words, &ended);
  for (guint i = 0; i < count; i++)
    if (flow_shelf_is_wanted(&values->shelves[i], flow_samples_count_values(values->samples, i),
                             values->new_rows + closed->rows))
      shelve(values, work, i);
  values->new_rows = 0;
  return complete;
}

/* The windows of one key, or of one run, are in the order of their keys already. */
FlowArrays *flow_window_values_complete(FlowWindowValues *values, FlowWorkspace *work, const FlowArrays *closed) {
  const FlowLedger *ledger = values->ledger;
  const FlowArrays *by_key = closed;
  gboolean has_keys = flow_ledger_count_key_words(ledger) > 0;
  if (has_keys) {
    by_key = flow_ledger_place(ledger, work, closed, closed->rows);
    by_key = flow_work_store(work, by_key->rows, flow_ledger_sort_by_key(ledger, work, by_key), ledger->n_words);
  }
  FlowArrays *complete = complete_by_key(values, work, flow_ledger_place_on_device(ledger, work, by_key));
  if (!has_keys)
    return complete;

  closed = flow_ledger_place_on_device(ledger, work, closed);
  FlowWorkspace *part = flow_work_begin_part(work);
  const FlowRef *words = flow_work_read(part, closed, NULL);
  FlowTerm place =
      flow_ledger_find(ledger, part, complete, words[FLOW_WORD_RUN], words + FLOW_HEAD_WORDS, words[FLOW_WORD_LAST]);
  const FlowRef *found = flow_work_read(part, complete, &place.value);
  return flow_work_end_part(work, part, flow_work_store(part, closed->rows, found, complete->count));
}

gboolean flow_window_values_list(FlowWindowValues *values, FlowWorkspace *work, guint word, GArray *held) {
  FlowSamples *samples = values->samples;
  for (guint i = 0; i < flow_samples_count(samples); i++)
    take_back(values, work, i, flow_shelf_take_all(&values->shelves[i], work));
  if (word < flow_ledger_count_key_words(values->ledger))
    flow_samples_list_tag(samples, work, word, held);
  return flow_samples_list_values(samples, work, word, held);
}
