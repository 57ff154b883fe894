/* Each call that the C API makes to CUDA fails in turn. There is then an error or the right rows, and memory is
 * released once. */
#include "common/formats/arrow/chunk.h"
#include "kernels/cuda/driver.h"
#include "tests/check/application.h"

#define SCHEMA "x:i32, b:bool, s:string"

static FlowDriver real;
static _Thread_local gint calls_left; /* until the one that fails; none does if this starts at 0 */

#define FAILING(name, parameters, ...)                                                                                 \
  static CUresult failing_##name parameters {                                                                          \
    return --calls_left == 0 ? CUDA_ERROR_OUT_OF_MEMORY : real.name(__VA_ARGS__);                                      \
  }
FAILING(cuEventCreate, (CUevent * event, unsigned flags), event, flags)
FAILING(cuEventRecord, (CUevent event, CUstream stream), event, stream)
FAILING(cuEventSynchronize, (CUevent event), event)
FAILING(cuStreamWaitEvent, (CUstream stream, CUevent event, unsigned flags), stream, event, flags)
FAILING(cuMemAllocFromPoolAsync, (CUdeviceptr * address, size_t size, CUmemoryPool pool, CUstream stream), address,
        size, pool, stream)
FAILING(cuLaunchKernelEx, (const CUlaunchConfig *launch, CUfunction function, void **parameters, void **extra), launch,
        function, parameters, extra)

static void stand_in_for_calls(void) {
  real = flow_driver;
#define REPLACE(name) flow_driver.name = failing_##name
  REPLACE(cuEventCreate);
  REPLACE(cuEventRecord);
  REPLACE(cuEventSynchronize);
  REPLACE(cuStreamWaitEvent);
  REPLACE(cuMemAllocFromPoolAsync);
  REPLACE(cuLaunchKernelEx);
}

static FlowColumns *read_buffer(GstBuffer *taken, GError **error) {
  g_autoptr(GstBuffer) buffer = taken;
  g_autoptr(GstSample) sample = buffer ? gst_sample_new(buffer, NULL, NULL, NULL) : NULL;
  return sample ? flow_columns_new(sample, "cuda", NULL, error) : NULL;
}

/* In by pointers, out as Arrow, and in again. */
static GstBuffer *go_round(FlowWrapper *wrapper, FlowLoans *loans, GError **error) {
  if (!flow_wrapper_set_strings(wrapper, "s", (const char *[]){"a", "b", NULL}, error)) {
    flow_loans_release(loans);
    return NULL;
  }
  g_autoptr(FlowColumns) columns =
      read_buffer(flow_wrapper_wrap(wrapper, 2, NULL, NULL, flow_loans_release, loans, error), error);
  struct ArrowSchema schema;
  struct ArrowDeviceArray array;
  if (!columns || !flow_columns_export_arrow_device(columns, &schema, &array, error))
    return NULL;
  GstBuffer *buffer = flow_wrapper_wrap_arrow_device(wrapper, &schema, &array, error);
  schema.release(&schema);
  return buffer;
}

/* Returns whether there were so many calls. */
static gboolean fail_call(gint number, guint *n_errors) {
  g_autoptr(GAsyncQueue) released = g_async_queue_new();
  g_autoptr(FlowWrapper) wrapper = flow_test_wrapper(SCHEMA);
  FlowLoans *loans = flow_loans_new(released);
  flow_test_set_column(wrapper, "x", flow_loans_add_array(loans, gint32, 5, 6), 0,
                       flow_loans_add_array(loans, guint8, 1));
  flow_test_set_column(wrapper, "b", flow_loans_add_array(loans, guint8, 1, 0), 0, NULL);
  flow_test_set_column(wrapper, "s", flow_loans_add_array(loans, guint32, 1, 0), 0, NULL);

  g_autoptr(GError) error = NULL;
  calls_left = number;
  g_autoptr(GstBuffer) buffer = go_round(wrapper, loans, &error);
  gboolean has_failed = calls_left <= 0;
  calls_left = 0;
  fail_unless(!buffer != !error && (has_failed || buffer), "call %d", number);
  if (buffer)
    assert_new_string(flow_test_rows(flow_buffer_get_batch(buffer)), "5,true,b;null,false,a;");
  *n_errors += error != NULL;
  gst_clear_buffer(&buffer);
  g_clear_object(&wrapper);
  assert_equals_int(g_async_queue_length(released), 1);
  return has_failed;
}

GST_START_TEST(test_any_call_may_fail) {
  if (!flow_test_has_gpu(__func__))
    return;
  stand_in_for_calls();
  guint n_errors = 0;
  for (gint number = 1; fail_call(number, &n_errors);)
    number++;
  fail_unless(n_errors > 10);
}
GST_END_TEST

static Suite *failures_suite(void) {
  Suite *suite = suite_create("api-failures");
  TCase *tests = tcase_create("general");
  suite_add_tcase(suite, tests);
  tcase_add_test(tests, test_any_call_may_fail);
  return suite;
}

GST_CHECK_MAIN(failures)
