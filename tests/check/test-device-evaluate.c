/* The evaluate primitive: reading bindings, compaction and sweeps. */
#include "tests/check/device-rig.h"

#include "common/types/error.h"

/* Around the edges of strips, spans, blocks, tiles and threads' shares. */
static const gint64 sizes[] = {0,   1,    2,    31,   33,   63,   64,   65,   255,  256,  257,  511,   512,
                               513, 1023, 1024, 1025, 2047, 2049, 4095, 4096, 4097, 8191, 8193, 16385, 40000};
enum { LENGTH = 41000, MANY_ROWS = 3000017 };

static void check_sizes(Rig *rig) {
  for (guint index = 0; index < G_N_ELEMENTS(sizes); index++) {
    if (sizes[index] < 5000)
      rig_check(rig, 0, sizes[index]);
    rig_check(rig, index % 2 ? 1 + index : LENGTH - sizes[index], sizes[index]);
  }
}

/* The storage ends with the last element, so that a sanitiser sees any read past it. */
static guint bind_spaced(Rig *rig, FlowType type, gint64 skipped, gint64 spacing, gint64 length) {
  gint64 size = (gint64)flow_type_size(type);
  gint64 n_values = skipped + (length - 1) * spacing + 1;
  g_autofree gpointer values = rig_random_values(rig, type, n_values, 1);
  return rig_bind(rig, values, (gsize)(n_values * size),
                  (FlowBinding){.offset = skipped * size, .stride = spacing * size, .length = length});
}

static guint bind_bits(Rig *rig, gint64 offset, gint64 length) {
  gsize size = (gsize)(offset + length + 7) / 8;
  g_autofree guint8 *bits = g_malloc(size);
  for (gsize index = 0; index < size; index++)
    bits[index] = (guint8)rig_random(rig);
  return rig_bind(rig, bits, size, (FlowBinding){.offset = offset, .length = length});
}

static FlowRef binary_with(Rig *rig, FlowOp op, FlowRef left, gint64 right) {
  return flow_build_binary(rig->builder, op, left, flow_build_i64(rig->builder, right));
}

/* Dense, unaligned and strided columns of every type, and bitmaps at many offsets. */
static void add_columns(Rig *rig) {
  static const gint64 bit_offsets[] = {0, 0, 1, 1, 7, 8, 63, 64, 77, 1001};
  for (FlowType type = 0; type < N_PHYSICAL_TYPES; type++)
    for (gint64 layout = 0; layout < 3; layout++)
      rig_add_root(rig, flow_build_leaf(rig->builder, FLOW_OP_COLUMN, type,
                                        bind_spaced(rig, type, layout, layout == 2 ? 3 : 1, LENGTH)));
  for (guint index = 0; index < G_N_ELEMENTS(bit_offsets); index++)
    rig_add_root(rig, flow_build_leaf(rig->builder, FLOW_OP_COLUMN_BIT, FLOW_TYPE_BOOL,
                                      bind_bits(rig, bit_offsets[index], LENGTH)));
  rig_add_root(rig, flow_build_index(rig->builder));
  rig_add_root(rig, flow_build_bool(rig->builder, TRUE));
  rig_add_root(rig, flow_build_bool(rig->builder, TRUE));
  rig_add_root(rig, rig_scalar(rig, FLOW_TYPE_I16, (FlowScalar){.i = -5}));
}

/* Keeps about `*share` in 1000 of the rows, in runs of `*run`. */
static void set_random_predicate(Rig *rig, FlowRef *share, FlowRef *run) {
  FlowBuilder *builder = rig->builder;
  *share = rig_scalar(rig, FLOW_TYPE_U64, (FlowScalar){.u = 500});
  *run = rig_scalar(rig, FLOW_TYPE_U64, (FlowScalar){.u = 1});
  FlowRef index = flow_build_cast(builder, FLOW_TYPE_U64, flow_build_index(builder));
  FlowRef noise = flow_build_unary(builder, FLOW_OP_MIX, flow_build_binary(builder, FLOW_OP_FLOOR_DIVIDE, index, *run));
  FlowRef draw = flow_build_binary(builder, FLOW_OP_MODULO, noise, flow_build_u64(builder, 1000));
  rig_set_predicate(rig, flow_build_binary(builder, FLOW_OP_LESS, draw, *share));
}

GST_START_TEST(columns_of_every_layout) {
  g_autoptr(Rig) rig = rig_new();
  add_columns(rig);
  check_sizes(rig);
}
GST_END_TEST

