/* Puts the records of a keyed reduction in the order of their keys. */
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

G_END_DECLS
