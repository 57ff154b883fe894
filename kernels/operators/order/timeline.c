#include "kernels/operators/order/timeline.h"

#include "common/types/error.h"

static const FlowReduction *reduction_of(const FlowTimeline *timeline) {
  static const FlowFold folds[] = {FLOW_FOLD_ADD, FLOW_FOLD_MAXIMUM};
  static const FlowReduction reductions[] = {{0, 1, &folds[0]}, {0, 1, &folds[1]}};
  return &reductions[timeline->time.is_set ? 1 : 0];
}

static gboolean is_float(const FlowTimeline *timeline) {
  return flow_type_is_float(timeline->time.type);
}

static FlowRef as_position(FlowBuilder *builder, FlowRef time) {
  return flow_build_order(builder, flow_build_one_zero(builder, time));
}

static FlowRef as_time(const FlowTimeline *timeline, FlowBuilder *builder, FlowRef position) {
  return flow_build_from_order(builder, flow_time_working_type(&timeline->time), position);
}

void flow_timeline_clear(FlowTimeline *timeline) {
  flow_time_clear(&timeline->time);
  flow_carry_clear(&timeline->carry);
}

FlowRef flow_timeline_bucket(const FlowTimeline *timeline, FlowWorkspace *work, FlowRef position) {
  FlowBuilder *builder = work->builder;
  if (!is_float(timeline))
    return flow_build_binary(builder, FLOW_OP_FLOOR_DIVIDE, position, flow_build_u64(builder, timeline->bucket.u));
  return as_position(builder, flow_build_binary(builder, FLOW_OP_FLOOR_DIVIDE, as_time(timeline, builder, position),
                                                flow_build_f64(builder, timeline->bucket.f64)));
}

/* The least position above the exact a - b. Buckets are exact, so a rounded edge would disagree with them. */
static FlowRef find_after_difference(FlowBuilder *builder, FlowRef a, FlowRef b) {
  FlowRef edge = flow_build_binary(builder, FLOW_OP_SUBTRACT, a, b);
  /* Knuth's two-sum: the exact difference is the edge plus `of_a` less `of_b`. */
  FlowRef taken = flow_build_binary(builder, FLOW_OP_SUBTRACT, a, edge);
  FlowRef of_a = flow_build_binary(builder, FLOW_OP_SUBTRACT, a, flow_build_binary(builder, FLOW_OP_ADD, edge, taken));
  FlowRef of_b = flow_build_binary(builder, FLOW_OP_SUBTRACT, b, taken);
  FlowRef position = as_position(builder, edge);
  return flow_build_if(builder, flow_build_binary(builder, FLOW_OP_LESS, of_a, of_b), position,
                       flow_build_with(builder, FLOW_OP_ADD, position, 1));
}

FlowRef flow_timeline_earliest(const FlowTimeline *timeline, FlowWorkspace *work, FlowRef position) {
  FlowBuilder *builder = work->builder;
  if (!is_float(timeline)) {
    gint64 back = timeline->reach.i - 1;
    return flow_build_with(builder, FLOW_OP_SUBTRACT, flow_build_with(builder, FLOW_OP_MAXIMUM, position, back), back);
  }
  return find_after_difference(builder, as_time(timeline, builder, position),
                               flow_build_f64(builder, timeline->reach.f64));
}

/* A float is not valid either if it is so large that buckets cannot be told apart. */
static FlowTerm read_time(const FlowTimeline *timeline, FlowBuilder *builder, const FlowLiftedRow *row) {
  FlowTerm time = flow_time_read(&timeline->time, builder, row);
  if (is_float(timeline)) {
    FlowRef is_fine = flow_build_binary(builder, FLOW_OP_LESS, flow_build_unary(builder, FLOW_OP_ABSOLUTE, time.value),
                                        flow_build_f64(builder, timeline->bucket.f64 * 0x1p51));
    time.valid = flow_build_binary(builder, FLOW_OP_LOGICAL_AND, time.valid, is_fine);
  }
  return time;
}

enum { FAULT_PLACE, FAULT_ROW, FAULT_TIME, FAULT_BEFORE, FAULT_IS_USABLE, FAULT_IS_KNOWN, N_FAULT_FIELDS };

