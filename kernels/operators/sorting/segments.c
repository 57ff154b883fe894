#include "kernels/operators/sorting/segments.h"

#include "kernels/operators/sorting/arrange.h"

enum { RECORD_BYTES = sizeof(guint32) };

/* Where a root of the batch is carried. */
typedef struct {
  guint root, load, byte;
} Seat;

/* Narrow columns travel together, as records that are read in place afterwards. */
typedef struct {
  FlowRef *loads; /* the first says where each row came from */
  Seat *seats;
  guint n_loads, n_seats;
  guint record, record_bytes; /* the last load of narrow columns, and how much of it they fill */
} Cargo;

static gsize size_of(const FlowBuilder *builder, FlowRef ref) {
  return flow_type_size(flow_builder_node(builder, ref)->type);
}

/* A frame's time does not. */
static gboolean varies(const FlowBuilder *builder, FlowRef ref) {
  FlowOp op = flow_builder_node(builder, ref)->op;
  return op != FLOW_OP_CONSTANT && op != FLOW_OP_SCALAR;
}

static FlowRef build_unsigned(FlowBuilder *builder, FlowRef value) {
  static const FlowType types[] = {[1] = FLOW_TYPE_U8, [2] = FLOW_TYPE_U16, [4] = FLOW_TYPE_U32};
  return flow_build_cast(builder, FLOW_TYPE_U64, flow_build_cast(builder, types[size_of(builder, value)], value));
}

/* Wider values must come first, so that each is aligned. */
static void seat(Cargo *cargo, FlowBuilder *builder, guint root, FlowRef value) {
  gsize size = size_of(builder, value);
  if (cargo->record_bytes + size > RECORD_BYTES) {
    cargo->record = cargo->n_loads++;
    cargo->record_bytes = 0;
  }
  FlowRef *load = &cargo->loads[cargo->record];
  if (cargo->record_bytes > 0) {
    FlowRef moved =
        flow_build_with(builder, FLOW_OP_SHIFT_LEFT, build_unsigned(builder, value), 8 * (gint64)cargo->record_bytes);
    value = flow_build_binary(builder, FLOW_OP_BIT_OR, build_unsigned(builder, *load), moved);
    value = flow_build_cast(builder, FLOW_TYPE_U32, value);
  }
  *load = value;
  cargo->seats[cargo->n_seats++] = (Seat){root, cargo->record, cargo->record_bytes};
  cargo->record_bytes += size;
}

/* With too many columns it carries none, and they are gathered instead. */
static Cargo load_cargo(const FlowCriteria *criteria, FlowWorkspace *work, const FlowRef *columns, FlowType origin) {
  FlowBuilder *builder = work->builder;
  guint count = 2 * criteria->schema->n_fields;
  Cargo cargo = {flow_work_refs(work, 1 + count), flow_work_allocate(work, count * sizeof(Seat)), .n_loads = 1,
                 .record_bytes = RECORD_BYTES};
  cargo.loads[0] = flow_build_cast(builder, origin, flow_build_index(builder));
  for (gsize size = sizeof(guint64); size > 0; size /= 2)
    for (guint i = 0; i < count; i++)
      if (size_of(builder, columns[i]) == size && varies(builder, columns[i]) && !criteria->stays[i / 2])
        seat(&cargo, builder, FLOW_ROOT_VALUE(0) + i, columns[i]);
  if (cargo.n_loads > FLOW_SORT_MOST_CARRIED) {
    cargo.n_loads = 1;
    cargo.n_seats = 0;
  }
  return cargo;
}

static const FlowArrays *carry(FlowWorkspace *work, gint64 rows, FlowWords words, const FlowSegments *segments,
                               const Cargo *cargo) {
  FlowArrays *loads = flow_work_arrays(work, cargo->loads, cargo->n_loads);
  g_auto(FlowView) view = {0};
  FlowSortWords sorting = flow_work_view_words(work, rows, words, cargo->loads, cargo->n_loads, &view);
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

/* Columns are read in place, so that they count as stored. But pixels are packed again next, and then one load of a
 * record is quicker than one for each channel. */
static FlowRef *unload(const FlowCriteria *criteria, FlowWorkspace *work, const FlowBatch *batch, const Cargo *cargo,
                       const FlowArrays *loads) {
  FlowBuilder *builder = work->builder;
  FlowRef *roots = flow_criteria_move(criteria, work, batch, build_origin(work, loads->at));
  FlowRef record = {0};
  for (const Seat *seat = cargo->seats; seat < cargo->seats + cargo->n_seats; seat++) {
    const FlowArray *load = &loads->at[seat->load];
    FlowArray column = {flow_graph_root(batch->view.graph, seat->root)->type, load->binding};
    column.binding.offset += seat->byte;
    gboolean is_pixel = batch->schema->media && load->type == FLOW_TYPE_U32;
    if (is_pixel && seat->byte == 0)
      record = flow_build_cast(builder, FLOW_TYPE_I64, flow_work_column(work, load));
    if (is_pixel && (column.type == FLOW_TYPE_U8 || column.type == FLOW_TYPE_U16))
      roots[seat->root] = flow_build_cast(
          builder, column.type, flow_build_with(builder, FLOW_OP_SHIFT_RIGHT, record, 8 * (gint64)seat->byte));
    else
      roots[seat->root] = flow_work_column(work, &column);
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
  FlowType origin = segments->longest * segments->step <= G_MAXINT16 ? FLOW_TYPE_U16 : FLOW_TYPE_U32;
  Cargo cargo = load_cargo(criteria, work, row.columns, origin);
  const FlowArrays *loads = carry(work, batch->view.rows, words, segments, &cargo);
  if (!flow_workspace_check(work, error))
    return NULL;
  FlowRef *roots = unload(criteria, work, batch, &cargo, loads);
  if (flow_criteria_have_limit(criteria)) {
    FlowRef place;
    flow_work_segment(work, segments, &place);
    roots[FLOW_ROOT_PREDICATE] =
        flow_build_binary(work->builder, FLOW_OP_LESS, place, flow_work_i64(work, criteria->limit));
  }
  return flow_work_batch(work, criteria->schema, batch->view.rows, roots, batch->dictionaries);
}
