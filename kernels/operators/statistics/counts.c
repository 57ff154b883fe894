#include "kernels/operators/statistics/counts.h"

#include "common/types/error.h"

void flow_work_check_room(FlowWorkspace *work, guint64 bytes) {
  if (!work->error && work->stream->device->is_host)
    flow_budget_allow(flow_budget_current(), NULL, bytes, &work->error);
}

void flow_work_check_cells(FlowWorkspace *work, gint64 cells) {
  if (!work->error && cells > FLOW_MOST_CELLS)
    flow_fail(&work->error, FLOW_ERROR_MEMORY,
              "This needs %" G_GINT64_FORMAT " counts at once, and there can be 2^31 at most. Use fewer keys or bins.",
              cells);
  /* They are copied as they grow. */
  flow_work_check_room(work, 2 * (guint64)cells * sizeof(guint64));
}

void flow_work_reserve_counts(FlowWorkspace *work, FlowCounts *counts, gint64 cells) {
  flow_work_check_cells(work, cells);
  gsize size = counts->storage ? counts->storage->size : 0;
  gsize wanted = (gsize)cells * sizeof(guint64);
  if (wanted > size) {
    wanted = MAX(wanted, size + size / 16 * 8);
    FlowSpan spans[] = {{counts->storage, 0, size}, {NULL, 0, wanted - size}};
    g_autoptr(FlowStorage) old = counts->storage;
    counts->storage =
        work->error ? NULL : flow_stream_backend(work->stream)->concatenate(work->stream, spans, 2, &work->error);
  }
  counts->cells = work->error ? 0 : MAX(counts->cells, cells);
}

void flow_work_count(FlowWorkspace *work, FlowCounts *counts, gint64 rows, FlowRef kept, FlowRef cell) {
  if (work->error || counts->cells == 0)
    return;
  FlowRef roots[] = {kept, flow_build_cast(work->builder, FLOW_TYPE_U32, cell)};
  g_auto(FlowView) view = {0};
  flow_work_view(work, 0, roots, G_N_ELEMENTS(roots), &view);
  for (; view.start < rows && !work->error; view.start += view.rows) {
    view.rows = MIN(rows - view.start, FLOW_MOST_COUNTED_ROWS);
    flow_stream_backend(work->stream)->counting->count(work->stream, &view, counts, &work->error);
  }
}

FlowArrays *flow_work_take_counts(FlowWorkspace *work, FlowCounts *counts) {
  FlowArrays *arrays = flow_work_arrays(work, NULL, 1);
  arrays->rows = work->error ? 0 : counts->cells;
  flow_arrays_fill(arrays, 0, counts->storage);
  *counts = (FlowCounts){0};
  return arrays;
}

void flow_counts_clear(FlowCounts *counts) {
  g_clear_pointer(&counts->storage, flow_storage_unref);
  *counts = (FlowCounts){0};
}
