/* A vector loop for each fold. Floats are added in one lane for each row of a strip, and the lanes in a fixed tree, so
 * the result does not depend on the width of the machine's vectors. */
#include "kernels/cpu/loops.h"

#define EACH_STRIP(row, input) for (gsize row = 0; (row) < (input)->rows; (row) += FLOW_STRIP_ROWS)
#define EACH_LANE(lane) for (gsize lane = 0; (lane) < FLOW_STRIP_ROWS; (lane)++)
/* Pairs each lane below `half` with the lane `half` after it, until one is left. */
#define EACH_PAIR(lane, half)                                                                                          \
  _Pragma("GCC unroll 6") for (gsize half = FLOW_STRIP_ROWS / 2; (half) > 0;                                           \
                               (half) /= 2) for (gsize lane = 0; (lane) < (half); (lane)++)

FLOW_INLINE flow_u64 keep_u64(flow_bool kept, flow_u64 value) {
  return value & (0 - (flow_u64)kept);
}

FLOW_INLINE flow_f64 keep_f64(flow_bool kept, flow_f64 value) {
  return flow_f64_from_bits(keep_u64(kept, flow_u64_from_bits(value)));
}

FLOW_INLINE flow_f32 keep_f32(flow_bool kept, flow_f32 value) {
  return flow_f32_from_bits(flow_u32_from_bits(value) & (0 - (flow_u32)kept));
}

FLOW_INLINE flow_f64 add_lanes(flow_f64 *lanes) {
  EACH_PAIR(lane, half)
  lanes[lane] += lanes[lane + half];
  return lanes[0];
}

FLOW_INLINE flow_u64 count_true(const FlowFoldInput *input, FlowVector bools) {
  G_STATIC_ASSERT(FLOW_BLOCK_STRIPS <= G_MAXUINT8);
  flow_u8 lanes[FLOW_STRIP_ROWS] = {0};
  EACH_STRIP(row, input) {
    const flow_bool *values = FLOW_VECTOR_AT(flow_bool, bools, row);
    EACH_LANE(lane)
      lanes[lane] += input->kept[row + lane] & values[lane];
  }
  flow_u16 total = 0;
  EACH_LANE(lane)
    total += lanes[lane];
  return total;
}

static void count(flow_u64 *state, const FlowFoldInput *input) {
  state[0] += count_true(input, input->operand);
}

static void add(flow_u64 *state, const FlowFoldInput *input) {
  flow_u64 total = 0;
  EACH_STRIP(row, input) {
    const flow_u64 *values = FLOW_VECTOR_AT(flow_u64, input->operand, row);
    EACH_LANE(lane)
      total += keep_u64(input->kept[row + lane], values[lane]);
  }
  state[0] += total;
}

static void sum(flow_u64 *state, const FlowFoldInput *input) {
  flow_f64 lanes[FLOW_STRIP_ROWS] = {0};
  EACH_STRIP(row, input) {
    const flow_f32 *values = FLOW_VECTOR_AT(flow_f32, input->operand, row);
    EACH_LANE(lane)
      lanes[lane] += keep_f32(input->kept[row + lane], values[lane]);
  }
  flow_u64 block = flow_u64_from_bits(add_lanes(lanes));
  flow_fold_combine(FLOW_FOLD_SUM, state, &block);
}

static void precise_sum(flow_u64 *state, const FlowFoldInput *input) {
  flow_f64 totals[FLOW_STRIP_ROWS] = {0};
  flow_f64 errors[FLOW_STRIP_ROWS] = {0};
  EACH_STRIP(row, input) {
    const flow_f64 *values = FLOW_VECTOR_AT(flow_f64, input->operand, row);
    EACH_LANE(lane) {
      flow_f64 value = keep_f64(input->kept[row + lane], values[lane]);
      errors[lane] += flow_sum_error(totals[lane], value);
      totals[lane] += value;
    }
  }
  EACH_PAIR(lane, half) {
    errors[lane] += errors[lane + half] + flow_sum_error(totals[lane], totals[lane + half]);
    totals[lane] += totals[lane + half];
  }
  flow_u64 block[] = {flow_u64_from_bits(totals[0]), flow_u64_from_bits(errors[0])};
  flow_fold_combine(FLOW_FOLD_PRECISE_SUM, state, block);
}