GST_START_TEST(compaction_keeps_rows_in_order) {
  static const guint64 cases[][2] = {{0, 1}, {1000, 1}, {2, 1}, {995, 1}, {500, 64}, {300, 700}};
  g_autoptr(Rig) rig = rig_new();
  FlowRef share;
  FlowRef run;
  set_random_predicate(rig, &share, &run);
  add_columns(rig);
  check_sizes(rig);
  for (guint index = 0; index < G_N_ELEMENTS(cases); index++) {
    rig_set_scalar(rig, share, (FlowScalar){.u = cases[index][0]});
    rig_set_scalar(rig, run, (FlowScalar){.u = cases[index][1]});
    rig_check(rig, 3, 257);
    rig_check(rig, 0, 20480);
  }
}
GST_END_TEST

GST_START_TEST(predicates_that_no_row_affects) {
  g_autoptr(Rig) rig = rig_new();
  FlowRef flag = rig_scalar(rig, FLOW_TYPE_BOOL, (FlowScalar){0});
  rig_set_predicate(rig, flag);
  rig_check(rig, 0, 1000); /* only a selection is wanted */
  rig_add_root(rig, flow_build_index(rig->builder));
  rig_add_root(rig, flag);
  rig_check(rig, 5, 1000);
  rig_set_scalar(rig, flag, (FlowScalar){.u = 1});
  rig_check(rig, 5, 1000);
  rig_set_predicate(rig, flow_build_bool(rig->builder, FALSE));
  rig_check(rig, 5, 1000);
}
GST_END_TEST

GST_START_TEST(millions_of_rows) {
  g_autoptr(Rig) rig = rig_new();
  FlowRef values = rig_random_column(rig, FLOW_TYPE_F32, MANY_ROWS + 1, 1);
  rig_add_root(rig, flow_build_binary(rig->builder, FLOW_OP_ADD, values, values));
  rig_add_root(rig,
               flow_build_leaf(rig->builder, FLOW_OP_COLUMN_BIT, FLOW_TYPE_BOOL, bind_bits(rig, 3, MANY_ROWS + 1)));
  rig_check(rig, 1, MANY_ROWS);
  rig_set_predicate(rig, rig_random_column(rig, FLOW_TYPE_BOOL, MANY_ROWS + 1, 1));
  rig_check(rig, 1, MANY_ROWS);
}
GST_END_TEST

GST_START_TEST(gathers_give_zero_outside_their_table) {
  enum { TABLE = 301 };
  g_autoptr(Rig) rig = rig_new();
  FlowBuilder *builder = rig->builder;
  FlowRef wild = rig_random_column(rig, FLOW_TYPE_I64, LENGTH, 1);
  FlowRef near = binary_with(rig, FLOW_OP_SUBTRACT, binary_with(rig, FLOW_OP_MODULO, wild, TABLE + 10), 5);
  FlowRef fixed = rig_scalar(rig, FLOW_TYPE_I64, (FlowScalar){.i = TABLE - 1});
  FlowRef indices[] = {wild, near, fixed};
  for (guint index = 0; index < G_N_ELEMENTS(indices); index++) {
    for (FlowType type = 0; type < N_PHYSICAL_TYPES; type++)
      rig_add_root(rig, flow_build_lookup(builder, FLOW_OP_GATHER, type,
                                          bind_spaced(rig, type, index, 1 + index, TABLE), indices[index]));
    rig_add_root(
        rig, flow_build_lookup(builder, FLOW_OP_GATHER_BIT, FLOW_TYPE_BOOL, bind_bits(rig, 13, TABLE), indices[index]));
    rig_add_root(rig, flow_build_lookup(builder, FLOW_OP_GATHER, FLOW_TYPE_U32,
                                        rig_bind_dense(rig, FLOW_TYPE_U32, "", 0), indices[index]));
  }
  rig_check(rig, 0, 9001);
  rig_set_scalar(rig, fixed, (FlowScalar){.i = TABLE});
  rig_check(rig, 7, 100);
}
GST_END_TEST

