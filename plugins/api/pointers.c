#include "plugins/api/pointers.h"

#include "common/batch/reducing.h"
#include "common/formats/escape.h"
#include "common/types/error.h"

#include <string.h>

gboolean flow_pointers_set(FlowPointers *column, const FlowField *field, gconstpointer values, gssize stride,
                           gconstpointer validity, GError **error) {
  gsize size = flow_type_size(field->type);
  column->is_set = FALSE;
  if (stride <= 0 || stride > G_MAXINT32)
    return flow_fail(
        error, FLOW_ERROR_DATA,
        "The stride of column '%s' is %zd. It must be above 0 and below 2 GiB: %zu for values with no gaps.",
        field->name, stride, size);
  if ((guintptr)values % size != 0 || (gsize)stride % size != 0)
    return flow_fail(error, FLOW_ERROR_DATA,
                     "Column '%s' is %s, so its address (%p) and its stride (%zd) must be multiples of %zu bytes.",
                     field->name, flow_type_name(field->type), values, stride, size);
  column->is_set = TRUE;
  column->values = values;
  column->validity = validity;
  column->stride = (gsize)stride;
  return TRUE;
}

/* The application's strings may repeat, but a dictionary's may not. */
gboolean flow_pointers_set_strings(FlowPointers *column, const FlowField *field, const char *const *strings,
                                   FlowStream *stream, GError **error) {
  if (field->type != FLOW_TYPE_STRING)
    return flow_fail(error, FLOW_ERROR_SETTING, "Column '%s' is %s, not string.", field->name,
                     flow_type_name(field->type));
  flow_pointers_clear(column);
  guint32 count = g_strv_length((char **)strings);
  g_autoptr(FlowDictionary) dictionary = flow_dictionary_new();
  g_autofree guint32 *codes = g_new0(guint32, (gsize)count + 1);
  for (guint32 i = 0; i < count; i++) {
    if (!g_utf8_validate(strings[i], -1, NULL)) {
      g_autofree char *shown = flow_escape_quote(strings[i], strlen(strings[i]));
      return flow_fail(error, FLOW_ERROR_DATA, "String %u of column '%s', %s, is not UTF-8.", i, field->name, shown);
    }
    codes[i] = flow_dictionary_add(dictionary, strings[i], strlen(strings[i]));
  }
  /* A null has code 0, which must be safe to look up. */
  if (count == 0)
    flow_dictionary_add(dictionary, "", 0);
  if (!flow_stream_upload_table(stream, FLOW_TYPE_U32, codes, (gint64)count + 1, &column->codes.binding, error))
    return FALSE;
  column->codes.type = FLOW_TYPE_U32;
  column->dictionary = g_steal_pointer(&dictionary);
  column->n_strings = count;
  return TRUE;
}

void flow_pointers_clear(FlowPointers *column) {
  g_clear_pointer(&column->dictionary, flow_dictionary_unref);
  g_clear_pointer(&column->codes.binding.storage, flow_storage_unref);
}

/* Values */

static gsize size_of(const FlowLease *lease, guint column) {
  return flow_type_size(lease->schema->fields[column].type);
}

static gboolean are_interleaved(const FlowPointers *a, const FlowPointers *b) {
  return a->stride == b->stride &&
         MAX((guintptr)a->values, (guintptr)b->values) - MIN((guintptr)a->values, (guintptr)b->values) < a->stride;
}

