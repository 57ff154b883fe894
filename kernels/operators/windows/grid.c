#include "kernels/operators/windows/grid.h"

#include "common/types/error.h"

#include <float.h>

/* With this, every time from 0 to 2^62 has its windows, and so has every count of rows. */
#define LONGEST_INTEGER (G_GINT64_CONSTANT(1) << 62)
#define LONGEST_FLOAT 1e300
#define MOST_OVERLAP 0x1p32
/* Float windows are numbered from this, and lie this many slides from zero at most, where their bounds still differ. */
#define FLOAT_NUMBER_OF_ZERO (G_GINT64_CONSTANT(1) << 52)
#define MOST_FLOAT_SLIDES 0x1p48

gboolean flow_lengths_check(const FlowLengths *lengths, gboolean has_time, GError **error) {
  if (!lengths->size && !lengths->gap)
    return flow_fail(error, FLOW_ERROR_SETTING,
                     "Set size to the length of a window, as in size=1min, or gap to the pause that ends a session.");
  if (lengths->gap && (lengths->size || lengths->slide))
    return flow_fail(error, FLOW_ERROR_SETTING, "gap makes session windows, which have no size or slide. Unset one.");
  if (lengths->lateness && !has_time)
    return flow_fail(error, FLOW_ERROR_SETTING, "lateness needs time. Windows that count rows have no late ones.");
  return flow_extent_check("size", lengths->size, has_time, FALSE, error) &&
         flow_extent_check("slide", lengths->slide, has_time, FALSE, error) &&
         flow_extent_check("gap", lengths->gap, has_time, FALSE, error) &&
         flow_extent_check("lateness", lengths->lateness, has_time, TRUE, error);
}

static gboolean is_float(const FlowGrid *grid) {
  return grid->type == FLOW_TYPE_F64;
}

static double slides_in_size(const FlowGrid *grid) {
  return is_float(grid) ? grid->size.f64 / grid->slide.f64 : (double)grid->size.i / (double)grid->slide.i;
}

static gboolean read_length(const char *name, const char *text, const FlowTime *time, FlowScalar *value,
                            GError **error) {
  if (!flow_extent_read(name, text, time, FALSE, value, error))
    return FALSE;
  if (!flow_type_is_float(time->type) && value->i > LONGEST_INTEGER)
    return flow_fail(error, FLOW_ERROR_SETTING, "%s is %s, but can be 2^62 at most, or 146 years.", name, text);
  if (flow_type_is_float(time->type) && value->f64 > LONGEST_FLOAT)
    return flow_fail(error, FLOW_ERROR_SETTING, "%s is %s, but can be 1e300 at most.", name, text);
  return TRUE;
}

gboolean flow_grid_init(FlowGrid *grid, const FlowLengths *lengths, const FlowTime *time, GError **error) {
  *grid = (FlowGrid){.type = flow_time_working_type(time)};
  if (!read_length("size", lengths->size, time, &grid->size, error) ||
      !read_length("gap", lengths->gap, time, &grid->size, error))
    return FALSE;
  grid->slide = grid->size;
  if (!read_length("slide", lengths->slide, time, &grid->slide, error) ||
      !flow_extent_read("lateness", lengths->lateness, time, TRUE, &grid->lateness, error))
    return FALSE;
  if (slides_in_size(grid) > MOST_OVERLAP)
    return flow_fail(error, FLOW_ERROR_SETTING, "With size=%s and slide=%s a row would be in more than 2^32 windows.",
                     lengths->size, lengths->slide);
  if (lengths->gap)
    grid->kind = FLOW_WINDOWS_SESSIONS;
  else
    grid->kind = grid->slide.u == grid->size.u ? FLOW_WINDOWS_TUMBLE : FLOW_WINDOWS_SLIDE;
  return TRUE;
}

gint64 flow_grid_overlap(const FlowGrid *grid) {
  return (gint64)slides_in_size(grid) + 1;
}

static FlowRef with_length(const FlowGrid *grid, FlowBuilder *builder, FlowOp op, FlowRef time, FlowScalar length) {
  return flow_build_binary(builder, op, time, flow_build_constant(builder, grid->type, length));
}

/* Of u64s, stopping at 0. */
static FlowRef take_away(FlowBuilder *builder, FlowRef value, gint64 amount) {
  FlowRef enough = amount ? flow_build_with(builder, FLOW_OP_MAXIMUM, value, amount) : value;
  return flow_build_with(builder, FLOW_OP_SUBTRACT, enough, amount);
}