/* Compacts the index, and then finds the same positions from the selection alone: in order, and out of it. */
static void check_selected(guint64 kept_share, guint64 kept_run, gint64 rows) {
  g_autoptr(Rig) rig = rig_new();
  FlowRef share;
  FlowRef run;
  set_random_predicate(rig, &share, &run);
  rig_set_scalar(rig, share, (FlowScalar){.u = kept_share});
  rig_set_scalar(rig, run, (FlowScalar){.u = kept_run});
  FlowRef index = flow_build_index(rig->builder);
  rig_add_root(rig, index);
  g_auto(Evaluated) kept = {0};
  rig_evaluate(rig, 0, rows, FALSE, &kept);
  ck_assert(kept.rows > 3);

  gint64 spans = (rows + FLOW_SELECTION_SPAN - 1) / FLOW_SELECTION_SPAN;
  guint slot = rig_bind(rig, kept.selection, (gsize)spans * FLOW_SELECTION_WORDS * sizeof(guint64),
                        (FlowBinding){.length = spans});
  FlowRef jumbled = flow_build_binary(rig->builder, FLOW_OP_MODULO, binary_with(rig, FLOW_OP_MULTIPLY, index, 7919),
                                      rig_scalar(rig, FLOW_TYPE_I64, (FlowScalar){.i = kept.rows}));
  rig_set_predicate(rig, flow_build_bool(rig->builder, TRUE));
  rig_clear_roots(rig);
  rig_add_root(rig, flow_build_lookup(rig->builder, FLOW_OP_SELECTED, FLOW_TYPE_I64, slot, index));
  rig_add_root(rig, flow_build_lookup(rig->builder, FLOW_OP_SELECTED, FLOW_TYPE_I64, slot, jumbled));
  g_auto(Evaluated) found = {0};
  rig_evaluate(rig, 3, kept.rows - 3, FALSE, &found);
  const gint64 *positions = kept.outputs->pdata[0];
  for (gint64 row = 3; row < kept.rows; row++) {
    expect(((gint64 *)found.outputs->pdata[0])[row - 3] == positions[row], "kept row %" G_GINT64_FORMAT, row);
    expect(((gint64 *)found.outputs->pdata[1])[row - 3] == positions[row * 7919 % kept.rows],
           "jumbled row %" G_GINT64_FORMAT, row);
  }
}

GST_START_TEST(selections_give_back_positions) {
  check_selected(500, 1, 100);
  check_selected(1000, 1, 1024);
  check_selected(500, 1, 100003);
  check_selected(1, 1, 300000);
  check_selected(200, 5000, 300000);
}
GST_END_TEST

enum { N_AXES = 4 };
static const gint64 grids[][N_AXES] = {
    {11, 37, 13, 7}, {3, 5, 100, 100}, {7, 2, 1, 20011}, {1000, 3, 2, 2}, {100003, 70001, 9, 513}};

/* Terms of each set of the axes of `position`, so that some are slow, some periodic and some neither. */
static void add_sweep_terms(Rig *rig, const gint64 *grid, const guint *tables, FlowRef position, gboolean maths) {
  FlowBuilder *builder = rig->builder;
  FlowRef terms[1 << N_AXES] = {rig_scalar(rig, FLOW_TYPE_F64, (FlowScalar){.f64 = 0.75})};
  gint64 stride = 1;
  for (guint axis = 0; axis < N_AXES; stride *= grid[N_AXES - 1 - axis], axis++) {
    FlowRef place = flow_build_axis(builder, position, stride, grid[N_AXES - 1 - axis]);
    FlowRef value = flow_build_lookup(builder, FLOW_OP_GATHER, FLOW_TYPE_F64, tables[N_AXES - 1 - axis], place);
    rig_add_root(rig, flow_build_cast(builder, axis % 2 ? FLOW_TYPE_U8 : FLOW_TYPE_I32, place));
    for (guint others = 0; others < 1U << axis; others++) {
      FlowRef term = flow_build_binary(builder, FLOW_OP_DIVIDE, terms[others], value);
      terms[1U << axis | others] = maths ? flow_build_unary(builder, FLOW_OP_ERF, term) : term;
      rig_add_root(rig, terms[1U << axis | others]);
    }
  }
  rig_add_root(rig, flow_build_binary(builder, FLOW_OP_LESS, terms[1], terms[2]));
  rig_add_root(rig, flow_build_binary(builder, FLOW_OP_LESS, terms[4], terms[8]));
}

static void bind_axes(Rig *rig, const gint64 *grid, guint *tables) {
  for (guint axis = 0; axis < N_AXES; axis++) {
    g_autofree double *values = g_new(double, grid[axis]);
    for (gint64 index = 0; index < grid[axis]; index++)
      values[index] = rig_random_between(rig, 0.5, 2);
    tables[axis] = rig_bind_dense(rig, FLOW_TYPE_F64, values, grid[axis]);
  }
}

GST_START_TEST(sweeps_and_their_slices) {
  g_autoptr(Rig) rig = rig_new();
  const gint64 *grid = grids[__i__];
  gint64 total = grid[0] * grid[1] * grid[2] * grid[3];
  guint tables[N_AXES];
  bind_axes(rig, grid, tables);
  add_sweep_terms(rig, grid, tables, flow_build_index(rig->builder), FALSE);
  rig_check(rig, 0, MIN(total, 60000));
  rig_check(rig, total - 1, 1);
  rig_check(rig, total / 3, 700);
  rig_check(rig, total / grid[0] * (grid[0] - 1) - 7, MIN(total / grid[0], 5001));
  rig_set_predicate(rig, g_array_index(rig->roots, FlowRef, rig->roots->len - 1 - __i__ % 2));
  rig_check(rig, total / 7, MIN(total / 2, 50000));
}
GST_END_TEST

