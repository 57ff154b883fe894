/* What only the CPU back end has: its settings, its shared threads and its use of host memory.
 *
 * The settings are read once in a process, so their tests start others: mostly this program, as `probe MODE`. */
#include "tests/check/device-rig.h"

#include "common/batch/stats.h"
#include "common/types/error.h"
#include "kernels/cpu/cpu.h"

#include <sched.h>
#include <sys/resource.h>

static const FlowFold folds[] = {FLOW_FOLD_SUM, FLOW_FOLD_PRECISE_SUM, FLOW_FOLD_MOMENTS};

static FlowRef hashed_index(FlowBuilder *builder) {
  return flow_build_unary(builder, FLOW_OP_MIX, flow_build_cast(builder, FLOW_TYPE_U64, flow_build_index(builder)));
}

/* A digest of the bits of sums whose rounding depends on the order of their terms. */
static char *digest_sums(FlowStream *stream) {
  g_autoptr(FlowBuilder) builder = flow_builder_new();
  FlowRef always = flow_build_bool(builder, TRUE);
  FlowRef zero = flow_build_u64(builder, 0);
  FlowRef wide = flow_build_binary(builder, FLOW_OP_DIVIDE, flow_build_f64(builder, 1e20),
                                   flow_build_cast(builder, FLOW_TYPE_F64, hashed_index(builder)));
  FlowRef roots[] = {always, always, flow_build_cast(builder, FLOW_TYPE_F32, wide), zero, always, wide, zero, always,
                     wide,   zero};
  g_auto(FlowView) view = {.rows = 10000019};
  flow_view_bind(&view, builder, roots, G_N_ELEMENTS(roots), NULL);
  const FlowDeviceClass *backend = flow_stream_backend(stream);
  FlowReducer *reducer = backend->reducer_new(stream, &(FlowReduction){0, G_N_ELEMENTS(folds), folds}, NULL);
  FlowRecords records = {0};
  g_assert_true(backend->reducer_add(reducer, &view, 1, NULL) && backend->reducer_finish(reducer, &records, NULL));
  backend->reducer_free(reducer);
  g_autoptr(FlowStorage) storage = records.storage;
  return g_compute_checksum_for_data(G_CHECKSUM_MD5, storage->data, (gsize)records.stride);
}

static char *digest_on_new_stream(GError **error) {
  g_autoptr(FlowStream) stream = flow_stream_new(flow_cpu_device(), "probe", error);
  return stream ? digest_sums(stream) : NULL;
}

/* Adds distinct keys, in an address space that is too small for them. */
static void exhaust_memory(GError **error) {
  g_autoptr(FlowStream) stream = flow_stream_new(flow_cpu_device(), "probe", NULL);
  g_autoptr(FlowBuilder) builder = flow_builder_new();
  FlowRef roots[] = {flow_build_bool(builder, TRUE), hashed_index(builder)};
  g_auto(FlowView) view = {.rows = 1LL << 28};
  flow_view_bind(&view, builder, roots, G_N_ELEMENTS(roots), NULL);
  const FlowDeviceClass *backend = flow_stream_backend(stream);
  FlowReducer *reducer = backend->reducer_new(stream, &(FlowReduction){1, 0, NULL}, NULL);
  g_autofree char *usage = NULL;
  struct rlimit limit;
  g_assert_true(g_file_get_contents("/proc/self/statm", &usage, NULL, NULL) && getrlimit(RLIMIT_AS, &limit) == 0);
  struct rlimit original = limit;
  limit.rlim_cur = g_ascii_strtoull(usage, NULL, 10) * (guint64)sysconf(_SC_PAGESIZE) + (64 << 20);
  g_assert_true(setrlimit(RLIMIT_AS, &limit) == 0);
  backend->reducer_add(reducer, &view, G_MAXINT64, error);
  backend->reducer_free(reducer);
  g_assert_true(setrlimit(RLIMIT_AS, &original) == 0);
}

static int probe(const char *mode) {
  g_autoptr(GError) error = NULL;
  g_autofree char *digest = NULL;
  if (strcmp(mode, "one-core") == 0) {
    cpu_set_t cores;
    CPU_ZERO(&cores);
    CPU_SET(sched_getcpu(), &cores);
    g_assert_true(sched_setaffinity(0, sizeof cores, &cores) == 0);
  }
  if (strcmp(mode, "no-memory") == 0)
    exhaust_memory(&error);
  else
    digest = digest_on_new_stream(&error);
  if (error)
    g_print("%s error: %s", error->code == FLOW_ERROR_MEMORY ? "memory" : "setting", error->message);
  else
    g_print("%s: %s", flow_cpu_device()->description, digest);
  return 0;
}

