/* The scan primitive: a record of 64-bit words that rows enter one after another, and outputs that read it.
 *
 * The record is laid out as a reduction's, with one more word at the end. A *run* is rows of one key that follow each
 * other, apart from rows that are not kept. The folds start again with each run, and the last word counts the runs. A
 * row gives a whole record's worth of words, which are all zero if it is not kept, so states can be scanned as well as
 * rows. The same view and carry give the same bits every time. */
#pragma once

#include "common/batch/device.h"

G_BEGIN_DECLS

typedef enum {
  FLOW_SCAN_ROWS, /* stores the outputs for every row, kept or not; they read only words that flow_scan_word_lasts() */
  /* Stores the record of each run that ends, a word in each output. With no carry, the last run ends with the view. It
   * has keys, no lanes and only folds that commute, and waits for the number of runs. */
  FLOW_SCAN_RUNS,
  /* The folds, which must commute, hold only the last `window` rows. It has no keys, lanes or carry, and no output
   * reads a prior state. It may read the FLOW_SLIDING_MARGIN + `window` rows before the view's first. */
  FLOW_SCAN_SLIDING,
  /* A kept row's words, which may read prior states, replace the record. It has no keys, and outputs read no other
   * state. */
  FLOW_SCAN_IN_ORDER,
} FlowScanKind;

enum { FLOW_SLIDING_MARGIN = 64, FLOW_SLIDING_MOST_WORDS = 16, FLOW_SLIDING_MOST_ROWS = 1 << 23 };

/* The roots of the view, whose predicate is `true`. With lanes, its rows are *walks*, each of which goes on from the
 * record of one lane of the carry. Without, it is one walk from and to lane 0. */
enum {
  FLOW_SCAN_ROOT_KEPT = 1, /* bool */
  FLOW_SCAN_ROOT_OPENS,    /* bool: the row is the first of a walk */
  FLOW_SCAN_ROOT_FROM,     /* i64: for such a row, the lane; or -1 to start from zeros */
  FLOW_SCAN_ROOT_TO,       /* i64: for the last row of a walk, the lane that keeps its record, or -1; else -1 */
  FLOW_SCAN_ROOT_WORDS,    /* u64s: one for each word of the key and of the folds */
};
/* The outputs follow the words, and the first of these roots says where they go: the index, or an i64 that gives each
 * row a place of its own. */
#define FLOW_SCAN_ROOT_PLACE(n_words) (FLOW_SCAN_ROOT_WORDS + (n_words))

/* Records that last from one scan to the next, on the scans' stream, which change them in place: see carry.h. */
typedef struct {
  FlowStorage *storage;
  gint64 lanes;
  guint64 stamp; /* of the latest scan */
} FlowCarry;

struct FlowScan {
  FlowScanKind kind;
  const FlowReduction *reduction;
  const FlowCarry *carry; /* or NULL */
  gboolean has_lanes;
  gint64 window;       /* from 2 to FLOW_SLIDING_MOST_ROWS */
  FlowBinding starts;  /* in order, with lanes: the i64 position of each walk's first row */
  FlowOutput *outputs; /* the caller's array; none is a bitmap */
  guint n_outputs;
  gint64 rows; /* how many runs ended. It comes in as a guess. */
};

/* What statistics call it. */
static inline const char *flow_scan_name(FlowScanKind kind) {
  static const char *const names[] = {"scan", "scan-runs", "slide", "recur"};
  return names[kind];
}

/* Of the key and the folds. */
static inline guint flow_scan_words(const FlowScan *scan) {
  return flow_reduction_word(scan->reduction, scan->reduction->n_folds);
}

static inline gboolean flow_scan_scatters(const FlowScan *scan, const FlowGraph *graph) {
  return flow_graph_root(graph, FLOW_SCAN_ROOT_PLACE(flow_scan_words(scan)))->op != FLOW_OP_INDEX;
}

/* Whether the graph reads any of `count` words from `word`, as FLOW_OP_STATE or FLOW_OP_PRIOR_STATE says. */
static inline gboolean flow_graph_reads_state(const FlowGraph *graph, FlowOp op, guint word, guint count) {
  for (guint i = 0; i < graph->n_nodes; i++)
    if (graph->nodes[i].op == op && graph->nodes[i].slot - word < count)
      return TRUE;
  return FALSE;
}

G_END_DECLS
