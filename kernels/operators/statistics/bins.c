#include "kernels/operators/statistics/bins.h"

#include "common/expr/checker.h"
#include "common/expr/conversion.h"
#include "common/types/error.h"
#include "kernels/operators/keys.h"

#include <float.h>

/* Bins that are this many representable values wide are found by a shorter way. */
#define WIDE_BIN 16

/* Settings */

static gboolean read_bound(const char *name, const char *text, gboolean *is_set, double *bound, GError **error) {
  *is_set = !flow_syntax_is_blank(text);
  if (!*is_set)
    return TRUE;
  g_autoptr(FlowSyntax) syntax = flow_parse_expression(text, NULL);
  g_autoptr(FlowProgram) program = flow_program_new(NULL, NULL);
  FlowValue value = {0};
  FlowConstant constant = {0};
  gboolean is_number = syntax && flow_check(program, syntax, &value, NULL) &&
                       flow_program_get_constant(program, &value, &constant) && !constant.is_null &&
                       flow_type_is_number(constant.type);
  *bound = is_number ? flow_op_compute_cast(FLOW_TYPE_F64, constant.type, constant.value).f64 : NAN;
  return isfinite(*bound) || flow_fail(error, FLOW_ERROR_SETTING,
                                       "%s must be a finite number, such as 0, -2.5 or 2 * pi, not '%s'.", name, text);
}

gboolean flow_bins_read(FlowBins *bins, gint64 count, const char *min, const char *max, GError **error) {
  *bins = (FlowBins){.count = count};
  if (count > FLOW_MOST_BINS)
    return flow_fail(error, FLOW_ERROR_SETTING,
                     "bins is %" G_GINT64_FORMAT ", but can be %d at most. To count finer, use flowreduce with by.",
                     count, FLOW_MOST_BINS);
  if (!read_bound("min", min, &bins->has_min, &bins->min, error) ||
      !read_bound("max", max, &bins->has_max, &bins->max, error))
    return FALSE;
  if (!flow_bins_are_fixed(bins))
    return TRUE;
  if (bins->min > bins->max)
    return flow_fail(error, FLOW_ERROR_SETTING, "min is %s, which is above max, %s.", min, max);
  if (bins->min == bins->max) {
    bins->min -= 0.5;
    bins->max += 0.5;
  }
  return TRUE;
}

static double round_to_type(const FlowBins *bins, double value) {
  return bins->type == FLOW_TYPE_F32 ? (double)(float)value : value;
}

static gboolean are_fixed_and_wide(const FlowBins *bins) {
  double width = (bins->max - bins->min) / (double)bins->count;
  double spacing = fmax(fabs(bins->min), fabs(bins->max)) * (bins->type == FLOW_TYPE_F32 ? FLT_EPSILON : DBL_EPSILON);
  /* Its reciprocal must be an ordinary f32. */
  return flow_bins_are_fixed(bins) && width >= WIDE_BIN * spacing && width > 1e-30 && width < 1e30;
}

static gboolean do_edges_rise(const FlowBins *bins) {
  double step = (bins->max - bins->min) / (double)bins->count;
  double upper = round_to_type(bins, bins->max);
  if (!isfinite(round_to_type(bins, upper - round_to_type(bins, bins->min))))
    return FALSE;
  for (gint64 bin = bins->count; bin-- > 0;) {
    double lower = round_to_type(bins, (double)bin * step + bins->min);
    if (!(lower < upper))
      return FALSE;
    upper = lower;
  }
  return TRUE;
}

static gboolean fail_range(const FlowBins *bins, FlowError code, double low, double high, GError **error) {
  return flow_fail(
      error, code,
      "The range from %.9g to %.9g cannot be cut into %" G_GINT64_FORMAT " bins whose edges are distinct, "
      "finite %ss. Use fewer bins, set min and max to another range, or shift or scale the values in expr.",
      low, high, bins->count, flow_type_name(bins->type));
}

gboolean flow_bins_set_type(FlowBins *bins, FlowType type, GError **error) {
  bins->type = type == FLOW_TYPE_F32 ? FLOW_TYPE_F32 : FLOW_TYPE_F64;
  return !flow_bins_are_fixed(bins) || are_fixed_and_wide(bins) || do_edges_rise(bins) ||
         fail_range(bins, FLOW_ERROR_SETTING, bins->min, bins->max, error);
}

/* Ranges */

/* In which edges are worked out. */
static FlowType working_type(const FlowBins *bins) {
  return flow_bins_are_fixed(bins) ? FLOW_TYPE_F64 : bins->type;
}

/* Settings are bound rather than constant, so that one kernel serves them all. */
static FlowRef bind(FlowWorkspace *work, FlowType type, double value) {
  return flow_work_scalar(work, type, flow_op_compute_cast(type, FLOW_TYPE_F64, (FlowScalar){.f64 = value}));
}

