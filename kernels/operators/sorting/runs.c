#include "kernels/operators/sorting/runs.h"

#include "common/batch/reducing.h"
#include "common/batch/store.h"
#include "kernels/operators/joining/concatenate.h"
#include "kernels/operators/keys.h"
#include "kernels/operators/sorting/segments.h"

static FlowRef build_identity(FlowBuilder *builder, FlowRef value) {
  return flow_build_order(builder, flow_build_one_zero(builder, value));
}

/* Of two rows of keys, given as roots. */
static FlowRef build_differs(FlowBuilder *builder, guint n_groups, const FlowRef *one, const FlowRef *other) {
  FlowRef differs = flow_build_bool(builder, FALSE);
  for (guint i = 0; i < n_groups; i++) {
    FlowRef has_other = other[FLOW_ROOT_VALID(i)];
    FlowRef in_value = flow_build_binary(builder, FLOW_OP_NOT_EQUAL, build_identity(builder, one[FLOW_ROOT_VALUE(i)]),
                                         build_identity(builder, other[FLOW_ROOT_VALUE(i)]));
    in_value = flow_build_if(builder, has_other, in_value, flow_build_bool(builder, TRUE));
    differs = flow_build_binary(builder, FLOW_OP_LOGICAL_OR, differs,
                                flow_build_if(builder, one[FLOW_ROOT_VALID(i)], in_value, has_other));
  }
  return differs;
}

/* Whether the batch's first row starts a run. */
static FlowRef build_first_opens(FlowSortRuns *runs, FlowWorkspace *work, const FlowBatch *keys) {
  if (!runs->last)
    return flow_work_scalar(work, FLOW_TYPE_BOOL, (FlowScalar){.u = TRUE});
  FlowRef zero = flow_build_i64(work->builder, 0);
  FlowRef *last = flow_work_import(work, &runs->last->view, &zero);
  for (guint i = 0; i < runs->criteria->n_groups; i++)
    if (keys->dictionaries[i])
      last[FLOW_ROOT_VALUE(i)] = flow_recode(&runs->recoders[i], work, last[FLOW_ROOT_VALUE(i)],
                                             runs->last->dictionaries[i], keys->dictionaries[i]);
  return build_differs(work->builder, runs->criteria->n_groups, flow_work_import(work, &keys->view, &zero), last);
}

/* The positions of the rows whose keys are not those of the row before, or that open a run anyway. */
static const FlowArrays *find_starts(const FlowSortRuns *runs, FlowWorkspace *work, const FlowBatch *keys,
                                     FlowRef opens) {
  FlowBuilder *builder = work->builder;
  FlowRef index = flow_build_index(builder);
  FlowRef before = flow_build_with(builder, FLOW_OP_MAXIMUM, flow_build_with(builder, FLOW_OP_SUBTRACT, index, 1), 0);
  const FlowRef *own = flow_work_import(work, &keys->view, NULL);
  FlowRef differs = build_differs(builder, runs->criteria->n_groups, own, flow_work_import(work, &keys->view, &before));
  FlowRef position = flow_build_cast(builder, FLOW_TYPE_U32, index);
  return flow_work_select(work, keys->view.rows, flow_build_binary(builder, FLOW_OP_LOGICAL_OR, opens, differs),
                          &position, 1);
}

/* The runs from the first start to the last or, if `end` is not negative, to there. */
typedef struct {
  gint64 first, end;
  FlowSegments segments;
} Span;

static Span measure(FlowWorkspace *work, const FlowArrays *starts, gint64 end) {
  FlowBuilder *builder = work->builder;
  FlowRef index = flow_build_index(builder);
  gint64 count = starts->rows - (end < 0);
  FlowRef start = flow_build_cast(builder, FLOW_TYPE_U64, flow_work_gather(work, starts->at, index));
  FlowRef is_start = flow_build_binary(builder, FLOW_OP_LESS, index, flow_work_i64(work, starts->rows));
  FlowRef edge = flow_build_if(builder, is_start, start, flow_work_scalar(work, FLOW_TYPE_U64, (FlowScalar){.i = end}));
  FlowRef first =
      flow_build_cast(builder, FLOW_TYPE_U64, flow_work_gather(work, starts->at, flow_build_i64(builder, 0)));
  edge = flow_build_binary(builder, FLOW_OP_SUBTRACT, edge, first);
  const FlowArray *edges = flow_work_store(work, count + 1, &edge, 1)->at;

  edge = flow_work_column(work, edges);
  FlowRef before = flow_work_gather(work, edges, flow_build_with(builder, FLOW_OP_SUBTRACT, index, 1));
  FlowRef measures[] = {first, edge, flow_build_binary(builder, FLOW_OP_SUBTRACT, edge, before)};
  const guint64 *found = flow_work_maxima(work, count + 1, measures, G_N_ELEMENTS(measures));
  return (Span){(gint64)found[0], (gint64)(found[0] + found[1]), {count, (gint64)found[2], edges->binding.storage, 1}};
}

