#include "kernels/operators/sorting/arrange.h"

#include "kernels/operators/sorting/haul.h"
#include "kernels/operators/sorting/segment-search.h"

/* Fewer are sorted once, by segment and key together, since launches then cost more than passes. */
enum { LEAST_ROWS_FOR_TWO_SORTS = 1 << 16 };

static FlowSortKey rising(FlowBuilder *builder, FlowRef value, gint64 count) {
  return (FlowSortKey){{flow_build_at_most(builder, value, (guint64)count - 1), flow_build_bool(builder, TRUE)}, FALSE};
}

/* As flow_work_order(), where the first key is the segment. If the keys need more than 32 bits, it is quicker to sort
 * by the others first, and then to sort that order by segment. */
static const FlowArrays *order_segments(FlowWorkspace *work, gint64 rows, const FlowSegments *segments,
                                        const FlowSortKey *keys, guint count) {
  const FlowSortingMethods *sorting = flow_stream_sorting(work->stream);
  FlowWords words = flow_work_pack(work, keys, count);
  if (!sorting->sort_load || rows < LEAST_ROWS_FOR_TWO_SORTS || (words.count == 1 && words.bits[0] <= 32))
    return flow_work_order_words(work, rows, words);
  FlowRef place = flow_work_column(work, flow_work_order(work, rows, keys + 1, count - 1)->at);
  FlowRef segment = flow_work_find_segment(work, segments, rows, place);
  FlowRef roots[] = {flow_build_cast(work->builder, FLOW_TYPE_U32, segment), place};
  const FlowArrays *pairs = flow_work_store(work, rows, roots, G_N_ELEMENTS(roots));
  FlowArrays *order = flow_work_arrays(work, &place, 1);
  FlowStorage *sorted = NULL;
  guint bits = g_bit_storage((gulong)segments->count - 1);
  if (!work->error && sorting->sort_load(work->stream, pairs, bits, &sorted, NULL, &work->error)) {
    order->rows = rows;
    flow_arrays_fill(order, 0, sorted);
  }
  return order;
}

/* A row is among the first of its group if the row that many before it is of another. */
static const FlowArrays *keep_first(FlowWorkspace *work, const FlowArrays *order, const FlowSortKey *groups,
                                    guint n_groups, gint64 limit) {
  if (n_groups == 0 || limit >= order->rows)
    return flow_work_slice(work, order, 0, MIN(limit, order->rows));
  FlowBuilder *builder = work->builder;
  FlowWords words = flow_work_pack(work, groups, n_groups);
  FlowRef position = flow_work_column(work, order->at);
  const FlowArrays *unsorted = flow_work_store(work, order->rows, words.refs, words.count);
  const FlowArrays *sorted = flow_work_store(work, order->rows, flow_work_read(work, unsorted, &position), words.count);
  FlowRef earlier = flow_build_binary(builder, FLOW_OP_SUBTRACT, flow_build_index(builder), flow_work_i64(work, limit));
  FlowRef is_kept = flow_build_with(builder, FLOW_OP_LESS, earlier, 0);
  for (const FlowArray *word = sorted->at; word < sorted->at + words.count; word++) {
    FlowRef own = flow_build_cast(builder, FLOW_TYPE_U64, flow_work_column(work, word));
    FlowRef other = flow_build_cast(builder, FLOW_TYPE_U64, flow_work_gather(work, word, earlier));
    is_kept = flow_build_binary(builder, FLOW_OP_LOGICAL_OR, is_kept,
                                flow_build_binary(builder, FLOW_OP_NOT_EQUAL, own, other));
  }
  return flow_work_select(work, order->rows, is_kept, &position, 1);
}

/* The order by group alone lists the places that the rows of `order` go to. Sorting that list inverts it. */
static const FlowArrays *spread(FlowWorkspace *work, const FlowArrays *order, const FlowSortKey *groups,
                                guint n_groups) {
  const FlowArrays *places = flow_work_order(work, order->rows, groups, n_groups);
  FlowSortKey place = rising(work->builder, flow_work_column(work, places->at), order->rows);
  FlowRef rank = flow_work_column(work, flow_work_order(work, order->rows, &place, 1)->at);
  return flow_work_store(work, order->rows, flow_work_read(work, order, &rank), 1);
}

FlowBatch *flow_arrange(FlowCriteria *criteria, const FlowBatch *batch, const FlowSegments *segments, gboolean is_keyed,
                        FlowStream *stream, GError **error) {
  g_autoptr(FlowWorkspace) work = flow_workspace_new(stream);
  gint64 rows = batch->view.rows;
  guint first = is_keyed ? 0 : criteria->n_groups;
  guint n_keys = criteria->n_keys - first;
  FlowSortRow row = flow_criteria_read(criteria, work, batch, first);
  if (!flow_workspace_check(work, error))
    return NULL;
  flow_work_narrow(work, rows, row.keys, n_keys);

  FlowSortKey keys[1 + FLOW_SORT_MOST_KEYS];
  guint n_outer = segments && segments->count > 1;
  if (n_outer)
    keys[0] = rising(work->builder, flow_work_segment(work, segments, &(FlowRef){0}), segments->count);
  memcpy(keys + n_outer, row.keys, n_keys * sizeof *keys);
  guint n_groups = n_outer + criteria->n_groups - first;
  gboolean has_limit = flow_criteria_have_limit(criteria);
  FlowRef *roots = NULL;
  if (n_groups == 0 && !has_limit)
    roots = flow_haul_through_sort(criteria, work, batch, flow_work_pack(work, keys, n_keys), row.columns);
  if (!roots) {
    const FlowArrays *order =
        n_outer ? order_segments(work, rows, segments, keys, 1 + n_keys) : flow_work_order(work, rows, keys, n_keys);
    if (has_limit)
      order = keep_first(work, order, keys, n_groups, criteria->limit);
    else if (n_groups > n_outer)
      order = spread(work, order, keys, n_groups);
    rows = order->rows;
    /* A segment's rows lie near each other, and a limit leaves few. */
    roots = (n_outer || has_limit ? flow_criteria_move : flow_haul_from_places)(criteria, work, batch,
                                                                                flow_work_column(work, order->at));
  }
  FlowBatch *sorted = flow_work_batch(work, criteria->schema, rows, roots, batch->dictionaries);
  return flow_workspace_check(work, error) ? sorted : NULL;
}
