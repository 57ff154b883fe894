/* The loops that take a block's rows into one fold of a scan, in order. They have variants, as loops.h says. */
#pragma once

#include "common/batch/fold.h"
#include "kernels/cpu/reads.h"

G_BEGIN_DECLS

typedef struct {
  const FlowVector *words; /* the fold's */
  gsize first, end;
  FlowCpuState *after; /* for each of its words: gets the state after each row, of all rows so far. May be NULL. */
} FlowScanRows;

/* A fold over the last `size` rows, by van Herk's method: they are the end of the last whole group of `size` rows, and
 * the start of the next. It begins as zeros but for `size` and `states`. */
typedef struct {
  gsize size, place;
  flow_u64 start[FLOW_FOLD_MOST_WORDS]; /* of this group's rows */
  /* `size` + 1 states: before `place`, this group's rows; from there, the last group's from that row to its end. */
  flow_u64 *states;
} FlowSlider;

typedef struct {
  void (*scan)(FlowFold fold, flow_u64 *state, const FlowScanRows *rows);
  void (*slide)(FlowFold fold, FlowSlider *slider, const FlowScanRows *rows);
  /* The first kept row from `row` whose word is not `word`, or `end`. */
  gsize (*find_other)(FlowVector words, FlowVector kept, flow_u64 word, gsize row, gsize end);
} FlowScanLoops;

extern const FlowScanLoops flow_scan_loops_baseline, flow_scan_loops_avx2, flow_scan_loops_avx512;

G_END_DECLS
