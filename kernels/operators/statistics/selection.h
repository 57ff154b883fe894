/* Finds the values that would lie at some places if they were sorted by group and then by value, mostly without
 * sorting them.
 *
 * A round counts the rows by group and highest digit, which shows the cell that holds each place. Only the rows of
 * those cells go on to the next round, in which each cell is a group. What is too little for a round is sorted. */
#pragma once

#include "common/batch/workspace.h"

G_BEGIN_DECLS

/* The arrays of a part: unsigned integers, and u32s that number their groups unless all are in group 0. */
enum { FLOW_PART_VALUE, FLOW_PART_GROUP };

typedef struct {
  GPtrArray *parts; /* of FlowArrays of the same types, which are dense */
  gint64 groups;
} FlowPopulation;

/* An array that owns FlowArrays. */
GPtrArray *flow_parts_new(void);
/* Appends a copy of some arrays, unless they have no rows. */
void flow_parts_add(GPtrArray *parts, const FlowArrays *part);
gint64 flow_parts_count_rows(const GPtrArray *parts);
/* One array of u64s: the number of rows in each group. */
FlowArrays *flow_population_count(const FlowPopulation *population, FlowWorkspace *work);
/* One array of u64s: the value at each of `places`, an array of u64s; anything for a place past the last row. */
FlowArrays *flow_population_select(const FlowPopulation *population, FlowWorkspace *work, const FlowArrays *places);

G_END_DECLS