FlowRef flow_bins_count(const FlowBins *bins, FlowWorkspace *work, FlowType type) {
  return flow_build_cast(work->builder, type, bind(work, FLOW_TYPE_U32, (double)bins->count));
}

static FlowRef plus(FlowBuilder *builder, FlowRef value, double amount) {
  FlowType type = flow_builder_node(builder, value)->type;
  return flow_build_binary(builder, FLOW_OP_ADD, value,
                           flow_build_cast(builder, type, flow_build_f64(builder, amount)));
}

static FlowRef lies_within(FlowBuilder *builder, FlowRef low, FlowRef value, FlowRef high) {
  FlowRef is_above = flow_build_binary(builder, FLOW_OP_LESS_EQUAL, low, value);
  return flow_build_binary(builder, FLOW_OP_LOGICAL_AND, is_above,
                           flow_build_binary(builder, FLOW_OP_LESS_EQUAL, value, high));
}

FlowBinRange flow_bins_range(const FlowBins *bins, FlowWorkspace *work, const FlowArrays *ranges, FlowRef group) {
  FlowRef low = ranges ? flow_work_gather(work, &ranges->at[0], group) : bind(work, FLOW_TYPE_F64, bins->min);
  return (FlowBinRange){low,
                        ranges ? flow_work_gather(work, &ranges->at[1], group) : bind(work, FLOW_TYPE_F64, bins->max)};
}

FlowRef flow_bins_admit(const FlowBins *bins, FlowWorkspace *work, FlowRef value) {
  double most = bins->type == FLOW_TYPE_F32 ? FLT_MAX : DBL_MAX;
  FlowRef low = bind(work, bins->type, bins->has_min ? fmax(bins->min, -most) : -most);
  return lies_within(work->builder, low, value, bind(work, bins->type, bins->has_max ? fmin(bins->max, most) : most));
}

static void check_ranges(const FlowBins *bins, FlowWorkspace *work, const FlowArrays *ranges) {
  FlowBuilder *builder = work->builder;
  FlowRef count = flow_bins_count(bins, work, FLOW_TYPE_I64);
  FlowRef group = flow_build_binary(builder, FLOW_OP_FLOOR_DIVIDE, flow_build_index(builder), count);
  FlowBinRange range = flow_bins_range(bins, work, ranges, group);
  FlowBinRange edges =
      flow_bins_edges(bins, work, range, flow_build_binary(builder, FLOW_OP_MODULO, flow_build_index(builder), count));
  FlowRef rises = flow_build_binary(builder, FLOW_OP_LESS, edges.low, edges.high);
  FlowRef bounds[] = {flow_build_cast(builder, FLOW_TYPE_F64, range.low),
                      flow_build_cast(builder, FLOW_TYPE_F64, range.high)};
  const FlowArrays *faults = flow_work_select(work, ranges->rows * bins->count,
                                              flow_build_unary(builder, FLOW_OP_LOGICAL_NOT, rises), bounds, 2);
  if (faults->rows == 0)
    return;
  FlowScalar first[2];
  flow_work_fetch(work, faults, 0, first);
  if (!work->error)
    fail_range(bins, FLOW_ERROR_DATA, first[0].f64, first[1].f64, &work->error);
}

FlowArrays *flow_bins_span(const FlowBins *bins, FlowWorkspace *work, gint64 groups, FlowRef has_any,
                           FlowBinRange extremes) {
  FlowBuilder *builder = work->builder;
  /* With no values it is 1 long, from 0 or from the bound that is set. */
  double start = bins->has_min ? bins->min : bins->has_max ? bins->max - 1 : 0;
  FlowRef low = bind(work, bins->type, start);
  FlowRef high = bind(work, bins->type, bins->has_max ? bins->max : start + 1);
  low = bins->has_min ? low : flow_build_if(builder, has_any, extremes.low, low);
  high = bins->has_max ? high : flow_build_if(builder, has_any, extremes.high, high);
  FlowRef is_point = flow_build_binary(builder, FLOW_OP_EQUAL, low, high);
  FlowRef bounds[] = {flow_build_if(builder, is_point, plus(builder, low, -0.5), low),
                      flow_build_if(builder, is_point, plus(builder, high, 0.5), high)};
  FlowArrays *ranges = flow_work_store(work, groups, bounds, 2);
  check_ranges(bins, work, ranges);
  return ranges;
}

/* Edges and bins */

static FlowRef length_of(FlowBuilder *builder, FlowBinRange range) {
  return flow_build_binary(builder, FLOW_OP_SUBTRACT, range.high, range.low);
}

