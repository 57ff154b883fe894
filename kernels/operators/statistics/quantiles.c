#include "kernels/operators/statistics/quantiles.h"

#include "common/batch/scanning.h"
#include "kernels/operators/keys.h"

/* The arrays that are worked out for each result before its two values are known. */
enum { AIM_LOWER, AIM_UPPER, AIM_WEIGHT, AIM_IS_MEDIAN, N_AIMS };

/* Of the row's result. The kernel is the same for any quantiles. */
static FlowRef read_setting(FlowWorkspace *work, const FlowStorage *table, gsize offset, FlowType type, FlowRef which) {
  gint64 length = table ? (gint64)(table->size / sizeof(FlowQuantile)) : 0;
  FlowArray array = {type, {(FlowStorage *)table, (gint64)offset, sizeof(FlowQuantile), .length = length}};
  return flow_work_gather(work, &array, which);
}

static FlowArrays *aim(const FlowPopulation *population, FlowWorkspace *outer, const FlowQuantile *quantiles,
                       guint count) {
  FlowWorkspace *work = flow_work_begin_part(outer);
  FlowBuilder *builder = work->builder;
  const FlowArrays *sizes = flow_population_count(population, work);
  const FlowArrays *ends =
      population->groups > 1 ? flow_work_accumulate(work, sizes->rows, flow_work_column(work, sizes->at)) : sizes;
  const FlowDeviceClass *backend = flow_stream_backend(work->stream);
  g_autoptr(FlowStorage) table =
      work->error ? NULL : backend->upload(work->stream, quantiles, count * sizeof *quantiles, &work->error);

  FlowRef groups = flow_work_i64(work, population->groups);
  FlowRef which = flow_build_binary(builder, FLOW_OP_FLOOR_DIVIDE, flow_build_index(builder), groups);
  FlowRef group = flow_build_binary(builder, FLOW_OP_MODULO, flow_build_index(builder), groups);
  FlowRef size = flow_work_gather(work, sizes->at, group);
  FlowRef first = flow_build_binary(builder, FLOW_OP_SUBTRACT, flow_work_gather(work, ends->at, group), size);
  FlowRef last = flow_build_with(builder, FLOW_OP_SUBTRACT, flow_build_with(builder, FLOW_OP_MAXIMUM, size, 1), 1);
  FlowRef fraction = read_setting(work, table, offsetof(FlowQuantile, fraction), FLOW_TYPE_F64, which);
  FlowRef place = flow_build_binary(builder, FLOW_OP_MULTIPLY, flow_build_cast(builder, FLOW_TYPE_F64, last), fraction);
  FlowRef lower = flow_build_unary(builder, FLOW_OP_FLOOR, place);
  FlowRef upper = flow_build_unary(builder, FLOW_OP_CEIL, place);
  FlowRef is_median = read_setting(work, table, offsetof(FlowQuantile, is_median), FLOW_TYPE_I32, which);
  FlowRef roots[N_AIMS] = {
      flow_build_binary(builder, FLOW_OP_ADD, first, flow_build_cast(builder, FLOW_TYPE_U64, lower)),
      flow_build_binary(builder, FLOW_OP_ADD, first, flow_build_cast(builder, FLOW_TYPE_U64, upper)),
      flow_build_binary(builder, FLOW_OP_SUBTRACT, place, lower), flow_build_cast(builder, FLOW_TYPE_BOOL, is_median)};
  return flow_work_end_part(outer, work, flow_work_store(work, population->groups * count, roots, N_AIMS));
}

static FlowRef times(FlowBuilder *builder, FlowRef a, FlowRef b) {
  return flow_build_binary(builder, FLOW_OP_MULTIPLY, a, b);
}

static FlowRef plus(FlowBuilder *builder, FlowRef a, FlowRef b) {
  return flow_build_binary(builder, FLOW_OP_ADD, a, b);
}

static FlowRef minus(FlowBuilder *builder, FlowRef a, FlowRef b) {
  return flow_build_binary(builder, FLOW_OP_SUBTRACT, a, b);
}

