/* The reduce primitive, against plain loops in long double. */
#include "tests/check/device-rig.h"

#include <float.h>

enum { COUNT, COUNT_VALID, ADD, SUM, PRECISE_SUM, MAXIMUM, MOMENTS, PICK, N_FOLDS };

static const FlowFold folds[N_FOLDS] = {FLOW_FOLD_ADD,         FLOW_FOLD_ADD,     FLOW_FOLD_ADD,     FLOW_FOLD_SUM,
                                        FLOW_FOLD_PRECISE_SUM, FLOW_FOLD_MAXIMUM, FLOW_FOLD_MOMENTS, FLOW_FOLD_PICK};

/* A row of the input, which is bound as strided columns. Where it is not kept or not valid, its floats are NaN. */
typedef struct {
  guint64 keys[3], integer, order;
  double wide;
  float narrow;
  guint32 group;
  flow_bool kept, valid, flag;
} Row;

typedef struct {
  long double narrow_total, wide_total, squares;
  guint64 rows, valid, flags, total, greatest;
  gint64 picked;
  gboolean seen;
} Expected;

typedef struct {
  guint n_key_words;
  gint32 rows;
  guint32 n_groups;
  gboolean sorted;  /* each group's rows are together */
  gboolean bounded; /* `most_keys` is given */
  gboolean dense;   /* the predicate and conditions are the constant `true` */
  guint n_views;
} Case;

/* Group 0 has a key of all ones and group 1 a first word of zero, either of which a table might mistake for no key. The
 * last word varies most in its high bits. */
static void make_key(guint32 group, guint n_words, guint64 *key) {
  for (guint word = 0; word + 1 < n_words; word++, group /= 3)
    key[word] = (guint64)(group % 3) - 1;
  guint64 rest = (guint64)group - 1;
  if (n_words > 0)
    key[n_words - 1] = rest << 44 | rest >> 20;
}

static guint64 group_of_key(const guint64 *key, guint n_words) {
  if (n_words == 0)
    return 0;
  guint64 group = (key[n_words - 1] >> 44 | key[n_words - 1] << 20) + 1;
  for (guint word = n_words - 1; word-- > 0;)
    group = group * 3 + key[word] + 1;
  return group;
}

static Row *make_rows(Rig *rig, const Case *test) {
  Row *rows = g_new0(Row, test->rows + 1);
  for (gint64 index = 0; index < test->rows; index++) {
    Row *row = &rows[index];
    guint64 bits = rig_random(rig);
    row->group =
        (guint32)(test->sorted ? index * test->n_groups / test->rows : (gint64)((bits >> 32) % test->n_groups));
    make_key(row->group, test->n_key_words, row->keys);
    row->kept = test->dense || (bits % 4 != 0 && index / 3000 % 7 != 5);
    row->valid = test->dense || ((bits >> 2) % 4 != 0 && row->group % 5 != 4);
    row->flag = bits >> 4 & 1;
    row->order = row->group % 2 ? 0 : (bits >> 8) % 1000 << 54;
    row->integer = rig_random(rig);
    row->wide = row->kept && row->valid ? rig_random_between(rig, 1e6, 1e6 + 1) : NAN;
    row->narrow = (float)(row->wide - 1e6);
  }
  return rows;
}

static Expected *compute_expected(const Case *test, const Row *rows) {
  Expected *groups = g_new0(Expected, test->n_groups);
  for (const Row *row = rows; row < rows + test->rows; row++) {
    Expected *group = &groups[row->group];
    group->rows += row->kept;
    if (!row->kept || !row->valid)
      continue;
    if (group->valid++ == 0 || row->order > rows[group->picked].order)
      group->picked = row - rows;
    group->flags += row->flag;
    group->total += row->integer;
    group->greatest = MAX(group->greatest, row->integer);
    group->narrow_total += row->narrow;
    group->wide_total += row->wide - 1e6;
  }
  for (const Row *row = rows; row < rows + test->rows; row++)
    if (row->kept && row->valid) {
      Expected *group = &groups[row->group];
      long double deviation = (row->wide - 1e6) - group->wide_total / group->valid;
      group->squares += deviation * deviation;
    }
  return groups;
}

