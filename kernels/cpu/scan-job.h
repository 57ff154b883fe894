/* What the kinds of scan share: computing a block's words, then storing its outputs once its states are known. */
#pragma once

#include "common/batch/scan.h"
#include "kernels/cpu/machine.h"
#include "kernels/cpu/scan-loops.h"

G_BEGIN_DECLS

typedef struct {
  FlowStream *stream;
  const FlowView *view;
  FlowScan *scan;
  guint n_words; /* of the key and the folds */
  gboolean scatters;
  guint8 *reads; /* for each word of the record: bit 0 if its state is read, and bit 1 if its prior state is */
  const FlowScanLoops *loops;
  FlowCpuLaunch *words, *outputs;
  double row_cost;
} FlowScanJob;

/* Each kind of scan. They return FALSE if there is no memory. */
gboolean flow_cpu_scan_rows(FlowScanJob *job, GError **error);
gboolean flow_cpu_scan_runs(FlowScanJob *job, GError **error);
gboolean flow_cpu_scan_sliding(FlowScanJob *job, GError **error);
gboolean flow_cpu_scan_in_order(FlowScanJob *job, GError **error);

/* It depends on the number of rows alone, so that results depend on neither timing nor the number of threads. */
gint64 flow_scan_job_chunk_rows(const FlowScanJob *job);
gboolean flow_scan_job_keys_equal(const FlowScanJob *job, const flow_u64 *a, const flow_u64 *b);
/* The first kept row of a block, from `row`, that has another key; or `end`. */
gsize flow_scan_job_find_other(const FlowScanJob *job, const flow_u64 *key, const FlowVector *roots, gsize row,
                               gsize end);
/* Combines the folds of a record with those of later rows. */
void flow_scan_job_combine(const FlowScanJob *job, flow_u64 *record, const flow_u64 *later);

/* What one thread needs. */
typedef struct {
  const FlowScanJob *job;
  FlowMachine *words, *outputs;
  FlowCpuState *states;
} FlowScanWorker;

FlowScanWorker flow_scan_worker_new(const FlowScanJob *job, gboolean stores);
void flow_scan_worker_clear(FlowScanWorker *worker);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FlowScanWorker, flow_scan_worker_clear)

/* The roots before the place, numbered as the view's. The first is not there. */
static inline const FlowVector *flow_scan_worker_lift(FlowScanWorker *worker, gint64 first, gsize rows) {
  return flow_machine_run(worker->words, first, rows) - FLOW_SCAN_ROOT_KEPT;
}

void flow_scan_worker_store(FlowScanWorker *worker, gint64 first, gsize rows);

/* These move a record, with its count of runs. A lane of -1, or any if there is no carry, is zeros and keeps nothing.
 */
void flow_scan_job_load(const FlowScanJob *job, gint64 lane, flow_u64 *record);
void flow_scan_job_save(const FlowScanJob *job, gint64 lane, const flow_u64 *record);

G_END_DECLS
