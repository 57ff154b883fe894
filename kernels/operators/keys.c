#include "kernels/operators/keys.h"

static guint width_of(FlowType type) {
  return type == FLOW_TYPE_BOOL ? 1 : 8 * (guint)flow_type_size(type);
}

static FlowRef with_constant(FlowBuilder *builder, FlowOp op, FlowRef word, guint64 constant) {
  return flow_build_binary(builder, op, word, flow_build_u64(builder, constant));
}

static FlowType bits_type_of(FlowType type) {
  return type == FLOW_TYPE_F32 ? FLOW_TYPE_U32 : FLOW_TYPE_U64;
}

FlowRef flow_build_bits(FlowBuilder *builder, FlowRef value) {
  FlowType type = flow_builder_node(builder, value)->type;
  if (flow_type_is_float(type))
    value = flow_build_reinterpret(builder, bits_type_of(type), value);
  return flow_build_cast(builder, FLOW_TYPE_U64, value);
}

FlowRef flow_build_from_bits(FlowBuilder *builder, FlowType type, FlowRef bits) {
  if (!flow_type_is_float(type))
    return flow_build_cast(builder, type, bits);
  return flow_build_reinterpret(builder, type, flow_build_cast(builder, bits_type_of(type), bits));
}

static guint64 sign_of(FlowType type) {
  return (guint64)1 << (width_of(type) - 1);
}

FlowRef flow_build_order(FlowBuilder *builder, FlowRef value) {
  FlowType type = flow_builder_node(builder, value)->type;
  if (flow_type_is_float(type))
    return flow_build_float_order(builder, FLOW_TYPE_U64, value);
  /* Added as an i64, so that the sum's range is known. */
  if (flow_type_is_signed(type))
    value =
        flow_build_with(builder, FLOW_OP_ADD, flow_build_cast(builder, FLOW_TYPE_I64, value), (gint64)sign_of(type));
  return flow_build_bits(builder, value);
}

FlowRef flow_build_from_order(FlowBuilder *builder, FlowType type, FlowRef order) {
  type = flow_type_physical(type);
  if (flow_type_is_float(type))
    return flow_build_float_order(builder, type, order);
  return flow_build_cast(
      builder, type, flow_type_is_signed(type) ? with_constant(builder, FLOW_OP_BIT_XOR, order, sign_of(type)) : order);
}

FlowRef flow_build_one_zero(FlowBuilder *builder, FlowRef value) {
  FlowType type = flow_builder_node(builder, value)->type;
  if (!flow_type_is_float(type))
    return value;
  return flow_build_binary(builder, FLOW_OP_ADD, value, flow_build_constant(builder, type, (FlowScalar){0}));
}

/* Each key has two fields: whether it is null, then its order. No field crosses words. */
typedef struct {
  guint word, width;
  guint end; /* bits of the word up to the end of this field, counted from its highest used bit */
} Field;

struct FlowKeyLayout {
  guint n_keys, n_words;
  FlowType *types;
  Field *fields;
  guint *bits; /* used in each word */
};

FlowKeyLayout *flow_key_layout_new(const FlowType *types, guint n_keys) {
  FlowKeyLayout *layout = g_new(FlowKeyLayout, 1);
  *layout = (FlowKeyLayout){n_keys, 0, g_memdup2(types, n_keys * sizeof *types), g_new(Field, 2 * (gsize)n_keys),
                            g_new0(guint, 2 * (gsize)n_keys)};
  for (guint i = 0; i < 2 * n_keys; i++) {
    guint width = i % 2 ? width_of(types[i / 2]) : 1;
    if (i == 0 || layout->bits[layout->n_words - 1] + width > 64)
      layout->n_words++;
    guint word = layout->n_words - 1;
    layout->bits[word] += width;
    layout->fields[i] = (Field){word, width, layout->bits[word]};
  }
  return layout;
}

void flow_key_layout_free(FlowKeyLayout *layout) {
  g_free(layout->types);
  g_free(layout->fields);
  g_free(layout->bits);
  g_free(layout);
}

guint flow_key_layout_words(const FlowKeyLayout *layout) {
  return layout->n_words;
}

guint flow_key_layout_bits(const FlowKeyLayout *layout, guint word) {
  return layout->bits[word];
}

void flow_key_layout_find(const FlowKeyLayout *layout, guint key, guint *word, guint *shift) {
  const Field *field = &layout->fields[2 * key + 1];
  *word = field->word;
  *shift = layout->bits[field->word] - field->end;
}

void flow_key_layout_pack(const FlowKeyLayout *layout, FlowBuilder *builder, const FlowTerm *keys, FlowRef *words) {
  FlowRef zero = flow_build_u64(builder, 0);
  for (guint word = 0; word < layout->n_words; word++)
    words[word] = zero;
  for (guint i = 0; i < 2 * layout->n_keys; i++) {
    const Field *field = &layout->fields[i];
    FlowTerm key = keys[i / 2];
    FlowRef bits = i % 2 ? flow_build_if(builder, key.valid,
                                         flow_build_order(builder, flow_build_one_zero(builder, key.value)), zero)
                         : flow_build_bits(builder, flow_build_unary(builder, FLOW_OP_LOGICAL_NOT, key.valid));
    bits = with_constant(builder, FLOW_OP_SHIFT_LEFT, bits, layout->bits[field->word] - field->end);
    words[field->word] = flow_build_binary(builder, FLOW_OP_BIT_OR, words[field->word], bits);
  }
}

void flow_key_layout_unpack(const FlowKeyLayout *layout, FlowBuilder *builder, const FlowRef *words, FlowTerm *keys) {
  for (guint i = 0; i < 2 * layout->n_keys; i++) {
    const Field *field = &layout->fields[i];
    FlowRef bits =
        with_constant(builder, FLOW_OP_SHIFT_RIGHT, words[field->word], layout->bits[field->word] - field->end);
    bits = with_constant(builder, FLOW_OP_BIT_AND, bits, flow_low_bits(field->width));
    if (i % 2)
      keys[i / 2].value = flow_build_from_order(builder, layout->types[i / 2], bits);
    else
      keys[i / 2].valid = with_constant(builder, FLOW_OP_EQUAL, bits, 0);
  }
}
