#include "tests/benchmarks/lender.h"

#include <gst/app/app.h>
#include <gst/dataflow/dataflow.h>

#include "common/batch/lending.h"
#include "common/types/error.h"
#include "kernels/cpu/cpu.h"
#include "tests/benchmarks/columns.h"

struct Lender {
  FlowDevice *device; /* where the work is done */
  FlowBatch *whole;
  gint64 batch_rows;
  GPtrArray *pinned; /* a copy of each column, or none */
  FlowWrapper *wrapper;
};

static const guint8 *find_values(const Lender *lender, guint index) {
  FlowColumn column = {0};
  flow_batch_get_column(lender->whole, index, &column);
  return index < lender->pinned->len ? lender->pinned->pdata[index] : column.values->data;
}

static gboolean pin_columns(Lender *lender, GError **error) {
  for (guint i = 0; i < lender->whole->schema->n_fields; i++) {
    gsize size = (gsize)lender->whole->view.rows * flow_type_size(lender->whole->schema->fields[i].type);
    gpointer copy = flow_device_lending(lender->device)->pin(lender->device, size);
    if (!copy)
      return flow_fail(error, FLOW_ERROR_MEMORY, "The input cannot be pinned.");
    g_ptr_array_add(lender->pinned, memcpy(copy, find_values(lender, i), size));
  }
  return TRUE;
}

Lender *lender_new(char *const *inputs, const char *memory, gint64 batch_rows, FlowStream *stream, GError **error) {
  if (!inputs || !g_strv_contains((const char *const[]){"device", "pinned", "plain", NULL}, memory)) {
    flow_fail(error, FLOW_ERROR_SETTING, "--lend must be device, pinned or plain, and needs --input.");
    return NULL;
  }
  g_autoptr(FlowStream) host = flow_stream_new(flow_cpu_device(), "flow-benchmark", NULL);
  g_autoptr(GPtrArray) batches = columns_read(inputs, G_MAXINT64, g_str_equal(memory, "device") ? stream : host, error);
  if (!batches)
    return NULL;
  g_autoptr(Lender) lender = g_new(Lender, 1);
  *lender = (Lender){stream->device, flow_batch_ref(batches->pdata[0]), batch_rows, .pinned = g_ptr_array_new()};
  if (g_str_equal(memory, "pinned") && !stream->device->is_host && !pin_columns(lender, error))
    return NULL;
  g_autofree char *schema = flow_schema_to_string(lender->whole->schema);
  lender->wrapper = flow_wrapper_new(schema, lender->whole->device->name, error);
  return lender->wrapper ? g_steal_pointer(&lender) : NULL;
}

void lender_free(Lender *lender) {
  if (lender->wrapper)
    flow_wrapper_wait(lender->wrapper, GST_CLOCK_TIME_NONE);
  g_clear_object(&lender->wrapper);
  for (guint i = 0; i < lender->pinned->len; i++)
    flow_device_lending(lender->device)->unpin(lender->device, lender->pinned->pdata[i]);
  g_ptr_array_unref(lender->pinned);
  flow_batch_unref(lender->whole);
  g_free(lender);
}

char *lender_describe(const Lender *lender, const char *description) {
  return g_strdup_printf("appsrc name=lender max-bytes=0 ! flowmap device=%s ! %s", lender->device->name, description);
}

static GstBuffer *wrap_rows(Lender *lender, gint64 first, gint64 rows, GError **error) {
  const FlowSchema *schema = lender->whole->schema;
  for (guint i = 0; i < schema->n_fields; i++) {
    gssize size = (gssize)flow_type_size(schema->fields[i].type);
    const guint8 *values = find_values(lender, i) + first * size;
    if (!flow_wrapper_set_column(lender->wrapper, schema->fields[i].name, values, size, NULL, error))
      return NULL;
  }
  return flow_wrapper_wrap(lender->wrapper, rows, NULL, NULL, NULL, NULL, error);
}

gboolean lender_push(Lender *lender, GstElement *pipeline, GError **error) {
  g_autoptr(GstElement) source = gst_bin_get_by_name(GST_BIN(pipeline), "lender");
  gst_app_src_set_caps(GST_APP_SRC(source), flow_wrapper_get_caps(lender->wrapper));
  for (gint64 first = 0, rows = lender->whole->view.rows; first < rows; first += lender->batch_rows) {
    GstBuffer *buffer = wrap_rows(lender, first, MIN(lender->batch_rows, rows - first), error);
    if (!buffer)
      return FALSE;
    gst_app_src_push_buffer(GST_APP_SRC(source), buffer);
  }
  gst_app_src_end_of_stream(GST_APP_SRC(source));
  return TRUE;
}
