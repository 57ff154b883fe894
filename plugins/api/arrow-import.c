#include "plugins/api/arrow-import.h"

#include "common/formats/escape.h"
#include "common/types/error.h"
#include "kernels/cpu/memory.h"
#include "plugins/api/mirror.h"

#include <string.h>

/* Schemas */

static gboolean check_schema(const struct ArrowSchema *arrow, GError **error) {
  if (!arrow->release)
    return flow_fail(error, FLOW_ERROR_DATA, "The Arrow schema has been released.");
  if (g_strcmp0(arrow->format, "+s") != 0)
    return flow_fail(error, FLOW_ERROR_DATA,
                     "The Arrow schema has the format '%s'. It must be that of a record batch, a struct of columns.",
                     arrow->format ? arrow->format : "");
  gboolean is_whole = arrow->n_children >= 0 && (arrow->children || arrow->n_children == 0);
  for (gint64 i = 0; is_whole && i < arrow->n_children; i++) {
    const struct ArrowSchema *column = arrow->children[i];
    is_whole = column && column->format && (!column->dictionary || column->dictionary->format);
  }
  return is_whole || flow_fail(error, FLOW_ERROR_DATA, "The Arrow schema is damaged.");
}

static char *explain_unread(const struct ArrowSchema *column) {
  const char *format = (column->dictionary ? column->dictionary : column)->format;
  g_autofree char *shown = flow_escape_quote(format, strlen(format));
  return g_strdup_printf("has an Arrow type, of the format %s, which is not supported.", shown);
}

FlowSchema *flow_arrow_read_schema(const struct ArrowSchema *arrow, GError **error) {
  if (!check_schema(arrow, error))
    return NULL;
  g_auto(GStrv) names = flow_arrow_name_columns(arrow);
  g_autoptr(FlowSchema) schema = flow_schema_new();
  for (guint i = 0; names[i]; i++) {
    FlowArrowField field;
    g_autofree char *reason =
        flow_arrow_field_read(arrow->children[i], &field) ? NULL : explain_unread(arrow->children[i]);
    if (reason)
      flow_schema_add_unread(schema, names[i], reason);
    else
      flow_schema_append(schema, names[i], field.type);
  }
  return g_steal_pointer(&schema);
}

static gboolean check_same_columns(const struct ArrowSchema *arrow, const FlowSchema *expected, GError **error) {
  g_autoptr(FlowSchema) schema = flow_arrow_read_schema(arrow, error);
  if (!schema || flow_schema_equal(schema, expected))
    return schema != NULL;
  g_autofree char *found = flow_schema_to_string(schema);
  g_autofree char *promised = flow_schema_to_string(expected);
  return flow_fail(error, FLOW_ERROR_DATA, "The Arrow batch has the columns (%s)%s, but the wrapper is for (%s)%s.",
                   found, schema->n_unread ? " and some that are not supported" : "", promised,
                   expected->n_unread ? " and some that are not supported" : "");
}

/* The shape of arrays. What is in their buffers is the producer's word, since the interface gives no sizes. */

static gboolean has_shape(const struct ArrowArray *array, FlowArrowLayout layout, gint64 least_rows) {
  if (!array || array->offset < 0 || array->length < least_rows || array->length > G_MAXINT64 / 64 - array->offset)
    return FALSE;
  if (layout == FLOW_ARROW_NULLS)
    return array->n_buffers == 0;
  gboolean has_buffers = layout == FLOW_ARROW_BYTE_VIEWS ? array->n_buffers >= 3
                                                         : array->n_buffers == (layout == FLOW_ARROW_BYTES ? 3 : 2);
  return has_buffers && array->buffers && (array->buffers[1] || array->length == 0) &&
         (array->buffers[0] || array->null_count <= 0);
}

static gboolean fits_field(const struct ArrowArray *array, const FlowArrowField *field, gint64 least_rows) {
  if (!field->has_dictionary)
    return has_shape(array, field->layout, least_rows) && !array->dictionary;
  return has_shape(array, FLOW_ARROW_NUMBERS, least_rows) && has_shape(array->dictionary, field->layout, 0);
}

static gboolean check_batch(const struct ArrowSchema *arrow, const struct ArrowArray *array, GError **error) {
  if (array->n_children != arrow->n_children || (array->n_children > 0 && !array->children) || array->n_buffers != 1 ||
      !array->buffers || array->offset < 0 || array->offset > G_MAXINT64 / 2)
    return flow_fail(error, FLOW_ERROR_DATA, "The Arrow array is not a record batch of its schema.");
  return !array->buffers[0] || array->null_count == 0 ||
         flow_fail(error, FLOW_ERROR_DATA, "The Arrow array is a struct whose rows may be null, not a record batch.");
}

/* Columns. Each array has been cut to the batch's rows. */

