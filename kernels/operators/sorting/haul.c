#include "kernels/operators/sorting/haul.h"

#include "kernels/operators/sorting/seating.h"

/* A record is the least that a GPU reads from memory. Of very many columns, few may be wanted. */
enum { LEAST_ROWS = 1 << 16, RECORD_LOADS = 4, MOST_LOADS = 32 };

/* How many random reads of a row there are to save. */
static guint count_reads(const FlowWorkspace *work, const FlowBatch *batch) {
  if (batch->view.rows < LEAST_ROWS || !flow_stream_sorting(work->stream)->sort_load)
    return 0;
  guint reads = 0;
  for (guint i = 0; i < batch->view.graph->n_nodes; i++)
    reads += flow_node_is_column(&batch->view.graph->nodes[i]);
  return reads;
}

FlowRef *flow_haul_through_sort(const FlowCriteria *criteria, FlowWorkspace *work, const FlowBatch *batch,
                                FlowWords words, const FlowRef *columns) {
  if (words.count > 1 || count_reads(work, batch) == 0)
    return NULL;
  FlowSeating seating = flow_seating_plan(criteria, work, batch, sizeof(guint64));
  if (seating.n_loads != 1)
    return NULL;
  FlowBuilder *builder = work->builder;
  FlowRef load = *flow_seating_load(&seating, work, columns);
  if (flow_type_size(flow_builder_node(builder, load)->type) < sizeof(guint32))
    load = flow_build_cast(builder, FLOW_TYPE_U32, flow_build_unsigned(builder, load));
  FlowArrays *sorted = flow_work_arrays(work, (FlowRef[]){load, flow_build_cast(builder, FLOW_TYPE_U32, load)}, 2);
  const FlowArrays *pairs = flow_work_store(work, batch->view.rows, (FlowRef[]){words.refs[0], load}, 2);
  FlowStorage *loads = NULL;
  FlowStorage *order = NULL;
  if (work->error ||
      !flow_stream_sorting(work->stream)->sort_load(work->stream, pairs, words.bits[0], &loads, &order, &work->error))
    return NULL;
  sorted->rows = pairs->rows;
  flow_arrays_fill(sorted, 0, loads);
  flow_arrays_fill(sorted, 1, order);

  FlowRef position = flow_work_gather(work, &sorted->at[1], flow_build_index(builder));
  FlowRef *roots = flow_criteria_move(criteria, work, batch, position);
  for (const FlowSeat *seat = seating.seats; seat < seating.seats + seating.n_seats; seat++)
    roots[seat->root] = flow_seat_read(seat, work, sorted->at);
  return roots;
}

/* Stores up to RECORD_LOADS of each row's loads side by side, from `first` on. Replaces each of those in `loads` by the
 * one of the row at `position`. */
static void make_records(const FlowSeating *seating, FlowWorkspace *work, const FlowBatch *batch, guint first,
                         FlowRef position, FlowRef *loads) {
  FlowBuilder *builder = work->builder;
  guint count = MIN(seating->n_loads - first, RECORD_LOADS);
  guint shift = g_bit_storage(2 * count - 1) - 1;
  FlowRef index = flow_build_index(builder);
  FlowRef row = flow_build_with(builder, FLOW_OP_SHIFT_RIGHT, index, shift);
  FlowRef part = flow_build_with(builder, FLOW_OP_BIT_AND, index, (1 << shift) - 1);
  const FlowRef *own =
      flow_seating_load(seating, work, flow_work_import(work, &batch->view, &row) + FLOW_ROOT_VALUE(0));
  FlowRef word = flow_build_unsigned(builder, own[first]);
  for (guint i = 1; i < count; i++)
    word = flow_build_if(builder, flow_build_with(builder, FLOW_OP_EQUAL, part, i),
                         flow_build_unsigned(builder, own[first + i]), word);
  const FlowArray *records = flow_work_store(work, batch->view.rows << shift, &word, 1)->at;
  FlowRef start =
      flow_build_with(builder, FLOW_OP_SHIFT_LEFT, flow_build_cast(builder, FLOW_TYPE_I64, position), shift);
  for (guint i = 0; i < count; i++)
    loads[first + i] = flow_work_gather(work, records, flow_build_with(builder, FLOW_OP_ADD, start, i));
}

FlowRef *flow_haul_from_places(const FlowCriteria *criteria, FlowWorkspace *work, const FlowBatch *batch,
                               FlowRef position) {
  FlowRef *roots = flow_criteria_move(criteria, work, batch, position);
  guint reads = count_reads(work, batch);
  FlowSeating seating = reads > 1 ? flow_seating_plan(criteria, work, batch, sizeof(guint64)) : (FlowSeating){0};
  guint n_records = (seating.n_loads + RECORD_LOADS - 1) / RECORD_LOADS;
  if (seating.n_seats < 2 || seating.n_loads > MOST_LOADS || reads < 2 * n_records)
    return roots;
  FlowRef loads[MOST_LOADS];
  for (guint first = 0; first < seating.n_loads; first += RECORD_LOADS)
    make_records(&seating, work, batch, first, position, loads);
  for (const FlowSeat *seat = seating.seats; seat < seating.seats + seating.n_seats; seat++)
    roots[seat->root] = flow_seat_extract(seat, work->builder, loads[seat->load]);
  return roots;
}
