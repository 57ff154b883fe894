#include "plugins/api/mirror.h"

#include "common/types/error.h"

typedef struct {
  FlowMirror *mirror;
  FlowLease *lease;
  guint column;
} Job;

/* Copies the bytes from `begin` to `end`, and returns where the start of their buffer would then be. */
static const void *copy_bytes(const Job *job, const void *buffer, gint64 begin, gint64 end) {
  FlowWorkspace *work = job->lease->work;
  if (!buffer || end <= begin)
    return NULL;
  gsize size = (gsize)(end - begin);
  FlowStorage *source = flow_lease_borrow(job->lease, job->column, (const guint8 *)buffer + begin, size);
  FlowStorage *copy = source ? flow_stream_download(work->stream, source, size, &work->error) : NULL;
  if (!copy)
    return NULL;
  g_ptr_array_add(job->mirror->copies, copy);
  return (const void *)((guintptr)copy->data - (guintptr)begin);
}

static gint64 read_offset(const void *offsets, gint64 row, gsize size) {
  return flow_scalar_load(size == sizeof(gint32) ? FLOW_TYPE_I32 : FLOW_TYPE_I64,
                          (const void *)((guintptr)offsets + (gsize)row * size))
      .i;
}

/* Points the array at copies of its buffers, which it keeps in `buffers`. */
static void copy_array(const Job *job, struct ArrowArray *array, FlowArrowLayout layout, gsize size,
                       const void **buffers) {
  const void *const *sources = array->buffers;
  gint64 begin = array->offset;
  gint64 end = begin + array->length;
  array->buffers = buffers;
  if (layout == FLOW_ARROW_NULLS || array->length == 0)
    return;
  buffers[0] = copy_bytes(job, sources[0], begin / 8, (end + 7) / 8);
  buffers[1] = layout == FLOW_ARROW_BITS ? copy_bytes(job, sources[1], begin / 8, (end + 7) / 8)
                                         : copy_bytes(job, sources[1], begin * (gint64)size,
                                                      (end + (layout == FLOW_ARROW_BYTES)) * (gint64)size);
  if (layout == FLOW_ARROW_BYTES && buffers[1])
    buffers[2] = copy_bytes(job, sources[2], read_offset(buffers[1], begin, size), read_offset(buffers[1], end, size));
}

FlowMirror *flow_mirror_new(FlowLease *lease, guint column, const FlowArrowField *field,
                            const struct ArrowArray *array) {
  FlowMirror *mirror = g_new(FlowMirror, 1);
  *mirror = (FlowMirror){*array, .copies = g_ptr_array_new_with_free_func((GDestroyNotify)flow_storage_unref)};
  Job job = {mirror, lease, column};
  if (field->layout == FLOW_ARROW_BYTE_VIEWS) {
    flow_fail(&lease->work->error, FLOW_ERROR_DATA, "Column '%s' is a utf8_view on a GPU. Cast it to utf8.",
              lease->schema->fields[column].name);
  } else if (field->has_dictionary) {
    mirror->dictionary = *array->dictionary;
    mirror->array.dictionary = &mirror->dictionary;
    copy_array(&job, &mirror->array, FLOW_ARROW_NUMBERS, flow_type_size(field->index_type), mirror->buffers[0]);
    copy_array(&job, &mirror->dictionary, field->layout, field->size, mirror->buffers[1]);
  } else {
    copy_array(&job, &mirror->array, field->layout, field->size, mirror->buffers[0]);
  }
  return mirror;
}

void flow_mirror_free(FlowMirror *mirror) {
  g_ptr_array_unref(mirror->copies);
  g_free(mirror);
}