FlowBatch *flow_sort_runs_of_frames(FlowSortRuns *runs, const FlowBatch *frames, gint64 frame_rows, FlowStream *stream,
                                    GError **error) {
  g_autoptr(FlowBatch) keys = flow_projection_apply(runs->criteria->projection, frames, stream, error);
  if (!keys)
    return NULL;
  g_autoptr(FlowWorkspace) work = flow_workspace_new(stream);
  FlowRef place = flow_build_axis(work->builder, flow_build_index(work->builder), 1, frame_rows);
  const FlowArrays *starts = find_starts(runs, work, keys, flow_build_with(work->builder, FLOW_OP_EQUAL, place, 0));
  Span span = measure(work, starts, frames->view.rows);
  return flow_workspace_check(work, error)
             ? flow_arrange_segments(runs->criteria, frames, &span.segments, stream, error)
             : NULL;
}

static gboolean pile_up(FlowSortRuns *runs, const FlowBatch *batch, gint64 first, gint64 end, FlowStream *stream,
                        GError **error) {
  g_autoptr(FlowBatch) part = flow_batch_slice(batch, first, end - first);
  return first == end || flow_pile_add(runs->pile, part, stream, error);
}

static gboolean end_runs(FlowSortRuns *runs, const FlowBatch *batch, const Span *span, FlowStream *stream,
                         GPtrArray *output, GError **error) {
  if (!pile_up(runs, batch, 0, span->first, stream, error) || !flow_pile_take(runs->pile, stream, output, error))
    return FALSE;
  if (span->segments.count == 0)
    return TRUE;
  g_autoptr(FlowBatch) whole = flow_batch_slice(batch, span->first, span->end - span->first);
  FlowBatch *sorted = flow_arrange_segments(runs->criteria, whole, &span->segments, stream, error);
  if (sorted)
    g_ptr_array_add(output, sorted);
  return sorted != NULL;
}

static gboolean keep_last(FlowSortRuns *runs, const FlowBatch *keys, FlowStream *stream, GError **error) {
  g_autoptr(FlowBatch) last = flow_batch_slice(keys, keys->view.rows - 1, 1);
  g_clear_pointer(&runs->last, flow_batch_unref);
  runs->last = flow_batch_copy(last, stream, error);
  return runs->last != NULL;
}

gboolean flow_sort_runs_add(FlowSortRuns *runs, FlowBatch *batch, FlowStream *stream, GPtrArray *output,
                            GError **error) {
  g_autoptr(FlowBatch) rows = flow_batch_apply_predicate(batch, stream, error);
  if (!rows || rows->view.rows == 0)
    return rows != NULL;
  g_autoptr(FlowBatch) keys = flow_projection_apply(runs->criteria->projection, rows, stream, error);
  if (!keys)
    return FALSE;
  g_autoptr(FlowWorkspace) work = flow_workspace_new(stream);
  FlowBuilder *builder = work->builder;
  FlowRef is_first = flow_build_with(builder, FLOW_OP_EQUAL, flow_build_index(builder), 0);
  FlowRef opens = flow_build_binary(builder, FLOW_OP_LOGICAL_AND, is_first, build_first_opens(runs, work, keys));
  const FlowArrays *starts = find_starts(runs, work, keys, opens);
  Span span = starts->rows > 0 ? measure(work, starts, -1) : (Span){0};
  if (!flow_workspace_check(work, error))
    return FALSE;
  if (starts->rows > 0 && !(end_runs(runs, rows, &span, stream, output, error) && keep_last(runs, keys, stream, error)))
    return FALSE;
  return pile_up(runs, rows, span.end, rows->view.rows, stream, error);
}

void flow_sort_runs_clear(FlowSortRuns *runs) {
  g_clear_pointer(&runs->last, flow_batch_unref);
  for (guint i = 0; i < FLOW_SORT_MOST_KEYS; i++)
    flow_recoder_clear(&runs->recoders[i]);
}
