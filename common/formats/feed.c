#include "common/formats/feed.h"

#include <string.h>

#define MOST_KEPT ((gsize)64 * 1024 * 1024)

typedef struct {
  FlowInput base;
  GByteArray *kept; /* NULL once it has been given again */
  gboolean is_keeping;
  gsize replayed;
  GBytes *bytes;
  gsize used;
  gboolean is_closed;
} Feed;

static gsize replay(Feed *self, guint8 *target, gsize size) {
  if (!self->kept || self->is_keeping)
    return 0;
  gsize count = MIN(size, self->kept->len - self->replayed);
  if (count > 0)
    memcpy(target, self->kept->data + self->replayed, count);
  self->replayed += count;
  if (self->replayed == self->kept->len)
    g_clear_pointer(&self->kept, g_byte_array_unref);
  return count;
}

static gsize take_bytes(Feed *self, guint8 *target, gsize size) {
  if (!self->bytes || size == 0)
    return 0;
  gsize total = 0;
  const guint8 *data = g_bytes_get_data(self->bytes, &total);
  gsize count = MIN(MIN(size, total - self->used), self->is_keeping ? MOST_KEPT - self->kept->len : G_MAXSIZE);
  memcpy(target, data + self->used, count);
  if (self->is_keeping)
    g_byte_array_append(self->kept, target, (guint)count);
  self->used += count;
  if (self->used == total)
    g_clear_pointer(&self->bytes, g_bytes_unref);
  return count;
}

static gssize read_feed(FlowInput *input, guint8 *target, gsize size, G_GNUC_UNUSED GError **error) {
  Feed *self = (Feed *)input;
  gsize count = replay(self, target, size);
  count += take_bytes(self, target + count, size - count);
  input->has_ended = count < size && self->is_closed;
  return (gssize)count;
}

static void free_feed(FlowInput *input) {
  Feed *self = (Feed *)input;
  g_clear_pointer(&self->kept, g_byte_array_unref);
  g_clear_pointer(&self->bytes, g_bytes_unref);
  g_free(self);
}

FlowInput *flow_feed_new(void) {
  Feed *self = g_new(Feed, 1);
  *self = (Feed){{.read = read_feed, .free = free_feed}, g_byte_array_new(), .is_keeping = TRUE};
  return &self->base;
}

void flow_feed_add(FlowInput *feed, GBytes *bytes) {
  Feed *self = (Feed *)feed;
  g_assert(!self->bytes);
  self->is_closed = !bytes || g_bytes_get_size(bytes) == 0;
  self->bytes = self->is_closed ? NULL : g_bytes_ref(bytes);
  self->used = 0;
}

gboolean flow_feed_is_full(const FlowInput *feed) {
  const Feed *self = (const Feed *)feed;
  return self->is_keeping && self->kept->len == MOST_KEPT;
}

void flow_feed_stop_keeping(FlowInput *feed, gboolean rewind) {
  Feed *self = (Feed *)feed;
  self->is_keeping = FALSE;
  if (rewind)
    feed->has_ended = FALSE;
  else
    g_clear_pointer(&self->kept, g_byte_array_unref);
}
