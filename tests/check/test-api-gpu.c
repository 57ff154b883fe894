/* The C API beside an application's own CUDA streams. Its work is slow enough on a GPU that a missing wait gives wrong
 * values, and on the emulator a missing wait is a fault. */
#include "common/batch/lending.h"
#include "common/batch/stats.h"
#include "kernels/cuda/gpu.h"
#include "tests/check/application.h"

#define CUDA(function, ...) assert_equals_int(flow_driver.function(__VA_ARGS__), CUDA_SUCCESS)
#define NEEDS_GPU()                                                                                                    \
  if (!flow_test_has_gpu(__func__))                                                                                    \
    return;                                                                                                            \
  FLOW_GPU_SCOPE(gpu())

enum { ROWS = 4096, BYTES = ROWS * sizeof(guint32), ROUNDS = 8 };

static FlowGpu *gpu(void) {
  return (FlowGpu *)flow_test_device();
}

static _Atomic gint64 bytes_uploaded, bytes_downloaded, host_waits;

static void observe(const FlowStat *stat) {
  bytes_uploaded += stat->kind == FLOW_STAT_UPLOAD ? stat->amount : 0;
  bytes_downloaded += stat->kind == FLOW_STAT_DOWNLOAD ? stat->amount : 0;
  host_waits += stat->kind == FLOW_STAT_WAIT;
}

static void start_counting(void) {
  bytes_uploaded = bytes_downloaded = host_waits = 0;
  flow_stats_set_observer(observe);
}

/* The application */

/* Streams are never destroyed, as the engine's are not. */
static CUstream get_stream(guint index) {
  static CUstream streams[2];
  if (!streams[index])
    CUDA(cuStreamCreate, &streams[index], CU_STREAM_NON_BLOCKING);
  return streams[index];
}

static CUdeviceptr allocate(gsize size, CUstream stream) {
  CUdeviceptr memory = 0;
  CUDA(cuMemAllocFromPoolAsync, &memory, size, gpu()->pool, stream);
  return memory;
}

static gboolean is_emulated(void) {
  return flow_driver_stand_in() != NULL;
}

/* Some milliseconds of work on a GPU, in memory that is taken once so that the host need not wait for it. */
static void keep_busy(CUstream stream) {
  static CUdeviceptr scratch;
  const gsize words = 1 << 26;
  if (is_emulated())
    return;
  if (!scratch) {
    scratch = allocate(4 * words, stream);
    CUDA(cuStreamSynchronize, stream);
  }
  for (int i = 0; i < 64; i++)
    CUDA(cuMemsetD32Async, scratch, 0, words, stream);
}

typedef struct {
  CUdeviceptr memory;
  GAsyncQueue *released;
} Block;

/* Overwrites the memory at once, on a stream that waits for nothing. */
static void spoil(gpointer data) {
  g_autofree Block *block = data;
  FLOW_GPU_SCOPE(gpu());
  static CUstream stream;
  static GMutex lock;
  g_mutex_lock(&lock);
  g_assert_true(stream || FLOW_CUDA(NULL, cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING));
  g_assert_true(FLOW_CUDA(NULL, cuMemsetD32Async, block->memory, 0xBAD, ROWS, stream) &&
                FLOW_CUDA(NULL, cuMemFreeAsync, block->memory, stream));
  g_mutex_unlock(&lock);
  g_async_queue_push(block->released, block->released);
}

typedef enum { BY_STREAM, BY_EVENT, BY_DEFAULT_STREAM } Ordering;

