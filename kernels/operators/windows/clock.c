#include "kernels/operators/windows/clock.h"

static FlowRef bind_word(FlowWorkspace *work, guint64 word) {
  return flow_work_scalar(work, FLOW_TYPE_U64, (FlowScalar){.u = word});
}

static FlowScalar value_of(const FlowBuilder *builder, FlowRef constant) {
  const FlowNode *node = flow_builder_node(builder, constant);
  g_assert(node->op == FLOW_OP_CONSTANT);
  return node->constant;
}

FlowRef flow_frontier_has_passed(FlowFrontier frontier, FlowWorkspace *work, FlowRef run, FlowRef number) {
  FlowBuilder *builder = work->builder;
  FlowRef present = bind_word(work, frontier.run);
  FlowRef is_below = flow_build_binary(builder, FLOW_OP_LESS, number, bind_word(work, frontier.mark));
  FlowRef is_over = flow_build_binary(builder, FLOW_OP_LESS, run, present);
  return flow_build_if(builder, flow_build_binary(builder, FLOW_OP_EQUAL, run, present), is_below, is_over);
}

FlowTerm flow_clock_read(const FlowClock *clock, FlowBuilder *builder, const FlowLiftedRow *row) {
  FlowTerm time = flow_time_read(&clock->time, builder, row);
  FlowRef is_held = flow_grid_holds(&clock->grid, builder, time.value);
  return (FlowTerm){time.value, flow_build_binary(builder, FLOW_OP_LOGICAL_AND, time.valid, is_held)};
}

/* The greatest mark so far or, with no time, the number of rows; in each run. */
static FlowReduction describe_scan(const FlowClock *clock) {
  static const FlowFold greatest = FLOW_FOLD_MAXIMUM;
  static const FlowFold total = FLOW_FOLD_ADD;
  return (FlowReduction){clock->has_runs ? flow_aggregation_reduction(clock->aggregation)->n_key_words : 0, 1,
                         clock->time.is_set ? &greatest : &total};
}

typedef struct {
  FlowRef state, run;
  FlowRef goes_on; /* the row is of the run that the last batch ended in */
  guint64 last_state, last_run;
} Scanned;

/* The state includes the row itself, whose own time closes none of its windows. */
static Scanned scan(FlowClock *clock, FlowWorkspace *work, gint64 rows, const FlowLiftedRow *row, FlowRef word) {
  FlowBuilder *builder = work->builder;
  FlowReduction reduction = describe_scan(clock);
  guint n_keys = reduction.n_key_words;
  FlowRef *words = flow_work_refs(work, n_keys + 1);
  memcpy(words, row->words, n_keys * sizeof *words);
  words[n_keys] = word;
  FlowScanning scanning = {FLOW_SCAN_ROWS, rows,  &reduction,
                           row->kept,      words, .carry = clock->has_runs ? &clock->carry : NULL};
  FlowRef outputs[] = {flow_work_state(work, n_keys), flow_work_state(work, n_keys + 1)};
  const FlowArrays *stored = flow_work_scan(work, &scanning, outputs, clock->has_runs ? 2 : 1);
  FlowScalar last[2] = {0};
  flow_work_fetch(work, stored, rows - 1, last);
  const FlowRef *read = flow_work_read(work, stored, NULL);
  if (!clock->has_runs)
    return (Scanned){read[0], flow_build_u64(builder, 0), flow_build_bool(builder, TRUE), last[0].u, 0};
  FlowRef goes_on = flow_build_binary(builder, FLOW_OP_EQUAL, read[1], bind_word(work, clock->frontier.run));
  return (Scanned){read[0], read[1], goes_on, last[0].u, last[1].u};
}

/* These two return the row's time. */