/* Binds one field of the rows that slot 0 holds. */
static FlowRef field(Rig *rig, FlowType type, gsize offset) {
  FlowBinding binding = g_array_index(rig->bindings, FlowBinding, 0);
  binding.offset = (gint64)offset;
  flow_storage_ref(binding.storage);
  g_array_append_val(rig->bindings, binding);
  return flow_build_leaf(rig->builder, FLOW_OP_COLUMN, type, rig->bindings->len - 1);
}

static void add_fold(Rig *rig, FlowRef condition, FlowRef operand) {
  rig_add_root(rig, condition);
  rig_add_root(rig, operand);
  rig_add_root(rig, flow_build_u64(rig->builder, 0));
}

static void add_pick(Rig *rig, FlowRef condition, FlowRef operand, FlowRef order) {
  rig_add_root(rig, condition);
  rig_add_root(rig, operand);
  rig_add_root(rig, order);
}

static void add_all_folds(Rig *rig, const Case *test, const Row *rows) {
  rig_bind(rig, rows, (gsize)test->rows * sizeof *rows, (FlowBinding){.stride = sizeof *rows, .length = test->rows});
  FlowRef always = flow_build_bool(rig->builder, TRUE);
  FlowRef valid = test->dense ? always : field(rig, FLOW_TYPE_BOOL, offsetof(Row, valid));
  FlowRef integer = field(rig, FLOW_TYPE_U64, offsetof(Row, integer));
  FlowRef wide = field(rig, FLOW_TYPE_F64, offsetof(Row, wide));
  rig_set_predicate(rig, test->dense ? always : field(rig, FLOW_TYPE_BOOL, offsetof(Row, kept)));
  for (guint word = 0; word < test->n_key_words; word++)
    rig_add_root(rig, field(rig, FLOW_TYPE_U64, offsetof(Row, keys) + word * sizeof(guint64)));
  add_fold(rig, always, always);
  add_fold(rig, valid, field(rig, FLOW_TYPE_BOOL, offsetof(Row, flag)));
  add_fold(rig, valid, flow_build_cast(rig->builder, FLOW_TYPE_I64, integer));
  add_fold(rig, valid, field(rig, FLOW_TYPE_F32, offsetof(Row, narrow)));
  add_fold(rig, valid, wide);
  add_fold(rig, valid, integer);
  add_fold(rig, valid, wide);
  add_pick(rig, valid, integer, field(rig, FLOW_TYPE_U64, offsetof(Row, order)));
}

static FlowReducer *new_reducer(Rig *rig, const FlowReduction *reduction) {
  g_autoptr(GError) error = NULL;
  FlowReducer *reducer = rig->backend->reducer_new(rig->stream, reduction, &error);
  g_assert_no_error(error);
  return reducer;
}

/* Frees the reducer, and gives its records side by side. */
static guint64 *finish(Rig *rig, FlowReducer *reducer, gint64 *count) {
  g_autoptr(GError) error = NULL;
  gsize size = flow_reduction_word(&reducer->reduction, reducer->reduction.n_folds) * sizeof(guint64);
  FlowRecords records = {0};
  rig->backend->reducer_finish(reducer, &records, &error);
  g_assert_no_error(error);
  rig->backend->reducer_free(reducer);
  g_autoptr(FlowStorage) storage = records.storage;
  *count = records.count;
  gsize bytes = records.count > 0 ? (gsize)((records.count - 1) * records.stride) + size : 0;
  guint8 *data = rig_download(rig, storage, bytes);
  for (gint64 index = 0; index < records.count; index++)
    memmove(data + (gsize)index * size, data + index * records.stride, size);
  return (guint64 *)data;
}

