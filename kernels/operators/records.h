/* Reads the records of a keyed reduction as rows, in the order of their keys. */
#pragma once

#include "common/batch/device.h"
#include "common/batch/dictionary.h"
#include "kernels/operators/keys.h"

G_BEGIN_DECLS

typedef struct {
  const FlowKeyLayout *layout;
  guint n_keys;
  FlowDictionary *const *dictionaries; /* for each key: a string's, else NULL */
} FlowRecordKeys;

/* Sets `order` to a table of i64s that lists the records by key. Its storage stays NULL if there are fewer than two. */
gboolean flow_records_sort(const FlowRecords *records, const FlowRecordKeys *keys, FlowStream *stream,
                           FlowBinding *order, GError **error);
/* Builds the first `n_words` words of each row's record, in that order. They read slots 0 to `n_words`, whose bindings
 * are written to `bindings` and borrow their storage. Returns the number of the row's record. */
FlowRef flow_records_build_words(const FlowRecords *records, const FlowBinding *order, guint n_words,
                                 FlowBuilder *builder, FlowRef *words, FlowBinding *bindings);

G_END_DECLS