static FlowRef follow_time(FlowClock *clock, FlowWorkspace *work, gint64 rows, FlowTimedRow *row) {
  FlowBuilder *builder = work->builder;
  FlowRef zero = flow_build_u64(builder, 0);
  FlowTerm time = flow_clock_read(clock, builder, &row->lifted);
  FlowRef own = flow_build_if(builder, time.valid, flow_grid_mark(&clock->grid, builder, time.value), zero);
  Scanned scanned = scan(clock, work, rows, &row->lifted, own);
  FlowRef earlier = flow_build_if(builder, scanned.goes_on, bind_word(work, clock->frontier.mark), zero);
  row->has_time = time.valid;
  row->run = scanned.run;
  if (flow_senders_are_several(clock->senders))
    scanned.state = flow_build_binary(builder, FLOW_OP_MINIMUM, scanned.state,
                                      bind_word(work, flow_senders_ceiling(clock->senders)));
  row->mark = flow_build_binary(builder, FLOW_OP_MAXIMUM, scanned.state, earlier);
  FlowFrontier reached = {scanned.last_run, flow_senders_reach(clock->senders, scanned.last_state)};
  if (flow_frontier_precedes(clock->frontier, reached))
    clock->frontier = reached;
  return time.value;
}

static FlowRef count_rows(FlowClock *clock, FlowWorkspace *work, gint64 rows, FlowTimedRow *row) {
  FlowBuilder *builder = work->builder;
  FlowRef yes = flow_build_bool(builder, TRUE);
  FlowRef before = flow_build_index(builder);
  Scanned scanned = {.run = flow_build_u64(builder, 0), .goes_on = yes, .last_state = (guint64)rows};
  if (clock->has_runs || row->lifted.kept != yes) {
    scanned = scan(clock, work, rows, &row->lifted, flow_build_u64(builder, 1));
    before = flow_build_with(builder, FLOW_OP_SUBTRACT, flow_build_cast(builder, FLOW_TYPE_I64, scanned.state), 1);
  }
  FlowRef offset = flow_work_i64(work, clock->offset);
  offset = flow_build_if(builder, scanned.goes_on, offset, flow_build_i64(builder, 0));
  row->has_time = yes;
  row->run = scanned.run;
  row->mark = flow_build_u64(builder, 0);

  if (scanned.last_run != clock->frontier.run)
    clock->offset = 0;
  clock->count = clock->offset + (gint64)scanned.last_state;
  if (!clock->has_runs)
    clock->offset = clock->count;
  /* The next row's time is known already, so a window closes with its last row. */
  FlowRef mark = flow_grid_mark(&clock->grid, builder, flow_build_i64(builder, clock->count));
  clock->frontier = (FlowFrontier){scanned.last_run, value_of(builder, mark).u};
  return flow_build_binary(builder, FLOW_OP_ADD, before, offset);
}

FlowTimedRow flow_clock_advance(FlowClock *clock, FlowWorkspace *work, const FlowView *lifted) {
  FlowBuilder *builder = work->builder;
  FlowTimedRow row = {.lifted = flow_aggregation_import(clock->aggregation, work, lifted, NULL)};
  FlowRef time = (clock->time.is_set ? follow_time : count_rows)(clock, work, lifted->rows, &row);
  row.first_open = row.first = flow_grid_first(&clock->grid, builder, time);
  row.last = flow_grid_last(&clock->grid, builder, time);
  row.is_open = flow_build_binary(builder, FLOW_OP_LOGICAL_AND, row.lifted.kept, row.has_time);
  if (clock->time.is_set)
    row.first_open = flow_build_binary(builder, FLOW_OP_MAXIMUM, row.first, row.mark);
  FlowRef has_some = flow_build_binary(builder, FLOW_OP_LESS_EQUAL, row.first_open, row.last);
  row.is_open = flow_build_binary(builder, FLOW_OP_LOGICAL_AND, row.is_open, has_some);
  return row;
}

void flow_clock_close(FlowClock *clock, FlowBuilder *builder, guint64 number) {
  clock->frontier.mark = MAX(clock->frontier.mark, number + 1);
  if (clock->time.is_set)
    return;
  gint64 end = value_of(builder, flow_grid_end(&clock->grid, builder, flow_build_u64(builder, number))).i;
  gint64 skipped = MAX(end - clock->count, 0);
  clock->count += skipped;
  clock->offset += skipped;
}

void flow_clock_list(FlowClock *clock, guint word, GArray *held) {
  FlowReduction reduction = describe_scan(clock);
  if (word < reduction.n_key_words)
    g_array_append_vals(held, &(FlowHeldWords){flow_carry_word(&clock->carry, &reduction, word), &clock->carry.storage},
                        1);
}

void flow_clock_clear(FlowClock *clock) {
  flow_time_clear(&clock->time);
  flow_carry_clear(&clock->carry);
}
