/* A value's tags are its run or else the words of its key, then the number of its first window, and for sliding windows
 * that of its last. For a session the number is any instant that it covers. */
#include "kernels/operators/windows/values.h"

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

FlowSamples *flow_window_values_new(const FlowClock *clock) {
  return flow_samples_new(clock->aggregation, count_group_tags(clock) + (slides(clock) ? 2 : 1));
}

/* The first instant seldom changes, so a value that comes again has the same tags. */
static FlowRef find_session(const FlowLedger *ledger, FlowWorkspace *work, const FlowTimedRow *row) {
  const FlowArrays *open = flow_ledger_place_on_device(ledger, work, ledger->open);
  FlowTerm place = flow_ledger_find(ledger, work, open, row->run, row->lifted.words, row->first_open);
  return flow_work_gather(work, &open->at[FLOW_WORD_FIRST], place.value);
}

void flow_window_values_add(FlowSamples *samples, const FlowLedger *ledger, FlowWorkspace *work, gint64 rows,
                            const FlowTimedRow *row, FlowRef is_late) {
  const FlowClock *clock = ledger->clock;
  FlowRef kept = row->is_open;
  FlowRef numbers[] = {row->first_open, row->last};
  if (clock->grid.kind == FLOW_WINDOWS_SESSIONS) {
    FlowRef is_on_time = flow_build_unary(work->builder, FLOW_OP_LOGICAL_NOT, is_late);
    kept = flow_build_binary(work->builder, FLOW_OP_LOGICAL_AND, row->lifted.kept, is_on_time);
    numbers[0] = find_session(ledger, work, row);
  }
  const FlowRef *group = clock->has_runs ? &row->run : row->lifted.words;
  const FlowRef *tags = flow_work_join(work, group, count_group_tags(clock), numbers, G_N_ELEMENTS(numbers));
  flow_samples_add(samples, work, rows, kept, tags, &row->lifted);
}

static FlowMembership place_value(gpointer data, FlowWorkspace *work, const FlowRef *tags) {
  const Closing *closing = data;
  const FlowLedger *ledger = closing->ledger;
  const FlowClock *clock = ledger->clock;
  FlowRef run = clock->has_runs ? tags[0] : flow_build_u64(work->builder, 0);
  FlowRef first = tags[count_group_tags(clock)];
  if (clock->grid.kind == FLOW_WINDOWS_SESSIONS) {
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

/* The windows of one key, or of one run, are in the order of their keys already. */
FlowArrays *flow_window_values_complete(FlowSamples *samples, const FlowLedger *ledger, FlowWorkspace *work,
                                        const FlowArrays *closed) {
  guint n_words = ledger->n_words;
  const FlowArrays *by_key = closed;
  gboolean has_keys = !ledger->clock->has_runs && ledger->reduction->n_key_words > 0;
  if (has_keys) {
    by_key = flow_ledger_place(ledger, work, closed, closed->rows);
    by_key = flow_work_store(work, by_key->rows, flow_ledger_sort_by_key(ledger, work, by_key), n_words);
  }
  Closing closing = {ledger, flow_ledger_place_on_device(ledger, work, by_key)};
  FlowEndedGroups ended = {closed->rows, place_value, &closing, slides(ledger->clock),
                           ledger->clock->grid.kind != FLOW_WINDOWS_TUMBLE};
  FlowArrays *complete = flow_samples_complete(samples, work, closing.closed, n_words, &ended);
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

gboolean flow_window_values_list(FlowSamples *samples, const FlowLedger *ledger, FlowWorkspace *work, guint word,
                                 GArray *held) {
  if (!ledger->clock->has_runs && word < ledger->reduction->n_key_words)
    flow_samples_list_tag(samples, work, word, held);
  return flow_samples_list_values(samples, work, word, held);
}
