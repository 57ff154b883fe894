#include "kernels/operators/sorting/segments.h"

#include "kernels/operators/sorting/arrange.h"
#include "kernels/operators/sorting/seating.h"
#include "kernels/operators/sorting/segment-search.h"

/* With too many columns it carries none, and they are gathered instead. One more load is each row's origin. */
static FlowSeating plan_seating(const FlowCriteria *criteria, FlowWorkspace *work, const FlowBatch *batch) {
  FlowSeating seating = flow_seating_plan(criteria, work, batch, sizeof(guint32));
  return 1 + seating.n_loads > FLOW_SORT_MOST_CARRIED ? (FlowSeating){.seats = seating.seats} : seating;
}

static const FlowArrays *carry(FlowWorkspace *work, gint64 rows, FlowWords words, const FlowSegments *segments,
                               const FlowRef *roots, guint count) {
  FlowArrays *loads = flow_work_arrays(work, roots, count);
  g_auto(FlowView) view = {0};
  FlowSortWords sorting = flow_work_view_words(work, rows, words, roots, count, &view);
  FlowOutput outputs[FLOW_SORT_MOST_CARRIED] = {0};
  if (!flow_stream_sorting(work->stream)->sort_segments(work->stream, &sorting, segments, outputs, &work->error))
    return loads;
  loads->rows = rows;
  for (guint i = 0; i < loads->count; i++)
    flow_arrays_fill(loads, i, outputs[i].storage);
  return loads;
}

/* A row that cannot have come far is found from the low bits of its position. */
static FlowRef build_origin(FlowWorkspace *work, const FlowArray *origins) {
  FlowBuilder *builder = work->builder;
  FlowRef origin = flow_build_cast(builder, FLOW_TYPE_I64, flow_work_column(work, origins));
  if (origins->type == FLOW_TYPE_U32)
    return origin;
  FlowRef index = flow_build_index(builder);
  FlowRef distance =
      flow_build_cast(builder, FLOW_TYPE_I16, flow_build_binary(builder, FLOW_OP_SUBTRACT, origin, index));
  return flow_build_binary(builder, FLOW_OP_ADD, index, flow_build_cast(builder, FLOW_TYPE_I64, distance));
}

/* Pixels are packed again next, and then one read of their load is quicker than one for each channel. */
static FlowRef *unload(const FlowCriteria *criteria, FlowWorkspace *work, const FlowBatch *batch,
                       const FlowSeating *seating, const FlowArrays *loads) {
  FlowBuilder *builder = work->builder;
  FlowRef *roots = flow_criteria_move(criteria, work, batch, build_origin(work, loads->at));
  FlowRef pixel = {0};
  for (const FlowSeat *seat = seating->seats; seat < seating->seats + seating->n_seats; seat++) {
    const FlowArray *load = &loads->at[1 + seat->load];
    gboolean is_pixel = batch->schema->media && load->type == FLOW_TYPE_U32;
    if (is_pixel && seat->byte == 0)
      pixel = flow_build_cast(builder, FLOW_TYPE_I64, flow_work_column(work, load));
    roots[seat->root] = is_pixel && (seat->type == FLOW_TYPE_U8 || seat->type == FLOW_TYPE_U16)
                            ? flow_seat_extract(seat, builder, pixel)
                            : flow_seat_read(seat, work, load);
  }
  return roots;
}

FlowBatch *flow_arrange_segments(FlowCriteria *criteria, const FlowBatch *batch, const FlowSegments *segments,
                                 FlowStream *stream, GError **error) {
  if (!flow_segments_fit(segments, stream))
    return flow_arrange(criteria, batch, segments, FALSE, stream, error);
  g_autoptr(FlowWorkspace) work = flow_workspace_new(stream);
  FlowSortRow row = flow_criteria_read(criteria, work, batch, criteria->n_groups);
  if (!flow_workspace_check(work, error))
    return NULL;
  FlowWords words = flow_work_pack(work, row.keys, criteria->n_keys - criteria->n_groups);
  FlowType origin_type = segments->longest * segments->step <= G_MAXINT16 ? FLOW_TYPE_U16 : FLOW_TYPE_U32;
  FlowRef origin = flow_build_cast(work->builder, origin_type, flow_build_index(work->builder));
  FlowSeating seating = plan_seating(criteria, work, batch);
  const FlowRef *carried =
      flow_work_join(work, &origin, 1, flow_seating_load(&seating, work, row.columns), seating.n_loads);
  const FlowArrays *loads = carry(work, batch->view.rows, words, segments, carried, 1 + seating.n_loads);
  if (!flow_workspace_check(work, error))
    return NULL;
  FlowRef *roots = unload(criteria, work, batch, &seating, loads);
  if (flow_criteria_have_limit(criteria)) {
    FlowRef place;
    flow_work_segment(work, segments, &place);
    roots[FLOW_ROOT_PREDICATE] =
        flow_build_binary(work->builder, FLOW_OP_LESS, place, flow_work_i64(work, criteria->limit));
  }
  return flow_work_batch(work, criteria->schema, batch->view.rows, roots, batch->dictionaries);
}