/* Runs a program of this folder, which must succeed, and gives its output. An empty variable counts as unset. */
static char *run_program(const char *name, const char *mode, const char *threads, const char *simd) {
  g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "GST_FLOW_THREADS", threads, TRUE);
  environment = g_environ_setenv(environment, "GST_FLOW_SIMD", simd, TRUE);
  environment = g_environ_setenv(environment, "GST_CHECKS_IGNORE", "more_than_four_billion_rows", TRUE);
  environment = g_environ_unsetenv(environment, "GST_CHECKS");
  g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
  g_autofree char *folder = g_path_get_dirname(self);
  g_autofree char *path = g_build_filename(folder, name, NULL);
  const char *arguments[] = {path, mode ? "probe" : NULL, mode, NULL};
  g_autoptr(GError) error = NULL;
  char *output = NULL;
  int status = 0;
  g_spawn_sync(NULL, (char **)arguments, environment, G_SPAWN_DEFAULT, NULL, NULL, &output, NULL, &status, &error);
  g_assert_no_error(error);
  ck_assert_msg(g_spawn_check_wait_status(status, NULL), "%s failed: %.2000s", name, output);
  return output;
}

static char *run_probe(const char *mode, const char *threads, const char *simd) {
  return run_program("test-device-cpu", mode, threads, simd);
}

GST_START_TEST(each_instruction_set_passes_the_other_programs) {
  static const char *const sets[][2] = {{"baseline", "baseline"}, {"avx2", "AVX2"}, {"avx512", "AVX-512"}};
  g_autofree char *description = run_probe("sums", "5", sets[__i__][0]);
  if (!strstr(description, sets[__i__][1])) {
    g_print("SKIP the %s loops: this processor cannot run them\n", sets[__i__][1]);
    return;
  }
  g_free(run_program("test-device-operations", NULL, "5", sets[__i__][0]));
  g_free(run_program("test-device-reduce", NULL, "5", sets[__i__][0]));
}
GST_END_TEST

GST_START_TEST(sums_are_the_same_for_any_threads_and_instructions) {
  static const char *const cases[][3] = {{"1", "baseline", "1 thread, baseline: "},
                                         {"2", "avx2", "2 threads, "},
                                         {"7", "avx512", "7 threads, "},
                                         {"16", "BASELINE", "16 threads, baseline: "}};
  g_autofree char *digest = digest_on_new_stream(NULL);
  for (guint index = 0; index < G_N_ELEMENTS(cases); index++) {
    g_autofree char *output = run_probe("sums", cases[index][0], cases[index][1]);
    ck_assert_msg(g_str_has_prefix(output, cases[index][2]) && g_str_has_suffix(output, digest), "%s", output);
  }
}
GST_END_TEST

GST_START_TEST(threads_follow_the_affinity_mask) {
  g_autofree char *output = run_probe("one-core", "", "");
  ck_assert_msg(g_str_has_prefix(output, "1 thread, "), "%s", output);
}
GST_END_TEST

GST_START_TEST(bad_settings_are_errors) {
  static const char *const cases[][3] = {
      {"0", "", "GST_FLOW_THREADS is '0'"},       {"-2", "", "GST_FLOW_THREADS is '-2'"},
      {"many", "", "GST_FLOW_THREADS is 'many'"}, {"99999", "", "from 1 to 1024"},
      {"", "sse9", "GST_FLOW_SIMD is 'sse9'"},    {"x", "y", "GST_FLOW_SIMD is 'y'"}};
  g_autofree char *output = run_probe("sums", cases[__i__][0], cases[__i__][1]);
  ck_assert_msg(g_str_has_prefix(output, "setting error") && strstr(output, cases[__i__][2]), "%s", output);
}
GST_END_TEST

GST_START_TEST(more_keys_than_memory_is_an_error) {
  g_autofree char *output = run_probe("no-memory", "2", "");
  ck_assert_msg(g_str_has_prefix(output, "memory error") && strstr(output, "distinct keys"), "%s", output);
}
GST_END_TEST

static gpointer digest_in_thread(G_GNUC_UNUSED gpointer unused) {
  return digest_on_new_stream(NULL);
}

GST_START_TEST(several_streams_share_the_threads) {
  g_autofree char *wanted = digest_on_new_stream(NULL);
  GThread *threads[6];
  for (guint index = 0; index < G_N_ELEMENTS(threads); index++)
    threads[index] = g_thread_new("stream", digest_in_thread, NULL);
  for (guint index = 0; index < G_N_ELEMENTS(threads); index++) {
    g_autofree char *digest = g_thread_join(threads[index]);
    ck_assert_str_eq(digest, wanted);
  }
}
GST_END_TEST

GST_START_TEST(more_graphs_than_a_stream_remembers) {
  g_autoptr(Rig) rig = rig_new();
  for (gint64 turn = 0; turn < 200; turn++) {
    rig_clear_roots(rig);
    rig_add_root(rig, flow_build_binary(rig->builder, FLOW_OP_ADD, flow_build_index(rig->builder),
                                        flow_build_i64(rig->builder, (gint64)(rig_random(rig) % 40))));
    rig_check(rig, turn, 100);
  }
}
GST_END_TEST