/* The one record of a reduction with no keys. */
static guint64 *reduce(Rig *rig, const FlowFold *some_folds, guint n_folds, gint64 rows) {
  FlowReducer *reducer = new_reducer(rig, &(FlowReduction){0, n_folds, some_folds});
  rig_reduce(rig, reducer, 0, rows, 1);
  gint64 count = 0;
  guint64 *record = finish(rig, reducer, &count);
  ck_assert_int_eq(count, 1);
  return record;
}

static gboolean is_near(long double got, long double wanted, double tolerance) {
  return fabsl(got - wanted) <= tolerance * fabsl(wanted);
}

static long double as_float(guint64 word) {
  return flow_f64_from_bits(word);
}

static void check_record(const FlowReduction *reduction, const guint64 *record, const Expected *group,
                         const Row *rows) {
  const guint64 *states[N_FOLDS];
  for (guint fold = 0; fold < N_FOLDS; fold++)
    states[fold] = record + flow_reduction_word(reduction, fold);
  expect(*states[COUNT] == group->rows && *states[COUNT_VALID] == group->flags, "a count is wrong");
  expect(*states[ADD] == group->total, "an integer total is wrong");
  expect(*states[MAXIMUM] == group->greatest, "a maximum is wrong");
  expect(is_near(as_float(*states[SUM]), group->narrow_total, 1e-6), "an f32 sum is wrong");
  expect(is_near(as_float(states[PRECISE_SUM][0]) + as_float(states[PRECISE_SUM][1]),
                 group->wide_total + 1e6L * group->valid, DBL_EPSILON),
         "an f64 sum is wrong");
  const guint64 *moments = states[MOMENTS];
  const guint64 *pick = states[PICK];
  expect(as_float(moments[0]) == group->valid, "the moments' count is wrong");
  if (group->valid == 0) {
    expect(pick[0] == 0 && pick[1] == 0 && pick[2] == 0, "a row was picked from none");
    return;
  }
  expect(fabsl(as_float(moments[1]) - 1e6 + as_float(moments[2]) - group->wide_total / group->valid) < 1e-12,
         "a mean is wrong");
  expect(is_near(as_float(moments[3]), group->squares, 1e-11), "a sum of squares is wrong");
  expect(pick[0] == rows[group->picked].order && pick[1] == ~(guint64)group->picked &&
             pick[2] == rows[group->picked].integer,
         "row %" G_GINT64_FORMAT " was picked, not %" G_GINT64_FORMAT, (gint64)~pick[1], group->picked);
}

static void check_case(Case test) {
  g_autoptr(Rig) rig = rig_new();
  g_autofree Row *rows = make_rows(rig, &test);
  g_autofree Expected *groups = compute_expected(&test, rows);
  add_all_folds(rig, &test, rows);
  FlowReduction reduction = {test.n_key_words, N_FOLDS, folds};
  FlowReducer *reducer = new_reducer(rig, &reduction);
  /* Each view is longer than the last, and the first of several may be empty. */
  for (gint64 view = 1, start = 0; view <= test.n_views; view++) {
    gint64 end = view * view * test.rows / test.n_views / test.n_views;
    rig_reduce(rig, reducer, start, end - start, test.bounded ? test.n_groups : G_MAXINT64);
    start = end;
  }
  gint64 count = 0;
  g_autofree guint64 *records = finish(rig, reducer, &count);

  gint64 n_present = 0;
  for (guint32 group = 0; group < test.n_groups; group++)
    n_present += groups[group].rows > 0 || test.n_key_words == 0;
  ck_assert_int_eq(count, n_present);
  for (gint64 index = 0; index < count; index++) {
    const guint64 *record = records + index * flow_reduction_word(&reduction, N_FOLDS);
    guint64 group = group_of_key(record, test.n_key_words);
    expect(group < test.n_groups && !groups[group].seen, "a key is unknown, or has two records");
    groups[group].seen = TRUE;
    check_record(&reduction, record, &groups[group], rows);
  }
}

