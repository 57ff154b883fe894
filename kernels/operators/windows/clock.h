/* The watermark, which advances row by row, and with it the windows that are still open to each row. */
#pragma once

#include "common/batch/scanning.h"
#include "kernels/operators/windows/grid.h"
#include "kernels/operators/windows/senders.h"

G_BEGIN_DECLS

/* What is closed: every window of the runs before `run`, and those of that run whose numbers are below `mark`. Without
 * `runs` there is only run 0. */
typedef struct {
  guint64 run, mark;
} FlowFrontier;

static inline gboolean flow_frontier_precedes(FlowFrontier a, FlowFrontier b) {
  return a.run < b.run || (a.run == b.run && a.mark < b.mark);
}

/* Whether it has closed a number of a run. */
FlowRef flow_frontier_has_passed(FlowFrontier frontier, FlowWorkspace *work, FlowRef run, FlowRef number);

/* Starts as zeros but for the first five. */
typedef struct {
  FlowAggregation *aggregation; /* sealed */
  FlowTime time;
  FlowGrid grid;
  gboolean has_runs;
  FlowSenders *senders; /* borrowed; NULL with runs, or with no time */
  FlowFrontier frontier;

  /* The rest is private. */
  FlowCarry carry; /* with runs */
  gint64 count;    /* with no time: the next row's, if it is of the same run */
  gint64 offset;   /* how much of that the next scan will not know of */
} FlowClock;

/* The nodes of a row. */
typedef struct {
  FlowLiftedRow lifted;
  FlowRef has_time;    /* one that the grid holds */
  FlowRef first, last; /* the numbers of its time, closed or not */
  FlowRef run, mark;   /* the frontier that it meets */
  FlowRef first_open;
  FlowRef is_open; /* it is kept, and some of its numbers are open */
} FlowTimedRow;

/* A row's time, which is valid if the grid holds it. There must be a `time`. */
FlowTerm flow_clock_read(const FlowClock *clock, FlowBuilder *builder, const FlowLiftedRow *row);
/* Moves the frontier past a view of one or more rows. It waits, unless it only has to count rows that are all kept. */
FlowTimedRow flow_clock_advance(FlowClock *clock, FlowWorkspace *work, const FlowView *lifted);
/* Closes a number of the present run and all before it. A count of rows goes on from its end, so that none is late. */
void flow_clock_close(FlowClock *clock, FlowBuilder *builder, guint64 number);
/* For a keeper. */
void flow_clock_list(FlowClock *clock, guint word, GArray *held);
void flow_clock_clear(FlowClock *clock);

G_END_DECLS
