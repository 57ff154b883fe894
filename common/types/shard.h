/* One of several parts of a source's rows. The parts, one after another, are the whole stream. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* Zeros stand for the whole. */
typedef struct {
  guint index, count;
} FlowShard;

static inline gboolean flow_shard_is_whole(FlowShard shard) {
  return shard.count <= 1;
}

/* Where the shard begins among `total` rows or bytes. Shards differ in length by 1 at most, and the longer come first.
 */
static inline guint64 flow_shard_begin(FlowShard shard, guint64 total) {
  guint count = MAX(shard.count, 1);
  return total / count * shard.index + MIN(total % count, shard.index);
}

static inline guint64 flow_shard_end(FlowShard shard, guint64 total) {
  return flow_shard_begin((FlowShard){shard.index + 1, shard.count}, total);
}

/* Reads `2/8`, or `auto` for this process's rank. NULL is the whole. */
gboolean flow_shard_parse(const char *text, FlowShard *shard, GError **error);

G_END_DECLS