/* Integer times are counted from the earliest start of a window, so that division needs no correction for signs. */

static gint64 origin(const FlowGrid *grid) {
  return -(G_MAXINT64 / grid->slide.i * grid->slide.i);
}

static FlowRef since_origin(const FlowGrid *grid, FlowBuilder *builder, FlowRef time) {
  return flow_build_with(builder, FLOW_OP_SUBTRACT, flow_build_cast(builder, FLOW_TYPE_U64, time), origin(grid));
}

/* `elapsed` is at least the size. */
static FlowRef first_of_integer(const FlowGrid *grid, FlowBuilder *builder, FlowRef elapsed) {
  if (grid->kind == FLOW_WINDOWS_TUMBLE)
    return flow_build_with(builder, FLOW_OP_FLOOR_DIVIDE, elapsed, grid->slide.i);
  FlowRef earlier = flow_build_with(builder, FLOW_OP_SUBTRACT, elapsed, grid->size.i);
  return flow_build_with(builder, FLOW_OP_ADD, flow_build_with(builder, FLOW_OP_FLOOR_DIVIDE, earlier, grid->slide.i),
                         1);
}

/* Float times. A window is first known by a whole f64, its `place`: the slides from zero to its start. */

static double float_limit(const FlowGrid *grid) {
  return fmin(grid->slide.f64 * MOST_FLOAT_SLIDES, DBL_MAX / 4) - fmax(grid->size.f64, grid->slide.f64);
}

static FlowRef plus(FlowBuilder *builder, FlowRef place, double step) {
  return flow_build_binary(builder, FLOW_OP_ADD, place, flow_build_f64(builder, step));
}

static FlowRef bound_of_place(const FlowGrid *grid, FlowBuilder *builder, FlowRef place, gboolean is_end) {
  if (is_end && grid->kind == FLOW_WINDOWS_TUMBLE)
    return with_length(grid, builder, FLOW_OP_MULTIPLY, plus(builder, place, 1), grid->slide);
  FlowRef start = with_length(grid, builder, FLOW_OP_MULTIPLY, place, grid->slide);
  return is_end ? with_length(grid, builder, FLOW_OP_ADD, start, grid->size) : start;
}

/* The last window whose start, or end, is not after the time. The rounded quotient may be one out, so it is checked
 * against the very bounds that the output will show. */
static FlowRef last_reached(const FlowGrid *grid, FlowBuilder *builder, FlowRef time, gboolean is_end) {
  FlowRef start = is_end ? with_length(grid, builder, FLOW_OP_SUBTRACT, time, grid->size) : time;
  FlowRef guess =
      flow_build_unary(builder, FLOW_OP_FLOOR, with_length(grid, builder, FLOW_OP_DIVIDE, start, grid->slide));
  FlowRef place = plus(builder, guess, -1);
  for (int step = 0; step < 2; step++) {
    FlowRef next = plus(builder, guess, step);
    FlowRef is_reached =
        flow_build_binary(builder, FLOW_OP_LESS_EQUAL, bound_of_place(grid, builder, next, is_end), time);
    place = flow_build_if(builder, is_reached, next, place);
  }
  FlowRef whole = flow_build_cast(builder, FLOW_TYPE_I64, place);
  return flow_build_cast(builder, FLOW_TYPE_U64, flow_build_with(builder, FLOW_OP_ADD, whole, FLOAT_NUMBER_OF_ZERO));
}

static FlowRef bound_of_float(const FlowGrid *grid, FlowBuilder *builder, FlowRef number, gboolean is_end) {
  FlowRef whole = flow_build_cast(builder, FLOW_TYPE_I64, number);
  whole = flow_build_with(builder, FLOW_OP_SUBTRACT, whole, FLOAT_NUMBER_OF_ZERO);
  return bound_of_place(grid, builder, flow_build_cast(builder, FLOW_TYPE_F64, whole), is_end);
}

/* Any times */

static FlowRef instant(FlowBuilder *builder, FlowRef time) {
  return flow_build_order(builder, flow_build_one_zero(builder, time));
}

static FlowRef is_between(FlowBuilder *builder, FlowOp op, FlowRef low, FlowRef value, FlowRef high) {
  FlowRef is_above = flow_build_binary(builder, op, low, value);
  return flow_build_binary(builder, FLOW_OP_LOGICAL_AND, is_above, flow_build_binary(builder, op, value, high));
}

