#include "kernels/operators/statistics/selection.h"

#include "common/batch/reducing.h"
#include "common/batch/scanning.h"
#include "kernels/operators/statistics/counts.h"

enum {
  FEW_ROWS = 1 << 12,    /* are sorted sooner than a round could narrow them */
  ROWS_FOR_A_CELL = 8,   /* at least, or the cells would cost more than the rows */
  LEAST_DIGIT_BITS = 4,  /* fewer would leave most rows in the cells that go on */
  CACHED_CELL_BITS = 14, /* fit a GPU's shared memory and a processor's cache, and so are the most for a few groups */
  FEW_GROUPS = 4,
  MANY_CELL_BITS = 20, /* for more groups, unless that leaves each fewer than: */
  USUAL_DIGIT_BITS = 8,
  SORTED_ROW_BYTES = 64, /* the room that sorting takes */
};

/* The arrays of the targets: the place of each among the rows that are left, and what is known of its value. */
enum { TARGET_PLACE, TARGET_PREFIX, N_TARGET_WORDS };

typedef struct {
  GPtrArray *parts;
  gint64 groups;
  FlowArrays *targets;
  guint64 least; /* is taken from each value, which leaves it below 2^bits */
  guint bits;
} Search;

GPtrArray *flow_parts_new(void) {
  return g_ptr_array_new_with_free_func((GDestroyNotify)flow_arrays_free);
}

void flow_parts_add(GPtrArray *parts, const FlowArrays *part) {
  if (part->rows > 0)
    g_ptr_array_add(parts, flow_arrays_copy(part));
}

gint64 flow_parts_count_rows(const GPtrArray *parts) {
  gint64 rows = 0;
  for (guint i = 0; i < parts->len; i++)
    rows += ((const FlowArrays *)parts->pdata[i])->rows;
  return rows;
}

static FlowRef bind(FlowWorkspace *work, guint64 word) {
  return flow_work_scalar(work, FLOW_TYPE_U64, (FlowScalar){.u = word});
}

/* Its range is known, so shifts by it are short. */
static FlowRef bind_shift(FlowWorkspace *work, guint bits) {
  return flow_build_with(work->builder, FLOW_OP_BIT_AND, bind(work, bits), 63);
}

static FlowRef low_bits(FlowWorkspace *work, FlowRef word, guint bits) {
  return flow_build_binary(work->builder, FLOW_OP_BIT_AND, word, bind(work, ((guint64)1 << bits) - 1));
}

static FlowRef read_word(FlowWorkspace *work, const FlowArrays *part, guint array) {
  return array < part->count ? flow_build_cast(work->builder, FLOW_TYPE_U64, flow_work_column(work, &part->at[array]))
                             : flow_build_u64(work->builder, 0);
}

static FlowRef read_value(const Search *search, FlowWorkspace *work, const FlowArrays *part) {
  FlowBuilder *builder = work->builder;
  FlowRef value = read_word(work, part, FLOW_PART_VALUE);
  value = flow_build_binary(builder, FLOW_OP_SUBTRACT, value, bind(work, search->least));
  return flow_build_cast(builder, FLOW_TYPE_U64, flow_build_cast(builder, part->at[FLOW_PART_VALUE].type, value));
}

/* A row's group above some bits of its own. */
static FlowRef prefix_group(FlowWorkspace *work, const FlowArrays *part, FlowRef own, guint bits) {
  FlowRef group = read_word(work, part, FLOW_PART_GROUP);
  group = flow_build_binary(work->builder, FLOW_OP_SHIFT_LEFT, group, bind_shift(work, bits));
  return flow_build_binary(work->builder, FLOW_OP_BIT_OR, group, own);
}

FlowArrays *flow_population_count(const FlowPopulation *population, FlowWorkspace *work) {
  if (population->groups == 1) {
    FlowRef rows = bind(work, (guint64)flow_parts_count_rows(population->parts));
    return flow_work_store(work, 1, &rows, 1);
  }
  FlowCounts counts = {0};
  flow_work_reserve_counts(work, &counts, population->groups);
  for (guint i = 0; i < population->parts->len; i++) {
    const FlowArrays *part = population->parts->pdata[i];
    FlowWorkspace *own = flow_work_begin_part(work);
    FlowRef yes = flow_build_bool(own->builder, TRUE);
    flow_work_count(own, &counts, part->rows, yes, read_word(own, part, FLOW_PART_GROUP));
    flow_work_end_part(work, own, NULL);
  }
  return flow_work_take_counts(work, &counts);
}

