#include "kernels/operators/statistics/steps.h"

#include "common/batch/scanning.h"
#include "common/types/error.h"
#include "kernels/cpu/capacity.h"

FlowWorkspace *flow_work_begin_part(const FlowWorkspace *outer) {
  FlowWorkspace *part = flow_workspace_new(outer->stream);
  flow_workspace_check(outer, &part->error);
  return part;
}

FlowArrays *flow_work_end_part(FlowWorkspace *outer, FlowWorkspace *part, const FlowArrays *result) {
  if (!outer->error)
    outer->error = g_steal_pointer(&part->error);
  FlowArrays *kept = result ? flow_work_slice(outer, result, 0, result->rows) : NULL;
  flow_workspace_free(part);
  return kept;
}

void flow_arrays_share(FlowArrays *arrays, guint index, const FlowArray *array) {
  arrays->at[index] = *array;
  if (array->binding.storage)
    flow_storage_ref(array->binding.storage);
}

void flow_work_check_room(FlowWorkspace *work, guint64 bytes, const char *advice) {
  guint64 most = flow_capacity_total() / 2;
  if (work->error || !work->stream->device->is_host || bytes <= most)
    return;
  g_autofree char *amount = g_format_size_full(most, G_FORMAT_SIZE_IEC_UNITS);
  flow_fail(&work->error, FLOW_ERROR_MEMORY, "Out of host memory: this needs more than %s, half of what it may use. %s",
            amount, advice);
}

/* Counting */

void flow_work_check_cells(FlowWorkspace *work, gint64 cells) {
  if (!work->error && cells > FLOW_MOST_CELLS)
    flow_fail(&work->error, FLOW_ERROR_MEMORY,
              "This needs %" G_GINT64_FORMAT " counts at once, and there can be 2^31 at most. Use fewer keys or bins.",
              cells);
  /* They are copied as they grow. */
  flow_work_check_room(work, 2 * (guint64)cells * sizeof(guint64), "It keeps a count for every bin of every key.");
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

FlowArrays *flow_work_accumulate(FlowWorkspace *work, gint64 rows, FlowRef word) {
  static const FlowFold total = FLOW_FOLD_ADD;
  FlowReduction reduction = {0, 1, &total};
  FlowScanning scanning = {FLOW_SCAN_ROWS, rows, &reduction, flow_build_bool(work->builder, TRUE), .words = &word};
  FlowRef sum = flow_work_state(work, 0);
  return flow_work_scan(work, &scanning, &sum, 1);
}

/* Reducers and numberers */

void flow_work_reduce(FlowWorkspace *work, FlowReducer **reducer, const FlowReduction *reduction, gint64 rows,
                      const FlowRef *roots) {
  const FlowDeviceClass *backend = flow_stream_backend(work->stream);
  if (!work->error && !*reducer && rows > 0)
    *reducer = backend->reducer_new(work->stream, reduction, &work->error);
  if (work->error || rows == 0)
    return;
  g_auto(FlowView) view = {0};
  flow_work_view(work, rows, roots, FLOW_ROOT_CONDITION(reduction, reduction->n_folds), &view);
  backend->reducer_add(*reducer, &view, G_MAXINT64, &work->error);
}

FlowArrays *flow_work_take_records(FlowWorkspace *work, FlowReducer **reducer, const FlowReduction *reduction) {
  FlowArrays *table = flow_work_arrays(work, NULL, flow_reduction_word(reduction, reduction->n_folds));
  FlowRecords records = {0};
  if (!work->error && *reducer)
    flow_stream_backend((*reducer)->stream)->reducer_finish(*reducer, &records, &work->error);
  g_autoptr(FlowStorage) storage = records.storage;
  flow_reducer_clear(reducer);
  table->rows = storage ? records.count : 0;
  for (guint word = 0; storage && word < table->count; word++)
    table->at[word].binding =
        (FlowBinding){flow_storage_ref(storage), 8 * (gint64)word, records.stride, .length = records.count};
  return table;
}

FlowRef flow_work_number(FlowWorkspace *work, FlowNumberer **numberer, guint n_key_words, gint64 rows,
                         const FlowRef *roots) {
  const FlowDeviceClass *backend = flow_stream_backend(work->stream);
  if (!*numberer)
    *numberer = backend->numberer_new(work->stream, n_key_words);
  FlowArrays *numbers = flow_work_arrays(work, NULL, 1);
  numbers->at->type = FLOW_TYPE_U32;
  if (!work->error && rows > 0) {
    g_auto(FlowView) keys = {0};
    flow_work_view(work, rows, roots, FLOW_ROOT_KEY(n_key_words), &keys);
    numbers->rows = rows;
    flow_arrays_fill(numbers, 0, backend->numberer_add(*numberer, &keys, &work->error));
  }
  FlowRef number = flow_build_cast(work->builder, FLOW_TYPE_I64, flow_work_column(work, numbers->at));
  return flow_build_cast(work->builder, FLOW_TYPE_U32, flow_build_with(work->builder, FLOW_OP_SUBTRACT, number, 1));
}
