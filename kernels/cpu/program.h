/* A program is some roots of a graph, compiled into steps that each compute one node for a block of rows.
 *
 * A node is computed no more often than it can change. One that no row affects is *uniform*, and is computed once for a
 * view. One that sees the row only through axes of the index (FLOW_OP_AXIS) keeps each value for a run of rows, and
 * repeats with a period; if the run is long or the period short, it is *hoisted* out of the main routine. */
#pragma once

#include "common/expr/graph.h"
#include "kernels/cpu/loops.h"

G_BEGIN_DECLS

typedef enum {
  FLOW_STEP_LOOP,    /* calls `loop` */
  FLOW_STEP_READ,    /* a node that needs a binding, the row index or its own fields: see reads.h */
  FLOW_STEP_UNIFORM, /* takes result number `result` of the uniform routine */
  FLOW_STEP_HOISTED, /* takes result number `result` of hoisted routine number `routine` */
} FlowStepKind;

typedef struct {
  FlowStepKind kind;
  guint n_operands;
  guint operands[3]; /* earlier steps */
  guint target;      /* the register that it may write */
  guint routine, result;
  FlowLoop loop;
  const FlowNode *node;
  /* So that memory is busy while loops compute, each may ask for a part of a column's next block: the FLOW_BLOCK_ROWS
   * bytes from `ahead_offset`. */
  const FlowNode *ahead;
  gsize ahead_offset;
} FlowStep;

typedef struct {
  FlowStep *steps;
  guint n_steps, n_registers;
  guint *results; /* steps, whose registers are never used again */
  guint n_results;
  gint64 run;    /* its row r stands for the `run` rows from index r * run */
  gint64 period; /* its results repeat after so many indices; 0 if they do not, or not soon */
} FlowRoutine;

typedef struct {
  FlowGraph *graph;
  guint first_root, n_roots; /* the main routine's results */
  FlowRoutine uniform, main;
  FlowRoutine *hoisted;
  guint n_hoisted;
  double row_cost; /* a guess, in nanoseconds */
} FlowCpuProgram;

/* The main routine computes the first root before it starts on the others. */
FlowCpuProgram *flow_cpu_program_new(FlowGraph *graph, guint first_root, guint n_roots);
void flow_cpu_program_free(FlowCpuProgram *program);

G_END_DECLS
