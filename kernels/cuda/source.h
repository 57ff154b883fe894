/* A kernel's source: the macros that its skeleton reads, its row function, and an include of the skeleton. */
#pragma once

#include "kernels/cuda/recipe.h"

G_BEGIN_DECLS

char *flow_recipe_source(const FlowRecipe *recipe, const FlowShape *shape);

G_END_DECLS