GST_START_TEST(every_fold_of_few_rows) {
  static const gint32 sizes[] = {0, 1, 2, 63, 65, 255, 256, 257, 1023, 1025, 4096, 8191, 8193, 70001};
  guint n_key_words = (guint)__i__ % 2;
  for (guint index = 0; index < G_N_ELEMENTS(sizes); index++)
    for (guint n_views = 1; n_views <= 5; n_views += 4)
      check_case((Case){n_key_words, sizes[index], n_key_words ? 10 : 1, .bounded = index % 2 == 1, .dense = __i__ / 2,
                        .n_views = n_views});
}
GST_END_TEST

static const Case large_cases[] = {
    {0, 0, 1, .n_views = 0},
    {1, 0, 1, .n_views = 0},
    {0, 2000003, 1, .n_views = 2},
    {1, 300000, 1, .n_views = 1},
    {1, 300000, 1, .bounded = TRUE, .n_views = 3},
    {1, 300000, 100, .bounded = TRUE, .dense = TRUE, .n_views = 1},
    {1, 300000, 100, .sorted = TRUE, .n_views = 3},
    {2, 300000, 100, .sorted = TRUE, .bounded = TRUE, .n_views = 1},
    {3, 300000, 7, .n_views = 40},
    {1, 300000, 1000, .n_views = 2},
    {1, 300000, 3000, .sorted = TRUE, .n_views = 1},
    {2, 300000, 5000, .n_views = 7},
    {3, 300000, 50000, .bounded = TRUE, .n_views = 2},
    {3, 600000, 600000, .sorted = TRUE, .n_views = 2},
    {2, 1000000, 150000, .bounded = TRUE, .n_views = 1},
    {1, 2000003, 1000000, .dense = TRUE, .n_views = 4},
};

GST_START_TEST(every_fold_of_many_rows) {
  Case test = large_cases[__i__];
  if (test.rows >= 1000000)
    test.rows = rig_scaled(test.rows);
  check_case(test);
}
GST_END_TEST

GST_START_TEST(keys_with_no_folds) {
  g_autoptr(Rig) rig = rig_new();
  FlowRef axis = flow_build_axis(rig->builder, flow_build_index(rig->builder), 700, 50);
  rig_add_root(rig, flow_build_cast(rig->builder, FLOW_TYPE_U64, axis));
  rig_add_root(rig, flow_build_u64(rig->builder, 9));
  FlowReducer *reducer = new_reducer(rig, &(FlowReduction){2, 0, NULL});
  rig_reduce(rig, reducer, 0, 100000, G_MAXINT64);
  gint64 count = 0;
  g_autofree guint64 *records = finish(rig, reducer, &count);
  ck_assert_int_eq(count, 50);
  guint64 present = 0;
  for (gint64 index = 0; index < count; index++) {
    ck_assert(records[2 * index] < 50 && records[2 * index + 1] == 9);
    present |= (guint64)1 << records[2 * index];
  }
  ck_assert(present == ((guint64)1 << 50) - 1);
}
GST_END_TEST

GST_START_TEST(more_than_four_billion_rows) {
  static const FlowFold some_folds[] = {FLOW_FOLD_ADD, FLOW_FOLD_PICK};
  const gint64 rows = 4294968296;
  if (rig_is_emulated()) {
    g_print("SKIP %s: too many rows for the emulator\n", __func__);
    return;
  }
  g_autoptr(Rig) rig = rig_new();
  FlowBuilder *builder = rig->builder;
  FlowRef always = flow_build_bool(builder, TRUE);
  FlowRef half =
      flow_build_cast(builder, FLOW_TYPE_U64, flow_build_axis(builder, flow_build_index(builder), rows - 923, 2));
  add_fold(rig, always, always);
  add_pick(rig, always, half, half);
  g_autofree guint64 *record = reduce(rig, some_folds, G_N_ELEMENTS(some_folds), rows);
  ck_assert(record[0] == (guint64)rows);
  ck_assert(record[1] == 1 && ~record[2] == 4294967373 && record[3] == 1);
}
GST_END_TEST

