/* Every operation, for every type, against plain C. */
#include "tests/check/device-rig.h"

#include <float.h>

enum { ROWS = 5003, FIRST_TABLE_OP = FLOW_OP_ORDER + 1 };

static FlowRef build_operation(Rig *rig, FlowOp op, FlowRef a, FlowRef b) {
  return flow_op_arity(op) == 1 ? flow_build_unary(rig->builder, op, a) : flow_build_binary(rig->builder, op, a, b);
}

static void add_exact_operations(Rig *rig, FlowType type, FlowRef a, FlowRef b) {
  for (FlowOp op = (FlowOp)FIRST_TABLE_OP; op < FLOW_N_OPS; op++)
    if (flow_op_accepts(op, type) && !flow_op_is_maths(op))
      rig_add_root(rig, build_operation(rig, op, a, b));
}

static const FlowType operand_types[] = {FLOW_TYPE_BOOL, FLOW_TYPE_I64, FLOW_TYPE_U64, FLOW_TYPE_F32, FLOW_TYPE_F64};

GST_START_TEST(exact_operations_of_columns) {
  g_autoptr(Rig) rig = rig_new();
  FlowType type = operand_types[__i__];
  FlowRef a = rig_random_column(rig, type, ROWS, 1);
  add_exact_operations(rig, type, a, rig_random_column(rig, type, ROWS, RIG_EDGES));
  rig_check(rig, 0, ROWS);
}
GST_END_TEST

/* A back end may compute these once, or turn a divisor into a reciprocal. */
GST_START_TEST(exact_operations_beside_a_scalar) {
  g_autoptr(Rig) rig = rig_new();
  FlowType type = operand_types[__i__];
  FlowRef column = rig_random_column(rig, type, ROWS, 1);
  FlowRef scalar = rig_scalar(rig, type, (FlowScalar){0});
  add_exact_operations(rig, type, column, scalar);
  add_exact_operations(rig, type, scalar, column);
  g_autofree guint8 *values = rig_random_values(rig, type, ROWS, 1);
  for (gsize index = 0; index < ROWS; index += index < RIG_EDGES ? 1 : 150) {
    rig_set_scalar(rig, scalar, flow_scalar_load(type, values + index * flow_type_size(type)));
    rig_check(rig, 0, 1500);
  }
}
GST_END_TEST

/* The ranges of these operands allow narrower arithmetic, or only just do not. */
GST_START_TEST(operations_of_narrow_integers) {
  static const FlowType sources[] = {FLOW_TYPE_I8, FLOW_TYPE_U16, FLOW_TYPE_I32, FLOW_TYPE_U32, FLOW_TYPE_I32};
  g_autoptr(Rig) rig = rig_new();
  for (guint wide = 0; wide < 2; wide++) {
    FlowType type = wide ? FLOW_TYPE_U64 : FLOW_TYPE_I64;
    FlowRef operands[2];
    for (guint side = 0; side < 2; side++) {
      FlowRef column = rig_random_column(rig, sources[__i__], ROWS, side ? RIG_EDGES : 1);
      operands[side] = flow_build_cast(rig->builder, FLOW_TYPE_I64, column);
      if (__i__ == G_N_ELEMENTS(sources) - 1)
        operands[side] = flow_build_binary(rig->builder, FLOW_OP_MAXIMUM, operands[side],
                                           flow_build_i64(rig->builder, wide ? 0 : -G_MAXINT32));
      operands[side] = flow_build_cast(rig->builder, type, operands[side]);
    }
    add_exact_operations(rig, type, operands[0], operands[1]);
    rig_add_root(rig, flow_build_cast(rig->builder, FLOW_TYPE_F32, operands[0]));
    rig_add_root(rig, flow_build_cast(rig->builder, FLOW_TYPE_F64, operands[0]));
    rig_add_root(rig, flow_build_binary(rig->builder, FLOW_OP_FLOOR_DIVIDE, operands[0],
                                        flow_build_constant(rig->builder, type, (FlowScalar){.i = 7})));
  }
  rig_check(rig, 0, ROWS);
}
GST_END_TEST

GST_START_TEST(casts_between_all_types) {
  g_autoptr(Rig) rig = rig_new();
  for (FlowType from = 0; from < N_PHYSICAL_TYPES; from++) {
    FlowRef column = rig_random_column(rig, from, ROWS, 1);
    for (FlowType to = 0; to < N_PHYSICAL_TYPES; to++)
      rig_add_root(rig, flow_build_cast(rig->builder, to, column));
    if (from % 4 == 3 || from == N_PHYSICAL_TYPES - 1) {
      rig_check(rig, 0, ROWS);
      rig_clear_roots(rig);
    }
  }
}
GST_END_TEST

