/* Stored points, which come in pieces of any length and leave in pieces of a chosen one. That is what keeps the cuts
 * of a stream out of a fit. */
#pragma once

#include "common/batch/workspace.h"

G_BEGIN_DECLS

/* Starts as zeros. */
typedef struct {
  GQueue parts; /* of dense FlowArrays, none of which is empty */
  gint64 rows;
} FlowPoints;

/* Appends the rows that pass the predicate. Media may lie in a small pool, and is copied. */
gboolean flow_points_append(FlowPoints *points, const FlowBatch *batch, FlowStream *stream, GError **error);
/* Moves the first `rows` to the end of `pieces`, an array that owns its FlowArrays, with at most `most_rows` in each.
 */
gboolean flow_points_take(FlowPoints *points, gint64 rows, gint64 most_rows, FlowStream *stream, GPtrArray *pieces,
                          GError **error);
void flow_points_clear(FlowPoints *points);

static inline GPtrArray *flow_pieces_new(void) {
  return g_ptr_array_new_with_free_func((GDestroyNotify)flow_arrays_free);
}

/* A new array with a FlowView of each piece, as a mixer takes them. */
GArray *flow_pieces_view(const GPtrArray *pieces, FlowStream *stream);
/* The predicate, then the value of each of a batch's columns. */
FlowRef *flow_work_import_points(FlowWorkspace *work, const FlowBatch *batch);

G_END_DECLS