/* Rounds */

/* 0 if the rows are better sorted. */
static guint choose_digit_bits(const Search *search) {
  gint64 rows = flow_parts_count_rows(search->parts);
  gint group_bits = search->groups > 1 ? (gint)g_bit_storage((gulong)search->groups - 1) : 0;
  gint cell_bits = search->groups <= FEW_GROUPS ? CACHED_CELL_BITS : MAX(MANY_CELL_BITS, group_bits + USUAL_DIGIT_BITS);
  cell_bits = MIN(cell_bits, (gint)g_bit_storage((gulong)MIN(rows / ROWS_FOR_A_CELL, FLOW_MOST_CELLS)) - 1);
  gint bits = MIN(MIN(cell_bits - group_bits, CACHED_CELL_BITS), (gint)search->bits);
  return rows > FEW_ROWS && bits >= MIN(LEAST_DIGIT_BITS, (gint)search->bits) ? (guint)bits : 0;
}

/* Values seldom fill their type, and a digit in which all agree would narrow nothing. */
static void measure_values(Search *search, FlowWorkspace *outer) {
  static const FlowFold folds[] = {FLOW_FOLD_MAXIMUM, FLOW_FOLD_MAXIMUM};
  FlowReduction reduction = {0, G_N_ELEMENTS(folds), folds};
  FlowReducer *reducer = NULL;
  for (guint i = 0; i < search->parts->len; i++) {
    const FlowArrays *part = search->parts->pdata[i];
    FlowWorkspace *work = flow_work_begin_part(outer);
    FlowRef yes = flow_build_bool(work->builder, TRUE);
    FlowRef none = flow_build_u64(work->builder, 0);
    FlowRef value = read_word(work, part, FLOW_PART_VALUE);
    FlowRef roots[] = {yes, yes, flow_build_unary(work->builder, FLOW_OP_BIT_NOT, value), none, yes, value, none};
    flow_work_reduce(work, &reducer, &reduction, part->rows, roots);
    flow_work_end_part(outer, work, NULL);
  }
  FlowScalar extremes[G_N_ELEMENTS(folds)];
  flow_work_fetch(outer, flow_work_take_records(outer, &reducer, &reduction), 0, extremes);
  search->least = ~extremes[0].u;
  search->bits = g_bit_storage(extremes[1].u - search->least);
}

static FlowRef find_cell(const Search *search, FlowWorkspace *work, const FlowArrays *part, guint digit_bits) {
  FlowRef value = read_value(search, work, part);
  FlowRef digit =
      flow_build_binary(work->builder, FLOW_OP_SHIFT_RIGHT, value, bind_shift(work, search->bits - digit_bits));
  return flow_build_cast(work->builder, FLOW_TYPE_U32, prefix_group(work, part, digit, digit_bits));
}

static FlowArrays *count_cells(const Search *search, FlowWorkspace *outer, guint digit_bits) {
  FlowCounts counts = {0};
  flow_work_reserve_counts(outer, &counts, search->groups << digit_bits);
  for (guint i = 0; i < search->parts->len; i++) {
    const FlowArrays *part = search->parts->pdata[i];
    FlowWorkspace *work = flow_work_begin_part(outer);
    FlowRef yes = flow_build_bool(work->builder, TRUE);
    flow_work_count(work, &counts, part->rows, yes, find_cell(search, work, part, digit_bits));
    flow_work_end_part(outer, work, NULL);
  }
  return flow_work_take_counts(outer, &counts);
}

/* The arrays of a plan, for each cell: if it goes on, its next group's number plus 1, else 0; the rows up to it that do
 * not go on; and the cells up to it that do. */
enum { PLAN_GROUP, PLAN_DROPPED, PLAN_CHOSEN, N_PLAN_ARRAYS };