static void report_fault(const FlowTimeline *timeline, FlowWorkspace *work, const FlowScalar *fault,
                         gboolean has_keys) {
  g_autofree char *time = flow_time_format(&timeline->time, fault[FAULT_TIME]);
  g_autofree char *before = flow_time_format(&timeline->time, fault[FAULT_BEFORE]);
  if (fault[FAULT_IS_USABLE].u)
    flow_fail(&work->error, FLOW_ERROR_DATA,
              "Time runs backwards at row %" G_GINT64_FORMAT " (counted from 0): %s comes after %s%s. Put the rows in "
              "order, or use flowwindow, which takes late rows.",
              fault[FAULT_ROW].i, time, before, has_keys ? " of the same key" : "");
  else
    flow_fail(&work->error, FLOW_ERROR_DATA,
              "The time of row %" G_GINT64_FORMAT " (counted from 0) is %s. Drop such rows with flowfilter.",
              fault[FAULT_ROW].i, fault[FAULT_IS_KNOWN].u ? "not finite, or too large" : "null");
}

/* `scanned` has each row's position, and the one before it. */
static void check_order(const FlowTimeline *timeline, FlowWorkspace *work, const FlowLineup *lineup,
                        const FlowLiftedRow *row, const FlowArrays *scanned) {
  FlowBuilder *builder = work->builder;
  const FlowRef *positions = flow_work_read(work, scanned, NULL);
  FlowTerm time = read_time(timeline, builder, row);
  FlowRef is_fault =
      flow_build_if(builder, time.valid, flow_build_binary(builder, FLOW_OP_LESS, positions[0], positions[1]),
                    flow_build_bool(builder, TRUE));
  if (flow_work_select(work, lineup->rows, is_fault, NULL, 0)->rows == 0)
    return;
  FlowRef place = lineup->order ? flow_work_column(work, lineup->order) : flow_build_index(builder);
  FlowRef fields[N_FAULT_FIELDS] = {flow_build_cast(builder, FLOW_TYPE_U64, place),
                                    row->row,
                                    time.value,
                                    as_time(timeline, builder, positions[1]),
                                    time.valid,
                                    flow_lifted_argument(row, timeline->time.argument).valid};
  const FlowArrays *faults = flow_work_select(work, lineup->rows, is_fault, fields, N_FAULT_FIELDS);
  const guint bits = g_bit_storage((gulong)lineup->rows);
  FlowScalar earliest;
  FlowScalar fault[N_FAULT_FIELDS];
  flow_work_fetch(work, flow_work_sort(work, faults->rows, flow_work_read(work, faults, NULL), &bits, 1), 0, &earliest);
  flow_work_fetch(work, faults, earliest.i, fault);
  if (!work->error)
    report_fault(timeline, work, fault, lineup->groups != NULL);
}

FlowMoments flow_timeline_advance(FlowTimeline *timeline, FlowWorkspace *work, const FlowLineup *lineup,
                                  const FlowLiftedRow *row) {
  FlowMoments moments = {timeline, lineup, .rows_before = timeline->rows};
  if (!timeline->time.is_set && !lineup->groups) {
    timeline->rows += lineup->rows;
    return moments;
  }
  FlowBuilder *builder = work->builder;
  FlowScanning scanning = flow_lineup_scanning(lineup, work, reduction_of(timeline), &timeline->carry);
  FlowRef word = timeline->time.is_set ? as_position(builder, read_time(timeline, builder, row).value)
                                       : flow_build_u64(builder, 1);
  scanning.words = &word;
  scanning.place = NULL;
  FlowRef outputs[] = {timeline->time.is_set ? word : flow_work_state(work, 0), flow_work_prior_state(work, 0)};
  const FlowArrays *scanned = flow_work_scan(work, &scanning, outputs, timeline->time.is_set ? 2 : 1);
  if (timeline->time.is_set)
    check_order(timeline, work, lineup, row, scanned);
  moments.positions = scanned->at;
  return moments;
}

FlowRef flow_moments_position(const FlowMoments *moments, FlowWorkspace *work, const FlowRef *index) {
  FlowBuilder *builder = work->builder;
  if (moments->positions)
    return index ? flow_work_gather(work, moments->positions, *index) : flow_work_column(work, moments->positions);
  FlowRef count = flow_build_binary(builder, FLOW_OP_ADD, index ? *index : flow_build_index(builder),
                                    flow_work_i64(work, moments->rows_before + 1));
  return flow_build_cast(builder, FLOW_TYPE_U64, count);
}

FlowRef flow_moments_reach(const FlowMoments *moments, FlowWorkspace *work, FlowRef group, FlowRef position) {
  const FlowTimeline *timeline = moments->timeline;
  FlowTerm lane = flow_lineup_lane(moments->lineup, work, group);
  FlowRef latest = flow_work_read_carry(work, &timeline->carry, reduction_of(timeline), lane.value)[0];
  FlowRef is_near =
      flow_build_binary(work->builder, FLOW_OP_LESS_EQUAL, flow_timeline_earliest(timeline, work, latest), position);
  return flow_build_binary(work->builder, FLOW_OP_LOGICAL_AND, lane.valid, is_near);
}
