/* FlowWrapper: the way in. */
#include <gst/dataflow/dataflow.h>

#include "common/batch/lending.h"
#include "common/types/error.h"
#include "plugins/api/arguments.h"
#include "plugins/api/arrow-import.h"
#include "plugins/api/pointers.h"
#include "plugins/base/caps.h"
#include "plugins/base/memory.h"

struct _FlowWrapper {
  GObject parent;
  FlowSchema *schema;
  GstCaps *caps;
  FlowStream *stream;
  FlowAccount *account;
  gint64 rows; /* so far */
  FlowPointers *pointers;
  FlowArrowColumn *converters;
};

G_DEFINE_FINAL_TYPE(FlowWrapper, flow_wrapper, G_TYPE_OBJECT)

static void finalize(GObject *object) {
  FlowWrapper *self = FLOW_WRAPPER(object);
  for (guint i = 0; i < self->schema->n_fields; i++) {
    flow_pointers_clear(&self->pointers[i]);
    flow_arrow_column_clear(&self->converters[i]);
  }
  g_free(self->pointers);
  g_free(self->converters);
  flow_schema_unref(self->schema);
  gst_clear_caps(&self->caps);
  g_clear_pointer(&self->stream, flow_stream_free);
  flow_account_close(self->account);
  G_OBJECT_CLASS(flow_wrapper_parent_class)->finalize(object);
}

static void flow_wrapper_class_init(FlowWrapperClass *klass) {
  G_OBJECT_CLASS(klass)->finalize = finalize;
}

static void flow_wrapper_init(FlowWrapper *self) {
  self->schema = flow_schema_new();
  self->account = flow_account_new();
}

/* A binding may call g_object_new(), which gives one that can do nothing. */
static gboolean is_usable(FlowWrapper *wrapper) {
  return FLOW_IS_WRAPPER(wrapper) && wrapper->stream;
}

static FlowWrapper *make(FlowSchema *schema, const char *device, GError **error) {
  if (schema->n_fields == 0) {
    if (flow_schema_check_all_read(schema, error))
      flow_fail(error, FLOW_ERROR_SETTING, "The schema has no columns.");
    return NULL;
  }
  FlowStream *stream = flow_api_open(device, "appsrc", error);
  if (!stream)
    return NULL;
  FlowWrapper *self = g_object_new(FLOW_TYPE_WRAPPER, NULL);
  flow_schema_unref(self->schema);
  self->schema = flow_schema_ref(schema);
  self->caps = flow_caps_from_schema(schema);
  self->stream = stream;
  self->pointers = g_new0(FlowPointers, schema->n_fields);
  self->converters = g_new0(FlowArrowColumn, schema->n_fields);
  return self;
}

FlowWrapper *flow_wrapper_new(const char *schema, const char *device, GError **error) {
  g_return_val_if_fail(gst_is_initialized() && schema && device, NULL);
  g_autoptr(GError) failure = NULL;
  g_autoptr(FlowSchema) parsed = flow_schema_from_string(schema, &failure);
  FlowWrapper *self = parsed ? make(parsed, device, &failure) : NULL;
  flow_api_report(failure, error);
  return self;
}

FlowWrapper *flow_wrapper_new_for_arrow(const struct ArrowSchema *schema, const char *device, GError **error) {
  g_return_val_if_fail(gst_is_initialized() && schema && device, NULL);
  g_autoptr(GError) failure = NULL;
  g_autoptr(FlowSchema) read = flow_arrow_read_schema(schema, &failure);
  FlowWrapper *self = read ? make(read, device, &failure) : NULL;
  flow_api_report(failure, error);
  return self;
}

GstCaps *flow_wrapper_get_caps(FlowWrapper *wrapper) {
  g_return_val_if_fail(is_usable(wrapper), NULL);
  return wrapper->caps;
}

gboolean flow_wrapper_set_column(FlowWrapper *wrapper, const char *name, gconstpointer values, gssize stride,
                                 gconstpointer validity, GError **error) {
  g_return_val_if_fail(is_usable(wrapper) && name, FALSE);
  g_autoptr(GError) failure = NULL;
  gint index = flow_api_find(wrapper->schema, name, &failure);
  if (index >= 0)
    flow_pointers_set(&wrapper->pointers[index], &wrapper->schema->fields[index], values, stride, validity, &failure);
  return flow_api_report(failure, error);
}

gboolean flow_wrapper_set_strings(FlowWrapper *wrapper, const char *name, const char *const *strings, GError **error) {
  g_return_val_if_fail(is_usable(wrapper) && name && strings, FALSE);
  g_autoptr(GError) failure = NULL;
  gint index = flow_api_find(wrapper->schema, name, &failure);
  if (index >= 0)
    flow_pointers_set_strings(&wrapper->pointers[index], &wrapper->schema->fields[index], strings, wrapper->stream,
                              &failure);
  return flow_api_report(failure, error);
}

