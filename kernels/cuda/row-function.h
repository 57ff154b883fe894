/* Writes a view's graph as CUDA C++: the structs Inputs, Hoisted and Row, and the functions hoist() and compute(). */
#pragma once

#include "kernels/cuda/recipe.h"

G_BEGIN_DECLS

/* `axis`, if not NULL, is the node whose value compute() is given as `step`. Node i is named n<i>, and root i root<i>.
 */
void flow_write_row_function(GString *source, const FlowRecipe *recipe, const FlowNode *axis);

/* As a value in CUDA C++. */
void flow_write_neighbour(GString *source, FlowNeighbour neighbour);

G_END_DECLS
