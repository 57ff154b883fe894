/* flowfilesrc: reads a table from a file.
 *
 *   gst-launch-1.0 -q flowfilesrc location=trips.csv types="fare:f32" ! flowprint
 *
 * A regular file is typed from all its rows. A pipe is typed from its first rows, and gives out the rows that it has
 * whenever it runs dry. */
#include "common/formats/location.h"
#include "plugins/base/source.h"
#include "plugins/io/options.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

G_DECLARE_FINAL_TYPE(FlowFileSrc, flow_file_src, FLOW, FILE_SRC, FlowSource)

struct _FlowFileSrc {
  FlowSource parent;
  gint is_unlocked; /* atomic: `next` should give up */
  int descriptor;
  gint64 start, size; /* the size is 0 if the file cannot seek */
  FlowReader *reader;
  guint8 *block;
};

G_DEFINE_FINAL_TYPE(FlowFileSrc, flow_file_src, FLOW_TYPE_SOURCE)
GST_ELEMENT_REGISTER_DEFINE(flowfilesrc, "flowfilesrc", GST_RANK_NONE, flow_file_src_get_type())

static gboolean fail(FlowFileSrc *self, GError **error) {
  return flow_location_fail(error, FLOW_ERROR_READ, flow_setting_text(self, "location"));
}

static gboolean open_file(FlowFileSrc *self, const char *location, GError **error) {
  int shared = flow_location_descriptor(location, STDIN_FILENO);
  /* Opening a FIFO would otherwise wait for a writer. */
  self->descriptor =
      shared >= 0 ? fcntl(shared, F_DUPFD_CLOEXEC, 0) : open(location, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
  struct stat status;
  if (self->descriptor < 0 || fstat(self->descriptor, &status) != 0)
    return fail(self, error);
  if (S_ISDIR(status.st_mode)) {
    errno = EISDIR;
    return fail(self, error);
  }
  self->start = S_ISREG(status.st_mode) ? lseek(self->descriptor, 0, SEEK_CUR) : -1;
  self->size = self->start < 0 ? 0 : MAX(status.st_size - self->start, 0);
  return TRUE;
}

static gboolean start(FlowSource *source, GError **error) {
  FlowFileSrc *self = FLOW_FILE_SRC(source);
  const FlowFormat *format = flow_element_find_file_format(self, error);
  const char *location = flow_setting_text(self, "location");
  if (!format || !open_file(self, location, error))
    return FALSE;
  const char *name = g_str_equal(location, "-") ? NULL : location;
  self->reader = flow_element_new_reader(self, format, name, flow_source_get_batch_rows(source, 0), error);
  if (!self->reader)
    return FALSE;
  if (self->size)
    flow_reader_allow_seeking(self->reader);
  g_atomic_int_set(&self->is_unlocked, FALSE);
  self->block = g_malloc(FLOW_READER_BLOCK_SIZE);
  return TRUE;
}

static void stop(FlowSource *source) {
  FlowFileSrc *self = FLOW_FILE_SRC(source);
  g_clear_pointer(&self->reader, flow_reader_free);
  g_clear_pointer(&self->block, g_free);
  if (self->descriptor >= 0)
    close(self->descriptor);
  self->descriptor = -1;
}

static gboolean has_bytes(const FlowFileSrc *self, int wait_milliseconds) {
  struct pollfd request = {.fd = self->descriptor, .events = POLLIN};
  return self->size || poll(&request, 1, wait_milliseconds) > 0;
}

static gboolean read_block(FlowFileSrc *self, GError **error) {
  gint64 offset = (gint64)flow_reader_offset(self->reader);
  gssize size = self->size ? pread(self->descriptor, self->block, FLOW_READER_BLOCK_SIZE, self->start + offset)
                           : read(self->descriptor, self->block, FLOW_READER_BLOCK_SIZE);
  if (size < 0)
    return errno == EINTR || errno == EAGAIN || fail(self, error);
  if (size == 0 && offset < self->size)
    return flow_fail(error, FLOW_ERROR_READ, "The file was cut short while it was being read.");
  g_autoptr(GBytes) bytes = g_bytes_new_static(self->block, size);
  flow_reader_feed(self->reader, bytes);
  if (self->size)
    flow_source_set_progress(FLOW_SOURCE(self), GST_FORMAT_BYTES,
                             flow_reader_is_parsing(self->reader) ? MIN(offset + size, self->size) : 0, self->size);
  return TRUE;
}

static gboolean next(FlowSource *source, FlowBatch **batch, GError **error) {
  FlowFileSrc *self = FLOW_FILE_SRC(source);
  gboolean idle = FALSE;
  while (!g_atomic_int_get(&self->is_unlocked)) {
    FlowRead result = flow_reader_next(self->reader, idle, batch, error);
    if (result != FLOW_READ_HUNGRY)
      return result != FLOW_READ_FAILED;
    /* Only once the reader has been told that the input is idle is there time to wait. */
    idle = !has_bytes(self, idle ? FLOW_PATIENCE_MILLISECONDS : 0);
    if (!idle && !read_block(self, error))
      return FALSE;
  }
  return FALSE;
}

static gboolean unlock(GstBaseSrc *source) {
  g_atomic_int_set(&FLOW_FILE_SRC(source)->is_unlocked, TRUE);
  return TRUE;
}

static gboolean unlock_stop(GstBaseSrc *source) {
  g_atomic_int_set(&FLOW_FILE_SRC(source)->is_unlocked, FALSE);
  return TRUE;
}

static void flow_file_src_class_init(FlowFileSrcClass *klass) {
  gst_element_class_set_static_metadata(GST_ELEMENT_CLASS(klass), "Table file source", "Source/File/Dataflow",
                                        "Reads a table from a file", FLOW_AUTHOR);
  flow_class_add_file_settings(klass, "The file to read; - is standard input");
  flow_class_add_reader_settings(klass);
  GST_BASE_SRC_CLASS(klass)->unlock = unlock;
  GST_BASE_SRC_CLASS(klass)->unlock_stop = unlock_stop;
  FLOW_SOURCE_CLASS(klass)->start = start;
  FLOW_SOURCE_CLASS(klass)->stop = stop;
  FLOW_SOURCE_CLASS(klass)->next = next;
}

static void flow_file_src_init(FlowFileSrc *self) {
  self->descriptor = -1;
}