/* A buffer in which every x will be `value`, once the application's stream gets round to it. */
static GstBuffer *produce(FlowWrapper *wrapper, guint32 value, Ordering ordering, GAsyncQueue *released) {
  CUstream stream = get_stream(0);
  Block *block = g_new(Block, 1);
  *block = (Block){allocate(BYTES, stream), released};
  keep_busy(stream);
  CUDA(cuMemsetD32Async, block->memory, value, ROWS, stream);
  CUevent event = NULL;
  CUDA(cuEventCreate, &event, CU_EVENT_DISABLE_TIMING);
  CUDA(cuEventRecord, event, stream);
  if (ordering == BY_DEFAULT_STREAM)
    CUDA(cuStreamWaitEvent, CU_STREAM_LEGACY, event, 0);
  flow_test_set_column(wrapper, "x", (gpointer)block->memory, 0, NULL);
  g_autoptr(GError) error = NULL;
  GstBuffer *buffer = flow_wrapper_wrap(wrapper, ROWS, ordering == BY_STREAM ? stream : NULL,
                                        ordering == BY_EVENT ? event : NULL, spoil, block, &error);
  g_assert_no_error(error);
  CUDA(cuEventDestroy, event);
  return buffer;
}

/* Reads `x` and `y` late, and drops the columns at once. */
static void consume(GstBuffer *buffer, guint32 *target) {
  CUstream stream = get_stream(1);
  g_autoptr(FlowColumns) columns = flow_test_columns(buffer, "cuda", stream);
  assert_equals_int(flow_columns_get_rows(columns), ROWS);
  CUDA(cuMemcpyDtoHAsync, target, (CUdeviceptr)flow_test_values(columns, "y", "u32"), BYTES, stream);
  keep_busy(stream);
  CUDA(cuMemcpyDtoHAsync, target + ROWS, (CUdeviceptr)flow_test_values(columns, "y", "u32"), BYTES, stream);
  CUDA(cuMemcpyDtoHAsync, target + 2L * ROWS, (CUdeviceptr)flow_test_values(columns, "x", "u32"), BYTES, stream);
}

GST_START_TEST(test_device_memory_is_ordered_and_not_copied) {
  NEEDS_GPU();
  g_autoptr(GAsyncQueue) released = g_async_queue_new();
  guint32(*results)[3][ROWS] = NULL;
  CUDA(cuMemHostAlloc, (void **)&results, ROUNDS * sizeof *results, 0);
  FlowWrapper *wrapper = flow_test_wrapper("x:u32");
  FlowTest *test = flow_test_new("flowmap expr=\"y = u32(3 * x + 1)\"", "x:u32");
  start_counting();
  for (guint32 round = 0; round < ROUNDS; round++) {
    assert_equals_int(gst_harness_push(test->harness, produce(wrapper, round + 1, __i__, released)), GST_FLOW_OK);
    consume(gst_harness_pull(test->harness), results[round][0]);
  }
  flow_stats_set_observer(NULL);
  CUDA(cuStreamSynchronize, get_stream(1));
  flow_test_free(test);
  g_object_unref(wrapper);

  assert_equals_int(g_async_queue_length(released), ROUNDS);
  fail_unless(bytes_uploaded == 0 && bytes_downloaded == 0 && host_waits == 0);
  for (guint32 round = 0; round < ROUNDS; round++)
    for (gsize row = 0; row < ROWS; row++)
      g_assert_true(results[round][0][row] == 3 * round + 4 && results[round][1][row] == 3 * round + 4 &&
                    results[round][2][row] == round + 1);
  CUDA(cuMemFreeHost, results);
}
GST_END_TEST

/* A reduction's launches overlap, and it reads its input some time after the push. */
GST_START_TEST(test_device_memory_outlasts_a_reduction) {
  NEEDS_GPU();
  g_autoptr(GAsyncQueue) released = g_async_queue_new();
  g_autoptr(FlowWrapper) wrapper = flow_test_wrapper("x:u32");
  g_autoptr(FlowTest) test = flow_test_new("flowreduce expr=sum(x)", "x:u32");
  for (guint32 round = 0; round < ROUNDS; round++)
    assert_equals_int(gst_harness_push(test->harness, produce(wrapper, round + 1, BY_STREAM, released)), GST_FLOW_OK);
  for (guint32 round = 0; round < ROUNDS; round++)
    fail_unless(flow_loans_await_release(released));
  assert_new_string(flow_test_finish(test), "147456;");
}
GST_END_TEST

