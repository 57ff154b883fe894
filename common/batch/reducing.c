#include "common/batch/reducing.h"

#include <string.h>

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

const guint64 *flow_work_maxima(FlowWorkspace *work, gint64 rows, const FlowRef *values, guint count) {
  FlowFold *folds = flow_work_allocate(work, count * sizeof *folds);
  FlowReduction reduction = {0, count, folds};
  FlowRef *roots = flow_work_refs(work, FLOW_ROOT_CONDITION(&reduction, count));
  roots[FLOW_ROOT_PREDICATE] = flow_build_bool(work->builder, TRUE);
  for (guint i = 0; i < count; i++) {
    folds[i] = FLOW_FOLD_MAXIMUM;
    roots[FLOW_ROOT_CONDITION(&reduction, i)] = roots[FLOW_ROOT_PREDICATE];
    roots[FLOW_ROOT_OPERAND(&reduction, i)] = values[i];
    roots[FLOW_ROOT_ORDER(&reduction, i)] = flow_build_u64(work->builder, 0);
  }
  FlowReducer *reducer = NULL;
  flow_work_reduce(work, &reducer, &reduction, rows, roots);
  FlowStorage *stored = flow_work_take_records(work, &reducer, &reduction)->at->binding.storage;
  gsize size = count * sizeof(guint64);
  g_autoptr(FlowStorage) record =
      stored && !work->error ? flow_stream_download(work->stream, stored, size, &work->error) : NULL;
  guint64 *maxima = flow_work_allocate(work, size);
  return record ? memcpy(maxima, record->data, size) : maxima;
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
