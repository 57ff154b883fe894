/* Who owns what in Arrow's interfaces, and arrays that are not what they should be. test_api_arrow.py checks the values
 * against PyArrow. */
#include "common/formats/arrow/chunk.h"
#include "tests/check/application.h"

#define SCHEMA "x:i32, b:bool, s:string"
#define ROWS "1,true,a;null,false,null;3,null,bc;"

typedef struct {
  struct ArrowSchema schema;
  struct ArrowDeviceArray data;
} Exported;

static void clear_exported(Exported *exported) {
  if (exported->schema.release)
    exported->schema.release(&exported->schema);
  flow_arrow_array_release(&exported->data.array);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Exported, clear_exported)

static void export_rows(Exported *exported, const char *device) {
  g_autoptr(FlowColumns) columns = flow_test_columns(flow_test_buffer(SCHEMA, ROWS), device, NULL);
  fail_unless(flow_columns_export_arrow_device(columns, &exported->schema, &exported->data, NULL));
}

static GstBuffer *wrap(Exported *exported, const char *schema, const char *device, GError **error) {
  g_autoptr(FlowWrapper) wrapper = flow_wrapper_new(schema, device, NULL);
  GstBuffer *buffer = flow_wrapper_wrap_arrow_device(wrapper, &exported->schema, &exported->data, error);
  fail_if(exported->data.array.release || !exported->schema.release);
  return buffer;
}

typedef struct {
  struct ArrowArray original;
  GAsyncQueue *released;
} Watched;

static void release_watched(struct ArrowArray *array) {
  g_autofree Watched *watched = array->private_data;
  g_autoptr(GAsyncQueue) released = watched->released;
  watched->original.release(&watched->original);
  array->release = NULL;
  g_async_queue_push(released, released);
}

/* The queue gets an item when the array has been released, which on a GPU is some time after its buffer is dropped. */
static GAsyncQueue *watch_release(struct ArrowArray *array) {
  Watched watched = {*array, g_async_queue_new()};
  array->private_data = g_memdup2(&watched, sizeof watched);
  array->release = release_watched;
  return g_async_queue_ref(watched.released);
}

GST_START_TEST(test_a_batch_outlasts_its_columns_and_its_wrapper) {
  const char *device = flow_test_device()->name;
  g_auto(Exported) exported = {0};
  export_rows(&exported, device);
  assert_equals_int(exported.data.device_type, flow_test_device()->is_host ? ARROW_DEVICE_CPU : ARROW_DEVICE_CUDA);
  /* A struct's own offset and length apply to its children. */
  exported.data.array.offset = 1;
  exported.data.array.length = 2;
  g_autoptr(GAsyncQueue) released = watch_release(&exported.data.array);
  GstBuffer *buffer = wrap(&exported, SCHEMA, device, NULL);
  assert_new_string(flow_test_rows(flow_buffer_get_batch(buffer)), "null,false,null;3,null,bc;");
  assert_equals_int(g_async_queue_length(released), 0);
  gst_buffer_unref(buffer);
  fail_unless(flow_loans_await_release(released));
}
GST_END_TEST

GST_START_TEST(test_a_child_that_is_moved_out_outlasts_its_parent) {
  g_autoptr(FlowColumns) columns = flow_test_columns(flow_test_buffer(SCHEMA, ROWS), "cpu", NULL);
  struct ArrowSchema schema;
  struct ArrowArray array;
  fail_unless(flow_columns_export_arrow(columns, &schema, &array, NULL));
  g_clear_object(&columns);
  struct ArrowArray child = *array.children[0];
  struct ArrowSchema field = *schema.children[0];
  array.children[0]->release = NULL;
  schema.children[0]->release = NULL;
  array.release(&array);
  schema.release(&schema);
  fail_if(array.release || schema.release);
  assert_equals_string(field.name, "x");
  assert_equals_int(((const gint32 *)child.buffers[1])[2], 3);
  child.release(&child);
  field.release(&field);
}
GST_END_TEST

GST_START_TEST(test_no_rows_go_out_and_in) {
  g_autoptr(FlowColumns) columns = flow_test_columns(flow_test_buffer(SCHEMA, ""), flow_test_device()->name, NULL);
  g_auto(Exported) exported = {0};
  fail_unless(flow_columns_export_arrow_device(columns, &exported.schema, &exported.data, NULL));
  fail_unless(exported.data.array.length == 0 && exported.data.array.children[2]->dictionary->length == 0);
  g_autoptr(GstBuffer) buffer = wrap(&exported, SCHEMA, flow_test_device()->name, NULL);
  assert_equals_int(gst_buffer_n_memory(buffer), 0);
}
GST_END_TEST

