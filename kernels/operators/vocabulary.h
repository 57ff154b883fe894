/* The strings that an operator's records hold for one column. Batches bring dictionaries of their own, so records hold
 * the codes of a vocabulary, to which each batch's codes are mapped by a table. Strings that no record holds any more
 * are dropped from time to time. Keys are always held, so once they are many, only those of rows that pass the
 * predicate are taken.
 */
#pragma once

#include "kernels/operators/keeper.h"
#include "kernels/operators/ranks.h"

G_BEGIN_DECLS

/* How a word of each record stands for a string. A reverse rank has the rank's bits inverted. Either is the whole
 * word, which is 0 in a state that has seen no row. */
typedef enum { FLOW_HOLDS_KEY, FLOW_HOLDS_CODE, FLOW_HOLDS_RANK, FLOW_HOLDS_REVERSE_RANK } FlowHolding;

/* Where in a record that is. A key or a code is the 32 bits from `shift`. */
typedef struct {
  guint word, shift;
  gboolean is_beside_code; /* of a rank: the record also holds that string's code */
} FlowRecordField;

typedef struct {
  FlowDictionary *strings;

  /* Tables by the codes of the last dictionary. */
  FlowBinding codes; /* u32s, in `strings` */
  FlowBinding ranks; /* u64s, if any word holds a rank */

  /* The rest is private. */
  GArray *holders;
  gboolean has_keys;
  gboolean is_shared; /* `strings` must be copied before it changes */
  FlowDictionary *last;
  gboolean lacks_some; /* of its strings */
  FlowRanks *ranking;  /* if any word holds a rank */
  guint32 survivors;   /* of the last pruning */
  gint64 visited;      /* the words that it looked at */
  gint64 calm_rows;    /* given out since `strings` last changed */
  GPtrArray *excerpts; /* the dictionaries made for the last batch's rows */
  FlowCharge charge;
} FlowVocabulary;

FlowVocabulary *flow_vocabulary_new(void);
void flow_vocabulary_free(FlowVocabulary *vocabulary);
/* Before the first dictionary. */
void flow_vocabulary_add_holder(FlowVocabulary *vocabulary, FlowHolding holding, FlowRecordField field);
/* The strings as they are now, for a batch to take a reference to. */
FlowDictionary *flow_vocabulary_share(FlowVocabulary *vocabulary);
/* Likewise for some rows' codes. Strings that are shared must be copied when the next one comes, so while they are many
 * and growing this instead waits, gives only the rows' own, and replaces `*code`. Borrowed until the next batch. */
FlowDictionary *flow_vocabulary_share_rows(FlowVocabulary *vocabulary, FlowWorkspace *work, gint64 rows, FlowRef *code);

/* Takes in the strings of a batch's column, makes the tables for it, and brings the keeper's records up to date.
 * Does nothing if nothing holds its strings. */
gboolean flow_vocabulary_meet(FlowVocabulary *vocabulary, const FlowBatch *batch, guint column,
                              const FlowKeeper *keeper, GError **error);

G_END_DECLS
