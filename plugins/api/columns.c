/* FlowColumns: the way out. */
#include <gst/dataflow/dataflow.h>

#include "common/batch/lending.h"
#include "common/batch/store.h"
#include "common/types/error.h"
#include "kernels/cpu/cpu.h"
#include "plugins/api/arguments.h"
#include "plugins/api/arrow-export.h"
#include "plugins/base/caps.h"
#include "plugins/base/memory.h"

#define OWNER "appsink"

struct _FlowColumns {
  GObject parent;
  FlowSchema *schema;
  const char **names;
  FlowStream *stream;
  gpointer queue;   /* the application's, once it may be reading */
  FlowBatch *batch; /* NULL if there are no rows */
  FlowColumn *at;
};

G_DEFINE_FINAL_TYPE(FlowColumns, flow_columns, G_TYPE_OBJECT)

/* Our stream counts as the reader of the storage, so it stands in for the application's. */
static void finalize(GObject *object) {
  FlowColumns *self = FLOW_COLUMNS(object);
  /* If this fails the GPU has, which its next user reports. */
  if (self->queue)
    flow_device_lending(self->stream->device)->follow(self->stream, self->queue, NULL);
  g_clear_pointer(&self->batch, flow_batch_unref);
  g_clear_pointer(&self->stream, flow_stream_free);
  g_clear_pointer(&self->schema, flow_schema_unref);
  g_free(self->names);
  g_free(self->at);
  G_OBJECT_CLASS(flow_columns_parent_class)->finalize(object);
}

static void flow_columns_class_init(FlowColumnsClass *klass) {
  G_OBJECT_CLASS(klass)->finalize = finalize;
}

static void flow_columns_init(G_GNUC_UNUSED FlowColumns *self) {}

/* A binding may call g_object_new(), which gives one that can do nothing. */
static gboolean is_usable(FlowColumns *columns) {
  return FLOW_IS_COLUMNS(columns) && columns->stream;
}

/* Making them */

static FlowBatch *store_on(FlowBatch *batch, FlowStream *stream, GError **error) {
  g_autoptr(FlowBatch) downloaded = NULL;
  if (batch->device != stream->device && !batch->device->is_host) {
    g_autoptr(FlowStream) there = flow_stream_new(batch->device, OWNER, error);
    downloaded = there ? flow_batch_download(batch, there, flow_cpu_device(), error) : NULL;
    batch = downloaded;
  }
  g_autoptr(FlowBatch) moved = batch ? flow_batch_upload(batch, stream, error) : NULL;
  return moved ? flow_batch_store_dense(moved, stream, error) : NULL;
}

static gboolean has_nulls(const FlowColumn *column, gint64 rows) {
  const guint8 *bytes = column->validity->data + column->validity_offset / 8;
  guint8 all = rows % 8 ? (guint8)(bytes[rows / 8] | 0xFF << rows % 8) : 0xFF;
  for (gint64 i = 0; i < rows / 8; i++)
    all &= bytes[i];
  return all != 0xFF;
}

static gboolean open_column(FlowColumns *self, guint index, GError **error) {
  FlowColumn *column = &self->at[index];
  flow_batch_get_column(self->batch, index, column);
  if (self->stream->device->is_host) {
    if (column->validity && !has_nulls(column, self->batch->view.rows))
      column->validity = NULL;
    return TRUE;
  }
  const FlowLendingMethods *lending = flow_device_lending(self->stream->device);
  return lending->acquire(self->stream, column->values, error) &&
         (!column->validity || lending->acquire(self->stream, column->validity, error));
}

static gboolean open_batch(FlowColumns *self, FlowBatch *batch, gpointer queue, GError **error) {
  self->batch = store_on(batch, self->stream, error);
  if (!self->batch)
    return FALSE;
  if (self->batch->view.rows == 0) {
    g_clear_pointer(&self->batch, flow_batch_unref);
    return TRUE;
  }
  for (guint i = 0; i < self->schema->n_fields; i++)
    if (!open_column(self, i, error))
      return FALSE;
  if (self->stream->device->is_host)
    return TRUE;
  self->queue = queue ? queue : FLOW_DEFAULT_QUEUE;
  return flow_device_lending(self->stream->device)->lead(self->stream, self->queue, error);
}

static FlowSchema *find_schema(GstSample *sample, const FlowBatch *batch, GError **error) {
  if (batch)
    return flow_schema_ref(batch->schema);
  GstBuffer *buffer = gst_sample_get_buffer(sample);
  if (buffer && gst_buffer_n_memory(buffer) == 0 && gst_sample_get_caps(sample))
    return flow_caps_to_schema(gst_sample_get_caps(sample), error);
  flow_fail(error, FLOW_ERROR_DATA,
            "The sample does not hold rows of a table. Take away any encoder before the appsink, or add a decoder or "
            "flowfrommedia.");
  return NULL;
}

