#include "kernels/cpu/reads.h"

#include "kernels/cpu/divisor.h"
#include "kernels/cpu/neighbours.h"

static FlowVector broadcast(FlowType type, FlowScalar value, void *target) {
  flow_vector_fill(target, &value, flow_type_size(type), FLOW_STRIP_ROWS);
  return flow_vector_uniform(target);
}

static void count_from(guint64 *target, guint64 first, gsize rows) {
  for (gsize row = 0; row < rows; row++)
    target[row] = first + row;
}

/* Divides once for the block, and then carries. */
static void count_axis(guint64 *target, guint64 first, gsize rows, guint64 stride, guint64 size) {
  guint64 position = first / stride % size;
  guint64 repeats = stride - first % stride;
  for (gsize row = 0, length = 0; row < rows; row += length) {
    if (stride == 1) {
      length = MIN(size - position, rows - row);
      count_from(target + row, position, length);
      position = 0;
    } else {
      length = MIN(repeats, rows - row);
      for (gsize index = 0; index < length; index++)
        target[row + index] = position;
      position = position + 1 < size ? position + 1 : 0;
      repeats = stride;
    }
  }
}

static void divide_axis(guint64 *target, FlowVector positions, gsize rows, guint64 stride, guint64 size) {
  FlowDivisor by_stride = flow_divisor_of(stride);
  FlowDivisor by_size = flow_divisor_of(size);
  for (gsize row = 0; row < rows; row++) {
    guint64 turns = flow_divisor_divide(by_stride, *FLOW_VECTOR_AT(guint64, positions, row));
    target[row] = turns - flow_divisor_divide(by_size, turns) * size;
  }
}

#define COPY_STRIDED(type, bytes, ...)                                                                                 \
  if (size == (bytes))                                                                                                 \
    for (gsize row = 0; row < rows; row++)                                                                             \
      memcpy(target + row * (bytes), source + (gint64)row * stride, bytes);

static FlowVector read_column(guint8 *target, const FlowBinding *binding, gsize size, gint64 first, gsize rows) {
  gint64 stride = binding->stride;
  const guint8 *source = binding->storage->data + binding->offset + first * stride;
  gsize padding = flow_whole_strips(rows) - rows;
  if (stride == (gint64)size && padding == 0)
    return flow_vector_varying(source);
  FLOW_EACH_SIZE(COPY_STRIDED, )
  memset(target + rows * size, 0, padding * size);
  return flow_vector_varying(target);
}

#define GATHER(type, bytes, ...)                                                                                       \
  if (size == (bytes))                                                                                                 \
    for (gsize row = 0; row < rows; row++) {                                                                           \
      gint64 index = *FLOW_VECTOR_AT(gint64, indices, row);                                                            \
      memcpy(target + row * (bytes), (guint64)index < length ? source + index * stride : zero, bytes);                 \
    }

static void gather(guint8 *target, const FlowBinding *binding, gsize size, FlowVector indices, gsize rows) {
  static const guint8 zero[sizeof(guint64)];
  guint64 length = (guint64)binding->length;
  gint64 stride = binding->stride;
  const guint8 *source = binding->storage->data + binding->offset;
  FLOW_EACH_SIZE(GATHER, )
}

/* Whether a gather's indices count in steps of 1 or -1 within a dense array. */
static gboolean gathers_in_order(const FlowBinding *binding, gsize size, FlowVector indices, gsize rows, guint64 step) {
  const guint64 *values = indices.data;
  if (!indices.mask || binding->stride != (gint64)size || values[rows - 1] - values[0] != step * (rows - 1) ||
      values[0] >= (guint64)binding->length || values[rows - 1] >= (guint64)binding->length)
    return FALSE;
  guint64 differences = 0;
  for (gsize row = 1; row < rows; row++)
    differences |= (values[row] - values[row - 1]) ^ step;
  return differences == 0;
}

