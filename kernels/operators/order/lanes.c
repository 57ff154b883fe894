#include "kernels/operators/order/lanes.h"

#include "kernels/operators/aggregation.h"

enum { MOST_ROWS = 1 << 26, MOST_SORTED_ROWS = 1 << 24 };

struct FlowLanes {
  FlowAggregation *keys;
  gboolean has_runs;
  FlowCarry last_run;
  FlowNumberer *numberer;
  /* If the numberer's numbers depend on timing: for each, the key's place in the order in which the keys came. The
   * lineup must be the same every time, or floats would be rounded differently. */
  FlowArrays *ranks;
};

FlowLanes *flow_lanes_new(FlowSchema *input, const char *by, gboolean runs, FlowParameters *parameters,
                          GError **error) {
  g_autoptr(GPtrArray) items = flow_parse_optional_items(by, error);
  FlowAggregation *keys = items ? flow_aggregation_new(input, items, parameters, error) : NULL;
  if (!keys)
    return NULL;
  flow_aggregation_seal(keys, runs ? FLOW_RECORDS_DROP_KEYS : FLOW_RECORDS_KEEP_KEYS);
  FlowLanes *lanes = g_new(FlowLanes, 1);
  *lanes = (FlowLanes){keys, .has_runs = runs};
  return lanes;
}

void flow_lanes_free(FlowLanes *lanes) {
  flow_numberer_clear(&lanes->numberer);
  g_clear_pointer(&lanes->ranks, flow_arrays_free);
  flow_carry_clear(&lanes->last_run);
  flow_aggregation_free(lanes->keys);
  g_free(lanes);
}

gboolean flow_lanes_have_keys(const FlowLanes *lanes) {
  return flow_aggregation_count_keys(lanes->keys) > 0;
}

gint64 flow_lanes_most_rows(const FlowLanes *lanes) {
  return flow_lanes_have_keys(lanes) ? MOST_SORTED_ROWS : MOST_ROWS;
}

gboolean flow_lanes_take_input(FlowLanes *lanes, FlowLanes *other) {
  return flow_aggregation_take_input(lanes->keys, other->keys);
}

static gboolean list_words(gpointer data, guint word, GArray *held, G_GNUC_UNUSED GError **error) {
  FlowLanes *lanes = data;
  flow_keeper_hold_carry(held, &lanes->last_run, flow_aggregation_reduction(lanes->keys), word);
  return TRUE;
}

static void find_runs(FlowLanes *lanes, FlowWorkspace *work, const FlowLiftedRow *row, FlowLineup *lineup) {
  const FlowReduction *reduction = flow_aggregation_reduction(lanes->keys);
  FlowRef run = flow_work_state(work, reduction->n_key_words);
  FlowRef before = flow_work_prior_state(work, reduction->n_key_words);
  FlowRef outputs[] = {run, flow_build_binary(work->builder, FLOW_OP_NOT_EQUAL, run, before)};
  FlowScanning scanning = {FLOW_SCAN_ROWS, lineup->rows, reduction, row->kept, row->words, .carry = &lanes->last_run};
  const FlowArrays *found = flow_work_scan(work, &scanning, outputs, G_N_ELEMENTS(outputs));
  lineup->groups = &found->at[0];
  lineup->opens = &found->at[1];
}