/* Makes one change to a sound batch on the host, which is then refused. */
#define assert_refused_after(change, pattern)                                                                          \
  G_STMT_START {                                                                                                       \
    g_auto(Exported) it = {0};                                                                                         \
    export_rows(&it, "cpu");                                                                                           \
    G_GNUC_UNUSED struct ArrowArray *array = &it.data.array;                                                           \
    change;                                                                                                            \
    assert_refused(wrap(&it, SCHEMA, "cpu", &error), pattern);                                                         \
  }                                                                                                                    \
  G_STMT_END

GST_START_TEST(test_bad_batches_are_refused_and_released) {
  const char *misshapen = "Column '?' of the Arrow batch does not have the buffers or rows that it should.";
  assert_refused_after(array->release(array), "The Arrow array has been released.");
  assert_refused_after(array->length = 4, misshapen);
  assert_refused_after(array->offset = 1, misshapen);
  assert_refused_after(array->length = -1, "A buffer cannot have -1 rows.");
  assert_refused_after(array->offset = -1, "The Arrow array is not a record batch*");
  assert_refused_after(array->n_buffers = 2, "The Arrow array is not a record batch*");
  assert_refused_after((array->buffers[0] = "\5", array->null_count = 1), "*whose rows may be null*");
  assert_refused_after(array->children[0]->buffers[1] = NULL, misshapen);
  assert_refused_after(array->children[1]->n_buffers = 3, misshapen);
  assert_refused_after(array->children[2]->dictionary->length = 0, "*its index lies outside the dictionary.");
  assert_refused_after(it.schema.children[0]->format = "f", "The Arrow batch has the columns (x:f32, *");
  assert_refused_after(it.schema.children[0]->format = "d:", "The Arrow batch has the columns *");
  assert_refused_after(it.schema.children[0]->format = NULL, "The Arrow schema is damaged.");
  assert_refused_after(it.schema.format = "i", "The Arrow schema has the format 'i'.*");
  assert_refused_after(it.data.device_type = ARROW_DEVICE_CUDA,
                       "The Arrow array is on a GPU, but the wrapper is for cpu.");
  assert_refused_after(it.data.device_type = 10, "*a device of type 10*");
}
GST_END_TEST

GST_START_TEST(test_the_devices_must_agree) {
  if (!flow_test_has_gpu(__func__))
    return;
  g_auto(Exported) exported = {0};
  export_rows(&exported, "cpu");
  assert_refused(wrap(&exported, SCHEMA, "cuda", &error),
                 "The Arrow array is on the host, but the wrapper is for cuda:0.");

  g_autoptr(FlowColumns) columns = flow_test_columns(flow_test_buffer(SCHEMA, ROWS), "cuda", NULL);
  g_auto(Exported) on_gpu = {0};
  assert_refused(flow_columns_export_arrow(columns, &on_gpu.schema, &on_gpu.data.array, &error),
                 "The columns are on cuda:0.*");
  fail_if(on_gpu.schema.release || on_gpu.data.array.release);

  /* Pinned memory may come with an event, for which the host waits. */
  g_auto(Exported) pinned = {0};
  export_rows(&on_gpu, "cuda");
  export_rows(&pinned, "cpu");
  pinned.data.device_type = ARROW_DEVICE_CUDA_HOST;
  pinned.data.sync_event = on_gpu.data.sync_event;
  g_autoptr(GstBuffer) buffer = wrap(&pinned, SCHEMA, "cpu", NULL);
  assert_new_string(flow_test_rows(flow_buffer_get_batch(buffer)), ROWS);
}
GST_END_TEST

static Suite *arrow_suite(void) {
  Suite *suite = suite_create("api-arrow");
  TCase *tests = tcase_create("general");
  suite_add_tcase(suite, tests);
  tcase_add_test(tests, test_a_batch_outlasts_its_columns_and_its_wrapper);
  tcase_add_test(tests, test_a_child_that_is_moved_out_outlasts_its_parent);
  tcase_add_test(tests, test_no_rows_go_out_and_in);
  tcase_add_test(tests, test_bad_batches_are_refused_and_released);
  tcase_add_test(tests, test_the_devices_must_agree);
  return suite;
}

GST_CHECK_MAIN(arrow)