static void note_release(gpointer released) {
  g_async_queue_push(released, released);
}

/* The emulator, like a GPU, reads pinned memory only when the copy runs. */
GST_START_TEST(test_pinned_memory_is_uploaded_from_where_it_lies) {
  NEEDS_GPU();
  g_autoptr(GAsyncQueue) released = g_async_queue_new();
  guint32(*records)[2] = NULL;
  CUDA(cuMemHostAlloc, (void **)&records, 2 * (gsize)BYTES, 0);
  assert_equals_int(flow_device_lending(&gpu()->base)->locate(&gpu()->base, records + 1, BYTES), FLOW_WHERE_PINNED);
  g_autoptr(FlowWrapper) wrapper = flow_wrapper_new("a:u32, b:u32", "cpu", NULL);
  g_autoptr(FlowTest) test = flow_test_new("flowreduce device=cuda expr=sum(a*b)", "a:u32, b:u32");
  start_counting();
  for (guint32 round = 0; round < ROUNDS; round++) {
    for (gsize row = 0; row < ROWS; row++)
      records[row][0] = records[row][1] = round;
    flow_test_set_column(wrapper, "b", &records[0][1], sizeof *records, NULL);
    flow_test_set_column(wrapper, "a", &records[0][0], sizeof *records, NULL);
    GstBuffer *buffer = flow_wrapper_wrap(wrapper, ROWS, NULL, NULL, note_release, released, NULL);
    assert_equals_int(gst_harness_push(test->harness, buffer), GST_FLOW_OK);
    fail_unless(flow_loans_await_release(released));
  }
  flow_stats_set_observer(NULL);
  assert_equals_int64(bytes_uploaded, 2L * BYTES * ROUNDS);
  assert_new_string(flow_test_finish(test), "573440;");
  CUDA(cuMemFreeHost, records);
}
GST_END_TEST

/* Several threads share such a copy. */
GST_START_TEST(test_a_long_pageable_column_is_uploaded_whole) {
  NEEDS_GPU();
  const gint64 rows = (3 << 20) + 1;
  gint64 *values = g_new(gint64, rows);
  for (gint64 row = 0; row < rows; row++)
    values[row] = row;
  g_autoptr(FlowWrapper) wrapper = flow_wrapper_new("x:i64", "cpu", NULL);
  flow_test_set_column(wrapper, "x", values, 0, NULL);
  g_autoptr(FlowTest) test = flow_test_new("flowmap device=cuda", "x:i64");
  assert_equals_int(gst_harness_push(test->harness, flow_wrapper_wrap(wrapper, rows, NULL, NULL, g_free, values, NULL)),
                    GST_FLOW_OK);
  g_autoptr(FlowColumns) columns = flow_test_columns(gst_harness_pull(test->harness), "cpu", NULL);
  const gint64 *back = flow_test_values(columns, "x", "i64");
  assert_equals_int64(flow_columns_get_rows(columns), rows);
  for (gint64 row = 0; row < rows; row++)
    g_assert_true(back[row] == row);
}
GST_END_TEST

GST_START_TEST(test_host_rows_come_out_on_the_gpu) {
  NEEDS_GPU();
  g_autoptr(FlowBatch) batch = flow_test_batch("x:u32, n:u32", "7,null;8,1;");
  g_autoptr(FlowColumns) columns = flow_test_columns(flow_buffer_new(batch), "cuda", get_stream(1));
  guint32 values[2] = {0};
  CUDA(cuMemcpyDtoHAsync, values, (CUdeviceptr)flow_test_values(columns, "x", "u32"), sizeof values, get_stream(1));
  CUDA(cuStreamSynchronize, get_stream(1));
  fail_unless(values[0] == 7 && values[1] == 8);
  gconstpointer unused = NULL;
  assert_refused(flow_columns_get(columns, "n", "u32", &unused, NULL, &error), "Column 'n' may have nulls.*");
}
GST_END_TEST