static void rank_new_keys(FlowLanes *lanes, FlowWorkspace *work) {
  FlowBuilder *builder = work->builder;
  gint64 known = lanes->ranks ? lanes->ranks->rows : 0;
  gint64 count = lanes->numberer->count - known;
  if (count == 0 || work->error)
    return;
  FlowRef first = flow_work_i64(work, known);
  FlowRef earliness = flow_work_gather(work, &(FlowArray){FLOW_TYPE_U64, lanes->numberer->earliness},
                                       flow_build_binary(builder, FLOW_OP_ADD, flow_build_index(builder), first));
  FlowRef position = flow_build_unary(builder, FLOW_OP_BIT_NOT, earliness);
  const guint bits = g_bit_storage(MOST_SORTED_ROWS);
  FlowRef number = flow_work_column(work, flow_work_sort(work, count, &position, &bits, 1)->at);
  number = flow_build_cast(builder, FLOW_TYPE_U64, number);
  FlowRef rank = flow_work_column(work, flow_work_sort(work, count, &number, &bits, 1)->at);
  rank = flow_build_with(builder, FLOW_OP_ADD, flow_build_binary(builder, FLOW_OP_ADD, rank, first), 1);
  rank = flow_build_cast(builder, FLOW_TYPE_U32, rank);
  const FlowArrays *parts[] = {lanes->ranks, flow_work_store(work, count, &rank, 1)};
  flow_work_keep(work, &lanes->ranks, lanes->ranks ? flow_work_concatenate(work, parts, 2) : parts[1]);
}

/* Each row's key's rank, from 1; 0 if the row is dropped. */
static FlowArrays *number_rows(FlowLanes *lanes, FlowWorkspace *work, const FlowView *lifted) {
  const FlowDeviceClass *backend = flow_stream_backend(work->stream);
  guint n_words = flow_aggregation_reduction(lanes->keys)->n_key_words;
  if (!lanes->numberer)
    lanes->numberer = backend->numberer_new(work->stream, n_words);
  g_auto(FlowView) keys = {0};
  flow_work_view(work, lifted->rows, flow_work_import(work, lifted, NULL), FLOW_ROOT_KEY(n_words), &keys);
  FlowStorage *storage = backend->numberer_add(lanes->numberer, &keys, &work->error);
  FlowArrays *numbers = flow_work_arrays(work, NULL, 1);
  numbers->at->type = FLOW_TYPE_U32;
  numbers->rows = storage ? lifted->rows : 0;
  flow_arrays_fill(numbers, 0, storage);
  if (lanes->numberer->earliness.storage)
    rank_new_keys(lanes, work);
  if (!lanes->ranks)
    return numbers;
  FlowRef number = flow_build_cast(work->builder, FLOW_TYPE_I64, flow_work_column(work, numbers->at));
  FlowRef rank = flow_work_gather(work, lanes->ranks->at, flow_build_with(work->builder, FLOW_OP_SUBTRACT, number, 1));
  return flow_work_store(work, lifted->rows, &rank, 1);
}

static void sort_by_key(FlowLanes *lanes, FlowWorkspace *work, const FlowView *lifted, FlowLineup *lineup) {
  const FlowArray *ranks = number_rows(lanes, work, lifted)->at;
  FlowRef rank = flow_build_cast(work->builder, FLOW_TYPE_U64, flow_work_column(work, ranks));
  lineup->n_lanes = lanes->numberer->count;
  const guint bits = g_bit_storage((gulong)lineup->n_lanes);
  lineup->order = flow_work_sort(work, lineup->rows, &rank, &bits, 1)->at;
  FlowRef sorted = flow_work_gather(work, ranks, flow_work_column(work, lineup->order));
  lineup->groups = flow_work_store(work, lineup->rows, &sorted, 1)->at;
}

FlowLineup flow_lanes_line_up(FlowLanes *lanes, FlowWorkspace *work, const FlowBatch *batch) {
  FlowLineup lineup = {.rows = batch->view.rows};
  g_auto(FlowView) lifted = {0};
  FlowKeeper keeper = {work->stream, .list = list_words, .data = lanes};
  if (!flow_lanes_have_keys(lanes) || work->error ||
      !flow_aggregation_lift(lanes->keys, batch, &keeper, &lifted, &work->error))
    return lineup;
  if (lanes->has_runs) {
    FlowLiftedRow row = flow_aggregation_import(lanes->keys, work, &lifted, NULL);
    find_runs(lanes, work, &row, &lineup);
  } else {
    sort_by_key(lanes, work, &lifted, &lineup);
  }
  return lineup;
}

