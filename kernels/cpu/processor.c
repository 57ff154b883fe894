#include "kernels/cpu/processor.h"

#include "common/types/decimal.h"
#include "common/types/error.h"

#include <sched.h>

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

/* Lowers `cores` to the quota of a control group and of each group above it. */
static double limit_by_group(double cores, const char *group, gboolean unified) {
  g_autofree char *path = g_strdup(group);
  for (char *end = path + strlen(path); end; end = strrchr(path, '/')) {
    *end = '\0';
    g_autofree char *folder = g_build_filename("/sys/fs/cgroup", unified ? "" : "cpu", path, NULL);
    double quota = read_number(folder, unified ? "cpu.max" : "cpu.cfs_quota_us", 0);
    double period = quota > 0 ? read_number(folder, unified ? "cpu.max" : "cpu.cfs_period_us", unified ? 1 : 0) : 0;
    if (period > 0)
      cores = MIN(cores, quota / period);
  }
  return cores;
}

static guint available_threads(void) {
  cpu_set_t allowed;
  double cores =
      sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : (int)g_get_num_processors();
  g_autofree char *text = NULL;
  g_auto(GStrv) lines = g_strsplit(g_file_get_contents("/proc/self/cgroup", &text, NULL, NULL) ? text : "", "\n", -1);
  for (char **line = lines; *line; line++) {
    g_auto(GStrv) fields = g_strsplit(*line, ":", 3); /* number:controllers:group */
    if (g_strv_length(fields) < 3)
      continue;
    g_auto(GStrv) controllers = g_strsplit(fields[1], ",", -1);
    if (!*controllers || g_strv_contains((const char *const *)controllers, "cpu"))
      cores = limit_by_group(cores, fields[2], !*controllers);
  }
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
