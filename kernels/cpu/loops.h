/* The vector loops. loops.c, folds.c, scan-loops.c and compress.c are compiled once for each instruction set, which
 * FLOW_VARIANT names. All variants give the same bits, but for the maths functions. */
#pragma once

#include "common/batch/fold.h"
#include "kernels/cpu/vector.h"

G_BEGIN_DECLS

/* `rows` is a whole number of strips. The target overlaps no operand. */
typedef void (*FlowLoop)(void *target, const FlowVector *operands, gsize rows);

typedef struct {
  FlowLoop operations[FLOW_N_OPS][FLOW_N_TYPES]; /* by the type of the last operand */
  FlowLoop casts[FLOW_N_TYPES][FLOW_N_TYPES];    /* from, to */
  FlowLoop from_orders[FLOW_N_TYPES];            /* by the type of the result */
  /* Faster ones, or NULL, for 64-bit integer operands whose magnitudes are below 2^31. */
  FlowLoop narrow_operations[FLOW_N_OPS];
  FlowLoop narrow_casts[FLOW_N_TYPES];
} FlowLoops;

/* For a switch over the folds that commute. Each case calls an inline function with a constant fold, so that no loop
 * has to ask which it is. */
#define FLOW_EACH_FOLD(X)                                                                                              \
  X(FLOW_FOLD_ADD) X(FLOW_FOLD_SUM) X(FLOW_FOLD_PRECISE_SUM) X(FLOW_FOLD_MAXIMUM) X(FLOW_FOLD_MOMENTS) X(FLOW_FOLD_PICK)

/* What one fold takes from a block. */
typedef struct {
  const flow_bool *kept; /* whether each row enters the fold */
  FlowVector operand, order;
  gsize rows;     /* a whole number of strips */
  gint64 ordinal; /* of the first row */
} FlowFoldInput;

/* Combines the rows into `state`. */
typedef void (*FlowFoldLoop)(flow_u64 *state, const FlowFoldInput *input);

typedef struct {
  FlowFoldLoop folds[FLOW_FOLD_PICK + 1];
  FlowFoldLoop count; /* FLOW_FOLD_ADD of a bool */
} FlowFoldLoops;

/* Writes, side by side, the values of `size` bytes whose bits are set in a block's FLOW_BLOCK_STRIPS `words`. */
typedef void FlowCompress(void *target, FlowVector source, gsize size, const guint64 *words);

extern FlowCompress flow_compress_baseline, flow_compress_avx2, flow_compress_avx512;
extern const FlowLoops flow_loops_baseline, flow_loops_avx2, flow_loops_avx512;
extern const FlowFoldLoops flow_fold_loops_baseline, flow_fold_loops_avx2, flow_fold_loops_avx512;

G_END_DECLS
