/* A CUDA application that hands device memory to a pipeline, and works on the device memory that comes out.
 *
 *   nvcc -diag-suppress 1217 device.cu -o device $(pkg-config --cflags-only-I --libs-only-L --libs-only-l \
 *     gstreamer-dataflow-1.0 gstreamer-app-1.0)
 *   ./device
 *
 * One kernel writes `x` on one stream. The pipeline keeps every third row and adds `y`, and another kernel totals `y`
 * on a second stream. No column is copied, and the application waits for neither stream until the end. */
#include <cuda_runtime.h>
#include <gst/app/app.h>
#include <gst/dataflow/dataflow.h>

#include <cstdio>
#include <cstdlib>

constexpr int N_BLOCKS = 6, N_BUFFERS = 64, THREADS = 256;
constexpr long long BUFFER_ROWS = 1 << 22;

__global__ void count_from(long long first, long long rows, long long *x) {
  const long long row = blockIdx.x * (long long)blockDim.x + threadIdx.x;
  if (row < rows)
    x[row] = first + row;
}

__global__ void add_up(long long rows, const long long *y, unsigned long long *total) {
  unsigned long long sum = 0;
  for (long long row = blockIdx.x * blockDim.x + threadIdx.x; row < rows; row += gridDim.x * blockDim.x)
    sum += y[row];
  atomicAdd(total, sum);
}

[[noreturn]] static void fail(const char *message) {
  std::fprintf(stderr, "%s\n", message);
  std::_Exit(1);
}

static void check(cudaError_t result) {
  if (result != cudaSuccess)
    fail(cudaGetErrorString(result));
}

static void check_bus(GstElement *pipeline) {
  g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
  if (GstMessage *message = gst_bus_pop_filtered(bus, GST_MESSAGE_ERROR)) {
    GError *error = nullptr;
    gst_message_parse_error(message, &error, nullptr);
    fail(error->message);
  }
}

static GAsyncQueue *idle_blocks;

static void give_back(gpointer block) {
  g_async_queue_push(idle_blocks, block);
}

static gpointer produce(gpointer source) {
  GError *error = nullptr;
  FlowWrapper *wrapper = flow_wrapper_new("x:i64", "cuda", &error);
  if (!wrapper)
    fail(error->message);
  gst_app_src_set_caps(GST_APP_SRC(source), flow_wrapper_get_caps(wrapper));
  cudaStream_t stream;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  for (int i = 0; i < N_BUFFERS; i++) {
    auto *x = static_cast<long long *>(g_async_queue_pop(idle_blocks));
    count_from<<<BUFFER_ROWS / THREADS, THREADS, 0, stream>>>(i * BUFFER_ROWS, BUFFER_ROWS, x);
    check(cudaGetLastError());
    /* The pipeline's kernels will wait for that one. */
    GstBuffer *buffer = flow_wrapper_set_column(wrapper, "x", x, sizeof *x, nullptr, &error)
                            ? flow_wrapper_wrap(wrapper, BUFFER_ROWS, stream, nullptr, give_back, x, &error)
                            : nullptr;
    if (!buffer)
      fail(error->message);
    gst_app_src_push_buffer(GST_APP_SRC(source), buffer);
  }
  gst_app_src_end_of_stream(GST_APP_SRC(source));
  check(cudaStreamDestroy(stream));
  g_object_unref(wrapper);
  return nullptr;
}

static void consume(GstSample *sample, cudaStream_t stream, unsigned long long *total) {
  GError *error = nullptr;
  gconstpointer y = nullptr;
  /* The stream waits for the pipeline's kernel. When `columns` goes, its memory waits for ours. */
  g_autoptr(FlowColumns) columns = flow_columns_new(sample, "cuda", stream, &error);
  if (!columns || !flow_columns_get(columns, "y", "i64", &y, nullptr, &error))
    fail(error->message);
  add_up<<<256, THREADS, 0, stream>>>(flow_columns_get_rows(columns), static_cast<const long long *>(y), total);
  check(cudaGetLastError());
}

static unsigned long long run(GstElement *pipeline) {
  g_autoptr(GstElement) source = gst_bin_get_by_name(GST_BIN(pipeline), "source");
  g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), "sink");
  cudaStream_t stream;
  unsigned long long *total = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  check(cudaMalloc(&total, sizeof *total));
  check(cudaMemsetAsync(total, 0, sizeof *total, stream));

  gst_element_set_state(pipeline, GST_STATE_PLAYING);
  check_bus(pipeline);
  GThread *producer = g_thread_new("producer", produce, source);
  while (!gst_app_sink_is_eos(GST_APP_SINK(sink))) {
    g_autoptr(GstSample) sample = gst_app_sink_try_pull_sample(GST_APP_SINK(sink), 50 * GST_MSECOND);
    if (sample)
      consume(sample, stream, total);
    check_bus(pipeline);
  }

  unsigned long long result = 0;
  check(cudaMemcpyAsync(&result, total, sizeof result, cudaMemcpyDeviceToHost, stream));
  check(cudaStreamSynchronize(stream));
  gst_element_set_state(pipeline, GST_STATE_NULL);
  g_thread_join(producer);
  check(cudaFree(total));
  check(cudaStreamDestroy(stream));
  return result;
}

int main(int argc, char **argv) {
  gst_init(&argc, &argv);
  idle_blocks = g_async_queue_new();
  for (int i = 0; i < N_BLOCKS; i++) {
    void *block = nullptr;
    check(cudaMalloc(&block, BUFFER_ROWS * sizeof(long long)));
    give_back(block);
  }
  GError *error = nullptr;
  GstElement *pipeline = gst_parse_launch("appsrc name=source ! flowfilter expr=\"x % 3 == 0\""
                                          " ! flowmap expr=\"y = 2 * x + 1\" keep=y"
                                          " ! appsink name=sink max-buffers=2 sync=false",
                                          &error);
  if (error)
    fail(error->message);
  std::printf("%llu\n", run(pipeline));
  gst_object_unref(pipeline);
  /* This waits for any block that is still out. */
  for (int i = 0; i < N_BLOCKS; i++)
    check(cudaFree(g_async_queue_pop(idle_blocks)));
  g_async_queue_unref(idle_blocks);
}
