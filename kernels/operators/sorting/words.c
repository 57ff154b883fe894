#include "kernels/operators/sorting/words.h"

#include "common/batch/reducing.h"
#include "kernels/operators/keys.h"

enum { LEAST_MEASURED_ROWS = 1 << 16, MOST_UNMEASURED_BITS = 16 };

/* Widths are rounded up, so that they seldom need a new kernel. */
FlowRef flow_build_at_most(FlowBuilder *builder, FlowRef value, guint64 most) {
  guint bits = (g_bit_storage(most) + 3) / 4 * 4;
  return flow_build_with(builder, FLOW_OP_BIT_AND, flow_build_cast(builder, FLOW_TYPE_U64, value),
                         (gint64)flow_low_bits(bits));
}

/* A u64 below 2^bits. */
typedef struct {
  FlowRef ref;
  guint bits;
} Field;

/* The value's rising order. */
static Field field_of(FlowBuilder *builder, FlowRef value) {
  FlowNode node = *flow_builder_node(builder, value);
  guint64 span = (guint64)node.range.high - (guint64)node.range.low;
  if (flow_type_is_float(node.type) || span > G_MAXINT64)
    return (Field){flow_build_order(builder, flow_build_one_zero(builder, value)), 8 * flow_type_size(node.type)};
  value = flow_build_with(builder, FLOW_OP_SUBTRACT, flow_build_cast(builder, FLOW_TYPE_I64, value), node.range.low);
  return (Field){flow_build_cast(builder, FLOW_TYPE_U64, value), span ? g_bit_storage(span) : 0};
}

static gboolean may_be_null(const FlowBuilder *builder, FlowTerm term) {
  return !flow_node_is_true(flow_builder_node(builder, term.valid));
}

static FlowRef build_is_null(FlowBuilder *builder, FlowTerm term) {
  return flow_build_cast(builder, FLOW_TYPE_U64, flow_build_unary(builder, FLOW_OP_LOGICAL_NOT, term.valid));
}

static FlowRef build_or_zero(FlowBuilder *builder, FlowRef condition, FlowRef value) {
  return flow_build_if(builder, condition, value, flow_build_u64(builder, 0));
}

static gboolean is_wide_integer(FlowBuilder *builder, FlowRef value) {
  return !flow_type_is_float(flow_builder_node(builder, value)->type) &&
         field_of(builder, value).bits > MOST_UNMEASURED_BITS;
}

void flow_work_narrow(FlowWorkspace *work, gint64 rows, FlowSortKey *keys, guint count) {
  FlowBuilder *builder = work->builder;
  FlowRef *measures = flow_work_refs(work, 3 * count);
  guint n_measures = 0;
  for (const FlowSortKey *key = keys; key < keys + count; key++) {
    if (is_wide_integer(builder, key->term.value)) {
      FlowRef order = field_of(builder, key->term.value).ref;
      measures[n_measures++] = build_or_zero(builder, key->term.valid, order);
      measures[n_measures++] =
          build_or_zero(builder, key->term.valid, flow_build_unary(builder, FLOW_OP_BIT_NOT, order));
    }
    if (may_be_null(builder, key->term))
      measures[n_measures++] = build_is_null(builder, key->term);
  }
  if (rows < LEAST_MEASURED_ROWS || n_measures == 0)
    return;
  const guint64 *found = flow_work_maxima(work, rows, measures, n_measures);
  for (FlowSortKey *key = keys; key < keys + count; key++) {
    if (is_wide_integer(builder, key->term.value)) {
      guint64 high = *found++;
      guint64 low = ~*found++;
      FlowRef least = flow_work_scalar(work, FLOW_TYPE_U64, (FlowScalar){.u = low});
      FlowRef order = flow_build_binary(builder, FLOW_OP_SUBTRACT, field_of(builder, key->term.value).ref, least);
      key->term.value = flow_build_at_most(builder, order, high - MIN(low, high));
    }
    if (may_be_null(builder, key->term) && !*found++)
      key->term.valid = flow_build_bool(builder, TRUE);
  }
}

static void append_field(FlowBuilder *builder, FlowWords *words, Field field) {
  if (field.bits == 0)
    return;
  if (words->count == 0 || words->bits[words->count - 1] + field.bits > 64) {
    words->refs[words->count] = field.ref;
    words->bits[words->count++] = field.bits;
    return;
  }
  FlowRef *word = &words->refs[words->count - 1];
  *word = flow_build_binary(builder, FLOW_OP_BIT_OR, flow_build_with(builder, FLOW_OP_SHIFT_LEFT, *word, field.bits),
                            field.ref);
  words->bits[words->count - 1] += field.bits;
}

FlowWords flow_work_pack(FlowWorkspace *work, const FlowSortKey *keys, guint count) {
  FlowBuilder *builder = work->builder;
  FlowWords words = {0, flow_work_refs(work, 2 * count), flow_work_allocate(work, (2 * count + 1) * sizeof(guint))};
  for (const FlowSortKey *key = keys; key < keys + count; key++) {
    if (may_be_null(builder, key->term))
      append_field(builder, &words, (Field){build_is_null(builder, key->term), 1});
    Field field = field_of(builder, key->term.value);
    if (key->descends)
      field.ref = flow_build_with(builder, FLOW_OP_BIT_XOR, field.ref, (gint64)flow_low_bits(field.bits));
    append_field(builder, &words, (Field){build_or_zero(builder, key->term.valid, field.ref), field.bits});
  }
  if (words.count == 0)
    append_field(builder, &words, (Field){flow_build_u64(builder, 0), 1});
  for (guint word = 0; word < words.count; word++)
    if (words.bits[word] <= 32)
      words.refs[word] = flow_build_cast(builder, FLOW_TYPE_U32, words.refs[word]);
  return words;
}

FlowSortWords flow_work_view_words(FlowWorkspace *work, gint64 rows, FlowWords words, const FlowRef *others,
                                   guint n_others, FlowView *view) {
  FlowRef *roots = flow_work_join(work, &(FlowRef){flow_build_bool(work->builder, TRUE)}, 1, words.refs, words.count);
  flow_work_view(work, rows, flow_work_join(work, roots, 1 + words.count, others, n_others), 1 + words.count + n_others,
                 view);
  return (FlowSortWords){view, words.count, words.bits};
}

const FlowArrays *flow_work_order_words(FlowWorkspace *work, gint64 rows, FlowWords packed) {
  FlowArrays *order = flow_work_arrays(work, NULL, 1);
  g_auto(FlowView) view = {0};
  FlowSortWords words = flow_work_view_words(work, rows, packed, NULL, 0, &view);
  FlowArray found;
  if (!work->error && flow_stream_sorting(work->stream)->order(work->stream, &words, &found, &work->error)) {
    order->rows = rows;
    order->at[0] = found;
  }
  return order;
}
