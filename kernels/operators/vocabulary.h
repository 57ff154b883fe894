/* The strings that an operator has met in one column. Batches bring dictionaries of their own, so state that outlasts
 * a batch holds the codes of a vocabulary, to which each batch's codes are mapped by a table. */
#pragma once

#include "common/batch/device.h"
#include "common/batch/dictionary.h"

G_BEGIN_DECLS

typedef struct {
  FlowDictionary *strings;
  gboolean is_ranked; /* set before the first batch, if `ranks` is wanted */

  /* u32 tables by the codes of the last dictionary. */
  FlowBinding codes; /* in `strings` */
  FlowBinding ranks; /* from 1, among all of `strings` */

  FlowDictionary *last;
  guint32 *sorted; /* if ranked: the codes of `strings` in the order of their bytes */
} FlowVocabulary;

FlowVocabulary *flow_vocabulary_new(void);
void flow_vocabulary_free(FlowVocabulary *vocabulary);

/* Adds the strings of `dictionary`, and makes the tables for it. If that moves earlier ranks, `*moves` is a new array
 * of u32s that gives the new rank for each old one, and 0 for 0. */
gboolean flow_vocabulary_meet(FlowVocabulary *vocabulary, FlowDictionary *dictionary, FlowStream *stream,
                              GArray **moves, GError **error);

G_END_DECLS