#define COPY_BACKWARDS(type, bytes, ...)                                                                               \
  if (size == (bytes))                                                                                                 \
    for (gsize row = 0; row < rows; row++)                                                                             \
      memcpy(target + row * (bytes), source - row * (bytes), bytes);

static FlowVector read_gathered(guint8 *restrict target, const FlowBinding *binding, gsize size, FlowVector indices,
                                gsize rows) {
  gint64 first = *(const gint64 *)indices.data;
  if (binding->length <= 0)
    return flow_vector_varying(memset(target, 0, rows * size));
  if (gathers_in_order(binding, size, indices, rows, 1))
    return read_column(target, binding, size, first, rows);
  if (gathers_in_order(binding, size, indices, rows, (guint64)-1)) {
    const guint8 *source = binding->storage->data + binding->offset + first * binding->stride;
    FLOW_EACH_SIZE(COPY_BACKWARDS, )
  } else {
    gather(target, binding, size, indices, rows);
  }
  return flow_vector_varying(target);
}

static void gather_bits(flow_bool *target, FlowBinding binding, FlowVector indices, gsize rows) {
  for (gsize row = 0; row < rows; row++) {
    gint64 index = *FLOW_VECTOR_AT(gint64, indices, row);
    target[row] =
        (guint64)index < (guint64)binding.length && flow_bitmap_get(binding.storage->data, binding.offset + index);
  }
}

/* The bits of a selection for the 64 input rows from `64 * word`. */
static guint64 selection_word(const flow_u64 *selection, gint64 word) {
  enum { BIT_WORDS = FLOW_SELECTION_WORDS - 1 };
  return selection[word / BIT_WORDS * FLOW_SELECTION_WORDS + 1 + word % BIT_WORDS];
}

/* Indices usually count up by one, and the next kept row is then the next bit, unless that is far away. */
static void find_selected(gint64 *target, const FlowBinding *binding, FlowVector indices, gsize rows) {
  enum { MOST_WORDS_WALKED = 64 };
  gint64 n_words = binding->length * (FLOW_SELECTION_SPAN / 64);
  if (n_words == 0) {
    memset(target, 0, rows * sizeof *target);
    return;
  }
  const flow_u64 *selection = (const flow_u64 *)(binding->storage->data + binding->offset);
  gint64 previous = -1;
  gint64 word = 0;
  guint64 later_bits = 0;
  for (gsize row = 0; row < rows; row++) {
    gint64 index = *FLOW_VECTOR_AT(gint64, indices, row);
    gboolean follows = index > 0 && index - 1 == previous;
    for (guint walked = 0; follows && !later_bits && walked < MOST_WORDS_WALKED && word + 1 < n_words; walked++)
      later_bits = selection_word(selection, ++word);
    if (follows && later_bits) {
      target[row] = word * 64 + __builtin_ctzll(later_bits);
      later_bits &= later_bits - 1;
    } else {
      target[row] = flow_selected_position(selection, binding->length, index);
      word = target[row] / 64;
      later_bits = selection_word(selection, word) & (G_MAXUINT64 - 1) << target[row] % 64;
    }
    previous = index;
  }
}

