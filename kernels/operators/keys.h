/* Values as unsigned integers that sort as the values do, and lists of keys packed into 64-bit words. */
#pragma once

#include "common/expr/builder.h"

G_BEGIN_DECLS

/* A mask of 0 to 64 bits. */
static inline guint64 flow_low_bits(guint count) {
  return count ? G_MAXUINT64 >> (64 - count) : 0;
}

/* Any value's bits as a u64, and back. */
FlowRef flow_build_bits(FlowBuilder *builder, FlowRef value);
FlowRef flow_build_from_bits(FlowBuilder *builder, FlowType type, FlowRef bits);

/* A u64, no wider than the value's type, with every NaN as one value above all numbers. -0.0 stays below 0.0. */
FlowRef flow_build_order(FlowBuilder *builder, FlowRef value);
FlowRef flow_build_from_order(FlowBuilder *builder, FlowType type, FlowRef order);
/* The same value, but 0.0 for -0.0. */
FlowRef flow_build_one_zero(FlowBuilder *builder, FlowRef value);

/* Where each key of a list lies. Words compare, first word first, as the keys do, with nulls last. */
typedef struct FlowKeyLayout FlowKeyLayout;

FlowKeyLayout *flow_key_layout_new(const FlowType *types, guint n_keys);
void flow_key_layout_free(FlowKeyLayout *layout);
guint flow_key_layout_words(const FlowKeyLayout *layout);
/* A word is below 2^bits. */
guint flow_key_layout_bits(const FlowKeyLayout *layout, guint word);
/* Where a key's order lies. */
void flow_key_layout_find(const FlowKeyLayout *layout, guint key, guint *word, guint *shift);
void flow_key_layout_pack(const FlowKeyLayout *layout, FlowBuilder *builder, const FlowTerm *keys, FlowRef *words);
void flow_key_layout_unpack(const FlowKeyLayout *layout, FlowBuilder *builder, const FlowRef *words, FlowTerm *keys);

G_END_DECLS
