/* Every element, under random changes of state, flushes, seeks, edits and changes of caps. Nothing may crash, hang,
 * complain or leak, and after a restart or a flush the result must be that of a new pipeline. */
#include "tests/check/gauges.h"
#include "tests/check/helpers.h"
#include "tests/check/soak/abuse.h"
#include "tests/check/soak/journal.h"
#include "tests/check/soak/source.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <unistd.h>

#define KERNEL                                                                                                         \
  "__global__ void twice(long long rows, const long long *t, long long *y) {\n"                                        \
  "  long long i = blockIdx.x * (long long)blockDim.x + threadIdx.x;\n"                                                \
  "  if (i < rows) y[i] = 2 * t[i];\n"                                                                                 \
  "}\n"

#define DEFAULT_SEEDS "1-2"

enum { ROUNDS = 2, MOST_ACTIONS = 24, INPUT_ROWS = 400 };

static GArray *seeds;           /* of guint */
static gboolean spares_kernels; /* on the emulator, where compiling them all takes far longer than the default seeds */
static char *folder, *earlier_folder;

/* Files */

static void enter_folder(void) {
  earlier_folder = g_get_current_dir();
  folder = g_dir_make_tmp("flow-soak-XXXXXX", NULL);
  fail_unless(folder && g_chdir(folder) == 0);
  g_autoptr(GString) input = g_string_new("t,s\n");
  for (int i = 0; i < INPUT_ROWS; i++)
    g_string_append_printf(input, "%d,s%d\n", i, i % 7);
  fail_unless(g_file_set_contents("input.csv", input->str, -1, NULL) &&
              g_file_set_contents("kernel.cu", KERNEL, -1, NULL));
}

static void leave_folder(void) {
  g_unlink("input.csv");
  g_unlink("kernel.cu");
  g_unlink("output");
  fail_unless(g_chdir(earlier_folder) == 0);
  fail_unless(g_rmdir(folder) == 0, "a file was left in %s", folder);
  g_free(earlier_folder);
  g_free(folder);
}

/* Gives the descriptor that was standard output. */
static int print_to_file(void) {
  fflush(stdout);
  int earlier = dup(STDOUT_FILENO);
  int file = g_open("output", O_WRONLY | O_CREAT | O_APPEND, 0600);
  fail_unless(earlier >= 0 && file >= 0 && dup2(file, STDOUT_FILENO) >= 0);
  close(file);
  return earlier;
}

/* Results */

typedef struct {
  char *sunk, *written;
} Result;

static void clear_result(Result *result) {
  g_free(result->sunk);
  g_free(result->written);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Result, clear_result)

static Result await_result(SoakRig *rig) {
  Result result = {.sunk = soak_rig_await_result(rig)};
  if (!g_file_get_contents("output", &result.written, NULL, NULL))
    result.written = g_strdup("");
  else if (truncate("output", 0) != 0)
    soak_fail("the output cannot be emptied");
  return result;
}

/* What was printed before a flush cannot be taken back. */
static void compare(const SoakScenario *scenario, const Result *actual, const Result *expected) {
  if (!(scenario->traits & SOAK_FREE_ROWS) && !g_str_equal(actual->sunk, expected->sunk))
    soak_fail("the sinks got:%s\n\nbut those of a new pipeline get:%s", actual->sunk, expected->sunk);
  if (scenario->traits & SOAK_PRINTS ? !g_str_has_suffix(actual->written, expected->written)
                                     : !g_str_equal(actual->written, expected->written))
    soak_fail("it wrote:\n%s\nbut a new pipeline writes:\n%s", actual->written, expected->written);
}

static void check_device_holds_nothing(void) {
  soak_note("await the release of the device's memory, events and streams");
  for (;; g_usleep(G_TIME_SPAN_MILLISECOND)) {
    FlowGpuGauges gauges = flow_gauge_gpu();
    if (!gauges.bytes && !gauges.pinned_bytes && !gauges.events && !gauges.stream_users)
      return;
  }
}

static void dismantle(SoakRig *rig) {
  soak_set_state(rig, GST_STATE_NULL);
  soak_rig_free(rig);
  check_device_holds_nothing();
}

static Result run_new_pipeline(const SoakScenario *scenario) {
  soak_journal_begin(scenario->name, g_array_index(seeds, guint, 0));
  SoakRig *rig = soak_rig_new(scenario, TRUE);
  soak_set_state(rig, GST_STATE_PLAYING);
  Result result = await_result(rig);
  if (!*result.sunk)
    soak_fail("nothing came out");
  dismantle(rig);
  return result;
}

