/* What a kernel is made from, and the shape that is chosen for it. The tuning of kernels is here, in recipe.c
 * and in scan-recipe.c. */
#pragma once

#include "common/batch/scan.h"

G_BEGIN_DECLS

/* Each is a file in device/, and a kernel of that name. */
typedef enum {
  FLOW_SKELETON_EVALUATE,
  FLOW_SKELETON_COMPACT,
  FLOW_SKELETON_REDUCE,
  FLOW_SKELETON_KEYED_REDUCE,
  FLOW_SKELETON_EMPTY_DENSE,
  FLOW_SKELETON_REHASH,
  FLOW_SKELETON_NUMBER,
  FLOW_SKELETON_SCAN,
  FLOW_SKELETON_RUNS,
  FLOW_SKELETON_SLIDE,
  FLOW_SKELETON_RECUR,
  FLOW_SKELETON_EVALUATE_TILES,
  FLOW_SKELETON_SPECIAL, /* see FlowSpecialKernel */
} FlowSkeleton;

/* Where a keyed reduce puts the keys that lie in a dense table. Its tiles are the same for each. */
typedef enum { FLOW_DENSE_NONE, FLOW_DENSE_GLOBAL, FLOW_DENSE_IN_BLOCK, FLOW_DENSE_BITS } FlowDenseUse;

/* A skeleton that serves one operator, whose launcher chooses its shape. It is a file in device/, and gets the view's
 * row function and the macros of its outputs, as any other does. */
typedef struct {
  const char *name;             /* of the file and the kernel; it lasts as long as the process */
  guint threads, items, vector; /* as in FlowShape. With a vector above 1, packed columns are aligned for it. */
  const char *macros;           /* more lines for the head of its source, or NULL */
  gboolean has_dynamic_memory;  /* a launch may ask for up to the GPU's `shared_bytes`; it then declares no other */
  FlowNeighbour frames;         /* for one that includes stacks.cuh: their width and height */
} FlowSpecialKernel;

/* What a skeleton has no use for is NULL. */
typedef struct {
  FlowSkeleton skeleton;
  const FlowView *view;
  const FlowOutput *outputs;
  const FlowReduction *reduction;
  gboolean is_brief; /* a thread takes one row at a time, which is quicker to compile, and to run on few rows */
  FlowDenseUse dense;
  const FlowScan *scan;
  const FlowSpecialKernel *special;
} FlowRecipe;

/* Whoever launches asks for a brief kernel until it has seen a view of more rows than this. */
enum { FLOW_BRIEF_ROWS = 1 << 17 };
/* What a kernel may declare, less a margin for alignment. */
enum { FLOW_STATIC_SHARED_BYTES = 48 * 1024 - 64 };

typedef struct {
  guint threads;
  guint items;           /* rows that a thread has in hand at once */
  guint vector;          /* rows of a packed column in one load */
  gboolean holds_inputs; /* compact: in registers, from the vote to the store */
  const FlowNode *axis;  /* reduce: the sweep's axis that threads walk along, or NULL */
  guint state_words;     /* of the folds that it uses */
  guint shared_keys, spread_keys, shared_cells, shared_places; /* keyed reduce: see shared-table.cuh */
  guint halo; /* slide: threads of a block that store nothing, or 0 if blocks publish instead */
  /* Scans: see stage.cuh. The registers are limited so that a multiprocessor holds `least_blocks`. */
  guint rounds, stage_vectors, least_blocks;
  gboolean unrolls_rounds;
  guint kept_runs;      /* see runs.cuh */
  gboolean loads_ahead; /* likewise */
  guint tile_width;     /* see evaluate-tiles.cuh */
} FlowShape;

const char *flow_skeleton_name(const FlowRecipe *recipe);
/* What statistics call its kernel. */
const char *flow_recipe_name(const FlowRecipe *recipe);

guint flow_recipe_outputs(const FlowRecipe *recipe);
/* The kernel's slots: the graph's, then the outputs. At least one. */
guint flow_recipe_slots(const FlowRecipe *recipe);
/* Appends bytes that, with the graph's address, tell this kernel from every other. */
void flow_recipe_identify(const FlowRecipe *recipe, GByteArray *identity);
FlowShape flow_recipe_shape(const FlowRecipe *recipe);

/* Whether what a gather, a neighbour or a column reads is dense and, for a column, aligned for the skeleton's
 * widest load. */
gboolean flow_recipe_is_packed(const FlowRecipe *recipe, const FlowNode *node);
/* For evaluate-tiles: the first neighbour of the row itself, or NULL. Its frames are those that are cut into tiles. */
const FlowNeighbour *flow_graph_find_frames(const FlowGraph *graph);
/* The size of the frames whose rows the skeleton takes in stacks, or NULL. */
const FlowNeighbour *flow_recipe_frames(const FlowRecipe *recipe);
/* The rows of such a stack: an even number. */
guint flow_graph_stack_rows(const FlowGraph *graph);
/* Whether the skeleton loads a node for the row function, as it does columns. */
gboolean flow_recipe_loads_neighbour(const FlowRecipe *recipe, const FlowNode *node);
/* "x" or "y" for a node that is that coordinate of the row, which such a skeleton gives as well; else NULL. */
const char *flow_recipe_coordinate(const FlowRecipe *recipe, const FlowNode *node);

/* A keyed reduce leaves out the folds that no row can enter. */
gboolean flow_recipe_uses_fold(const FlowRecipe *recipe, guint fold);
/* A new array that says which nodes differ between the rows of one thread: on a walk along `axis`, or, if that is NULL,
 * among any rows. */
gboolean *flow_graph_find_varying(const FlowGraph *graph, const FlowNode *axis);

gboolean flow_reduction_has_lock(const FlowReduction *reduction);
/* Words in a record on the GPU. */
guint flow_reduction_record_words(const FlowReduction *reduction);

static inline gsize flow_reduction_record_bytes(const FlowReduction *reduction) {
  return flow_reduction_record_words(reduction) * sizeof(guint64);
}

G_END_DECLS