static FlowRef read_at(FlowWorkspace *work, const FlowArray *array, const FlowRef *index) {
  return index ? flow_work_gather(work, array, *index) : flow_work_column(work, array);
}

const FlowRef *flow_lineup_position(const FlowLineup *lineup, FlowWorkspace *work, const FlowRef *index) {
  if (!lineup->order)
    return index;
  FlowRef *position = flow_work_refs(work, 1);
  *position = read_at(work, lineup->order, index);
  return position;
}

FlowRef flow_lineup_group(const FlowLineup *lineup, FlowWorkspace *work, const FlowRef *index) {
  return lineup->groups ? flow_build_cast(work->builder, FLOW_TYPE_U64, read_at(work, lineup->groups, index))
                        : flow_build_u64(work->builder, 0);
}

FlowTerm flow_lineup_lane(const FlowLineup *lineup, FlowWorkspace *work, FlowRef group) {
  FlowBuilder *builder = work->builder;
  FlowTerm lane = {flow_build_i64(builder, 0), flow_build_bool(builder, TRUE)};
  if (lineup->order)
    lane.value = flow_build_with(builder, FLOW_OP_SUBTRACT, flow_build_cast(builder, FLOW_TYPE_I64, group), 1);
  if (lineup->opens) {
    FlowRef last = flow_work_i64(work, lineup->rows - 1);
    lane.valid = flow_build_binary(builder, FLOW_OP_EQUAL, group, flow_lineup_group(lineup, work, &last));
  }
  return lane;
}

static FlowRef is_beside_another(const FlowLineup *lineup, FlowWorkspace *work, FlowRef group, gint64 side) {
  FlowRef neighbour = flow_build_with(work->builder, FLOW_OP_ADD, flow_build_index(work->builder), side);
  return flow_build_binary(work->builder, FLOW_OP_NOT_EQUAL, group, flow_lineup_group(lineup, work, &neighbour));
}

/* Beyond the ends the group reads as 0, which is that of dropped rows, whose lane is -1. */
static FlowWalks find_walks(const FlowLineup *lineup, FlowWorkspace *work) {
  FlowBuilder *builder = work->builder;
  FlowRef index = flow_build_index(builder);
  FlowRef none = flow_build_i64(builder, -1);
  FlowRef group = flow_lineup_group(lineup, work, NULL);
  FlowRef lane = flow_lineup_lane(lineup, work, group).value;
  FlowRef opens = lineup->opens ? flow_work_column(work, lineup->opens) : is_beside_another(lineup, work, group, -1);
  FlowRef keeps = lineup->opens
                      ? flow_build_binary(builder, FLOW_OP_EQUAL, index, flow_work_i64(work, lineup->rows - 1))
                      : is_beside_another(lineup, work, group, 1);
  return (FlowWalks){
      flow_build_binary(builder, FLOW_OP_LOGICAL_OR, opens, flow_build_with(builder, FLOW_OP_EQUAL, index, 0)),
      lineup->opens ? flow_build_if(builder, opens, none, lane) : lane, flow_build_if(builder, keeps, lane, none)};
}

FlowScanning flow_lineup_scanning(const FlowLineup *lineup, FlowWorkspace *work, const FlowReduction *reduction,
                                  FlowCarry *carry) {
  FlowScanning scanning = {FLOW_SCAN_ROWS,
                           lineup->rows,
                           reduction,
                           flow_build_bool(work->builder, TRUE),
                           .carry = carry,
                           .lanes = lineup->n_lanes,
                           .place = flow_lineup_position(lineup, work, NULL)};
  if (lineup->groups) {
    FlowWalks *walks = flow_work_allocate(work, sizeof *walks);
    *walks = find_walks(lineup, work);
    scanning.walks = walks;
  }
  return scanning;
}