static void soak(const SoakScenario *scenario, guint seed, const Result *expected) {
  soak_journal_begin(scenario->name, seed);
  g_autoptr(GRand) random = g_rand_new_with_seed_array((guint32[]){seed, g_str_hash(scenario->name)}, 2);
  SoakRig *rig = soak_rig_new(scenario, seed % 2 != 0);
  for (int round = 0; round < ROUNDS; round++) {
    soak_abuse(rig, random, (guint)g_rand_int_range(random, 1, MOST_ACTIONS));
    soak_start_again(rig, random);
    g_auto(Result) actual = await_result(rig);
    compare(scenario, &actual, expected);
  }
  soak_abuse(rig, random, (guint)g_rand_int_range(random, 1, MOST_ACTIONS));
  dismantle(rig);
}

/* Tests */

static gboolean can_run(const SoakScenario *scenario) {
  g_autofree char *title = g_strconcat("the soak of ", scenario->name, NULL);
  g_autoptr(GstPlugin) plugin =
      scenario->plugin ? gst_registry_find_plugin(gst_registry_get(), scenario->plugin) : NULL;
  if (scenario->plugin && !plugin) {
    g_print("SKIP %s: %s is not built\n", title, scenario->plugin);
    return FALSE;
  }
  if (spares_kernels && scenario->traits & SOAK_MANY_KERNELS) {
    g_print("SKIP %s: on the emulator it needs FLOW_TEST_SEEDS\n", title);
    return FALSE;
  }
  return !(scenario->traits & SOAK_NEEDS_GPU) || flow_test_has_gpu(title);
}

GST_START_TEST(test_soak) {
  const SoakScenario *scenario = &soak_scenarios[__i__];
  if (!can_run(scenario))
    return;
  int standard_output = scenario->traits & SOAK_PRINTS ? print_to_file() : -1;
  soak_journal_open();
  g_auto(Result) expected = run_new_pipeline(scenario);
  for (guint i = 0; i < seeds->len; i++)
    soak(scenario, g_array_index(seeds, guint, i), &expected);
  soak_journal_close();
  if (standard_output >= 0) {
    dup2(standard_output, STDOUT_FILENO);
    close(standard_output);
  }
}
GST_END_TEST

static gboolean is_soaked(const char *element) {
  for (guint i = 0; i < soak_n_scenarios; i++) {
    g_auto(GStrv) words = g_strsplit(soak_scenarios[i].pipeline, " ", -1);
    if (g_strv_contains((const char *const *)words, element))
      return TRUE;
  }
  return FALSE;
}

GST_START_TEST(test_every_element_is_soaked) {
  GList *factories = gst_registry_get_feature_list(gst_registry_get(), GST_TYPE_ELEMENT_FACTORY);
  guint count = 0;
  for (const GList *link = factories; link; link = link->next) {
    const char *name = GST_OBJECT_NAME(link->data);
    if (!g_str_has_prefix(name, "flow") || g_str_has_prefix(name, "flowtest"))
      continue;
    fail_unless(is_soaked(name), "%s is in no pipeline of tests/check/soak/scenarios.c", name);
    count++;
  }
  gst_plugin_feature_list_free(factories);
  fail_unless(count > 0);
}
GST_END_TEST

static void read_seeds(const char *text) {
  seeds = g_array_new(FALSE, FALSE, sizeof(guint));
  g_auto(GStrv) spans = g_strsplit(text, ",", -1);
  for (char **span = spans; *span; span++) {
    const char *dash = strchr(*span, '-');
    g_autofree char *start = g_strndup(*span, strcspn(*span, "-"));
    guint64 first = 0;
    guint64 last = 0;
    if (!g_ascii_string_to_unsigned(start, 10, 0, G_MAXINT, &first, NULL) ||
        !g_ascii_string_to_unsigned(dash ? dash + 1 : start, 10, first, G_MAXINT, &last, NULL))
      g_error("FLOW_TEST_SEEDS must be such as 7, 100-400 or 3,20-29, not '%s'.", text);
    for (guint seed = (guint)first; seed <= last; seed++)
      g_array_append_val(seeds, seed);
  }
}

static Suite *soak_suite(void) {
  const char *chosen = g_getenv("FLOW_TEST_SEEDS");
  gboolean has_seeds = chosen && *chosen;
  read_seeds(has_seeds ? chosen : DEFAULT_SEEDS);
  spares_kernels = !has_seeds && flow_test_is_emulated();
  soak_source_register(spares_kernels ? 2 : 3);
  Suite *suite = suite_create("soak");
  TCase *tests = tcase_create("general");
  suite_add_tcase(suite, tests);
  tcase_set_timeout(tests, 0);
  tcase_add_checked_fixture(tests, enter_folder, leave_folder);
  tcase_add_test(tests, test_every_element_is_soaked);
  const char *pattern = g_getenv("FLOW_TEST_SOAK");
  for (int i = 0; i < (int)soak_n_scenarios; i++)
    if (!pattern || g_pattern_match_simple(pattern, soak_scenarios[i].name))
      tcase_add_loop_test(tests, test_soak, i, i + 1);
  return suite;
}

FLOW_GAUGED_MAIN(soak)