GST_START_TEST(choices_and_reinterpretations) {
  g_autoptr(Rig) rig = rig_new();
  FlowBuilder *builder = rig->builder;
  FlowRef condition = rig_random_column(rig, FLOW_TYPE_BOOL, ROWS, 3);
  FlowRef flag = rig_scalar(rig, FLOW_TYPE_BOOL, (FlowScalar){0});
  FlowRef columns[N_PHYSICAL_TYPES];
  for (FlowType type = 0; type < N_PHYSICAL_TYPES; type++) {
    FlowRef other = rig_random_column(rig, type, ROWS, RIG_EDGES);
    FlowRef constant = flow_build_cast(builder, type, flow_build_i64(builder, -3));
    columns[type] = rig_random_column(rig, type, ROWS, 1);
    rig_add_root(rig, flow_build_if(builder, condition, columns[type], other));
    rig_add_root(rig, flow_build_if(builder, condition, other, constant));
    rig_add_root(rig, flow_build_if(builder, flag, columns[type], other));
    rig_add_root(rig, constant);
  }
  rig_add_root(rig, flow_build_reinterpret(builder, FLOW_TYPE_U32, columns[FLOW_TYPE_F32]));
  rig_add_root(rig, flow_build_reinterpret(builder, FLOW_TYPE_F32, columns[FLOW_TYPE_U32]));
  rig_add_root(rig, flow_build_reinterpret(builder, FLOW_TYPE_U64, columns[FLOW_TYPE_F64]));
  rig_add_root(rig, flow_build_reinterpret(builder, FLOW_TYPE_F64, columns[FLOW_TYPE_U64]));
  for (FlowType type = FLOW_TYPE_F32; type <= FLOW_TYPE_F64; type++) {
    rig_add_root(rig, flow_build_float_order(builder, FLOW_TYPE_U64, columns[type]));
    rig_add_root(rig, flow_build_float_order(builder, type, columns[FLOW_TYPE_U64]));
  }
  rig_check(rig, 0, ROWS);
  rig_set_scalar(rig, flag, (FlowScalar){.u = 1});
  rig_check(rig, 0, ROWS);
}
GST_END_TEST

#define UNARY_CASE(NAME, name) op == FLOW_OP_##NAME ? name##l(a):
#define BINARY_CASE(NAME, name) op == FLOW_OP_##NAME ? name##l(a, b):

static long double compute_precisely(FlowOp op, double a, double b) {
  /* glibc's powl() errs for an infinite base and a huge exponent, and such results need no extra digits. */
  if (op == FLOW_OP_POW && isinf(a))
    return pow(a, b);
  return FLOW_UNARY_MATHS(UNARY_CASE) FLOW_BINARY_MATHS(BINARY_CASE) NAN;
}

static double read_float(FlowType type, const void *values, gint64 row) {
  return type == FLOW_TYPE_F32 ? ((const float *)values)[row] : ((const double *)values)[row];
}

static double error_in_ulp(FlowType type, double got, long double precise) {
  double rounded = type == FLOW_TYPE_F32 ? (float)precise : (double)precise;
  if (!isfinite(rounded) || !isfinite(got))
    return got == rounded || (isnan(got) && isnan(rounded)) ? 0 : INFINITY;
  int exponent = MAX(rounded == 0 ? G_MININT : ilogb(rounded), (type == FLOW_TYPE_F32 ? FLT_MIN_EXP : DBL_MIN_EXP) - 1);
  return (double)ldexpl(fabsl(got - precise), (type == FLOW_TYPE_F32 ? FLT_MANT_DIG : DBL_MANT_DIG) - 1 - exponent);
}

/* Edge cases and all magnitudes, and then the small arguments at which the functions are most used. */
static gpointer maths_arguments(Rig *rig, FlowType type, gint64 rows, guint repeats) {
  guint8 *values = rig_random_values(rig, type, rows, repeats);
  for (gint64 row = rows / 4; row < rows; row++) {
    double limit = row % 2 ? 1 : 30;
    FlowScalar value = {.f64 = rig_random_between(rig, -limit, limit)};
    flow_scalar_store(type, values + (gsize)row * flow_type_size(type),
                      flow_op_compute_cast(type, FLOW_TYPE_F64, value));
  }
  return values;
}

/* Gives the functions' first and second arguments. */
static void add_maths(Rig *rig, FlowType type, gint64 rows, gpointer *a, gpointer *b) {
  *a = maths_arguments(rig, type, rows, 1);
  *b = maths_arguments(rig, type, rows, RIG_EDGES);
  FlowRef first = rig_column(rig, type, *a, rows);
  FlowRef second = rig_column(rig, type, *b, rows);
  for (FlowOp op = (FlowOp)FIRST_TABLE_OP; op < FLOW_N_OPS; op++)
    if (flow_op_is_maths(op))
      rig_add_root(rig, build_operation(rig, op, first, second));
}

