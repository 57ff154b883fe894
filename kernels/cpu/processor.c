#include "kernels/cpu/processor.h"

#include "common/types/decimal.h"
#include "common/types/error.h"
#include "common/types/job.h"
#include "kernels/cpu/cgroup.h"

#include <sched.h>
#include <unistd.h>

enum { MOST_THREADS = 1024 };

static const char *const level_names[FLOW_N_LEVELS] = {"baseline", "avx2", "avx512"};

#define VARIANT(number, name, title)                                                                                   \
  {                                                                                                                    \
    .level = (number), .instruction_set = (title), .loops = &flow_loops_##name, .fold_loops = &flow_fold_loops_##name, \
    .scan_loops = &flow_scan_loops_##name, .compress = flow_compress_##name                                            \
  }

static const FlowProcessor variants[FLOW_N_LEVELS] = {
    VARIANT(FLOW_LEVEL_BASELINE, baseline, "baseline"),
#ifdef __x86_64__
    VARIANT(FLOW_LEVEL_AVX2, avx2, "AVX2"),
    VARIANT(FLOW_LEVEL_AVX512, avx512, "AVX-512"),
#endif
};

static FlowLevel supported_level(void) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl"))
    return FLOW_LEVEL_AVX512;
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    return FLOW_LEVEL_AVX2;
#endif
  return FLOW_LEVEL_BASELINE;
}

static FlowLevel allowed_level(GError **error) {
  const char *text = g_getenv("GST_FLOW_SIMD");
  if (!text || !*text)
    return FLOW_LEVEL_AVX512;
  for (FlowLevel level = 0; level < FLOW_N_LEVELS; level++)
    if (g_ascii_strcasecmp(text, level_names[level]) == 0)
      return level;
  flow_fail(error, FLOW_ERROR_SETTING, "GST_FLOW_SIMD is '%s', but must be baseline, avx2 or avx512.", text);
  return FLOW_LEVEL_AVX512;
}

/* A word of a file as a number; 0 if it is not one, as "max" is not. */
static double read_number(const char *folder, const char *name, guint word) {
  g_autofree char *path = g_build_filename(folder, name, NULL);
  g_autofree char *text = NULL;
  if (!g_file_get_contents(path, &text, NULL, NULL))
    return 0;
  g_auto(GStrv) words = g_strsplit(text, " ", -1);
  return word < g_strv_length(words) ? g_ascii_strtod(words[word], NULL) : 0;
}

/* In cores. */
static double read_quota(const char *folder, gboolean is_unified) {
  double quota = read_number(folder, is_unified ? "cpu.max" : "cpu.cfs_quota_us", 0);
  double period = quota > 0 ? read_number(folder, is_unified ? "cpu.max" : "cpu.cfs_period_us", is_unified ? 1 : 0) : 0;
  return period > 0 ? quota / period : INFINITY;
}

static guint available_threads(void) {
  cpu_set_t allowed;
  double cores =
      sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : (int)g_get_num_processors();
  /* Ranks on one host share it, unless their launcher has given each fewer cores than its share. */
  double of_host = fmin(fmax(cores, (double)sysconf(_SC_NPROCESSORS_ONLN)), flow_cgroup_find_limit("cpu", read_quota));
  cores = fmin(cores, of_host / flow_job()->local_size);
  return (guint)CLAMP(ceil(cores), 1, MOST_THREADS);
}

static guint choose_threads(GError **error) {
  const char *text = g_getenv("GST_FLOW_THREADS");
  guint64 threads = 0;
  if (text && *text && !flow_decimal_parse_within(text, 1, MOST_THREADS, &threads))
    flow_fail(error, FLOW_ERROR_SETTING, "GST_FLOW_THREADS is '%s', but must be a whole number from 1 to %d.", text,
              MOST_THREADS);
  return threads ? (guint)threads : available_threads();
}

const FlowProcessor *flow_processor(void) {
  static FlowProcessor processor;
  static gsize found;
  if (g_once_init_enter(&found)) {
    GError *error = NULL;
    FlowLevel allowed = allowed_level(&error);
    processor = variants[MIN(allowed, supported_level())];
    processor.threads = choose_threads(error ? NULL : &error);
    processor.error = error;
    g_once_init_leave(&found, 1);
  }
  return &processor;
}
