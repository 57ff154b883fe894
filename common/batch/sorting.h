/* The primitives for sorts. Every sort is stable, and takes from 1 to FLOW_SORT_MOST_ROWS rows. */
#pragma once

#include "common/batch/workspace.h"

G_BEGIN_DECLS

#define FLOW_SORT_MOST_ROWS ((gint64)G_MAXUINT32)
enum { FLOW_SORT_MOST_CARRIED = 16 };

/* What rows are sorted by. The view's predicate is `true`, and its next roots are the words, of which the first counts
 * most. A word is below 2^bits, and is a u32 if it has from 1 to 32 bits, else a u64. */
typedef struct {
  const FlowView *view;
  guint count;
  const guint *bits;
} FlowSortWords;

/* Sets of rows that are each sorted among themselves. Together they are all the rows, and none is empty. */
typedef struct {
  gint64 count, longest;
  /* Dense u64s: where each starts, then where the last ends. If NULL, all are as long as the longest. */
  FlowStorage *starts;
  /* From a segment's row to its next: 1 with `starts`. That many segments are interleaved, as a matrix's columns are.
   */
  gint64 step;
} FlowSegments;

struct FlowSortingMethods {
  /* At most how many more bytes could be allocated now. */
  guint64 (*room)(FlowStream *stream);

  /* As `evaluate`, for a predicate of `true` and no bitmaps, but into a part of longer outputs: from row `first` of
   * `rows`. It allocates those that have no storage yet. The caller owns them, even after a failure, and shares them
   * only once they are full. */
  gboolean (*evaluate_part)(FlowStream *stream, const FlowView *view, FlowOutput *outputs, gint64 first, gint64 rows,
                            GError **error);

  /* Lists the rows in order, as dense u32s. The caller owns the storage. */
  gboolean (*order)(FlowStream *stream, const FlowSortWords *words, FlowArray *order, GError **error);

  /* Sorts a dense i32, u32 or f32 array that starts its storage. The two zeros tie, and NaNs go by their bits: first
   * if the sign is set, else last. `*order` is the u32 place that each value had. It may be computed only when
   * something first reads it, so it must be read by FLOW_OP_GATHER. On failure it leaves no storage. */
  gboolean (*sort_values)(FlowStream *stream, const FlowArray *values, FlowStorage **sorted, FlowStorage **order,
                          GError **error);
  gboolean sorts_f64_values; /* that takes an f64 array too */

  /* Puts a load of 4 or 8 bytes in the order of one word. `pairs` are those two, and each is all of its storage. Unless
   * `order` is NULL, it is as for `sort_values`. NULL where reading loads from their places would be about as quick. */
  gboolean (*sort_load)(FlowStream *stream, const FlowArrays *pairs, guint bits, FlowStorage **sorted,
                        FlowStorage **order, GError **error);

  /* The most rows that a segment may have. */
  gint64 (*longest_segment)(FlowStream *stream);
  /* Stores each root after the words, with the rows of each segment in order. There are from 1 to
   * FLOW_SORT_MOST_CARRIED of them. On failure it leaves no storage. */
  gboolean (*sort_segments)(FlowStream *stream, const FlowSortWords *words, const FlowSegments *segments,
                            FlowOutput *outputs, GError **error);
};

static inline const FlowSortingMethods *flow_stream_sorting(const FlowStream *stream) {
  return flow_stream_backend(stream)->sorting;
}

/* The roots after the words. */
static inline guint flow_sort_count_carried(const FlowSortWords *words) {
  return words->view->graph->n_roots - 1 - words->count;
}

static inline FlowType flow_sort_carried_type(const FlowSortWords *words, guint carried) {
  return flow_graph_root(words->view->graph, 1 + words->count + carried)->type;
}

G_END_DECLS
