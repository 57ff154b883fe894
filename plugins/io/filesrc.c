/* flowfilesrc: reads a table from a file, a pipe, or all the files that match a pattern.
 *
 * Regular files are typed from all their rows. A pipe is typed from its first rows, and gives out the rows that it has
 * whenever it runs dry. With `shard`, it gives one part of the rows of regular files, typed and numbered as in the
 * whole. */
#include "common/formats/location.h"
#include "common/formats/reader.h"
#include "common/formats/sources.h"
#include "plugins/base/source.h"
#include "plugins/io/options.h"
#include "plugins/io/read-ahead.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

enum { BLOCK_SIZE = 1 << 20 };

G_DECLARE_FINAL_TYPE(FlowFileSrc, flow_file_src, FLOW, FILE_SRC, FlowSource)

struct _FlowFileSrc {
  FlowSource parent;
  const char *location;
  FlowSources sources;
  FlowSupply *supply;
  FlowFormatOptions options;
  FlowReadAhead *ahead; /* set and cleared under the object's lock */
  gboolean has_given_batch;
  gint must_end; /* atomic: the application has sent EOS */

  /* For the thread that reads ahead. */
  FlowReader *reader;
  guint8 *block;
  gboolean is_idle;
};

G_DEFINE_FINAL_TYPE(FlowFileSrc, flow_file_src, FLOW_TYPE_SOURCE)
GST_ELEMENT_REGISTER_DEFINE(flowfilesrc, "flowfilesrc", GST_RANK_NONE, flow_file_src_get_type())

static gboolean read_block(FlowFileSrc *self, GError **error) {
  gssize size = read(self->sources.feed, self->block, BLOCK_SIZE);
  if (size < 0)
    return errno == EINTR || errno == EAGAIN || flow_location_fail(error, FLOW_ERROR_READ, self->location);
  g_autoptr(GBytes) bytes = g_bytes_new_static(self->block, size);
  flow_reader_feed(self->reader, bytes);
  return TRUE;
}

/* While the elements downstream are busy, rows lose nothing by waiting for more. */
static gboolean feed(FlowFileSrc *self, gboolean is_awaited, GError **error) {
  struct pollfd request = {.fd = self->sources.feed, .events = POLLIN};
  gboolean has_bytes = poll(&request, 1, self->is_idle ? FLOW_PATIENCE_MILLISECONDS : !is_awaited) > 0;
  self->is_idle = !has_bytes;
  return !has_bytes || read_block(self, error);
}

static FlowRead make(gpointer owner, gboolean is_awaited, FlowBatch **batch, GError **error) {
  FlowFileSrc *self = owner;
  gboolean must_end = g_atomic_int_get(&self->must_end);
  if (must_end)
    flow_reader_hurry(self->reader);
  FlowRead result = flow_reader_next(self->reader, self->is_idle || must_end, batch, error);
  gint64 position = 0;
  gint64 size = 0;
  flow_reader_get_progress(self->reader, &position, &size);
  flow_source_set_progress(owner, GST_FORMAT_BYTES, position, size);
  if (result == FLOW_READ_HUNGRY && must_end)
    return flow_reader_deadline(self->reader) ? FLOW_READ_BUSY : FLOW_READ_END;
  return result != FLOW_READ_HUNGRY || feed(self, is_awaited, error) ? result : FLOW_READ_FAILED;
}

static gboolean use_spare_time(gpointer owner) {
  return flow_supply_pin_more(FLOW_FILE_SRC(owner)->supply);
}

static gboolean find_subject(FlowFileSrc *self, FlowReaderSubject *subject, GError **error) {
  const GPtrArray *files = self->sources.files;
  const char *first = files->len > 0 ? ((FlowFile *)files->pdata[0])->path : NULL;
  *subject = (FlowReaderSubject){.location = g_str_equal(self->location, "-") ? NULL : self->location};
  if (!flow_element_find_format(self, &subject->format, error))
    return FALSE;
  subject->is_guess = !subject->format;
  return subject->format || flow_format_find_by_extension(first ? first : self->location, &subject->format, error);
}

static gboolean find_shard(FlowFileSrc *self, FlowShard *shard, GError **error) {
  *shard = flow_source_get_shard(FLOW_SOURCE(self));
  if (flow_shard_is_whole(*shard) || self->sources.files->len > 0)
    return TRUE;
  /* Every shard of nothing is the whole of it. */
  *shard = (FlowShard){0};
  g_autofree char *name = g_filename_display_name(g_str_equal(self->location, "-") ? "Standard input" : self->location);
  return flow_sources_is_empty_file(&self->sources) ||
         flow_fail(error, FLOW_ERROR_SETTING,
                   "%s cannot be cut into shards: only regular files can be shared. Save it to a file, or unset shard.",
                   name);
}

static gboolean is_for_root(FlowSource *source) {
  g_autofree char *location = NULL;
  g_object_get(source, "location", &location, NULL);
  return location && flow_location_descriptor(location, STDIN_FILENO) == STDIN_FILENO;
}

static gpointer discard_input(G_GNUC_UNUSED gpointer unused) {
  static guint8 bytes[1 << 16];
  for (;;) {
    (void)poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, -1);
    gssize size = read(STDIN_FILENO, bytes, sizeof bytes);
    if (size == 0 || (size < 0 && errno != EINTR && errno != EAGAIN))
      return NULL;
  }
}