/* GST_DEBUG=check:INFO prints the worst errors. */
GST_START_TEST(maths_is_within_a_few_ulp) {
  enum { MATHS_ROWS = 20000 };
  g_autoptr(Rig) rig = rig_new();
  /* glibc allows its vector functions 4 ULP and its scalar erfc 5, and CUDA allows its erfc 5. */
  const double most_ulp = 5.5;
  FlowType type = __i__ ? FLOW_TYPE_F64 : FLOW_TYPE_F32;
  g_autofree gpointer a = NULL;
  g_autofree gpointer b = NULL;
  add_maths(rig, type, MATHS_ROWS, &a, &b);
  g_auto(Evaluated) result = {0};
  rig_evaluate(rig, 0, MATHS_ROWS, FALSE, &result);
  for (guint root = 1; root < rig->roots->len; root++) {
    FlowOp op = flow_builder_node(rig->builder, g_array_index(rig->roots, FlowRef, root))->op;
    double worst = 0;
    for (gint64 row = 0; row < MATHS_ROWS; row++) {
      double x = read_float(type, a, row);
      double y = read_float(type, b, row);
      double got = read_float(type, result.outputs->pdata[root - 1], row);
      double error = error_in_ulp(type, got, compute_precisely(op, x, y));
      expect(error <= most_ulp, "%s %s(%a, %a) is %a, which is out by %g ULP", flow_type_name(type), flow_op_name(op),
             x, y, got, error);
      worst = MAX(worst, error);
    }
    GST_INFO("%s %s: %.2f ULP", flow_type_name(type), flow_op_name(op), worst);
  }
}
GST_END_TEST

/* Otherwise the cuts between buffers would show in the results. */
GST_START_TEST(maths_does_not_depend_on_a_rows_place) {
  g_autoptr(Rig) rig = rig_new();
  FlowType type = __i__ ? FLOW_TYPE_F64 : FLOW_TYPE_F32;
  gsize size = flow_type_size(type);
  g_autofree gpointer a = NULL;
  g_autofree gpointer b = NULL;
  add_maths(rig, type, ROWS, &a, &b);
  g_auto(Evaluated) whole = {0};
  rig_evaluate(rig, 0, ROWS, FALSE, &whole);
  for (gint64 start = 0, rows = 1; start + rows <= ROWS; start += rows, rows = rows * 5 % 131) {
    g_auto(Evaluated) part = {0};
    rig_evaluate(rig, start, rows, FALSE, &part);
    for (guint output = 0; output < whole.outputs->len; output++)
      expect(memcmp((guint8 *)whole.outputs->pdata[output] + (gsize)start * size, part.outputs->pdata[output],
                    (gsize)rows * size) == 0,
             "output %u differs in the rows from %" G_GINT64_FORMAT, output, start);
  }
}
GST_END_TEST

GST_START_TEST(logarithms_of_powers_of_ten_are_whole) {
  g_autoptr(Rig) rig = rig_new();
  double powers[23] = {1};
  for (guint index = 1; index < G_N_ELEMENTS(powers); index++)
    powers[index] = 10 * powers[index - 1];
  FlowRef column = rig_column(rig, FLOW_TYPE_F64, powers, G_N_ELEMENTS(powers));
  rig_add_root(rig, flow_build_unary(rig->builder, FLOW_OP_LOG10, column));
  g_auto(Evaluated) result = {0};
  rig_evaluate(rig, 0, G_N_ELEMENTS(powers), FALSE, &result);
  for (guint index = 0; index < G_N_ELEMENTS(powers); index++)
    expect(read_float(FLOW_TYPE_F64, result.outputs->pdata[0], index) == index, "log10(1e%u) is not whole", index);
}
GST_END_TEST

static Suite *device_operations_suite(void) {
  Suite *suite = suite_create("device-operations");
  TCase *exact = rig_test_case(suite, "exact");
  tcase_add_loop_test(exact, exact_operations_of_columns, 0, G_N_ELEMENTS(operand_types));
  tcase_add_loop_test(exact, exact_operations_beside_a_scalar, 0, G_N_ELEMENTS(operand_types));
  tcase_add_loop_test(exact, operations_of_narrow_integers, 0, 5);
  tcase_add_test(exact, casts_between_all_types);
  tcase_add_test(exact, choices_and_reinterpretations);
  TCase *maths = rig_test_case(suite, "maths");
  tcase_add_loop_test(maths, maths_is_within_a_few_ulp, 0, 2);
  tcase_add_loop_test(maths, maths_does_not_depend_on_a_rows_place, 0, 2);
  tcase_add_test(maths, logarithms_of_powers_of_ten_are_whole);
  return suite;
}

GST_CHECK_MAIN(device_operations)
