#include "common/formats/gzip.h"

#include "common/types/error.h"

#define ZLIB_CONST
#include <zlib.h>

enum { BLOCK = 128 << 10, MOST_AT_ONCE = 1 << 30, WITH_GZIP_HEADER = MAX_WBITS + 16, MEMORY_LEVEL = 8 };

typedef struct {
  FlowInput base;
  FlowInput *below;
  z_stream stream;
  gboolean is_between_members;
  guint8 block[BLOCK];
} Unpacker;

/* FALSE, with no error, if it needs bytes that are not at hand. */
static gboolean unpack_some(Unpacker *self, GError **error) {
  z_stream *stream = &self->stream;
  if (stream->avail_in == 0) {
    gssize count = flow_input_read(self->below, self->block, BLOCK, error);
    if (count < 0)
      return FALSE;
    stream->next_in = self->block;
    stream->avail_in = (uInt)count;
  }
  gboolean is_dry = stream->avail_in == 0;
  /* Tapes and some tools pad the last member with zeros. */
  for (; self->is_between_members && stream->avail_in > 0 && *stream->next_in == 0; stream->avail_in--)
    stream->next_in++;
  if (self->is_between_members && stream->avail_in == 0)
    return !is_dry;
  int status = inflate(stream, Z_NO_FLUSH);
  self->is_between_members = status == Z_STREAM_END;
  if (status == Z_STREAM_END)
    inflateReset(stream);
  else if (status != Z_OK && status != Z_BUF_ERROR)
    return flow_fail(error, FLOW_ERROR_DATA, "%s is damaged gzip: %s.", flow_input_subject(&self->base),
                     stream->msg ? stream->msg : zError(status));
  return status != Z_BUF_ERROR;
}

static gssize unpack(FlowInput *input, guint8 *target, gsize size, GError **error) {
  Unpacker *self = (Unpacker *)input;
  GError *failure = NULL;
  gsize done = 0;
  for (gboolean has_more = TRUE; has_more && done < size; done = self->stream.next_out - target) {
    self->stream.next_out = target + done;
    self->stream.avail_out = (uInt)MIN(size - done, MOST_AT_ONCE);
    has_more = unpack_some(self, &failure);
  }
  input->has_ended = done < size && self->below->has_ended;
  if (!failure && input->has_ended && !self->is_between_members)
    flow_fail(&failure, FLOW_ERROR_DATA, "%s is cut short: its gzip data has no end.", flow_input_subject(input));
  if (failure)
    g_propagate_error(error, failure);
  return failure ? -1 : (gssize)done;
}

static void free_unpacker(FlowInput *input) {
  inflateEnd(&((Unpacker *)input)->stream);
  g_free(input);
}

FlowInput *flow_gzip_input_new(FlowInput *below) {
  Unpacker *self = g_new0(Unpacker, 1);
  self->base = (FlowInput){unpack, free_unpacker, .name = below->name};
  self->below = below;
  if (inflateInit2(&self->stream, WITH_GZIP_HEADER) != Z_OK)
    g_error("zlib could not start.");
  return &self->base;
}

typedef struct {
  FlowTarget base;
  FlowTarget *below;
  z_stream stream;
  guint8 block[BLOCK];
} Packer;

static gboolean pack_pending(Packer *self, int flush, GError **error) {
  do {
    self->stream.next_out = self->block;
    self->stream.avail_out = BLOCK;
    deflate(&self->stream, flush);
    if (!flow_target_write(self->below, self->block, BLOCK - self->stream.avail_out, error))
      return FALSE;
  } while (self->stream.avail_out == 0);
  return TRUE;
}

static gboolean pack(FlowTarget *target, const void *data, gsize size, GError **error) {
  Packer *self = (Packer *)target;
  for (gsize done = 0; done < size; done += MOST_AT_ONCE) {
    self->stream.next_in = (const guint8 *)data + done;
    self->stream.avail_in = (uInt)MIN(size - done, MOST_AT_ONCE);
    if (!pack_pending(self, Z_NO_FLUSH, error))
      return FALSE;
  }
  return TRUE;
}

FlowTarget *flow_gzip_target_new(FlowTarget *below) {
  Packer *self = g_new0(Packer, 1);
  self->base.write = pack;
  self->below = below;
  if (deflateInit2(&self->stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, WITH_GZIP_HEADER, MEMORY_LEVEL,
                   Z_DEFAULT_STRATEGY) != Z_OK)
    g_error("zlib could not start.");
  return &self->base;
}

gboolean flow_gzip_target_finish(FlowTarget *target, GError **error) {
  return pack_pending((Packer *)target, Z_FINISH, error);
}

void flow_gzip_target_free(FlowTarget *target) {
  deflateEnd(&((Packer *)target)->stream);
  g_free(target);
}