GST_START_TEST(floats_give_the_same_bits_every_time) {
  Case test = {.rows = rig_scaled(1200003), .n_groups = 1};
  g_autoptr(Rig) rig = rig_new();
  g_autofree Row *rows = make_rows(rig, &test);
  add_all_folds(rig, &test, rows);
  gsize size = flow_reduction_word(&(FlowReduction){0, N_FOLDS, folds}, N_FOLDS) * sizeof(guint64);
  g_autofree guint64 *first = reduce(rig, folds, N_FOLDS, test.rows);
  for (guint run = 0; run < 8; run++) {
    g_autofree guint64 *again = reduce(rig, folds, N_FOLDS, test.rows);
    ck_assert(memcmp(first, again, size) == 0);
  }
}
GST_END_TEST

static guint64 *reduce_floats(const double *values, gint64 rows, guint n_key_words) {
  static const FlowFold some_folds[] = {FLOW_FOLD_PRECISE_SUM, FLOW_FOLD_MOMENTS};
  g_autoptr(Rig) rig = rig_new();
  FlowBuilder *builder = rig->builder;
  /* Every other row is dropped, and has another key, so that no block has just one. */
  FlowRef parity = flow_build_axis(builder, flow_build_index(builder), 1, 2);
  FlowRef value =
      flow_build_lookup(builder, FLOW_OP_GATHER, FLOW_TYPE_F64, rig_bind_dense(rig, FLOW_TYPE_F64, values, rows),
                        flow_build_axis(builder, flow_build_index(builder), 2, 1 << 30));
  rig_set_predicate(rig, flow_build_cast(builder, FLOW_TYPE_BOOL, parity));
  if (n_key_words > 0)
    rig_add_root(rig, flow_build_cast(builder, FLOW_TYPE_U64, parity));
  add_fold(rig, flow_build_bool(builder, TRUE), value);
  add_fold(rig, flow_build_bool(builder, TRUE), value);
  FlowReducer *reducer = new_reducer(rig, &(FlowReduction){n_key_words, G_N_ELEMENTS(some_folds), some_folds});
  rig_reduce(rig, reducer, 0, 2 * rows, G_MAXINT64);
  gint64 count = 0;
  guint64 *record = finish(rig, reducer, &count);
  ck_assert_int_eq(count, 1);
  return memmove(record, record + n_key_words, 6 * sizeof *record);
}

/* The pattern of NIST's NumAcc4: a centre, and then 500 pairs a tenth to each side. The variance is that of the f64s.
 */
GST_START_TEST(variance_far_from_zero) {
  double values[1001] = {10000000.2};
  for (guint index = 1; index < G_N_ELEMENTS(values); index++)
    values[index] = index % 2 ? 10000000.1 : 10000000.3;
  long double below = values[1] - values[0];
  long double above = values[2] - values[0];
  long double mean = 500 * (below + above) / 1001;
  g_autofree guint64 *states = reduce_floats(values, G_N_ELEMENTS(values), (guint)__i__);
  ck_assert(is_near(as_float(states[3]) + as_float(states[4]), values[0] + mean, DBL_EPSILON));
  ck_assert(is_near(as_float(states[5]), 500 * (below * below + above * above) - 1001 * mean * mean, 1e-14));
}
GST_END_TEST

GST_START_TEST(sums_that_cancel_or_are_not_finite) {
  double values[3000];
  for (guint index = 0; index < G_N_ELEMENTS(values); index++)
    values[index] = index % 3 == 0 ? 1e20 : index % 3 == 1 ? 1 : -1e20;
  g_autofree guint64 *states = reduce_floats(values, G_N_ELEMENTS(values), (guint)__i__);
  ck_assert(as_float(states[0]) + as_float(states[1]) == 1000);
  for (guint place = 0; place < 2000; place += 1777) {
    double original = values[place];
    values[place] = INFINITY;
    g_autofree guint64 *infinite = reduce_floats(values, G_N_ELEMENTS(values), (guint)__i__);
    ck_assert(as_float(infinite[0]) == INFINITY && isnan(as_float(infinite[1])) && isnan(as_float(infinite[5])));
    values[place] = original;
  }
}
GST_END_TEST