/* srun copies standard input to every rank, and stops for all of them at one that does not read it. This rank's stream
 * must end at once, or windows would wait for it, so a thread reads on until the process ends. */
static void stand_aside(G_GNUC_UNUSED FlowSource *source) {
  static gint has_begun;
  if (g_atomic_int_compare_and_exchange(&has_begun, FALSE, TRUE))
    g_thread_unref(g_thread_new("flow-discard", discard_input, NULL));
}

static gboolean start(FlowSource *source, GError **error) {
  static const FlowReadAheadHooks hooks = {make, use_spare_time};
  FlowFileSrc *self = FLOW_FILE_SRC(source);
  FlowReaderSubject subject;
  self->location = flow_element_get_location(self, error);
  if (!self->location || !flow_sources_open(&self->sources, self->location, error) ||
      !find_subject(self, &subject, error))
    return FALSE;
  self->supply = flow_supply_new();
  self->options = flow_element_get_format_options(self, self->supply);
  self->options.batch_rows = flow_source_get_batch_rows(source, 0);
  if (!find_shard(self, &self->options.shard, error))
    return FALSE;
  self->reader = flow_reader_new(&subject, &self->options, error);
  if (!self->reader)
    return FALSE;
  gsize n_files = 0;
  g_autofree gpointer *files = g_ptr_array_steal(self->sources.files, &n_files);
  for (gsize i = 0; i < n_files; i++)
    flow_reader_add_file(self->reader, files[i]);
  self->block = n_files ? NULL : g_malloc(BLOCK_SIZE);
  self->is_idle = self->has_given_batch = self->must_end = FALSE;
  GST_OBJECT_LOCK(self);
  self->ahead = flow_read_ahead_new(&hooks, self);
  GST_OBJECT_UNLOCK(self);
  return TRUE;
}

static void stop(FlowSource *source) {
  FlowFileSrc *self = FLOW_FILE_SRC(source);
  GST_OBJECT_LOCK(self);
  FlowReadAhead *ahead = g_steal_pointer(&self->ahead);
  GST_OBJECT_UNLOCK(self);
  g_clear_pointer(&ahead, flow_read_ahead_free);
  g_clear_pointer(&self->reader, flow_reader_free);
  g_clear_pointer(&self->supply, flow_supply_free);
  g_clear_pointer(&self->block, g_free);
  flow_sources_clear(&self->sources);
}

static gboolean next(FlowSource *source, FlowBatch **batch, GError **error) {
  FlowFileSrc *self = FLOW_FILE_SRC(source);
  /* The device has started by the second call. The first batch does not wait for it. */
  const FlowStream *stream = self->has_given_batch ? flow_source_get_stream(source, NULL) : NULL;
  if (stream)
    flow_supply_set_device(self->supply, stream->device);
  self->has_given_batch = TRUE;
  return flow_read_ahead_take(self->ahead, batch, error);
}

static gboolean interrupt(GstBaseSrc *source, gboolean is_interrupted) {
  GST_OBJECT_LOCK(source);
  if (FLOW_FILE_SRC(source)->ahead)
    flow_read_ahead_interrupt(FLOW_FILE_SRC(source)->ahead, is_interrupted);
  GST_OBJECT_UNLOCK(source);
  return TRUE;
}

static gboolean unlock(GstBaseSrc *source) {
  return interrupt(source, TRUE);
}

static gboolean unlock_stop(GstBaseSrc *source) {
  return interrupt(source, FALSE);
}

/* GstBaseSrc would end at once, and lose the rows that have been taken from a feed. */
static gboolean send_event(GstElement *element, GstEvent *event) {
  FlowFileSrc *self = FLOW_FILE_SRC(element);
  if (GST_EVENT_TYPE(event) != GST_EVENT_EOS || !self->block)
    return GST_ELEMENT_CLASS(flow_file_src_parent_class)->send_event(element, event);
  g_atomic_int_set(&self->must_end, TRUE);
  gst_event_unref(event);
  return TRUE;
}

static void flow_file_src_class_init(FlowFileSrcClass *klass) {
  flow_class_describe(klass, "Table file source", "Source/File/Dataflow",
                      "Reads a table of CSV, JSON Lines, npy, raw records, Arrow or Parquet from a file, a pipe, or "
                      "all the files that match a pattern",
                      "printf 'id,fare\\n1,7.5\\n2,12\\n' > example.csv && gst-launch-1.0 -q flowfilesrc "
                      "location=example.csv ! flowprint");
  flow_class_add_file_settings(klass, "The file to read, or a pattern such as trips-*.csv; - is standard input");
  flow_class_add_csv_reader_settings(klass);
  flow_class_add_json_reader_settings(klass);
  flow_source_class_add_shard(FLOW_SOURCE_CLASS(klass));
  GST_ELEMENT_CLASS(klass)->send_event = send_event;
  GST_BASE_SRC_CLASS(klass)->unlock = unlock;
  GST_BASE_SRC_CLASS(klass)->unlock_stop = unlock_stop;
  FLOW_SOURCE_CLASS(klass)->start = start;
  FLOW_SOURCE_CLASS(klass)->stop = stop;
  FLOW_SOURCE_CLASS(klass)->next = next;
  FLOW_SOURCE_CLASS(klass)->is_for_root = is_for_root;
  FLOW_SOURCE_CLASS(klass)->stand_aside = stand_aside;
}

static void flow_file_src_init(G_GNUC_UNUSED FlowFileSrc *self) {}