static gboolean can_stay(const FlowArrowField *field, const struct ArrowArray *array) {
  return flow_arrow_field_is_plain(field) ? (guintptr)array->buffers[1] % field->size == 0
                                          : field->layout == FLOW_ARROW_BITS && !field->has_dictionary;
}

static FlowTerm lend_column(const FlowArrowField *field, const struct ArrowArray *array, guint index,
                            FlowLease *lease) {
  FlowRef valid = flow_lease_bits(lease, index, array->null_count ? array->buffers[0] : NULL, array->offset);
  if (field->layout == FLOW_ARROW_BITS)
    return (FlowTerm){flow_lease_bits(lease, index, array->buffers[1], array->offset), valid};
  FlowStorage *values =
      flow_lease_borrow(lease, index, flow_arrow_address(array, 0, field->size), (gsize)lease->rows * field->size);
  FlowArray stored = {field->type, {values, .stride = (gint64)field->size, .length = lease->rows}};
  return (FlowTerm){flow_work_column(lease->work, &stored), valid};
}

static FlowStorage *allocate(G_GNUC_UNUSED gpointer unused, gsize size, GError **error) {
  return flow_cpu_memory_new(1, size, error);
}

/* A new reference to host storage, on the workspace's device. */
static FlowStorage *place(FlowWorkspace *work, FlowStorage *storage) {
  if (!storage || work->error)
    return NULL;
  return work->stream->device->is_host
             ? flow_storage_ref(storage)
             : flow_stream_backend(work->stream)->upload(work->stream, storage->data, storage->size, &work->error);
}

static FlowTerm convert_column(const FlowArrowField *field, struct ArrowArray *on_host, FlowArrowColumn *converter,
                               guint index, FlowLease *lease) {
  static const FlowHost host = {.allocate = allocate};
  FlowWorkspace *work = lease->work;
  FlowArrowPiece piece = {&(FlowArrowChunk){lease->rows, .n_columns = 1, .columns = on_host}, 0, lease->rows};
  flow_arrow_column_make(converter, field, &(FlowArrowRows){&piece, 1, lease->rows, &host}, FALSE);
  work->error = g_steal_pointer(&converter->error);
  if (converter->faults && !work->error) {
    const FlowArrowFault *fault = &converter->first_fault;
    g_autofree char *what = flow_arrow_explain_cell(field, fault->array, fault->row, fault->state);
    flow_fail(&work->error, FLOW_ERROR_DATA, "The Arrow batch, at row %" G_GINT64_FORMAT ", column '%s': %s.",
              fault->place + 1, lease->schema->fields[index].name, what);
  }
  g_autoptr(FlowStorage) values = place(work, converter->made.values);
  g_autoptr(FlowStorage) validity = place(work, converter->made.validity);
  flow_arrow_column_release(converter);
  lease->dictionaries[index] = converter->made.dictionary;
  FlowArray stored = {field->type, {values, .stride = (gint64)flow_type_size(field->type), .length = lease->rows}};
  return (FlowTerm){flow_work_column(work, &stored),
                    validity ? flow_work_bit(work, validity, 0, lease->rows) : flow_build_bool(work->builder, TRUE)};
}

static void read_column(const FlowArrowField *field, struct ArrowArray array, FlowArrowColumn *converter, guint index,
                        FlowLease *lease) {
  gboolean stays = can_stay(field, &array);
  g_autoptr(FlowMirror) mirror =
      stays || lease->work->stream->device->is_host ? NULL : flow_mirror_new(lease, index, field, &array);
  if (lease->work->error)
    return;
  FlowTerm term = stays ? lend_column(field, &array, index, lease)
                        : convert_column(field, mirror ? &mirror->array : &array, converter, index, lease);
  lease->roots[FLOW_ROOT_VALUE(index)] = term.value;
  lease->roots[FLOW_ROOT_VALID(index)] = term.valid;
}

void flow_arrow_lend(const struct ArrowSchema *arrow, const struct ArrowArray *array, FlowArrowColumn *converters,
                     FlowLease *lease) {
  GError **error = &lease->work->error;
  if (!check_same_columns(arrow, lease->schema, error) || !check_batch(arrow, array, error) ||
      !flow_lease_set_rows(lease, array->length) || lease->rows == 0)
    return;
  guint index = 0;
  for (gint64 child = 0; child < arrow->n_children && !*error; child++) {
    FlowArrowField field;
    if (!flow_arrow_field_read(arrow->children[child], &field))
      continue;
    if (!fits_field(array->children[child], &field, array->offset + lease->rows)) {
      flow_fail(error, FLOW_ERROR_DATA,
                "Column '%s' of the Arrow batch does not have the buffers or rows that it should.",
                lease->schema->fields[index].name);
      return;
    }
    struct ArrowArray rows = *array->children[child];
    rows.offset += array->offset;
    rows.length = lease->rows;
    read_column(&field, rows, &converters[index], index, lease);
    index++;
  }
}
