#include "kernels/operators/mixture/points.h"

FlowRef *flow_work_import_points(FlowWorkspace *work, const FlowBatch *batch) {
  FlowRef *roots = flow_work_import(work, &batch->view, NULL);
  for (guint i = 0; i < batch->schema->n_fields; i++)
    roots[1 + i] = roots[FLOW_ROOT_VALUE(i)];
  return roots;
}

/* The batch's own memory, or NULL if some column is not stored and dense. */
static const FlowArrays *share_columns(FlowWorkspace *work, const FlowBatch *batch, const FlowRef *values) {
  FlowArrays *arrays = flow_work_arrays(work, values, batch->schema->n_fields);
  arrays->rows = batch->view.rows;
  for (guint i = 0; i < arrays->count; i++) {
    FlowColumn column;
    if (!flow_batch_get_column(batch, i, &column) || column.stride != (gint64)flow_type_size(arrays->at[i].type))
      return NULL;
    flow_arrays_fill(arrays, i, flow_storage_ref(column.values));
    arrays->at[i].binding.offset = column.offset;
  }
  return arrays;
}

gboolean flow_points_append(FlowPoints *points, const FlowBatch *batch, FlowStream *stream, GError **error) {
  g_autoptr(FlowWorkspace) work = flow_workspace_new(stream);
  const FlowRef *roots = flow_work_import_points(work, batch);
  const FlowArrays *part = flow_batch_is_lent(batch) ? NULL : share_columns(work, batch, roots + 1);
  if (!part)
    part = flow_work_select(work, batch->view.rows, roots[FLOW_ROOT_PREDICATE], roots + 1, batch->schema->n_fields);
  if (part->rows > 0)
    g_queue_push_tail(&points->parts, flow_arrays_copy(part));
  points->rows += part->rows;
  return flow_workspace_check(work, error);
}

static gboolean take_piece(FlowPoints *points, gint64 rows, FlowStream *stream, GPtrArray *pieces, GError **error) {
  g_autoptr(FlowWorkspace) work = flow_workspace_new(stream);
  g_autoptr(GPtrArray) slices = g_ptr_array_new();
  points->rows -= rows;
  while (rows > 0) {
    g_autoptr(FlowArrays) part = g_queue_pop_head(&points->parts);
    gint64 taken = MIN(part->rows, rows);
    g_ptr_array_add(slices, flow_work_slice(work, part, 0, taken));
    if (taken < part->rows)
      g_queue_push_head(&points->parts, flow_arrays_copy(flow_work_slice(work, part, taken, part->rows - taken)));
    rows -= taken;
  }
  g_ptr_array_add(pieces,
                  flow_arrays_copy(flow_work_concatenate(work, (const FlowArrays *const *)slices->pdata, slices->len)));
  return flow_workspace_check(work, error);
}

gboolean flow_points_take(FlowPoints *points, gint64 rows, gint64 most_rows, FlowStream *stream, GPtrArray *pieces,
                          GError **error) {
  for (; rows > 0; rows -= most_rows)
    if (!take_piece(points, MIN(rows, most_rows), stream, pieces, error))
      return FALSE;
  return TRUE;
}

void flow_points_clear(FlowPoints *points) {
  g_queue_clear_full(&points->parts, (GDestroyNotify)flow_arrays_free);
  points->rows = 0;
}

GArray *flow_pieces_view(const GPtrArray *pieces, FlowStream *stream) {
  GArray *views = g_array_new(FALSE, TRUE, sizeof(FlowView));
  g_array_set_clear_func(views, (GDestroyNotify)flow_view_clear);
  g_array_set_size(views, pieces->len);
  for (guint i = 0; i < pieces->len; i++) {
    const FlowArrays *piece = pieces->pdata[i];
    g_autoptr(FlowWorkspace) work = flow_workspace_new(stream);
    FlowRef always = flow_build_bool(work->builder, TRUE);
    const FlowRef *roots = flow_work_join(work, &always, 1, flow_work_read(work, piece, NULL), piece->count);
    flow_work_view(work, piece->rows, roots, 1 + piece->count, &g_array_index(views, FlowView, i));
  }
  return views;
}
