#include "common/batch/device.h"

FlowStream *flow_stream_new(FlowDevice *device, const char *owner, GError **error) {
  FlowStream *stream = device->backend->stream_new(device, error);
  if (stream) {
    stream->device = device;
    stream->owner = g_strdup(owner);
  }
  return stream;
}

void flow_stream_free(FlowStream *stream) {
  g_autofree char *owner = stream->owner; /* the back end may still report times */
  flow_stream_backend(stream)->stream_free(stream);
}

FlowStorage *flow_stream_download(FlowStream *stream, FlowStorage *source, gsize size, GError **error) {
  g_autoptr(FlowStorage) copy = flow_storage_new_host(size, error);
  if (!copy || !flow_stream_backend(stream)->download(stream, 1, &source, &size, (void *[]){copy->data}, error))
    return NULL;
  return g_steal_pointer(&copy);
}

gboolean flow_stream_upload_table(FlowStream *stream, FlowType type, const void *values, gint64 length,
                                  FlowBinding *binding, GError **error) {
  gsize size = flow_type_size(type);
  FlowStorage *storage = flow_stream_backend(stream)->upload(stream, values, size * (gsize)length, error);
  if (storage)
    *binding = (FlowBinding){storage, .stride = (gint64)size, .length = length};
  return storage != NULL;
}

void flow_visit_words(FlowWordVisitor *visitor, gpointer first, gint64 count, gint64 stride) {
  for (gint64 i = 0; i < count; i++) {
    guint64 *word = (guint64 *)((guint8 *)first + i * stride);
    guint64 visited = visitor->visit(visitor->data, *word);
    if (visitor->changes)
      *word = visited;
  }
  visitor->count += count;
}

gsize flow_spans_size(const FlowSpan *spans, guint count) {
  gsize size = 0;
  for (guint i = 0; i < count; i++)
    size += spans[i].size;
  return size;
}

guint flow_reduction_word(const FlowReduction *reduction, guint fold) {
  guint word = reduction->n_key_words;
  for (guint i = 0; i < fold; i++)
    word += flow_fold_words(reduction->folds[i]);
  return word;
}
