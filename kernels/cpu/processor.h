/* What this process may use of the processor. It is found once, and GST_FLOW_THREADS and GST_FLOW_SIMD override it. */
#pragma once

#include "kernels/cpu/loops.h"
#include "kernels/cpu/scan-loops.h"

G_BEGIN_DECLS

typedef enum { FLOW_LEVEL_BASELINE, FLOW_LEVEL_AVX2, FLOW_LEVEL_AVX512, FLOW_N_LEVELS } FlowLevel;

typedef struct {
  guint threads;
  FlowLevel level;
  const char *instruction_set; /* for people */
  const FlowLoops *loops;
  const FlowFoldLoops *fold_loops;
  const FlowScanLoops *scan_loops;
  FlowCompress *compress;
  GError *error; /* a variable that is set to nonsense; the rest is then as if it were not set */
} FlowProcessor;

const FlowProcessor *flow_processor(void);

/* The address of whichever of name_baseline, name_avx2 and name_avx512 suits the processor. */
#ifdef __x86_64__
#define FLOW_CHOOSE_VARIANT(name)                                                                                      \
  (flow_processor()->level == FLOW_LEVEL_AVX512 ? &name##_avx512                                                       \
   : flow_processor()->level == FLOW_LEVEL_AVX2 ? &name##_avx2                                                         \
                                                : &name##_baseline)
#else
#define FLOW_CHOOSE_VARIANT(name) (&name##_baseline)
#endif

G_END_DECLS
