/* A GPU that runs out of memory gives one clear error, keeps nothing, and then works as before. This takes all of the
 * GPU's memory, so it must run alone. */
#include "kernels/cuda/gpu.h"
#include "tests/check/gauges.h"
#include "tests/check/helpers.h"

#define SMALL                                                                                                          \
  "flowsweepsrc axes=\"x = range(100)\" ! flowmap expr=\"y = 2 * x\" fuse=false ! flowreduce expr=\"sum(y)\" "         \
  "! fakesink name=out"
#define SMALL_RESULT "9900;"

/* Each would need terabytes. The sort's rows are wide, so that memory ends before the most rows that it can take. */
static const char *const gluttons[] = {
    "flowmap expr=\"y = 2 * x, a = x + 1, b = x + 2, c = x + 3, d = x + 4, e = x + 5\" fuse=false ! flowsort expr=y",
    "flowreduce expr=\"median(x)\"",
    "flowreduce by=\"k = x * 1000003\" expr=\"count()\"",
    "flowscan by=\"k = x * 1000003\" expr=\"n = count()\"",
};

/* Of CUdeviceptr. It is no local, which a failed check would leave taken for the next test. */
static GArray *taken;

/* Allocates, as another library in the process might, until only `room` is left. */
static void take_memory(gsize room) {
  FlowGpu *gpu = (FlowGpu *)flow_test_device();
  FLOW_GPU_SCOPE(gpu);
  taken = g_array_new(FALSE, FALSE, sizeof(CUdeviceptr));
  CUdeviceptr spared = 0;
  fail_unless(room == 0 || flow_driver.cuMemAlloc(&spared, room) == CUDA_SUCCESS, "the GPU is full already");
  for (gsize size = gpu->base.memory; size > 0; size /= 2)
    for (CUdeviceptr block = 0; flow_driver.cuMemAlloc(&block, size) == CUDA_SUCCESS;)
      g_array_append_val(taken, block);
  if (spared)
    flow_driver.cuMemFree(spared);
}

static void give_all_back(void) {
  if (!taken)
    return;
  FLOW_GPU_SCOPE((FlowGpu *)flow_test_device());
  for (guint i = 0; i < taken->len; i++)
    flow_driver.cuMemFree(g_array_index(taken, CUdeviceptr, i));
  g_clear_pointer(&taken, g_array_unref);
}

static void assert_runs_out(const char *description) {
  g_autoptr(FlowOutcome) outcome = flow_test_run(description);
  g_print("exhaustion: %s\n", GST_STR_NULL(outcome->error));
  assert_equals_int(outcome->n_errors, 1);
  fail_if(outcome->has_ended);
  fail_unless(g_regex_match_simple("^flow\\w+: .*([Oo]ut of (GPU )?memory|its limit|2\\^31 distinct keys)",
                                   outcome->error, 0, 0),
              "%s posted '%s'", description, outcome->error);
  assert_equals_int64(flow_gauge_gpu().bytes, 0);
}

static void assert_glutton_runs_out(const char *glutton, const char *batch_rows) {
  g_autofree char *description =
      g_strdup_printf("flowsweepsrc axes=\"x = range(1e12)\" batch-rows=%s ! %s ! fakesink", batch_rows, glutton);
  assert_runs_out(description);
  flow_test_assert_rows(SMALL, SMALL_RESULT);
}

/* It must come first, while the process's own pool has nothing to give. */
GST_START_TEST(test_with_no_memory_from_the_start) {
  if (!flow_test_has_gpu(__func__))
    return;
  take_memory(0);
  assert_runs_out(SMALL);
  give_all_back();
  flow_test_assert_rows(SMALL, SMALL_RESULT);
}
GST_END_TEST

GST_START_TEST(test_with_little_memory) {
  if (!flow_test_has_gpu(__func__))
    return;
  take_memory(flow_test_is_emulated() ? 4 << 20 : 512 << 20);
  assert_glutton_runs_out(gluttons[__i__], flow_test_is_emulated() ? "2e4" : "1e6");
}
GST_END_TEST

GST_START_TEST(test_with_all_the_memory) {
  if (flow_test_device()->is_host || flow_test_is_emulated())
    g_print("SKIP %s: it needs a GPU\n", __func__);
  else
    assert_glutton_runs_out(gluttons[__i__], "5e7");
}
GST_END_TEST

static CUresult fail_to_create(CUstream *stream, G_GNUC_UNUSED unsigned flags) {
  *stream = (CUstream)&taken;
  return CUDA_ERROR_OUT_OF_MEMORY;
}

GST_START_TEST(test_a_stream_that_could_not_be_made_is_not_used) {
  if (!flow_test_has_gpu(__func__))
    return;
  g_autoptr(GPtrArray) idle_ones = g_ptr_array_new_with_free_func((GDestroyNotify)flow_stream_free);
  __typeof__(cuStreamCreate) *create = flow_driver.cuStreamCreate;
  flow_driver.cuStreamCreate = fail_to_create;
  for (FlowStream *stream;
       idle_ones->len < FLOW_MOST_LANES && (stream = flow_stream_new(flow_test_device(), "test", NULL));)
    g_ptr_array_add(idle_ones, stream);
  flow_driver.cuStreamCreate = create;
  fail_unless(idle_ones->len < FLOW_MOST_LANES);
  flow_test_assert_rows(SMALL, SMALL_RESULT);
}
GST_END_TEST

static Suite *exhaustion_suite(void) {
  Suite *suite = suite_create("exhaustion");
  TCase *tests = tcase_create("general");
  suite_add_tcase(suite, tests);
  tcase_add_checked_fixture(tests, give_all_back, give_all_back);
  tcase_add_test(tests, test_with_no_memory_from_the_start);
  tcase_add_loop_test(tests, test_with_little_memory, 0, G_N_ELEMENTS(gluttons));
  tcase_add_loop_test(tests, test_with_all_the_memory, 0, G_N_ELEMENTS(gluttons));
  tcase_add_test(tests, test_a_stream_that_could_not_be_made_is_not_used);
  return suite;
}

FLOW_GAUGED_MAIN(exhaustion)
