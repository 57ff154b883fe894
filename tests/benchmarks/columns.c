#include "tests/benchmarks/columns.h"

#include <errno.h>
#include <stdio.h>

#include "common/batch/store.h"
#include "common/types/error.h"
#include "kernels/cpu/cpu.h"

/* Adds the column to `schema` and its bytes to `files`. */
static gboolean open_column(const char *input, FlowSchema *schema, GPtrArray *files, gint64 *rows, GError **error) {
  g_auto(GStrv) parts = g_strsplit(input, ":", 3);
  FlowType type = FLOW_TYPE_STRING;
  if (g_strv_length(parts) != 3 || !flow_type_from_name(parts[1], &type) || type == FLOW_TYPE_STRING)
    return flow_fail(error, FLOW_ERROR_SETTING, "'%s' is not NAME:TYPE:FILE with a numeric type.", input);
  GMappedFile *file = g_mapped_file_new(parts[2], FALSE, error);
  if (!file)
    return FALSE;
  g_ptr_array_add(files, file);
  flow_schema_append(schema, parts[0], type);
  gint64 length = (gint64)(g_mapped_file_get_length(file) / flow_type_size(type));
  if (length == 0 || (*rows > 0 && length != *rows))
    return flow_fail(error, FLOW_ERROR_DATA, "%s is empty, or not as long as the other columns.", parts[2]);
  *rows = length;
  return TRUE;
}

static FlowBatch *upload_rows(FlowSchema *schema, GPtrArray *files, gint64 first, gint64 rows, FlowStream *stream,
                              GError **error) {
  g_autoptr(GPtrArray) uploaded = g_ptr_array_new_with_free_func((GDestroyNotify)flow_storage_unref);
  g_autofree FlowColumn *columns = g_new0(FlowColumn, schema->n_fields);
  for (guint index = 0; index < schema->n_fields; index++) {
    gsize size = flow_type_size(schema->fields[index].type);
    const char *values = g_mapped_file_get_contents(files->pdata[index]) + first * size;
    columns[index].values = flow_stream_backend(stream)->upload(stream, values, rows * size, error);
    if (!columns[index].values)
      return NULL;
    g_ptr_array_add(uploaded, columns[index].values);
  }
  return flow_batch_new_stored(schema, stream->device, columns, rows, first);
}

GPtrArray *columns_read(char *const *inputs, gint64 batch_rows, FlowStream *stream, GError **error) {
  g_autoptr(FlowSchema) schema = flow_schema_new();
  g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func((GDestroyNotify)g_mapped_file_unref);
  gint64 rows = 0;
  for (; *inputs; inputs++)
    if (!open_column(*inputs, schema, files, &rows, error))
      return NULL;

  g_autoptr(GPtrArray) batches = g_ptr_array_new_with_free_func((GDestroyNotify)flow_batch_unref);
  for (gint64 first = 0; first < rows; first += batch_rows) {
    FlowBatch *batch = upload_rows(schema, files, first, MIN(batch_rows, rows - first), stream, error);
    if (!batch)
      return NULL;
    g_ptr_array_add(batches, batch);
  }
  return flow_stream_backend(stream)->wait(stream, error) ? g_steal_pointer(&batches) : NULL;
}

static gboolean write_values(const FlowColumn *column, gsize size, gint64 rows, FILE *file) {
  if (column->stride == (gint64)size)
    return fwrite(flow_column_address(column, 0), size, rows, file) == (gsize)rows;
  for (gint64 row = 0; row < rows; row++)
    if (fwrite(flow_column_address(column, row), size, 1, file) != 1)
      return FALSE;
  return TRUE;
}

static gboolean write_column(const FlowBatch *batch, guint index, const char *folder, const char *mode,
                             GError **error) {
  g_autofree char *path = g_strdup_printf("%s/%u", folder, index);
  FILE *file = fopen(path, mode);
  if (!file)
    return flow_fail(error, FLOW_ERROR_WRITE, "Cannot open %s: %s.", path, g_strerror(errno));
  FlowColumn column;
  gboolean written = flow_batch_get_column(batch, index, &column) &&
                     write_values(&column, flow_type_size(batch->schema->fields[index].type), batch->view.rows, file);
  return (fclose(file) == 0 && written) || flow_fail(error, FLOW_ERROR_WRITE, "Cannot write %s.", path);
}

gboolean columns_write(GPtrArray *batches, const char *folder, FlowStream *stream, GError **error) {
  if (batches->len == 0)
    return flow_fail(error, FLOW_ERROR_DATA, "The pipeline gave no rows.");
  for (guint number = 0; number < batches->len; number++) {
    g_autoptr(FlowBatch) batch = flow_batch_download(batches->pdata[number], stream, flow_cpu_device(), error);
    if (!batch)
      return FALSE;
    for (guint index = 0; index < batch->schema->n_fields; index++)
      if (!write_column(batch, index, folder, number == 0 ? "wb" : "ab", error))
        return FALSE;
  }
  g_autofree char *schema = flow_schema_to_string(((FlowBatch *)batches->pdata[0])->schema);
  g_print("columns: %s\n", schema);
  return TRUE;
}