/* flow_search() for a strip of rows. They take each step together, so that their cache misses overlap. */
static void search_strip(gint64 *lows, const FlowBinding *binding, const FlowVector *operands, gsize first_row) {
  const char *first = (const char *)binding->storage->data + binding->offset;
  gint64 stride = binding->stride;
  gint64 length = binding->length;
  flow_u64 values[FLOW_STRIP_ROWS];
  gint64 counts[FLOW_STRIP_ROWS];
  flow_u64 least = G_MAXUINT64;
  flow_u64 greatest = 0;
  gint64 longest = 0;
  for (gsize i = 0; i < FLOW_STRIP_ROWS; i++) {
    values[i] = *FLOW_VECTOR_AT(flow_u64, operands[0], first_row + i);
    least = MIN(least, values[i]);
    greatest = MAX(greatest, values[i]);
    gint64 high = CLAMP(*FLOW_VECTOR_AT(flow_i64, operands[2], first_row + i), 0, length);
    lows[i] = CLAMP(*FLOW_VECTOR_AT(flow_i64, operands[1], first_row + i), 0, high);
    counts[i] = high - lows[i];
    longest = MAX(longest, counts[i]);
  }
  /* Rows that are in order, and search one range, lie in a small part of it. */
  if (!operands[1].mask && !operands[2].mask) {
    gint64 high = flow_search(first, stride, length, greatest, lows[0], lows[0] + longest);
    gint64 low = flow_search(first, stride, length, least, lows[0], high);
    longest = high - low;
    for (gsize i = 0; i < FLOW_STRIP_ROWS; i++) {
      lows[i] = low;
      counts[i] = longest;
    }
  }
  for (; longest > 0; longest /= 2) {
    for (gsize i = 0; i < FLOW_STRIP_ROWS; i++) {
      gint64 half = counts[i] / 2;
      gint64 is_below = *(const flow_u64 *)(first + MIN(lows[i] + half, length - 1) * stride) < values[i];
      lows[i] += (counts[i] - half) * is_below;
      counts[i] = half;
    }
  }
}

static void search(gint64 *target, const FlowBinding *binding, const FlowVector *operands, gsize rows) {
  if (binding->length <= 0) {
    memset(target, 0, rows * sizeof *target);
    return;
  }
  for (gsize row = 0; row < rows; row += FLOW_STRIP_ROWS)
    search_strip(target + row, binding, operands, row);
}

static void look_up(void *target, const FlowNode *node, const FlowBinding *bindings, const FlowVector *operands,
                    gsize rows) {
  FlowVector operand = operands[0];
  switch (node->op) {
  case FLOW_OP_SEARCH: search(target, &bindings[node->slot], operands, rows); break;
  case FLOW_OP_GATHER_BIT: gather_bits(target, bindings[node->slot], operand, rows); break;
  case FLOW_OP_SELECTED: find_selected(target, &bindings[node->slot], operand, rows); break;
  case FLOW_OP_AXIS: divide_axis(target, operand, rows, (guint64)node->axis.stride, (guint64)node->axis.size); break;
  default: g_assert_not_reached();
  }
}

FlowVector flow_read_node(const FlowCpuRead *read, const FlowNode *node, const FlowVector *operands, void *target) {
  gsize padded = flow_whole_strips(read->rows);
  if (node->op == FLOW_OP_NEIGHBOUR)
    return flow_read_neighbours(read, node, operands, target);
  if (operands) {
    if (node->op == FLOW_OP_GATHER)
      return read_gathered(target, &read->bindings[node->slot], flow_type_size(node->type), operands[0], padded);
    look_up(target, node, read->bindings, operands, padded);
    return flow_vector_varying(target);
  }
  switch (node->op) {
  case FLOW_OP_CONSTANT: return broadcast(node->type, node->constant, target);
  case FLOW_OP_SCALAR: return broadcast(node->type, read->bindings[node->slot].scalar, target);
  case FLOW_OP_COLUMN:
    return read_column(target, &read->bindings[node->slot], flow_type_size(node->type), read->first, read->rows);
  case FLOW_OP_COLUMN_BIT: {
    const FlowBinding *binding = &read->bindings[node->slot];
    flow_vector_from_bits(target, binding->storage->data, binding->offset + read->first, read->rows);
    break;
  }
  case FLOW_OP_STATE:
  case FLOW_OP_PRIOR_STATE: return flow_vector_varying(read->states[node->slot].words[node->op == FLOW_OP_PRIOR_STATE]);
  case FLOW_OP_INDEX: count_from(target, (guint64)read->first, padded); break;
  case FLOW_OP_AXIS:
    count_axis(target, (guint64)read->first, padded, (guint64)(node->axis.stride / read->run),
               (guint64)node->axis.size);
    break;
  default: g_assert_not_reached();
  }
  return flow_vector_varying(target);
}
