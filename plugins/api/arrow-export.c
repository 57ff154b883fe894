#include "plugins/api/arrow-export.h"

#include "common/batch/lending.h"
#include "common/batch/workspace.h"
#include "common/formats/arrow/chunk.h"
#include "common/types/error.h"

#include <string.h>

/* Schemas. A consumer may move a child out and keep it, so each node owns its parts. */

static const char *const formats[FLOW_N_TYPES] = {
    [FLOW_TYPE_BOOL] = "b",   [FLOW_TYPE_I8] = "c",  [FLOW_TYPE_I16] = "s", [FLOW_TYPE_I32] = "i",
    [FLOW_TYPE_I64] = "l",    [FLOW_TYPE_U8] = "C",  [FLOW_TYPE_U16] = "S", [FLOW_TYPE_U32] = "I",
    [FLOW_TYPE_U64] = "L",    [FLOW_TYPE_F32] = "f", [FLOW_TYPE_F64] = "g", [FLOW_TYPE_TIMESTAMP] = "tsn:UTC",
    [FLOW_TYPE_STRING] = "i",
};

static void free_schema(struct ArrowSchema *schema) {
  if (schema && schema->release)
    schema->release(schema);
  g_free(schema);
}

static void release_schema(struct ArrowSchema *schema) {
  for (gint64 i = 0; i < schema->n_children; i++)
    free_schema(schema->children[i]);
  free_schema(schema->dictionary);
  g_free(schema->children);
  g_free((char *)schema->name);
  schema->release = NULL;
}

static struct ArrowSchema *new_schema(const char *format, const char *name) {
  struct ArrowSchema *schema = g_new(struct ArrowSchema, 1);
  *schema = (struct ArrowSchema){format, g_strdup(name), .flags = ARROW_FLAG_NULLABLE, .release = release_schema};
  return schema;
}

static void export_schema(const FlowSchema *schema, struct ArrowSchema *arrow) {
  *arrow = (struct ArrowSchema){"+s", g_strdup(""), .n_children = schema->n_fields,
                                .children = g_new(struct ArrowSchema *, schema->n_fields), .release = release_schema};
  for (guint i = 0; i < schema->n_fields; i++) {
    const FlowField *field = &schema->fields[i];
    arrow->children[i] = new_schema(formats[field->type], field->name);
    arrow->children[i]->dictionary = field->type == FLOW_TYPE_STRING ? new_schema("U", "") : NULL;
  }
}

/* Arrays */

enum { VALIDITY, VALUES, TEXT, MOST_BUFFERS };

typedef struct {
  const void *buffers[MOST_BUFFERS];
  FlowStorage *storages[MOST_BUFFERS];
  FlowDevice *device; /* of the event */
  gpointer event;
} Holding;

static void free_array(struct ArrowArray *array) {
  flow_arrow_array_release(array);
  g_free(array);
}

static void release_array(struct ArrowArray *array) {
  g_autofree Holding *holding = array->private_data;
  for (gint64 i = 0; i < array->n_children; i++)
    free_array(array->children[i]);
  free_array(array->dictionary);
  g_free(array->children);
  for (guint i = 0; i < MOST_BUFFERS; i++)
    g_clear_pointer(&holding->storages[i], flow_storage_unref);
  if (holding->event)
    flow_device_lending(holding->device)->free_event(holding->device, holding->event);
  array->release = NULL;
}

static struct ArrowArray *new_array(gint64 rows, gint64 n_buffers) {
  Holding *holding = g_new0(Holding, 1);
  struct ArrowArray *array = g_new(struct ArrowArray, 1);
  *array = (struct ArrowArray){rows, .n_buffers = n_buffers, .buffers = holding->buffers, .release = release_array,
                               .private_data = holding};
  return array;
}

/* Takes the storage. Returns whether there is any. */
static gboolean set_buffer(struct ArrowArray *array, guint index, FlowStorage *storage, gint64 offset) {
  Holding *holding = array->private_data;
  holding->storages[index] = storage;
  holding->buffers[index] = storage ? storage->data + offset : NULL;
  return storage != NULL;
}