/* Most blocks hold nothing above the greatest so far, and finding that out has no chain of dependent comparisons. */
FLOW_INLINE flow_u64 raise_to_greatest(flow_u64 greatest, const FlowFoldInput *input, FlowVector vector) {
  EACH_STRIP(row, input) {
    const flow_u64 *values = FLOW_VECTOR_AT(flow_u64, vector, row);
    flow_u64 above = 0;
    EACH_LANE(lane)
      above |= 0 - (flow_u64)(values[lane] > greatest);
    if (above)
      EACH_LANE(lane)
        greatest = flow_maximum_u64(greatest, keep_u64(input->kept[row + lane], values[lane]));
  }
  return greatest;
}

static void maximum(flow_u64 *state, const FlowFoldInput *input) {
  state[0] = raise_to_greatest(state[0], input, input->operand);
}

/* The sum, over the kept rows, of their distances from origin + mean, or of the squares of those. */
FLOW_INLINE flow_f64 add_deviations(const FlowFoldInput *input, flow_f64 origin, flow_f64 mean, gboolean squared) {
  flow_f64 lanes[FLOW_STRIP_ROWS] = {0};
  EACH_STRIP(row, input) {
    const flow_f64 *values = FLOW_VECTOR_AT(flow_f64, input->operand, row);
    EACH_LANE(lane) {
      flow_f64 deviation = keep_f64(input->kept[row + lane], (values[lane] - origin) - mean);
      lanes[lane] += squared ? deviation * deviation : deviation;
    }
  }
  return add_lanes(lanes);
}

/* Two passes over the block, about its first value. */
static void moments(flow_u64 *state, const FlowFoldInput *input) {
  const flow_bool *first = memchr(input->kept, 1, input->rows);
  if (!first)
    return;
  flow_f64 origin = *FLOW_VECTOR_AT(flow_f64, input->operand, (gsize)(first - input->kept));
  flow_f64 rows = (flow_f64)count_true(input, flow_vector_varying(input->kept));
  flow_f64 mean = add_deviations(input, origin, 0, FALSE) / rows;
  flow_u64 block[] = {flow_u64_from_bits(rows), flow_u64_from_bits(origin), flow_u64_from_bits(mean),
                      flow_u64_from_bits(add_deviations(input, origin, mean, TRUE))};
  flow_fold_combine(FLOW_FOLD_MOMENTS, state, block);
}

static void pick(flow_u64 *state, const FlowFoldInput *input) {
  flow_u64 greatest = raise_to_greatest(state[0], input, input->order);
  if (greatest == state[0] && state[1] > ~(flow_u64)input->ordinal)
    return; /* an earlier row wins any tie */
  flow_bool matches[FLOW_BLOCK_ROWS];
  EACH_STRIP(row, input) {
    const flow_u64 *orders = FLOW_VECTOR_AT(flow_u64, input->order, row);
    EACH_LANE(lane)
      matches[row + lane] = input->kept[row + lane] & (orders[lane] == greatest);
  }
  const flow_bool *match = memchr(matches, 1, input->rows);
  if (!match)
    return;
  gsize row = (gsize)(match - matches);
  flow_u64 block[FLOW_FOLD_MOST_WORDS];
  flow_fold_lift(FLOW_FOLD_PICK, block, *FLOW_VECTOR_AT(flow_u64, input->operand, row), greatest,
                 input->ordinal + (gint64)row);
  flow_fold_combine(FLOW_FOLD_PICK, state, block);
}

const FlowFoldLoops G_PASTE(flow_fold_loops_, FLOW_VARIANT) = {
    .folds =
        {
            [FLOW_FOLD_ADD] = add,
            [FLOW_FOLD_SUM] = sum,
            [FLOW_FOLD_PRECISE_SUM] = precise_sum,
            [FLOW_FOLD_MAXIMUM] = maximum,
            [FLOW_FOLD_MOMENTS] = moments,
            [FLOW_FOLD_PICK] = pick,
        },
    .count = count,
};
