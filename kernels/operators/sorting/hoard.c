#include "kernels/operators/sorting/hoard.h"

#include "common/batch/keeping.h"
#include "common/batch/sorting.h"
#include "common/types/error.h"
#include "kernels/cpu/memory.h"
#include "kernels/operators/joining/concatenate.h"

enum {
  SHORT_ROWS = 1 << 12,
  MOST_SHORT_BATCHES = 256,
  CHECK_BYTES = 64 << 20,
  SCRATCH_ROW_BYTES = 12, /* the least that any sort needs beside a copy of the rows */
};

gboolean flow_sort_check_rows(gint64 rows, GError **error) {
  return rows <= FLOW_SORT_MOST_ROWS ||
         flow_fail(error, FLOW_ERROR_MEMORY, "At most %" G_GINT64_FORMAT " rows can be sorted at once.",
                   FLOW_SORT_MOST_ROWS);
}

static guint64 bytes_to_sort(const FlowSchema *schema, gint64 rows) {
  guint64 bytes = SCRATCH_ROW_BYTES;
  for (guint i = 0; i < schema->n_fields; i++)
    bytes += flow_type_size(schema->fields[i].type);
  return bytes * (guint64)rows;
}

/* Of the strings that a batch in a feed does not share with the one before. */
static guint64 string_bytes(const GList *link) {
  const FlowBatch *batch = link->data;
  const FlowBatch *before = link->prev ? link->prev->data : NULL;
  guint64 bytes = 0;
  for (guint i = 0; i < batch->schema->n_fields; i++)
    if (batch->dictionaries[i] && (!before || before->dictionaries[i] != batch->dictionaries[i]))
      bytes += flow_dictionary_bytes(batch->dictionaries[i]);
  return bytes;
}

static gboolean check_room(gint64 rows, guint64 needed, guint64 room, gboolean is_host, GError **error) {
  if (needed <= room)
    return TRUE;
  g_autofree char *amount = g_format_size_full(needed, G_FORMAT_SIZE_IEC_UNITS);
  return flow_fail(error, FLOW_ERROR_MEMORY,
                   "Out of %smemory: sorting the first %" G_GINT64_FORMAT " rows would take another %s.",
                   is_host ? "" : "GPU ", rows, amount);
}

/* Strings are on the host whatever the device, and are copied when the rows are. */
static gboolean check_memory(FlowHoard *hoard, FlowStream *stream, GError **error) {
  hoard->unchecked = 0;
  gint64 rows = flow_hoard_rows(hoard);
  guint64 on_device = bytes_to_sort(hoard->feed.schema, rows);
  guint64 on_host = stream->device->is_host ? on_device : 0;
  for (const GList *link = hoard->feed.batches.head; link; link = link->next)
    on_host += string_bytes(link);
  return check_room(rows, on_host, flow_cpu_memory_room(), TRUE, error) &&
         check_room(rows, on_device, flow_stream_sorting(stream)->room(stream), stream->device->is_host, error);
}

FlowFeed *flow_hoard_open(FlowHoard *hoard) {
  while (hoard->recent.rows > 0)
    flow_feed_append(&hoard->feed, flow_feed_take(&hoard->recent, G_MAXINT64));
  return &hoard->feed;
}

/* A batch takes hundreds of bytes, however few its rows. */
static gboolean merge_recent(FlowHoard *hoard, FlowStream *stream, GError **error) {
  g_autoptr(FlowBatch) merged = flow_feed_concatenate(&hoard->recent, stream, error);
  if (merged)
    flow_feed_append(&hoard->feed, flow_batch_keep(merged));
  return merged != NULL;
}

/* Deferred rows are kept as they are, since a sweep's take no memory. But media may lie in a small pool. */
gboolean flow_hoard_add(FlowHoard *hoard, FlowBatch *batch, gboolean copies, FlowStream *stream, GError **error) {
  copies |= flow_batch_is_filtered(batch) || flow_batch_is_lent(batch);
  g_autoptr(FlowBatch) kept = copies ? flow_batch_copy(batch, stream, error) : flow_batch_ref(batch);
  if (!kept)
    return FALSE;
  gint64 rows = kept->view.rows;
  FlowFeed *feed = rows < SHORT_ROWS ? &hoard->recent : flow_hoard_open(hoard);
  flow_feed_append(feed, flow_batch_keep_to_store(kept));
  if (rows == 0)
    return TRUE;
  hoard->unchecked += bytes_to_sort(feed->schema, rows) + string_bytes(feed->batches.tail);
  return flow_sort_check_rows(flow_hoard_rows(hoard), error) &&
         (hoard->recent.batches.length < MOST_SHORT_BATCHES || merge_recent(hoard, stream, error)) &&
         (hoard->unchecked < CHECK_BYTES || check_memory(hoard, stream, error));
}

void flow_hoard_clear(FlowHoard *hoard) {
  flow_feed_clear(&hoard->feed);
  flow_feed_clear(&hoard->recent);
}