static guint64 triple(G_GNUC_UNUSED gpointer data, guint64 word) {
  return 3 * word;
}

/* Key k has the rows k and n + k. Its first maximum is changed, from v to 3v, between them. */
GST_START_TEST(a_visitor_changes_one_word_of_every_record) {
  static const FlowFold some_folds[] = {FLOW_FOLD_ADD, FLOW_FOLD_MAXIMUM};
  static const gint64 sizes[] = {1, 1000, 700000};
  gint64 n_keys = MIN(sizes[__i__], rig_scaled(800000));
  guint n_key_words = n_keys > 1;
  g_autoptr(Rig) rig = rig_new();
  g_autofree guint64 *keys = g_new(guint64, 2 * n_keys);
  g_autofree guint64 *values = g_new(guint64, 2 * n_keys);
  for (gint64 row = 0; row < 2 * n_keys; row++) {
    keys[row] = (guint64)(row % n_keys);
    values[row] = row < n_keys ? (keys[row] + 7) % 10 : 8;
  }
  FlowRef always = flow_build_bool(rig->builder, TRUE);
  FlowRef value = rig_column(rig, FLOW_TYPE_U64, values, 2 * n_keys);
  if (n_key_words > 0)
    rig_add_root(rig, rig_column(rig, FLOW_TYPE_U64, keys, 2 * n_keys));
  add_fold(rig, always, value);
  add_fold(rig, always, value);
  FlowReducer *reducer = new_reducer(rig, &(FlowReduction){n_key_words, G_N_ELEMENTS(some_folds), some_folds});
  rig_reduce(rig, reducer, 0, n_keys, G_MAXINT64);
  FlowWordVisitor visitor = {triple, .changes = TRUE};
  ck_assert(rig->backend->reducer_visit(reducer, n_key_words + 1, &visitor, NULL));
  ck_assert_int_ge(visitor.count, n_keys);
  rig_reduce(rig, reducer, n_keys, n_keys, G_MAXINT64);

  gint64 count = 0;
  g_autofree guint64 *records = finish(rig, reducer, &count);
  ck_assert_int_eq(count, n_keys);
  for (gint64 index = 0; index < count; index++) {
    const guint64 *record = records + index * (n_key_words + 2);
    guint64 first = ((n_key_words ? record[0] : 0) + 7) % 10;
    expect(record[n_key_words] == first + 8 && record[n_key_words + 1] == MAX(3 * first, 8), "a record is wrong");
  }
}
GST_END_TEST

static Suite *device_reduce_suite(void) {
  Suite *suite = suite_create("device-reduce");
  TCase *all_folds = rig_test_case(suite, "folds");
  tcase_add_loop_test(all_folds, every_fold_of_few_rows, 0, 4);
  tcase_add_loop_test(all_folds, every_fold_of_many_rows, 0, G_N_ELEMENTS(large_cases));
  tcase_add_test(all_folds, keys_with_no_folds);
  tcase_add_test(all_folds, more_than_four_billion_rows);
  tcase_add_loop_test(all_folds, a_visitor_changes_one_word_of_every_record, 0, 3);
  TCase *floats = rig_test_case(suite, "floats");
  tcase_add_test(floats, floats_give_the_same_bits_every_time);
  tcase_add_loop_test(floats, variance_far_from_zero, 0, 2);
  tcase_add_loop_test(floats, sums_that_cancel_or_are_not_finite, 0, 2);
  return suite;
}

GST_CHECK_MAIN(device_reduce)