static gboolean open_sample(FlowColumns *self, GstSample *sample, const char *device, gpointer queue, GError **error) {
  GstBuffer *buffer = gst_sample_get_buffer(sample);
  FlowBatch *batch = buffer ? flow_buffer_get_batch(buffer) : NULL;
  self->schema = find_schema(sample, batch, error);
  self->stream = self->schema ? flow_api_open(device, OWNER, error) : NULL;
  if (!self->stream)
    return FALSE;
  self->at = g_new0(FlowColumn, self->schema->n_fields);
  self->names = g_new0(const char *, self->schema->n_fields + 1);
  for (guint i = 0; i < self->schema->n_fields; i++)
    self->names[i] = self->schema->fields[i].name;
  if (!batch)
    return TRUE;
  FlowPhase outer = flow_phase_set(flow_buffer_get_phase(buffer));
  gboolean is_open = open_batch(self, batch, queue, error);
  flow_phase_set(outer);
  return is_open;
}

FlowColumns *flow_columns_new(GstSample *sample, const char *device, gpointer stream, GError **error) {
  g_return_val_if_fail(GST_IS_SAMPLE(sample) && device, NULL);
  g_autoptr(GError) failure = NULL;
  g_autoptr(FlowColumns) self = g_object_new(FLOW_TYPE_COLUMNS, NULL);
  open_sample(self, sample, device, stream, &failure);
  return flow_api_report(failure, error) ? g_steal_pointer(&self) : NULL;
}

/* Reading them */

gint64 flow_columns_get_rows(FlowColumns *columns) {
  g_return_val_if_fail(is_usable(columns), 0);
  return columns->batch ? columns->batch->view.rows : 0;
}

const char *const *flow_columns_get_names(FlowColumns *columns) {
  g_return_val_if_fail(is_usable(columns), NULL);
  return columns->names;
}

const char *flow_columns_get_type_name(FlowColumns *columns, const char *name) {
  g_return_val_if_fail(is_usable(columns) && name, NULL);
  gint index = flow_schema_find(columns->schema, name);
  return index < 0 ? NULL : flow_type_name(columns->schema->fields[index].type);
}

static const FlowColumn *find_checked(FlowColumns *self, const char *name, const char *type, gboolean takes_nulls,
                                      GError **error) {
  gint index = flow_api_find(self->schema, name, error);
  if (index < 0)
    return NULL;
  const char *actual = flow_type_name(self->schema->fields[index].type);
  if (g_ascii_strcasecmp(type, actual) != 0)
    flow_fail(error, FLOW_ERROR_SETTING, "Column '%s' is %s, not %s. A flowmap can cast it.", name, actual, type);
  else if (self->at[index].validity && !takes_nulls)
    flow_fail(error, FLOW_ERROR_DATA, "Column '%s' %s nulls. Ask for its validity, or replace them with coalesce().",
              name, self->stream->device->is_host ? "has" : "may have");
  else
    return &self->at[index];
  return NULL;
}

gboolean flow_columns_get(FlowColumns *columns, const char *name, const char *type, gconstpointer *values,
                          gconstpointer *validity, GError **error) {
  g_return_val_if_fail(is_usable(columns) && name && type && values, FALSE);
  g_autoptr(GError) failure = NULL;
  const FlowColumn *column = find_checked(columns, name, type, validity != NULL, &failure);
  *values = column && column->values ? column->values->data + column->offset : NULL;
  if (validity)
    *validity = column && column->validity ? column->validity->data + column->validity_offset / 8 : NULL;
  return flow_api_report(failure, error);
}

const char *flow_columns_get_string(FlowColumns *columns, const char *name, guint32 code, gsize *length) {
  g_return_val_if_fail(is_usable(columns) && name, NULL);
  gint index = flow_schema_find(columns->schema, name);
  const FlowDictionary *dictionary = index < 0 ? NULL : columns->at[index].dictionary;
  if (length)
    *length = 0;
  return dictionary && code < flow_dictionary_size(dictionary) ? flow_dictionary_get(dictionary, code, length) : NULL;
}

gboolean flow_columns_export_arrow_device(FlowColumns *columns, struct ArrowSchema *schema,
                                          struct ArrowDeviceArray *array, GError **error) {
  g_return_val_if_fail(is_usable(columns) && schema && array, FALSE);
  g_autoptr(GError) failure = NULL;
  schema->release = NULL;
  array->array.release = NULL;
  flow_arrow_export(columns->schema, columns->at, flow_columns_get_rows(columns), columns->stream, schema, array,
                    &failure);
  return flow_api_report(failure, error);
}

gboolean flow_columns_export_arrow(FlowColumns *columns, struct ArrowSchema *schema, struct ArrowArray *array,
                                   GError **error) {
  g_return_val_if_fail(is_usable(columns) && schema && array, FALSE);
  g_autoptr(GError) failure = NULL;
  struct ArrowDeviceArray exported = {0};
  schema->release = NULL;
  if (columns->stream->device->is_host)
    flow_columns_export_arrow_device(columns, schema, &exported, &failure);
  else
    flow_fail(&failure, FLOW_ERROR_SETTING, "The columns are on %s. Use flow_columns_export_arrow_device().",
              columns->stream->device->name);
  *array = exported.array;
  return flow_api_report(failure, error);
}
