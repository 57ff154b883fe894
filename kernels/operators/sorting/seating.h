/* A batch's columns as few loads, so that a sort moves narrow ones together. */
#pragma once

#include "kernels/operators/sorting/criteria.h"

G_BEGIN_DECLS

/* Where a root of the batch is carried. */
typedef struct {
  guint root, load, byte;
  FlowType type;
} FlowSeat;

/* It lasts as long as its workspace. */
typedef struct {
  FlowSeat *seats; /* load after load */
  guint n_seats, n_loads;
} FlowSeating;

/* Seats the values and validities that move and are not the same in every row. Those that share a load have at most
 * `load_bytes` together. */
FlowSeating flow_seating_plan(const FlowCriteria *criteria, FlowWorkspace *work, const FlowBatch *batch,
                              gsize load_bytes);
/* A node for each load, from a value and a validity for each column. A load with one seat has its type, and any other
 * is a u32 or a u64. */
FlowRef *flow_seating_load(const FlowSeating *seating, FlowWorkspace *work, const FlowRef *columns);

/* The bits of any value, as a u64 that is no wider. */
FlowRef flow_build_unsigned(FlowBuilder *builder, FlowRef value);
/* A seat's value, from its load as a 64-bit integer. */
FlowRef flow_seat_extract(const FlowSeat *seat, FlowBuilder *builder, FlowRef load);
/* Likewise from stored loads. It is read in place, so that it counts as stored. */
FlowRef flow_seat_read(const FlowSeat *seat, FlowWorkspace *work, const FlowArray *loads);

G_END_DECLS
