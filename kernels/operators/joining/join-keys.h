/* The `on` and `asof` of a join, as u64 words that are equal, or in order, where the values are.
 *
 * The stream's values are brought to the table's types with nothing rounded, so that a key matches only the very same
 * number, and the table's words do not depend on the stream. */
#pragma once

#include "common/batch/workspace.h"

G_BEGIN_DECLS

typedef struct FlowJoinKeys FlowJoinKeys;

typedef enum { FLOW_SIDE_STREAM, FLOW_SIDE_TABLE, FLOW_N_SIDES } FlowSide;

/* The nodes for one batch. */
typedef struct {
  FlowRef *roots;    /* the batch's own */
  FlowRef *words;    /* the keys', then the time's */
  FlowRef can_match; /* bool: no key or time is null, or beyond the table's type, and the time is not NaN */
} FlowKeyed;

/* Either text may be NULL. */
FlowJoinKeys *flow_join_keys_new(FlowSchema *stream, FlowSchema *table, const char *on, const char *asof,
                                 GError **error);
void flow_join_keys_free(FlowJoinKeys *keys);

gboolean flow_join_keys_have_time(const FlowJoinKeys *keys);
/* With the time's. */
guint flow_join_keys_count_words(const FlowJoinKeys *keys);
/* Each word is below 2^bits. */
const guint *flow_join_keys_bits(const FlowJoinKeys *keys);
/* Whether a column of the table is matched with the stream's column of the same name. */
gboolean flow_join_keys_use_column(const FlowJoinKeys *keys, guint column);

/* Imports the batch. After the workspace has failed, `roots` may be NULL. The stream's strings are looked for
 * among those of the table that was read last. */
FlowKeyed flow_join_keys_read(FlowJoinKeys *keys, FlowSide side, FlowWorkspace *work, const FlowBatch *batch);
/* Likewise, as if there were no keys: their words are 0. */
FlowKeyed flow_join_keys_read_time(FlowJoinKeys *keys, FlowSide side, FlowWorkspace *work, const FlowBatch *batch);

static inline FlowRef flow_build_both(FlowBuilder *builder, FlowRef a, FlowRef b) {
  return flow_build_binary(builder, FLOW_OP_LOGICAL_AND, a, b);
}

G_END_DECLS
