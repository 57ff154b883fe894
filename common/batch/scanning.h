/* Scans as steps of a workspace. scan.h says what each kind does. */
#pragma once

#include "common/batch/scan.h"
#include "common/batch/workspace.h"

G_BEGIN_DECLS

/* The nodes that cut a scan's rows into walks. */
typedef struct {
  FlowRef opens, from, to;
} FlowWalks;

/* What a kind has no use for is left zero. */
typedef struct {
  FlowScanKind kind;
  gint64 rows;
  const FlowReduction *reduction;
  FlowRef kept;
  const FlowRef *words;   /* the key's, then each fold's; those of rows that are not kept may be anything */
  FlowCarry *carry;       /* or NULL. It starts as zeros, and serves one reduction. */
  const FlowWalks *walks; /* or NULL */
  gint64 lanes;           /* with walks and a carry: how many there may be */
  const FlowRef *place;   /* or NULL for the index */
  gint64 window, first;   /* sliding: outputs are for the rows from `first` */
  gint64 expected_runs;
} FlowScanning;

/* For outputs: a word of the record after the row has entered it, or before. The folds' prior words are zero at the
 * first row of a run. Word number flow_reduction_word(reduction, n_folds) counts the runs. */
FlowRef flow_work_state(FlowWorkspace *work, guint word);
FlowRef flow_work_prior_state(FlowWorkspace *work, guint word);
/* All the words of the key and the folds, as FLOW_OP_STATE or FLOW_OP_PRIOR_STATE. */
FlowRef *flow_work_states(FlowWorkspace *work, FlowOp op, const FlowReduction *reduction);

FlowArrays *flow_work_scan(FlowWorkspace *work, const FlowScanning *scanning, const FlowRef *outputs, guint count);
/* Likewise, but replaces each term by one that reads what was stored. Constants and repeats are not stored. */
void flow_work_scan_terms(FlowWorkspace *work, const FlowScanning *scanning, FlowTerm *terms, guint count);
/* One array: the sum of a u64 over the rows up to and with each. */
FlowArrays *flow_work_accumulate(FlowWorkspace *work, gint64 rows, FlowRef word);
/* FLOW_SCAN_RUNS: an array for each word of the key and the folds. */
FlowArrays *flow_work_fold_runs(FlowWorkspace *work, const FlowScanning *scanning);

/* Nodes for the words of a lane's record, with its count of runs. Store them before the carry's next scan. */
FlowRef *flow_work_read_carry(FlowWorkspace *work, const FlowCarry *carry, const FlowReduction *reduction,
                              FlowRef lane);
/* One word of every copy of every lane's record, borrowed. */
FlowArray flow_carry_word(const FlowCarry *carry, const FlowReduction *reduction, guint word);
void flow_carry_clear(FlowCarry *carry);

G_END_DECLS