/* `cells` has each target's. */
static FlowArrays *plan_round(FlowWorkspace *outer, const FlowArrays *counts, const FlowArrays *cells) {
  FlowWorkspace *work = flow_work_begin_part(outer);
  FlowBuilder *builder = work->builder;
  FlowRef yes = flow_build_bool(builder, TRUE);
  FlowCounts targets = {0};
  flow_work_reserve_counts(work, &targets, counts->rows);
  flow_work_count(work, &targets, cells->rows, yes, read_word(work, cells, 0));
  FlowRef is_chosen =
      flow_build_cast(builder, FLOW_TYPE_BOOL, flow_work_column(work, flow_work_take_counts(work, &targets)->at));

  static const FlowFold totals[] = {FLOW_FOLD_ADD, FLOW_FOLD_ADD};
  FlowReduction reduction = {0, G_N_ELEMENTS(totals), totals};
  FlowRef none = flow_build_u64(builder, 0);
  FlowRef words[] = {flow_build_cast(builder, FLOW_TYPE_U64, is_chosen),
                     flow_build_if(builder, is_chosen, none, flow_work_column(work, counts->at))};
  FlowRef chosen = flow_work_state(work, 0);
  FlowRef outputs[N_PLAN_ARRAYS] = {
      flow_build_cast(builder, FLOW_TYPE_U32, flow_build_if(builder, is_chosen, chosen, none)),
      flow_work_state(work, 1), chosen};
  FlowScanning scanning = {FLOW_SCAN_ROWS, counts->rows, &reduction, yes, .words = words};
  return flow_work_end_part(outer, work, flow_work_scan(work, &scanning, outputs, N_PLAN_ARRAYS));
}

static FlowArrays *locate_targets(const Search *search, FlowWorkspace *outer, const FlowArrays *counts) {
  FlowWorkspace *work = flow_work_begin_part(outer);
  const FlowArrays *ends = flow_work_accumulate(work, counts->rows, flow_work_column(work, counts->at));
  FlowRef place = read_word(work, search->targets, TARGET_PLACE);
  FlowRef cell = flow_work_search(work, ends->at, place, flow_work_bounds(work, ends)).high;
  cell = flow_build_binary(work->builder, FLOW_OP_MINIMUM, cell, flow_work_i64(work, counts->rows - 1));
  cell = flow_build_cast(work->builder, FLOW_TYPE_U32, cell);
  return flow_work_end_part(outer, work, flow_work_store(work, search->targets->rows, &cell, 1));
}

static void advance_targets(Search *search, FlowWorkspace *outer, const FlowArrays *cells, const FlowArrays *plan,
                            guint digit_bits) {
  FlowWorkspace *work = flow_work_begin_part(outer);
  FlowBuilder *builder = work->builder;
  FlowRef *words = flow_work_read(work, search->targets, NULL);
  FlowRef cell = read_word(work, cells, 0);
  FlowRef dropped = flow_work_gather(work, &plan->at[PLAN_DROPPED], cell);
  FlowRef digit = low_bits(work, cell, digit_bits);
  digit = flow_build_binary(builder, FLOW_OP_SHIFT_LEFT, digit, bind_shift(work, search->bits - digit_bits));
  digit = flow_build_binary(builder, FLOW_OP_ADD, digit, bind(work, search->least));
  words[TARGET_PLACE] = flow_build_binary(builder, FLOW_OP_SUBTRACT, words[TARGET_PLACE], dropped);
  words[TARGET_PREFIX] = flow_build_binary(builder, FLOW_OP_ADD, words[TARGET_PREFIX], digit);
  flow_work_keep(work, &search->targets, flow_work_store(work, cells->rows, words, N_TARGET_WORDS));
  flow_work_end_part(outer, work, NULL);
}

/* The rows that go on, as they are. Selecting these first spares the CPU from finding every row's cell twice. */
static FlowArrays *pick_rows(const Search *search, FlowWorkspace *outer, const FlowArrays *part, const FlowArrays *plan,
                             guint digit_bits) {
  FlowWorkspace *work = flow_work_begin_part(outer);
  FlowRef group = flow_work_gather(work, &plan->at[PLAN_GROUP], find_cell(search, work, part, digit_bits));
  FlowRef goes_on = flow_build_cast(work->builder, FLOW_TYPE_BOOL, group);
  const FlowRef *roots = flow_work_read(work, part, NULL);
  return flow_work_end_part(outer, work, flow_work_select(work, part->rows, goes_on, roots, part->count));
}

