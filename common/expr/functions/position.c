/* Functions of a row's place in its stream, and of the stream's shape. */
#include "common/expr/function.h"

/* SplitMix64's increment: 2^64 over the golden ratio. */
#define GOLDEN_GAMMA G_GUINT64_CONSTANT(0x9e3779b97f4a7c15)

/* A seed has a separate sequence for each, so that rand(seed) and randn(seed) are independent. */
typedef enum { DRAW_UNIFORM = 1, DRAW_RADIUS, DRAW_ANGLE } Draw;

static FlowRef row(const FlowCall *call) {
  return flow_build_leaf(call->program->builder, FLOW_OP_INPUT, FLOW_TYPE_I64, FLOW_ROOT_ROW);
}

static gboolean lower_row(FlowCall *call) {
  return flow_call_return(call, FLOW_TYPE_I64, row(call));
}

/* An f64 in [0, 1): output number row() of a SplitMix64 generator, whose own seed is output number `draw` of one that
 * the user's seed starts. Users rely on these numbers staying the same. */
static FlowRef uniform(const FlowCall *call, Draw draw) {
  FlowBuilder *builder = call->program->builder;
  FlowRef seed = flow_call_argument(call, 0, FLOW_TYPE_U64);
  FlowRef start =
      flow_call_unary(call, FLOW_OP_MIX, flow_call_with_integer(call, FLOW_OP_ADD, seed, draw * GOLDEN_GAMMA));
  FlowRef first = flow_call_with_integer(call, FLOW_OP_ADD, start, GOLDEN_GAMMA);
  FlowRef position = flow_build_cast(builder, FLOW_TYPE_U64, row(call));
  FlowRef advance = flow_call_with_integer(call, FLOW_OP_MULTIPLY, position, GOLDEN_GAMMA);
  FlowRef bits = flow_call_unary(call, FLOW_OP_MIX, flow_call_binary(call, FLOW_OP_ADD, first, advance));
  FlowRef top = flow_build_cast(builder, FLOW_TYPE_F64, flow_call_with_integer(call, FLOW_OP_SHIFT_RIGHT, bits, 11));
  return flow_call_binary(call, FLOW_OP_MULTIPLY, top, flow_build_f64(builder, 0x1p-53));
}

static gboolean return_random(FlowCall *call, FlowRef number) {
  call->result.is_weak = FALSE;
  return flow_call_return(call, FLOW_TYPE_F64, number);
}

static gboolean lower_rand(FlowCall *call) {
  return return_random(call, uniform(call, DRAW_UNIFORM));
}

/* The Box-Muller transform. */
static gboolean lower_randn(FlowCall *call) {
  FlowBuilder *builder = call->program->builder;
  FlowRef one = flow_build_f64(builder, 1);
  FlowRef logarithm =
      flow_call_unary(call, FLOW_OP_LOG, flow_call_binary(call, FLOW_OP_SUBTRACT, one, uniform(call, DRAW_RADIUS)));
  FlowRef radius = flow_call_unary(call, FLOW_OP_SQRT,
                                   flow_call_binary(call, FLOW_OP_MULTIPLY, logarithm, flow_build_f64(builder, -2)));
  FlowRef turns = uniform(call, DRAW_ANGLE);
  FlowRef angle = flow_call_binary(call, FLOW_OP_MULTIPLY, turns, flow_build_f64(builder, 2 * G_PI));
  return return_random(call,
                       flow_call_binary(call, FLOW_OP_MULTIPLY, radius, flow_call_unary(call, FLOW_OP_COS, angle)));
}

static gboolean return_measure(FlowCall *call, gint measure, const char *needed) {
  if (measure == 0)
    return flow_syntax_fail(call->place, call->error, "'%s' needs %s, and this stream is not.", call->function->name,
                            needed);
  return flow_call_return(call, FLOW_TYPE_I64, flow_build_i64(call->program->builder, measure));
}

static gboolean lower_width(FlowCall *call) {
  return return_measure(call, call->program->input->width, "framed data");
}

static gboolean lower_height(FlowCall *call) {
  return return_measure(call, call->program->input->height, "framed data");
}

static gboolean lower_sample_rate(FlowCall *call) {
  return return_measure(call, call->program->input->sample_rate, "audio");
}

const FlowFunction flow_position_functions[] = {
    {"row", "", .lower = lower_row},
    {"rand", "i", .lower = lower_rand},
    {"randn", "i", .lower = lower_randn},
    {"width", "", .lower = lower_width},
    {"height", "", .lower = lower_height},
    {"sample_rate", "", .lower = lower_sample_rate},
    {0},
};
