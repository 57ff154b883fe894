#include "common/batch/device.h"

FlowStream *flow_stream_new(FlowDevice *device, const char *owner, GError **error) {
  FlowStream *stream = device->backend->stream_new(device, error);
  if (stream) {
    stream->device = device;
    stream->owner = g_intern_string(owner);
  }
  return stream;
}

void flow_stream_free(FlowStream *stream) {
  flow_stream_backend(stream)->stream_free(stream);
}

gboolean flow_stream_upload_table(FlowStream *stream, FlowType type, const void *values, gint64 length,
                                  FlowBinding *binding, GError **error) {
  gsize size = flow_type_size(type);
  FlowStorage *storage = flow_stream_backend(stream)->upload(stream, values, size * (gsize)length, error);
  if (storage)
    *binding = (FlowBinding){storage, .stride = (gint64)size, .length = length};
  return storage != NULL;
}

guint flow_reduction_word(const FlowReduction *reduction, guint fold) {
  guint word = reduction->n_key_words;
  for (guint i = 0; i < fold; i++)
    word += flow_fold_words(reduction->folds[i]);
  return word;
}