static FlowStorage *pack_bits(const FlowColumn *column, gint64 rows, FlowStream *stream, GError **error) {
  g_autoptr(FlowWorkspace) work = flow_workspace_new(stream);
  FlowArray bools = {FLOW_TYPE_BOOL, {column->values, column->offset, column->stride, .length = rows}};
  const FlowRef roots[] = {flow_build_bool(work->builder, TRUE), flow_work_column(work, &bools)};
  g_auto(FlowView) view = {0};
  flow_work_view(work, rows, roots, G_N_ELEMENTS(roots), &view);
  FlowOutput bits = {.as_bitmap = TRUE};
  return flow_stream_backend(stream)->evaluate(stream, &view, &(FlowEvaluation){.outputs = &bits}, error) ? bits.storage
                                                                                                          : NULL;
}

/* `dictionary` may be NULL. */
static gboolean export_strings(const FlowDictionary *dictionary, FlowStream *stream, struct ArrowArray *codes,
                               GError **error) {
  guint32 count = dictionary ? flow_dictionary_size(dictionary) : 0;
  if (count > G_MAXINT32)
    return flow_fail(error, FLOW_ERROR_MEMORY, "A column has too many strings for indices of 32 bits.");
  g_autofree gint64 *offsets = g_new0(gint64, (gsize)count + 1);
  g_autoptr(GString) text = g_string_new(NULL);
  for (guint32 code = 0; code < count; code++) {
    gsize length = 0;
    const char *string = flow_dictionary_get(dictionary, code, &length);
    offsets[code + 1] = (gint64)g_string_append_len(text, string, (gssize)length)->len;
  }
  const FlowDeviceClass *backend = flow_stream_backend(stream);
  codes->dictionary = new_array(count, MOST_BUFFERS);
  return set_buffer(codes->dictionary, VALUES, backend->upload(stream, offsets, (count + 1) * sizeof *offsets, error),
                    0) &&
         set_buffer(codes->dictionary, TEXT, backend->upload(stream, text->str, text->len + 1, error), 0);
}

static gboolean export_column(const FlowColumn *column, FlowType type, FlowStream *stream, struct ArrowArray *array,
                              GError **error) {
  if (type == FLOW_TYPE_STRING && !export_strings(column->dictionary, stream, array, error))
    return FALSE;
  if (array->length == 0)
    return TRUE;
  if (column->validity) {
    set_buffer(array, VALIDITY, flow_storage_ref(column->validity), column->validity_offset / 8);
    array->null_count = -1;
  }
  return type == FLOW_TYPE_BOOL ? set_buffer(array, VALUES, pack_bits(column, array->length, stream, error), 0)
                                : set_buffer(array, VALUES, flow_storage_ref(column->values), column->offset);
}

/* Says where the array is, and when it is ready. */
static gboolean place_array(FlowStream *stream, struct ArrowDeviceArray *array, GError **error) {
  if (stream->device->is_host)
    return TRUE;
  const FlowLendingMethods *lending = flow_device_lending(stream->device);
  Holding *holding = array->array.private_data;
  guint ordinal = 0;
  lending->context(stream->device, &ordinal);
  holding->device = stream->device;
  holding->event = lending->mark(stream, error);
  array->device_type = ARROW_DEVICE_CUDA;
  array->device_id = ordinal;
  array->sync_event = &holding->event;
  return holding->event != NULL;
}

gboolean flow_arrow_export(const FlowSchema *schema, const FlowColumn *columns, gint64 rows, FlowStream *stream,
                           struct ArrowSchema *arrow, struct ArrowDeviceArray *array, GError **error) {
  if (!flow_schema_check_all_read(schema, error))
    return FALSE;
  g_autofree struct ArrowArray *empty = new_array(rows, 1);
  struct ArrowDeviceArray made = {*empty, .device_id = -1, .device_type = ARROW_DEVICE_CPU};
  made.array.n_children = schema->n_fields;
  made.array.children = g_new0(struct ArrowArray *, schema->n_fields);
  gboolean is_good = TRUE;
  for (guint i = 0; is_good && i < schema->n_fields; i++) {
    made.array.children[i] = new_array(rows, 2);
    is_good = export_column(&columns[i], schema->fields[i].type, stream, made.array.children[i], error);
  }
  if (!is_good || !place_array(stream, &made, error)) {
    release_array(&made.array);
    return FALSE;
  }
  *array = made;
  export_schema(schema, arrow);
  return TRUE;
}
