#include "tests/check/application.h"

FlowLoans *flow_loans_new(GAsyncQueue *released) {
  FlowLoans *loans = g_new(FlowLoans, 1);
  *loans = (FlowLoans){g_ptr_array_new_with_free_func((GDestroyNotify)flow_storage_unref), released};
  return loans;
}

const void *flow_loans_add(FlowLoans *loans, const void *data, gsize size) {
  g_autoptr(FlowStream) stream = flow_stream_new(flow_test_device(), "application", NULL);
  FlowStorage *block = flow_stream_backend(stream)->upload(stream, data, size, NULL);
  fail_unless(block && flow_stream_backend(stream)->wait(stream, NULL));
  g_ptr_array_add(loans->blocks, block);
  return block->data;
}

void flow_loans_release(gpointer data) {
  g_autofree FlowLoans *loans = data;
  g_ptr_array_unref(loans->blocks);
  if (loans->released)
    g_async_queue_push(loans->released, loans->released);
}

gboolean flow_loans_await_release(GAsyncQueue *released) {
  return g_async_queue_timeout_pop(released, 120 * G_TIME_SPAN_SECOND) != NULL;
}

FlowWrapper *flow_test_wrapper(const char *schema) {
  g_autoptr(GError) error = NULL;
  FlowWrapper *wrapper = flow_wrapper_new(schema, flow_test_device()->name, &error);
  g_assert_no_error(error);
  return wrapper;
}

void flow_test_set_column(FlowWrapper *wrapper, const char *name, const void *values, gsize stride,
                          const void *validity) {
  g_autoptr(GError) error = NULL;
  g_autoptr(FlowSchema) schema = flow_caps_to_schema(flow_wrapper_get_caps(wrapper), NULL);
  gsize size = flow_type_size(schema->fields[flow_schema_find(schema, name)].type);
  flow_wrapper_set_column(wrapper, name, values, (gssize)(stride ? stride : size), validity, &error);
  g_assert_no_error(error);
}

GstBuffer *flow_test_wrap(FlowWrapper *wrapper, gint64 rows, FlowLoans *loans) {
  g_autoptr(GError) error = NULL;
  GstBuffer *buffer = flow_wrapper_wrap(wrapper, rows, NULL, NULL, loans ? flow_loans_release : NULL, loans, &error);
  g_assert_no_error(error);
  return buffer;
}

FlowColumns *flow_test_columns(GstBuffer *buffer, const char *device, gpointer stream) {
  g_autoptr(GError) error = NULL;
  g_autoptr(GstSample) sample = gst_sample_new(buffer, NULL, NULL, NULL);
  gst_buffer_unref(buffer);
  FlowColumns *columns = flow_columns_new(sample, device, stream, &error);
  g_assert_no_error(error);
  return columns;
}

const void *flow_test_values(FlowColumns *columns, const char *name, const char *type) {
  g_autoptr(GError) error = NULL;
  const void *values = NULL;
  flow_columns_get(columns, name, type, &values, NULL, &error);
  g_assert_no_error(error);
  return values;
}