/* To the nearest nanosecond. The difference of two orders is that of their values, and cannot overflow. */
static FlowRef interpolate_times(FlowBuilder *builder, FlowRef lower, FlowRef upper, const FlowRef *aims) {
  FlowRef gap = minus(builder, upper, lower);
  FlowRef step = times(builder, flow_build_cast(builder, FLOW_TYPE_F64, gap), aims[AIM_WEIGHT]);
  step = flow_build_cast(builder, FLOW_TYPE_U64, flow_build_unary(builder, FLOW_OP_ROUND, step));
  FlowRef order = plus(builder, lower, flow_build_binary(builder, FLOW_OP_MINIMUM, step, gap));
  return flow_build_from_order(builder, FLOW_TYPE_TIMESTAMP, order);
}

static FlowRef interpolate_numbers(FlowBuilder *builder, FlowType type, FlowRef lower, FlowRef upper,
                                   const FlowRef *aims) {
  FlowRef a = flow_build_cast(builder, FLOW_TYPE_F64, flow_build_from_order(builder, type, lower));
  FlowRef b = flow_build_cast(builder, FLOW_TYPE_F64, flow_build_from_order(builder, type, upper));
  FlowRef gap = flow_type_is_float(type) ? minus(builder, b, a)
                                         : flow_build_cast(builder, FLOW_TYPE_F64, minus(builder, upper, lower));
  FlowRef half = flow_build_f64(builder, 0.5);
  FlowRef weight = aims[AIM_WEIGHT];
  FlowRef rest = minus(builder, flow_build_f64(builder, 1), weight);
  FlowRef from_lower = plus(builder, a, times(builder, gap, weight));
  FlowRef from_upper = minus(builder, b, times(builder, gap, rest));
  FlowRef step = flow_build_if(builder, flow_build_binary(builder, FLOW_OP_LESS, weight, half), from_lower, from_upper);
  FlowRef usual = flow_build_if(builder, aims[AIM_IS_MEDIAN], times(builder, plus(builder, a, b), half), step);

  /* Weighing the two cannot overflow, and gives an infinity rather than NaN beside one. */
  FlowRef weighed = times(builder, a, rest);
  weighed = plus(builder, weighed, times(builder, b, weight));
  FlowRef size = flow_build_unary(builder, FLOW_OP_ABSOLUTE, usual);
  FlowRef is_finite = flow_build_binary(builder, FLOW_OP_LESS, size, flow_build_f64(builder, INFINITY));
  FlowRef between = flow_build_if(builder, is_finite, usual, weighed);
  return flow_build_if(builder, flow_build_binary(builder, FLOW_OP_EQUAL, lower, upper), a, between);
}

/* One of some arrays. */
static FlowArrays *single_out(FlowWorkspace *work, const FlowArrays *arrays, guint index) {
  FlowArrays *single = flow_work_arrays(work, NULL, 1);
  single->rows = arrays->rows;
  flow_arrays_share(single, 0, &arrays->at[index]);
  return single;
}

FlowArrays *flow_population_quantiles(const FlowPopulation *population, FlowWorkspace *outer, FlowType type,
                                      const FlowQuantile *quantiles, guint count) {
  FlowWorkspace *work = flow_work_begin_part(outer);
  FlowBuilder *builder = work->builder;
  const FlowArrays *aims = aim(population, work, quantiles, count);
  const FlowArrays *sides[] = {single_out(work, aims, AIM_LOWER), single_out(work, aims, AIM_UPPER)};
  FlowWorkspace *search = flow_work_begin_part(work);
  const FlowArrays *values = flow_work_end_part(
      work, search, flow_population_select(population, search, flow_work_concatenate(search, sides, 2)));
  FlowRef lower = flow_work_column(work, values->at);
  FlowRef upper = flow_work_column(work, flow_work_slice(work, values, aims->rows, aims->rows)->at);
  const FlowRef *aimed = flow_work_read(work, aims, NULL);
  FlowRef result = type == FLOW_TYPE_TIMESTAMP ? interpolate_times(builder, lower, upper, aimed)
                                               : interpolate_numbers(builder, type, lower, upper, aimed);
  result = flow_build_bits(builder, result);
  return flow_work_end_part(outer, work, flow_work_store(work, aims->rows, &result, 1));
}