static GstBuffer *try_to_wrap(const char *device, gconstpointer values, gint64 rows, GError **error) {
  g_autoptr(FlowWrapper) wrapper = flow_wrapper_new("x:u32", device, NULL);
  flow_test_set_column(wrapper, "x", values, 0, NULL);
  return flow_wrapper_wrap(wrapper, rows, NULL, NULL, NULL, NULL, error);
}

GST_START_TEST(test_memory_of_another_device_is_refused) {
  NEEDS_GPU();
  const guint32 pageable[4] = {0};
  void *pinned = NULL;
  CUDA(cuMemHostAlloc, &pinned, BYTES, 0);
  CUdeviceptr on_gpu = allocate(BYTES, get_stream(0));
  assert_refused(try_to_wrap("cuda", pageable, 4, &error), "Column 'x' needs 16 bytes at *needs a wrapper for cpu.");
  assert_refused(try_to_wrap("cuda", pinned, 4, &error), "*needs a wrapper for cpu.");
  assert_refused(try_to_wrap("cpu", (gpointer)on_gpu, 4, &error), "*needs a wrapper for cuda.");
  assert_refused(try_to_wrap("cuda", (gpointer)on_gpu, G_GINT64_CONSTANT(1) << 44, &error),
                 "*not all memory of cuda:0*");
  if (is_emulated())
    assert_refused(try_to_wrap("cuda:1", (gpointer)on_gpu, 4, &error), "*another GPU*");
  g_autoptr(FlowWrapper) wrapper = flow_test_wrapper("x:u32");
  assert_refused(flow_wrapper_wrap(wrapper, 1, pinned, pinned, NULL, NULL, &error),
                 "Give a stream or an event, not both.");
  CUDA(cuMemFreeAsync, on_gpu, get_stream(0));
  CUDA(cuMemFreeHost, pinned);
}
GST_END_TEST

static void drop_wrapper(gpointer data) {
  gpointer *both = data;
  g_object_unref(both[0]);
  note_release(both[1]);
}

/* As a binding's does, whose function holds the last reference. */
GST_START_TEST(test_a_release_may_drop_the_wrapper) {
  NEEDS_GPU();
  g_autoptr(GAsyncQueue) released = g_async_queue_new();
  CUdeviceptr memory = allocate(BYTES, get_stream(0));
  keep_busy(get_stream(0));
  gpointer both[] = {flow_test_wrapper("x:u32"), released};
  flow_test_set_column(both[0], "x", (gpointer)memory, 0, NULL);
  gst_buffer_unref(flow_wrapper_wrap(both[0], ROWS, get_stream(0), NULL, drop_wrapper, both, NULL));
  fail_unless(flow_loans_await_release(released));
  CUDA(cuMemFreeAsync, memory, get_stream(0));
}
GST_END_TEST

static Suite *gpu_suite(void) {
  Suite *suite = suite_create("api-gpu");
  TCase *tests = tcase_create("general");
  suite_add_tcase(suite, tests);
  tcase_add_loop_test(tests, test_device_memory_is_ordered_and_not_copied, BY_STREAM, BY_DEFAULT_STREAM + 1);
  tcase_add_test(tests, test_device_memory_outlasts_a_reduction);
  tcase_add_test(tests, test_pinned_memory_is_uploaded_from_where_it_lies);
  tcase_add_test(tests, test_a_long_pageable_column_is_uploaded_whole);
  tcase_add_test(tests, test_host_rows_come_out_on_the_gpu);
  tcase_add_test(tests, test_memory_of_another_device_is_refused);
  tcase_add_test(tests, test_a_release_may_drop_the_wrapper);
  return suite;
}

GST_CHECK_MAIN(gpu)
