#include "common/expr/range.h"

static const FlowRange unknown = {G_MININT64, G_MAXINT64};

static FlowRange range_of_type(FlowType type) {
  gsize bits = 8 * flow_type_size(type);
  if (type == FLOW_TYPE_BOOL)
    return (FlowRange){0, 1};
  if (bits == 64 || flow_type_is_float(type))
    return unknown;
  gint64 values = (gint64)1 << bits;
  return flow_type_is_signed(type) ? (FlowRange){-values / 2, values / 2 - 1} : (FlowRange){0, values - 1};
}

gboolean flow_range_fits(FlowRange range, FlowType type) {
  FlowRange limits = type == FLOW_TYPE_U64 ? (FlowRange){0, G_MAXINT64} : range_of_type(type);
  return (range.low != unknown.low || range.high != unknown.high) && range.low >= limits.low &&
         range.high <= limits.high;
}

/* For an operation that is monotonic in each operand: its least and greatest value over the four corners. */
static FlowRange corners(FlowOp op, FlowRange a, FlowRange b) {
  FlowRange result = {G_MAXINT64, G_MININT64};
  for (guint corner = 0; corner < 4; corner++) {
    gint64 x = corner & 1 ? a.high : a.low;
    gint64 y = corner & 2 ? b.high : b.low;
    gint64 value = 0;
    gboolean wraps = FALSE;
    if (op == FLOW_OP_ADD)
      wraps = __builtin_add_overflow(x, y, &value);
    else if (op == FLOW_OP_SUBTRACT)
      wraps = __builtin_sub_overflow(x, y, &value);
    else if (op == FLOW_OP_MULTIPLY)
      wraps = __builtin_mul_overflow(x, y, &value);
    else if (op == FLOW_OP_SHIFT_LEFT)
      wraps = __builtin_mul_overflow(x, (guint64)1 << y, &value);
    else
      value = flow_op_compute(op, FLOW_TYPE_I64, (FlowScalar){.i = x}, (FlowScalar){.i = y}).i;
    if (wraps)
      return unknown;
    result = (FlowRange){MIN(result.low, value), MAX(result.high, value)};
  }
  return result;
}

static FlowRange range_of_bits(FlowOp op, FlowRange a, FlowRange b) {
  if (op == FLOW_OP_BIT_AND && (a.low >= 0 || b.low >= 0))
    return (FlowRange){0, MIN(a.low >= 0 ? a.high : G_MAXINT64, b.low >= 0 ? b.high : G_MAXINT64)};
  if (a.low < 0 || b.low < 0)
    return unknown;
  return (FlowRange){0, (gint64)(G_MAXUINT64 >> __builtin_clzll((guint64)(a.high | b.high | 1)))};
}

static FlowRange range_of_binary(FlowOp op, FlowType type, FlowRange a, FlowRange b) {
  gboolean is_shift_count = b.low >= 0 && b.high < 64;
  if (op == FLOW_OP_BIT_AND || op == FLOW_OP_BIT_OR || op == FLOW_OP_BIT_XOR)
    return range_of_bits(op, a, b);
  if (op == FLOW_OP_MODULO)
    return b.low >= 0 ? (FlowRange){0, MIN(MAX(b.high - 1, 0), a.low >= 0 ? a.high : G_MAXINT64)} : unknown;
  /* The bounds of a u64 that may pass G_MAXINT64 are not its values. */
  if (type == FLOW_TYPE_U64 && (a.low < 0 || b.low < 0))
    return op == FLOW_OP_SHIFT_RIGHT && is_shift_count && b.low > 0 ? (FlowRange){0, (gint64)(G_MAXUINT64 >> b.low)}
                                                                    : unknown;
  switch (op) {
  case FLOW_OP_ADD:
  case FLOW_OP_SUBTRACT:
  case FLOW_OP_MULTIPLY:
  case FLOW_OP_MINIMUM:
  case FLOW_OP_MAXIMUM: return corners(op, a, b);
  case FLOW_OP_FLOOR_DIVIDE: return b.low > 0 ? corners(op, a, b) : unknown;
  case FLOW_OP_SHIFT_LEFT:
  case FLOW_OP_SHIFT_RIGHT: return is_shift_count ? corners(op, a, b) : unknown;
  default: return unknown;
  }
}

static FlowRange range_of_date(FlowRange days) {
  const gint64 most_days = 106752; /* that a timestamp can hold, either way */
  if (days.low < -most_days || days.high > most_days)
    return (FlowRange){0, G_MAXUINT32};
  return (FlowRange){flow_calendar_date_i64(days.low), flow_calendar_date_i64(days.high)};
}

static FlowRange range_of_operation(const FlowNode *node, const FlowNode *nodes) {
  FlowRange of[3] = {unknown, unknown, unknown};
  for (guint i = 0; i < flow_op_arity(node->op); i++)
    of[i] = nodes[node->operands[i]].range;
  switch (node->op) {
  case FLOW_OP_CONSTANT: return (FlowRange){node->constant.i, node->constant.i};
  case FLOW_OP_INDEX:
  case FLOW_OP_SEARCH:
  case FLOW_OP_SELECTED: return (FlowRange){0, G_MAXINT64};
  case FLOW_OP_AXIS: return (FlowRange){0, node->axis.size - 1};
  case FLOW_OP_IF: return (FlowRange){MIN(of[1].low, of[2].low), MAX(of[1].high, of[2].high)};
  case FLOW_OP_CAST: return of[0];
  case FLOW_OP_ORDER: return nodes[node->operands[0]].type == FLOW_TYPE_F32 ? (FlowRange){0, G_MAXUINT32} : unknown;
  case FLOW_OP_CALENDAR_DATE: return range_of_date(of[0]);
  case FLOW_OP_NEGATE: return range_of_binary(FLOW_OP_SUBTRACT, node->type, (FlowRange){0, 0}, of[0]);
  case FLOW_OP_ABSOLUTE: return of[0].low == G_MININT64 ? unknown : (FlowRange){0, MAX(-of[0].low, of[0].high)};
  default: return flow_op_arity(node->op) == 2 ? range_of_binary(node->op, node->type, of[0], of[1]) : unknown;
  }
}

FlowRange flow_range_of(const FlowNode *node, const FlowNode *nodes) {
  if (flow_type_is_float(node->type))
    return unknown;
  FlowRange range = range_of_operation(node, nodes);
  return flow_range_fits(range, node->type) ? range : range_of_type(node->type);
}
