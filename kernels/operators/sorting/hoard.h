/* Holds rows until they can be sorted, and fails as soon as they are too many for that. */
#pragma once

#include "kernels/operators/joining/feed.h"

G_BEGIN_DECLS

/* Starts as zeros but for the feeds' schema. */
typedef struct {
  FlowFeed feed, recent; /* the second has the latest batches, while they are short */
  guint64 unchecked;     /* bytes added since memory was last measured */
} FlowHoard;

/* Unless it `copies`, it may keep the batch itself. */
gboolean flow_hoard_add(FlowHoard *hoard, FlowBatch *batch, gboolean copies, FlowStream *stream, GError **error);
/* All its rows, with no pending predicate, for the caller to take. */
FlowFeed *flow_hoard_open(FlowHoard *hoard);
void flow_hoard_clear(FlowHoard *hoard);

static inline gint64 flow_hoard_rows(const FlowHoard *hoard) {
  return hoard->feed.rows + hoard->recent.rows;
}

/* Whether one sort can take so many. */
gboolean flow_sort_check_rows(gint64 rows, GError **error);

G_END_DECLS
