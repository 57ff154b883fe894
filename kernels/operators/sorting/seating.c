#include "kernels/operators/sorting/seating.h"

#include "kernels/operators/keys.h"

/* A frame's time does not. */
static gboolean varies(const FlowNode *node) {
  return node->op != FLOW_OP_CONSTANT && node->op != FLOW_OP_SCALAR;
}

/* Wider values come first, so that each is aligned. */
FlowSeating flow_seating_plan(const FlowCriteria *criteria, FlowWorkspace *work, const FlowBatch *batch,
                              gsize load_bytes) {
  guint count = 2 * criteria->schema->n_fields;
  FlowSeating seating = {.seats = flow_work_allocate(work, count * sizeof(FlowSeat))};
  gsize filled = load_bytes;
  for (gsize size = sizeof(guint64); size > 0; size /= 2)
    for (guint i = 0; i < count; i++) {
      const FlowNode *node = flow_graph_root(batch->view.graph, FLOW_ROOT_VALUE(0) + i);
      if (flow_type_size(node->type) != size || !varies(node) || criteria->stays[i / 2])
        continue;
      if (filled + size > load_bytes) {
        seating.n_loads++;
        filled = 0;
      }
      seating.seats[seating.n_seats++] =
          (FlowSeat){FLOW_ROOT_VALUE(0) + i, seating.n_loads - 1, (guint)filled, node->type};
      filled += size;
    }
  return seating;
}

static FlowType unsigned_type(gsize size) {
  return size > 4 ? FLOW_TYPE_U64 : size > 2 ? FLOW_TYPE_U32 : size > 1 ? FLOW_TYPE_U16 : FLOW_TYPE_U8;
}

FlowRef flow_build_unsigned(FlowBuilder *builder, FlowRef value) {
  FlowType type = flow_builder_node(builder, value)->type;
  value = flow_type_is_float(type) ? flow_build_bits(builder, value)
                                   : flow_build_cast(builder, unsigned_type(flow_type_size(type)), value);
  return flow_build_cast(builder, FLOW_TYPE_U64, value);
}

FlowRef *flow_seating_load(const FlowSeating *seating, FlowWorkspace *work, const FlowRef *columns) {
  FlowBuilder *builder = work->builder;
  FlowRef *loads = flow_work_refs(work, seating->n_loads);
  for (const FlowSeat *seat = seating->seats; seat < seating->seats + seating->n_seats; seat++) {
    FlowRef value = columns[seat->root - FLOW_ROOT_VALUE(0)];
    if (seat->byte > 0) {
      value = flow_build_with(builder, FLOW_OP_SHIFT_LEFT, flow_build_unsigned(builder, value), 8 * (gint64)seat->byte);
      value = flow_build_binary(builder, FLOW_OP_BIT_OR, flow_build_unsigned(builder, loads[seat->load]), value);
      value = flow_build_cast(builder, unsigned_type(MAX(seat->byte + flow_type_size(seat->type), 4)), value);
    }
    loads[seat->load] = value;
  }
  return loads;
}

FlowRef flow_seat_extract(const FlowSeat *seat, FlowBuilder *builder, FlowRef load) {
  FlowRef bits = flow_build_with(builder, FLOW_OP_SHIFT_RIGHT, load, 8 * (gint64)seat->byte);
  return flow_build_from_bits(builder, seat->type,
                              flow_build_cast(builder, unsigned_type(flow_type_size(seat->type)), bits));
}

FlowRef flow_seat_read(const FlowSeat *seat, FlowWorkspace *work, const FlowArray *loads) {
  FlowArray column = {seat->type, loads->binding};
  column.binding.offset += seat->byte;
  return flow_work_column(work, &column);
}