/* Axes of a stored position cannot be hoisted. */
GST_START_TEST(hoisting_changes_no_bit) {
  enum { START = 12345, ROWS = 100001 };
  g_autoptr(Rig) rig = rig_new();
  const gint64 *grid = grids[1 + __i__];
  guint tables[N_AXES];
  bind_axes(rig, grid, tables);
  g_autofree gint64 *positions = g_new(gint64, START + ROWS);
  for (gint64 row = 0; row < START + ROWS; row++)
    positions[row] = row;
  add_sweep_terms(rig, grid, tables, flow_build_index(rig->builder), TRUE);
  guint n_terms = rig->roots->len - 1;
  add_sweep_terms(rig, grid, tables, rig_column(rig, FLOW_TYPE_I64, positions, START + ROWS), TRUE);
  g_auto(Evaluated) result = {0};
  rig_evaluate(rig, START, ROWS, FALSE, &result);
  for (guint term = 0; term < n_terms; term++) {
    FlowType type = flow_builder_node(rig->builder, g_array_index(rig->roots, FlowRef, 1 + term))->type;
    expect(memcmp(result.outputs->pdata[term], result.outputs->pdata[n_terms + term], ROWS * flow_type_size(type)) == 0,
           "term %u differs", term);
  }
}
GST_END_TEST

GST_START_TEST(axes_that_do_not_nest) {
  static const gint64 axes[][2] = {{6, 5}, {10, 7}, {24, 1000003}, {36, 1LL << 40}, {1LL << 33, 3}, {1, G_MAXINT64}};
  g_autoptr(Rig) rig = rig_new();
  FlowBuilder *builder = rig->builder;
  FlowRef stored = binary_with(rig, FLOW_OP_MAXIMUM, rig_random_column(rig, FLOW_TYPE_I64, LENGTH, 1), 0);
  FlowRef previous = flow_build_i64(builder, 1);
  for (guint index = 0; index < G_N_ELEMENTS(axes); index++) {
    FlowRef axis = flow_build_axis(builder, flow_build_index(builder), axes[index][0], axes[index][1]);
    rig_add_root(rig, flow_build_binary(builder, FLOW_OP_BIT_XOR, axis, previous));
    previous = axis;
  }
  rig_check(rig, (1LL << 33) - 4000, 9000);
  rig_check(rig, G_MAXINT64 - 1001, 1001);
  for (guint index = 0; index < G_N_ELEMENTS(axes); index++)
    rig_add_root(rig, flow_build_axis(builder, stored, axes[index][0], axes[index][1]));
  rig_check(rig, 0, 9000);
}
GST_END_TEST

GST_START_TEST(too_many_rows_to_store_is_an_error) {
  g_autoptr(Rig) rig = rig_new();
  g_autoptr(GError) error = NULL;
  g_auto(FlowView) view = {0};
  rig_add_root(rig, flow_build_index(rig->builder));
  rig_view(rig, 0, __i__ ? 1LL << 61 : 1LL << 50, &view);
  FlowOutput output = {0};
  FlowEvaluation evaluation = {.outputs = &output};
  ck_assert(!rig->backend->evaluate(rig->stream, &view, &evaluation, &error));
  ck_assert(g_error_matches(error, FLOW_ERROR, FLOW_ERROR_MEMORY));
  ck_assert(!output.storage && !evaluation.selection);
  rig_check(rig, 0, 100);
}
GST_END_TEST

static Suite *device_evaluate_suite(void) {
  Suite *suite = suite_create("device-evaluate");
  TCase *reading = rig_test_case(suite, "reading");
  tcase_add_test(reading, columns_of_every_layout);
  tcase_add_test(reading, gathers_give_zero_outside_their_table);
  tcase_add_test(reading, millions_of_rows);
  tcase_add_loop_test(reading, too_many_rows_to_store_is_an_error, 0, 2);
  TCase *compaction = rig_test_case(suite, "compaction");
  tcase_add_test(compaction, compaction_keeps_rows_in_order);
  tcase_add_test(compaction, predicates_that_no_row_affects);
  tcase_add_test(compaction, selections_give_back_positions);
  TCase *sweeps = rig_test_case(suite, "sweeps");
  tcase_add_loop_test(sweeps, sweeps_and_their_slices, 0, G_N_ELEMENTS(grids));
  tcase_add_loop_test(sweeps, hoisting_changes_no_bit, 0, 2);
  tcase_add_test(sweeps, axes_that_do_not_nest);
  return suite;
}

GST_CHECK_MAIN(device_evaluate)