static void narrow_parts(Search *search, FlowWorkspace *outer, const FlowArrays *plan, guint digit_bits) {
  g_autoptr(GPtrArray) parts = search->parts;
  search->parts = flow_parts_new();
  for (guint i = 0; i < parts->len; i++) {
    FlowWorkspace *work = flow_work_begin_part(outer);
    FlowBuilder *builder = work->builder;
    const FlowArrays *part = pick_rows(search, work, parts->pdata[i], plan, digit_bits);
    FlowRef group = flow_work_gather(work, &plan->at[PLAN_GROUP], find_cell(search, work, part, digit_bits));
    FlowRef rest = low_bits(work, read_value(search, work, part), search->bits - digit_bits);
    FlowRef number = flow_build_with(builder, FLOW_OP_SUBTRACT, flow_build_cast(builder, FLOW_TYPE_I64, group), 1);
    FlowRef roots[] = {flow_build_cast(builder, part->at[FLOW_PART_VALUE].type, rest),
                       flow_build_cast(builder, FLOW_TYPE_U32, number)};
    flow_parts_add(search->parts, flow_work_store(work, part->rows, roots, G_N_ELEMENTS(roots)));
    flow_work_end_part(outer, work, NULL);
  }
  FlowScalar last[N_PLAN_ARRAYS];
  flow_work_fetch(outer, plan, plan->rows - 1, last);
  search->groups = last[PLAN_CHOSEN].i;
}

static void run_round(Search *search, FlowWorkspace *outer, guint digit_bits) {
  FlowWorkspace *work = flow_work_begin_part(outer);
  const FlowArrays *counts = count_cells(search, work, digit_bits);
  const FlowArrays *cells = locate_targets(search, work, counts);
  const FlowArrays *plan = plan_round(work, counts, cells);
  advance_targets(search, work, cells, plan, digit_bits);
  if (digit_bits < search->bits)
    narrow_parts(search, work, plan, digit_bits);
  search->bits -= digit_bits;
  search->least = 0;
  flow_work_end_part(outer, work, NULL);
}

/* The end */

static FlowArrays *sort_rest(const Search *search, FlowWorkspace *outer) {
  FlowWorkspace *work = flow_work_begin_part(outer);
  FlowBuilder *builder = work->builder;
  flow_work_check_room(work, (guint64)flow_parts_count_rows(search->parts) * SORTED_ROW_BYTES);
  const FlowArrays *all =
      flow_work_concatenate(work, (const FlowArrays *const *)search->parts->pdata, search->parts->len);
  FlowRef words[] = {read_word(work, all, FLOW_PART_GROUP), read_value(search, work, all)};
  guint bits[] = {search->groups > 1 ? g_bit_storage((gulong)search->groups - 1) : 0, search->bits};
  guint first = bits[0] + bits[1] <= 64 ? 1 : 0;
  if (first == 1) {
    words[1] = prefix_group(work, all, words[1], bits[1]);
    bits[1] += bits[0];
  }
  const FlowArrays *order = flow_work_sort(work, all->rows, words + first, bits + first, 2 - first);

  const FlowRef *target = flow_work_read(work, search->targets, NULL);
  FlowRef row = flow_work_gather(work, order->at, target[TARGET_PLACE]);
  FlowRef rest = flow_build_cast(builder, FLOW_TYPE_U64, flow_work_gather(work, &all->at[FLOW_PART_VALUE], row));
  FlowRef value = flow_build_binary(builder, FLOW_OP_ADD, target[TARGET_PREFIX], rest);
  return flow_work_end_part(outer, work, flow_work_store(work, search->targets->rows, &value, 1));
}

FlowArrays *flow_population_select(const FlowPopulation *population, FlowWorkspace *work, const FlowArrays *places) {
  Search search = {g_ptr_array_ref(population->parts), .groups = population->groups};
  FlowRef words[N_TARGET_WORDS] = {flow_work_column(work, places->at), flow_build_u64(work->builder, 0)};
  search.targets = flow_arrays_copy(flow_work_store(work, places->rows, words, N_TARGET_WORDS));
  if (search.parts->len > 0)
    search.bits = 8 * (guint)flow_type_size(((FlowArrays *)search.parts->pdata[0])->at[FLOW_PART_VALUE].type);
  if (flow_parts_count_rows(search.parts) > FEW_ROWS)
    measure_values(&search, work);
  for (guint bits; !work->error && (bits = choose_digit_bits(&search)) > 0;)
    run_round(&search, work, bits);
  FlowRef prefix = flow_work_column(work, &search.targets->at[TARGET_PREFIX]);
  FlowArrays *values = search.bits > 0 && search.parts->len > 0 ? sort_rest(&search, work)
                                                                : flow_work_store(work, places->rows, &prefix, 1);
  g_ptr_array_unref(search.parts);
  flow_arrays_free(search.targets);
  return values;
}