/* The lower edge of a bin whose number is of any type. */
static FlowRef lower_edge(const FlowBins *bins, FlowWorkspace *work, FlowBinRange range, FlowRef bin) {
  FlowBuilder *builder = work->builder;
  FlowType type = working_type(bins);
  FlowRef step =
      flow_build_binary(builder, FLOW_OP_DIVIDE, length_of(builder, range), flow_bins_count(bins, work, type));
  FlowRef offset = flow_build_binary(builder, FLOW_OP_MULTIPLY, flow_build_cast(builder, type, bin), step);
  return flow_build_cast(builder, bins->type, flow_build_binary(builder, FLOW_OP_ADD, offset, range.low));
}

FlowBinRange flow_bins_edges(const FlowBins *bins, FlowWorkspace *work, FlowBinRange range, FlowRef bin) {
  FlowBuilder *builder = work->builder;
  FlowRef next = flow_build_with(builder, FLOW_OP_ADD, bin, 1);
  FlowRef is_last = flow_build_binary(builder, FLOW_OP_EQUAL, next, flow_bins_count(bins, work, FLOW_TYPE_I64));
  FlowRef lower = lower_edge(bins, work, range, bin);
  FlowRef upper = lower_edge(bins, work, range, next);
  return (FlowBinRange){lower,
                        flow_build_if(builder, is_last, flow_build_cast(builder, bins->type, range.high), upper)};
}

/* Adding this rounds a small float to a whole number, which the low bits then hold. That is quicker than a cast, which
 * has to saturate. The next two return a bin in this form. */
static double rounder_of(FlowType type) {
  return type == FLOW_TYPE_F32 ? 0x1p23 : 0x1p52;
}

/* Rounding errors are well below half a bin, so the value lies on one side or the other of the nearest edge. */
static FlowRef locate_by_nearest_edge(const FlowBins *bins, FlowWorkspace *work, FlowBinRange range, FlowRef value,
                                      FlowRef offset) {
  FlowBuilder *builder = work->builder;
  FlowRef scale = bind(work, bins->type, (double)bins->count / (bins->max - bins->min));
  FlowRef nearest = plus(builder, flow_build_binary(builder, FLOW_OP_MULTIPLY, offset, scale), rounder_of(bins->type));
  FlowRef edge = lower_edge(bins, work, range, plus(builder, nearest, -rounder_of(bins->type)));
  FlowRef is_below = flow_build_binary(builder, FLOW_OP_LESS, value, edge);
  return flow_build_if(builder, is_below, plus(builder, nearest, -1), nearest);
}

/* NumPy's own way: a guess, which is checked against the edges on both sides. */
static FlowRef locate_by_both_edges(const FlowBins *bins, FlowWorkspace *work, FlowBinRange range, FlowRef value,
                                    FlowRef offset) {
  FlowBuilder *builder = work->builder;
  FlowType type = working_type(bins);
  FlowRef count = flow_bins_count(bins, work, type);
  FlowRef part =
      flow_build_binary(builder, FLOW_OP_DIVIDE, flow_build_cast(builder, type, offset), length_of(builder, range));
  FlowRef guess = flow_build_unary(builder, FLOW_OP_FLOOR, flow_build_binary(builder, FLOW_OP_MULTIPLY, part, count));
  guess = flow_build_binary(builder, FLOW_OP_MINIMUM, guess, plus(builder, count, -1));
  FlowRef next = plus(builder, guess, 1);
  FlowRef is_below = flow_build_binary(builder, FLOW_OP_LESS, value, lower_edge(bins, work, range, guess));
  FlowRef is_within = flow_build_binary(builder, FLOW_OP_LESS, value, lower_edge(bins, work, range, next));
  FlowRef bin = flow_build_if(builder, is_within, guess, next);
  return plus(builder, flow_build_if(builder, is_below, plus(builder, guess, -1), bin), rounder_of(type));
}

FlowTerm flow_bins_locate(const FlowBins *bins, FlowWorkspace *work, FlowBinRange range, FlowRef value) {
  FlowBuilder *builder = work->builder;
  FlowRef low = flow_build_cast(builder, bins->type, range.low);
  FlowRef is_inside = lies_within(builder, low, value, flow_build_cast(builder, bins->type, range.high));
  FlowRef offset = flow_build_binary(builder, FLOW_OP_SUBTRACT, value, low);
  FlowRef rounded =
      (are_fixed_and_wide(bins) ? locate_by_nearest_edge : locate_by_both_edges)(bins, work, range, value, offset);
  FlowRef bin = flow_build_with(builder, FLOW_OP_BIT_AND, flow_build_bits(builder, rounded), 2 * FLOW_MOST_BINS - 1);
  /* The last bin includes its upper edge. */
  FlowRef last = flow_build_cast(builder, FLOW_TYPE_U64, bind(work, FLOW_TYPE_U32, (double)(bins->count - 1)));
  return (FlowTerm){flow_build_binary(builder, FLOW_OP_MINIMUM, bin, last), is_inside};
}
