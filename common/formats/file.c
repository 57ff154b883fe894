#include "common/formats/file.h"

#include "common/formats/location.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

typedef struct {
  FlowFile base;
  int descriptor;
  guint64 start;
} RegularFile;

static gboolean fail(const FlowFile *file, GError **error) {
  return flow_location_fail(error, FLOW_ERROR_READ, file->path ? file->path : "-");
}

/* Not mmap(): a file that is cut short while it is mapped kills the process. */
static gboolean read_file(FlowFile *file, guint64 offset, guint8 *target, gsize size, GError **error) {
  const RegularFile *self = (const RegularFile *)file;
  for (gsize done = 0; done < size;) {
    gssize count = pread(self->descriptor, target + done, size - done, (off_t)(self->start + offset + done));
    if (count < 0 && errno != EINTR)
      return fail(file, error);
    if (count == 0) {
      g_autofree char *name = g_filename_display_name(file->path ? file->path : "The file");
      return flow_fail(error, FLOW_ERROR_READ, "%s was cut short while it was being read.", name);
    }
    done += MAX(count, 0);
  }
  return TRUE;
}

static gboolean open_file(FlowFile *file, GError **error) {
  RegularFile *self = (RegularFile *)file;
  self->descriptor = open(file->path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
  return self->descriptor >= 0 || fail(file, error);
}

static void close_file(FlowFile *file) {
  RegularFile *self = (RegularFile *)file;
  if (self->descriptor >= 0)
    close(self->descriptor);
  self->descriptor = -1;
}

static void free_file(FlowFile *file) {
  close_file(file);
  g_free(file->path);
  g_free(file);
}

FlowFile *flow_file_new_open(int descriptor, const char *path, guint64 start, guint64 size) {
  RegularFile *self = g_new(RegularFile, 1);
  *self = (RegularFile){{g_strdup(path), size, TRUE, read_file, .free = free_file}, descriptor, start};
  return &self->base;
}

FlowFile *flow_file_new(const char *path, guint64 size) {
  FlowFile *file = flow_file_new_open(-1, path, 0, size);
  file->open = open_file;
  file->close = close_file;
  return file;
}