/* The members of an array of structures share one storage, so that it is uploaded once. Sets that of them all. */
static void borrow_values(const FlowPointers *columns, guint first, FlowLease *lease, FlowStorage **storages) {
  const FlowPointers *column = &columns[first];
  guint end = column->stride > size_of(lease, first) ? lease->schema->n_fields : first + 1;
  guintptr low = G_MAXSIZE;
  guintptr high = 0;
  gsize widest = 1;
  for (guint i = first; i < end; i++) {
    if (!storages[i] && are_interleaved(column, &columns[i])) {
      widest = MAX(widest, size_of(lease, i));
      low = MIN(low, (guintptr)columns[i].values);
      high = MAX(high, (guintptr)columns[i].values + size_of(lease, i));
    }
  }
  /* A copy starts at an aligned address, and must keep its widest member aligned. */
  low -= low % widest;
  gsize size = 0;
  if (!g_size_checked_mul(&size, (gsize)lease->rows - 1, column->stride) ||
      !g_size_checked_add(&size, size, high - low))
    size = G_MAXSIZE;
  FlowStorage *storage = flow_lease_borrow(lease, first, (gconstpointer)low, size);
  for (guint i = first; i < end; i++)
    if (!storages[i] && are_interleaved(column, &columns[i]))
      storages[i] = storage;
}

static FlowRef read_values(const FlowPointers *column, FlowType type, FlowStorage *storage, FlowLease *lease) {
  FlowWorkspace *work = lease->work;
  FlowBinding binding = {storage, column->values - storage->data, (gint64)column->stride, .length = lease->rows};
  if (type != FLOW_TYPE_BOOL)
    return flow_work_column(work, &(FlowArray){type, binding});
  FlowRef byte = flow_work_column(work, &(FlowArray){FLOW_TYPE_U8, binding});
  return flow_build_with(work->builder, FLOW_OP_NOT_EQUAL, flow_build_cast(work->builder, FLOW_TYPE_I64, byte), 0);
}

/* Strings */

/* Checks the application's codes, and puts the dictionary's in their place. */
static void translate_codes(const FlowPointers *column, guint index, FlowLease *lease) {
  FlowWorkspace *work = lease->work;
  FlowBuilder *builder = work->builder;
  const char *name = lease->schema->fields[index].name;
  if (!column->dictionary) {
    flow_fail(&work->error, FLOW_ERROR_SETTING, "Column '%s' has no strings. Call flow_wrapper_set_strings().", name);
    return;
  }
  FlowRef *code = &lease->roots[FLOW_ROOT_VALUE(index)];
  FlowRef after = flow_build_with(builder, FLOW_OP_ADD, flow_build_cast(builder, FLOW_TYPE_U64, *code), 1);
  FlowRef needed = flow_build_if(builder, lease->roots[FLOW_ROOT_VALID(index)], after, flow_build_u64(builder, 0));
  guint64 most = *flow_work_maxima(work, lease->rows, &needed, 1);
  if (most > column->n_strings && !work->error)
    flow_fail(&work->error, FLOW_ERROR_DATA, "Column '%s' has the code %" G_GUINT64_FORMAT ", but only %u strings.",
              name, most - 1, column->n_strings);
  *code = flow_work_gather(work, &column->codes, *code);
  lease->dictionaries[index] = column->dictionary;
}

void flow_pointers_lend(const FlowPointers *columns, FlowLease *lease) {
  FlowWorkspace *work = lease->work;
  const FlowSchema *schema = lease->schema;
  for (guint i = 0; i < schema->n_fields && !work->error; i++)
    if (!columns[i].is_set || !columns[i].values)
      flow_fail(&work->error, FLOW_ERROR_SETTING,
                "Column '%s' has no values. Call flow_wrapper_set_column() for each buffer.", schema->fields[i].name);
  FlowStorage **storages = flow_work_allocate(work, schema->n_fields * sizeof(FlowStorage *));
  for (guint i = 0; i < schema->n_fields && !work->error; i++) {
    FlowType type = schema->fields[i].type;
    if (!storages[i])
      borrow_values(columns, i, lease, storages);
    if (!storages[i])
      return;
    lease->roots[FLOW_ROOT_VALUE(i)] = read_values(&columns[i], type, storages[i], lease);
    lease->roots[FLOW_ROOT_VALID(i)] = flow_lease_bits(lease, i, columns[i].validity, 0);
    if (type == FLOW_TYPE_STRING && !work->error)
      translate_codes(&columns[i], i, lease);
  }
}
