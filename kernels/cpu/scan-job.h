/* What the kinds of scan share: computing a block's words, then storing its outputs once its states are known. */
#pragma once

#include "common/batch/scan.h"
#include "kernels/cpu/machine.h"

G_BEGIN_DECLS

typedef struct {
  FlowStream *stream;
  const FlowView *view;
  FlowScan *scan;
  guint n_words; /* of the key and the folds */
  gboolean scatters;
  guint8 *reads; /* for each word of the record: bit 0 if its state is read, and bit 1 if its prior state is */
  FlowCpuLaunch *words, *outputs;
  double row_cost;
} FlowScanJob;

/* Each kind of scan. They return FALSE if there is no memory. */
gboolean flow_cpu_scan_rows(FlowScanJob *job, GError **error);
gboolean flow_cpu_scan_runs(FlowScanJob *job, GError **error);
gboolean flow_cpu_scan_sliding(FlowScanJob *job, GError **error);
gboolean flow_cpu_scan_in_order(FlowScanJob *job, GError **error);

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
