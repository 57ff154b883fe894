#include "tests/fuzz/targets.h"

#include <string.h>

const FlowFuzzTarget flow_fuzz_targets[] = {
    {"expression", flow_fuzz_expression}, {"settings", flow_fuzz_settings}, {"csv", flow_fuzz_format},
    {"json", flow_fuzz_format},           {"npy", flow_fuzz_format},        {NULL, NULL},
};

gboolean flow_fuzz_check_outcome(gboolean has_succeeded, GError **error) {
  if (has_succeeded && *error)
    g_error("A call succeeded, but with the error: %s", (*error)->message);
  if (!has_succeeded && !*error)
    g_error("A call failed with no error.");
  g_clear_error(error);
  return has_succeeded;
}

static const FlowFuzzTarget *chosen;

/* libFuzzer leaves options that start with two dashes alone, so `--csv` can name the target. */
int LLVMFuzzerInitialize(const int *argc, char ***argv) {
  g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
  const char *option = *argc > 1 && g_str_has_prefix((*argv)[1], "--") ? (*argv)[1] : "--";
  for (chosen = flow_fuzz_targets; chosen->name; chosen++)
    if (g_str_equal(option + strlen("--"), chosen->name))
      return 0;
  g_error("The first option must name a target, as --csv does.");
}

int LLVMFuzzerTestOneInput(const guint8 *data, gsize size) {
  chosen->run(chosen->name, data, size);
  return 0;
}
