/* Moves the columns of many rows into their sorted order, where reading each from a random place would cost about as
 * much as the sort. */
#pragma once

#include "kernels/operators/sorting/criteria.h"

G_BEGIN_DECLS

/* The roots of the batch's rows in the order of the words, if its columns are so few that they can go through the sort
 * beside those. Else NULL. `columns` are as in FlowSortRow. */
FlowRef *flow_haul_through_sort(const FlowCriteria *criteria, FlowWorkspace *work, const FlowBatch *batch,
                                FlowWords words, const FlowRef *columns);
/* As flow_criteria_move(), for positions that are scattered over all the rows. It may first copy the columns into
 * records, each of which takes one read. */
FlowRef *flow_haul_from_places(const FlowCriteria *criteria, FlowWorkspace *work, const FlowBatch *batch,
                               FlowRef position);

G_END_DECLS
