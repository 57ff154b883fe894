/* Aggregates over runs of equal keys, given out as the runs end. */
#pragma once

#include "kernels/operators/aggregation.h"
#include "kernels/operators/transform.h"

G_BEGIN_DECLS

/* A row for each run or, if it `broadcasts`, the input's rows with their runs' aggregates. `by` is not blank. */
FlowTransform *flow_runs_new(FlowSchema *input, const char *expr, const char *by, gboolean broadcasts,
                             FlowParameters *parameters, GError **error);

/* Finds the records of an aggregation's runs, batch after batch. */
typedef struct {
  gint64 rows; /* of input so far */

  /* The rest is private. */
  FlowReduction reduction;
  gboolean finds_ends;
  FlowCarry open;
  gint64 last_count;     /* of the runs that the last batch ended */
  gboolean has_open_run; /* is known to have; a run ends only where another begins */
} FlowRunScan;

/* If it `finds_ends`, a last word of each record has the number of the row after the run's last, among all so far. */
void flow_run_scan_init(FlowRunScan *scan, const FlowAggregation *aggregation, gboolean finds_ends);
void flow_run_scan_clear(FlowRunScan *scan);
/* Takes in one or more rows, and waits for the records of the runs that they end. */
FlowArrays *flow_run_scan_advance(FlowRunScan *scan, FlowWorkspace *work, gint64 rows, const FlowLiftedRow *row);
/* The record of the run that is open, if any is. */
FlowArrays *flow_run_scan_finish(FlowRunScan *scan, FlowWorkspace *work);
/* For a keeper. */
void flow_run_scan_list(FlowRunScan *scan, guint word, GArray *held);

/* These take records that have their ends. */

/* The place of a kept row's run, or their number if it is a later one. `first_row` is the number of row 0. */
FlowRef flow_run_scan_find(FlowWorkspace *work, const FlowArrays *runs, gint64 first_row);
/* Waits for the end of the last; 0 if there is none. */
gint64 flow_run_scan_fetch_end(FlowWorkspace *work, const FlowArrays *runs);

G_END_DECLS