GST_START_TEST(large_storage_is_used_again_only_once_freed) {
  enum { SIZE = 1 << 20 };
  g_autoptr(Rig) rig = rig_new();
  g_autofree gpointer zeros = g_malloc0(SIZE);
  FlowStorage *first = rig->backend->upload(rig->stream, zeros, SIZE, NULL);
  g_autoptr(FlowStorage) second = rig->backend->upload(rig->stream, zeros, SIZE, NULL);
  const guint8 *address = first->data;
  ck_assert(second->data != address);
  flow_storage_unref(first);
  g_autoptr(FlowStorage) third = rig->backend->upload(rig->stream, zeros, SIZE - 1000, NULL);
  ck_assert(third->data == address && third->size == SIZE - 1000);
}
GST_END_TEST

GST_START_TEST(cube_roots_of_cubes_are_whole) {
  enum { MOST = 100000, MOST_IN_F32 = 255 };
  g_autoptr(Rig) rig = rig_new();
  FlowBuilder *builder = rig->builder;
  FlowRef root = flow_build_binary(builder, FLOW_OP_SUBTRACT, flow_build_index(builder), flow_build_i64(builder, MOST));
  FlowRef cube = flow_build_binary(builder, FLOW_OP_INTEGER_POWER, root, flow_build_i64(builder, 3));
  rig_add_root(rig, flow_build_unary(builder, FLOW_OP_CBRT, flow_build_cast(builder, FLOW_TYPE_F64, cube)));
  rig_add_root(rig, flow_build_unary(builder, FLOW_OP_CBRT, flow_build_cast(builder, FLOW_TYPE_F32, cube)));
  g_auto(Evaluated) result = {0};
  rig_evaluate(rig, 0, MOST + MOST + 1, FALSE, &result);
  const double *wide = result.outputs->pdata[0];
  const float *narrow = result.outputs->pdata[1];
  for (int value = -MOST; value <= MOST; value++)
    expect(wide[value + MOST] == value && (ABS(value) > MOST_IN_F32 || narrow[value + MOST] == (float)value),
           "the cube root of the cube of %d is not whole", value);
}
GST_END_TEST

static GString *observed;

static void observe(const FlowStat *stat) {
  if (stat->kind == FLOW_STAT_LAUNCH)
    g_string_append_printf(observed, "%s %s (%s) %" G_GINT64_FORMAT, stat->owner, stat->kernel, stat->trail,
                           stat->amount);
  else
    g_string_append(observed, stat->kind == FLOW_STAT_TIME && stat->amount >= 0 ? ", timed; " : ", unexpected; ");
}

GST_START_TEST(each_pass_is_reported_once) {
  g_autoptr(Rig) rig = rig_new();
  g_autoptr(GString) text = observed = g_string_new(NULL);
  rig_add_root(rig, hashed_index(rig->builder));
  flow_stats_set_observer(observe);
  for (guint turn = 0; turn < 3; turn++) {
    g_auto(FlowView) view = {0};
    rig_view(rig, 0, 100 + turn, &view);
    view.trail = "map";
    FlowOutput output = {0};
    FlowEvaluation evaluation = {.outputs = &output};
    FlowReducer *reducer = rig->backend->reducer_new(rig->stream, &(FlowReduction){1, 0, NULL}, NULL);
    ck_assert(turn < 2 ? rig->backend->evaluate(rig->stream, &view, &evaluation, NULL)
                       : rig->backend->reducer_add(reducer, &view, G_MAXINT64, NULL));
    rig->backend->reducer_free(reducer);
    g_clear_pointer(&output.storage, flow_storage_unref);
    g_clear_pointer(&evaluation.selection, flow_storage_unref);
    rig_set_predicate(rig, flow_build_cast(rig->builder, FLOW_TYPE_BOOL, flow_build_index(rig->builder)));
  }
  flow_stats_set_observer(NULL);
  ck_assert_str_eq(text->str, "rig evaluate (map) 100, timed; rig compact (map) 101, timed; "
                              "rig keyed-reduce (map) 102, timed; ");
}
GST_END_TEST

static Suite *device_cpu_suite(void) {
  Suite *suite = suite_create("device-cpu");
  TCase *settings = rig_test_case(suite, "settings");
  tcase_add_test(settings, sums_are_the_same_for_any_threads_and_instructions);
  tcase_add_loop_test(settings, each_instruction_set_passes_the_other_programs, 0, 3);
  tcase_add_test(settings, threads_follow_the_affinity_mask);
  tcase_add_loop_test(settings, bad_settings_are_errors, 0, 6);
  tcase_add_test(rig_test_case(suite, "maths"), cube_roots_of_cubes_are_whole);
  TCase *resources = rig_test_case(suite, "resources");
  tcase_add_test(resources, more_keys_than_memory_is_an_error);
  tcase_add_test(resources, several_streams_share_the_threads);
  tcase_add_test(resources, more_graphs_than_a_stream_remembers);
  tcase_add_test(resources, large_storage_is_used_again_only_once_freed);
  tcase_add_test(resources, each_pass_is_reported_once);
  return suite;
}

int main(int argc, char **argv) {
  if (argc == 3 && strcmp(argv[1], "probe") == 0)
    return probe(argv[2]);
  g_setenv("GST_FLOW_DEVICE", "cpu", TRUE);
  gst_check_init(&argc, &argv);
  return gst_check_run_suite(device_cpu_suite(), "device_cpu", __FILE__);
}
