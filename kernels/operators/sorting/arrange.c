#include "kernels/operators/sorting/arrange.h"

FlowRef flow_work_segment(FlowWorkspace *work, const FlowSegments *segments, FlowRef *place) {
  FlowBuilder *builder = work->builder;
  FlowRef index = flow_build_index(builder);
  if (!segments->starts) {
    *place = flow_build_axis(builder, index, 1, segments->longest);
    return flow_build_with(builder, FLOW_OP_FLOOR_DIVIDE, index, segments->longest);
  }
  FlowArray starts = {FLOW_TYPE_U64, {segments->starts, .stride = sizeof(guint64), .length = segments->count}};
  FlowBounds all = {flow_build_i64(builder, 0), flow_work_i64(work, segments->count)};
  FlowRef next = flow_build_cast(builder, FLOW_TYPE_U64, flow_build_with(builder, FLOW_OP_ADD, index, 1));
  FlowRef segment = flow_build_with(builder, FLOW_OP_SUBTRACT, flow_work_search(work, &starts, next, all).low, 1);
  FlowRef start = flow_build_cast(builder, FLOW_TYPE_I64, flow_work_gather(work, &starts, segment));
  *place = flow_build_binary(builder, FLOW_OP_SUBTRACT, index, start);
  return segment;
}

static FlowSortKey rising(FlowBuilder *builder, FlowRef value, gint64 count) {
  return (FlowSortKey){{flow_build_at_most(builder, value, (guint64)count - 1), flow_build_bool(builder, TRUE)}, FALSE};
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
  FlowSortKey *read = flow_criteria_read(criteria, work, batch, first).keys;
  if (!flow_workspace_check(work, error))
    return NULL;
  flow_work_narrow(work, rows, read, criteria->n_keys - first);

  FlowSortKey keys[1 + FLOW_SORT_MOST_KEYS];
  guint n_outer = segments && segments->count > 1;
  if (n_outer)
    keys[0] = rising(work->builder, flow_work_segment(work, segments, &(FlowRef){0}), segments->count);
  memcpy(keys + n_outer, read, (criteria->n_keys - first) * sizeof *keys);
  const FlowArrays *order = flow_work_order(work, rows, keys, n_outer + criteria->n_keys - first);
  guint n_groups = n_outer + criteria->n_groups - first;
  if (flow_criteria_have_limit(criteria))
    order = keep_first(work, order, keys, n_groups, criteria->limit);
  else if (n_groups > n_outer)
    order = spread(work, order, keys, n_groups);
  FlowBatch *sorted = flow_criteria_gather(criteria, work, batch, order->rows, flow_work_column(work, order->at));
  return flow_workspace_check(work, error) ? sorted : NULL;
}
