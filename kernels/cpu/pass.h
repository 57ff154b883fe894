/* A pass computes some roots of a view on all threads, and hands each block to a consumer while it is in the cache.
 *
 * The rows are cut into chunks in a way that depends only on their number. One worker takes a chunk's blocks, in order.
 */
#pragma once

#include "common/batch/device.h"
#include "kernels/cpu/program.h"

G_BEGIN_DECLS

/* A stream's work is done before the call that gave it returns, so all that it keeps is compiled programs. */
typedef struct {
  FlowStream parent;
  FlowCpuProgram *programs[64]; /* last used first, then NULLs */
} FlowCpuStream;

/* Borrowed, until the stream has been asked for as many others as it keeps. */
const FlowCpuProgram *flow_cpu_stream_program(FlowStream *base, FlowGraph *graph, guint first_root, guint n_roots);

typedef struct {
  guint worker, chunk;
  gint64 first; /* counted from the view's first row; a multiple of FLOW_BLOCK_ROWS */
  gsize rows;
  const FlowVector *roots; /* from the pass's `first_root` */
} FlowBlock;

typedef struct {
  const FlowView *view;
  guint first_root, n_roots; /* if they include the predicate, a block in which it keeps no row is passed over */
  /* May be NULL. Asked before a block is computed, and so before it has roots. */
  gboolean (*wants)(gpointer data, const FlowBlock *block);
  /* FALSE ends the pass early. */
  gboolean (*consume)(gpointer data, const FlowBlock *block);
  gpointer data;
  double row_cost; /* a guess at the nanoseconds that `consume` takes */
} FlowPass;

guint flow_pass_count_chunks(gint64 rows);
/* FALSE if the consumer ended it. */
gboolean flow_pass_run(FlowStream *stream, const FlowPass *pass);
/* Tells the statistics of a kernel that began when flow_stats_clock() was `began`. */
void flow_pass_report(const FlowStream *stream, const char *kernel, const char *trail, gint64 rows, gint64 began);

G_END_DECLS
