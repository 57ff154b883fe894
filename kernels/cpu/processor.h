/* What this process may use of the processor. It is found once, and GST_FLOW_THREADS and GST_FLOW_SIMD override it. */
#pragma once

#include "kernels/cpu/loops.h"
#include "kernels/cpu/scan-loops.h"

G_BEGIN_DECLS

typedef struct {
  guint threads;
  const char *instruction_set; /* for people */
  const FlowLoops *loops;
  const FlowFoldLoops *fold_loops;
  const FlowScanLoops *scan_loops;
  FlowCompress *compress;
  GError *error; /* a variable that is set to nonsense; the rest is then as if it were not set */
} FlowProcessor;

const FlowProcessor *flow_processor(void);

G_END_DECLS