/* No element is given a batch with no rows: a buffer with no memory stands for one. */
static GstBuffer *finish(FlowWrapper *self, FlowLease *lease, GError **error) {
  if (!flow_api_report(lease->work->error, error))
    return NULL;
  if (lease->rows == 0)
    return gst_buffer_new();
  FlowBatch *batch = flow_lease_finish(lease, self->rows);
  self->rows += lease->rows;
  return flow_buffer_replace_batch(NULL, batch, NULL);
}

GstBuffer *flow_wrapper_wrap(FlowWrapper *wrapper, gint64 rows, gpointer stream, gpointer event, FlowRelease release,
                             gpointer user_data, GError **error) {
  g_return_val_if_fail(is_usable(wrapper), NULL);
  g_autoptr(FlowLease) lease = flow_lease_new(wrapper->stream, wrapper->schema, wrapper->account, release, user_data);
  lease->event = event;
  lease->queue = stream ? stream : FLOW_DEFAULT_QUEUE;
  if (wrapper->stream->device->is_host && (stream || event))
    flow_fail(&lease->work->error, FLOW_ERROR_SETTING,
              "Host memory takes no stream or event. Wait until it has been written, then wrap it.");
  else if (stream && event)
    flow_fail(&lease->work->error, FLOW_ERROR_SETTING, "Give a stream or an event, not both.");
  else if (flow_lease_set_rows(lease, rows) && rows > 0)
    flow_pointers_lend(wrapper->pointers, lease);
  /* An address that was left over would soon be one of memory that has been given back. */
  for (guint i = 0; i < wrapper->schema->n_fields; i++)
    wrapper->pointers[i].is_set = FALSE;
  return finish(wrapper, lease, error);
}

gboolean flow_wrapper_wait(FlowWrapper *wrapper, GstClockTime timeout) {
  g_return_val_if_fail(is_usable(wrapper), FALSE);
  /* GST_CLOCK_TIME_NONE is some centuries. */
  return flow_account_wait(wrapper->account, g_get_monotonic_time() + (gint64)GST_TIME_AS_USECONDS(timeout));
}

/* Arrow */

static void free_array(gpointer array) {
  flow_arrow_array_release(array);
  g_free(array);
}

static gboolean wait_on_host(const struct ArrowDeviceArray *array, GError **error) {
  g_autofree char *name = g_strdup_printf("cuda:%" G_GINT64_FORMAT, MAX(array->device_id, 0));
  g_autoptr(FlowStream) stream = flow_api_open(name, "appsrc", error);
  return stream &&
         flow_device_lending(stream->device)->wait_for_event(stream->device, *(gpointer *)array->sync_event, error);
}

/* Checks that the array is on the lease's device, and orders the lease after its writer. */
static gboolean await_array(const struct ArrowDeviceArray *array, FlowLease *lease) {
  GError **error = &lease->work->error;
  FlowDevice *device = lease->work->stream->device;
  ArrowDeviceType type = array->device_type;
  gboolean is_on_host = type == ARROW_DEVICE_CPU || type == ARROW_DEVICE_CUDA_HOST;
  if (!is_on_host && type != ARROW_DEVICE_CUDA && type != ARROW_DEVICE_CUDA_MANAGED)
    return flow_fail(error, FLOW_ERROR_DATA,
                     "The Arrow array is on a device of type %d, which is neither the CPU nor CUDA.", type);
  if (type != ARROW_DEVICE_CUDA_MANAGED && is_on_host != device->is_host)
    return flow_fail(error, FLOW_ERROR_DATA, "The Arrow array is on %s, but the wrapper is for %s.",
                     is_on_host ? "the host" : "a GPU", device->name);
  if (type == ARROW_DEVICE_CPU || !array->sync_event)
    return TRUE;
  lease->event = *(gpointer *)array->sync_event;
  return !device->is_host || wait_on_host(array, error);
}

GstBuffer *flow_wrapper_wrap_arrow_device(FlowWrapper *wrapper, const struct ArrowSchema *schema,
                                          struct ArrowDeviceArray *array, GError **error) {
  g_return_val_if_fail(is_usable(wrapper) && schema && array, NULL);
  struct ArrowArray *moved = g_memdup2(&array->array, sizeof *moved);
  array->array.release = NULL;
  g_autoptr(FlowLease) lease = flow_lease_new(wrapper->stream, wrapper->schema, wrapper->account, free_array, moved);
  if (!moved->release)
    flow_fail(&lease->work->error, FLOW_ERROR_DATA, "The Arrow array has been released.");
  else if (await_array(array, lease))
    flow_arrow_lend(schema, moved, wrapper->converters, lease);
  return finish(wrapper, lease, error);
}

GstBuffer *flow_wrapper_wrap_arrow(FlowWrapper *wrapper, const struct ArrowSchema *schema, struct ArrowArray *array,
                                   GError **error) {
  g_return_val_if_fail(is_usable(wrapper) && schema && array, NULL);
  struct ArrowDeviceArray on_host = {*array, .device_id = -1, .device_type = ARROW_DEVICE_CPU};
  array->release = NULL;
  return flow_wrapper_wrap_arrow_device(wrapper, schema, &on_host, error);
}