FlowRef flow_grid_holds(const FlowGrid *grid, FlowBuilder *builder, FlowRef time) {
  gboolean has_sessions = grid->kind == FLOW_WINDOWS_SESSIONS;
  if (!is_float(grid)) {
    FlowRef least = flow_build_i64(builder, has_sessions ? G_MININT64 : origin(grid) + grid->size.i);
    return is_between(builder, FLOW_OP_LESS_EQUAL, least, time, flow_build_i64(builder, G_MAXINT64 - grid->size.i));
  }
  if (has_sessions) {
    FlowRef end = with_length(grid, builder, FLOW_OP_ADD, time, grid->size);
    return is_between(builder, FLOW_OP_LESS, time, end, flow_build_f64(builder, INFINITY));
  }
  FlowRef distance = flow_build_unary(builder, FLOW_OP_ABSOLUTE, time);
  return flow_build_binary(builder, FLOW_OP_LESS_EQUAL, distance, flow_build_f64(builder, float_limit(grid)));
}

FlowRef flow_grid_first(const FlowGrid *grid, FlowBuilder *builder, FlowRef time) {
  if (grid->kind == FLOW_WINDOWS_SESSIONS)
    return instant(builder, time);
  if (!is_float(grid))
    return first_of_integer(grid, builder, since_origin(grid, builder, time));
  if (grid->kind == FLOW_WINDOWS_TUMBLE)
    return last_reached(grid, builder, time, FALSE);
  return flow_build_with(builder, FLOW_OP_ADD, last_reached(grid, builder, time, TRUE), 1);
}

FlowRef flow_grid_last(const FlowGrid *grid, FlowBuilder *builder, FlowRef time) {
  if (grid->kind == FLOW_WINDOWS_SESSIONS) {
    FlowRef end = instant(builder, with_length(grid, builder, FLOW_OP_ADD, time, grid->size));
    return flow_build_with(builder, FLOW_OP_SUBTRACT, end, 1);
  }
  if (is_float(grid))
    return last_reached(grid, builder, time, FALSE);
  return flow_build_with(builder, FLOW_OP_FLOOR_DIVIDE, since_origin(grid, builder, time), grid->slide.i);
}

FlowRef flow_grid_mark(const FlowGrid *grid, FlowBuilder *builder, FlowRef time) {
  if (grid->lateness.u == 0)
    return flow_grid_first(grid, builder, time);
  if (is_float(grid)) {
    FlowRef earlier = with_length(grid, builder, FLOW_OP_SUBTRACT, time, grid->lateness);
    if (grid->kind != FLOW_WINDOWS_SESSIONS)
      earlier = flow_build_binary(builder, FLOW_OP_MAXIMUM, earlier, flow_build_f64(builder, -float_limit(grid)));
    return flow_grid_first(grid, builder, earlier);
  }
  if (grid->kind == FLOW_WINDOWS_SESSIONS)
    return take_away(builder, instant(builder, time), grid->lateness.i);
  FlowRef elapsed = take_away(builder, since_origin(grid, builder, time), grid->lateness.i);
  return first_of_integer(grid, builder, flow_build_with(builder, FLOW_OP_MAXIMUM, elapsed, grid->size.i));
}

FlowRef flow_grid_start(const FlowGrid *grid, FlowBuilder *builder, FlowRef number) {
  if (grid->kind == FLOW_WINDOWS_SESSIONS)
    return flow_build_from_order(builder, grid->type, number);
  if (is_float(grid))
    return bound_of_float(grid, builder, number, FALSE);
  FlowRef elapsed = flow_build_with(builder, FLOW_OP_MULTIPLY, number, grid->slide.i);
  return flow_build_cast(builder, FLOW_TYPE_I64, flow_build_with(builder, FLOW_OP_ADD, elapsed, origin(grid)));
}

FlowRef flow_grid_end(const FlowGrid *grid, FlowBuilder *builder, FlowRef number) {
  if (grid->kind == FLOW_WINDOWS_SESSIONS)
    return flow_build_from_order(builder, grid->type, flow_build_with(builder, FLOW_OP_ADD, number, 1));
  if (is_float(grid))
    return bound_of_float(grid, builder, number, TRUE);
  return with_length(grid, builder, FLOW_OP_ADD, flow_grid_start(grid, builder, number), grid->size);
}
