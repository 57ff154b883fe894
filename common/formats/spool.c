#include "common/formats/spool.h"

#include "common/types/error.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static gboolean fail(GError **error) {
  const char *reason = g_strerror(errno);
  g_autofree char *folder = g_filename_display_name(g_get_tmp_dir());
  return flow_fail(error, FLOW_ERROR_WRITE,
                   "A temporary file cannot be written in %s: %s. TMPDIR can name another folder.", folder, reason);
}

gboolean flow_spool_append(FlowSpool *spool, const void *data, gsize size, GError **error) {
  if (!spool->file) {
    g_autofree char *path = g_build_filename(g_get_tmp_dir(), "flow-XXXXXX", NULL);
    spool->descriptor = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
    if (spool->descriptor < 0)
      return fail(error);
    unlink(path);
    spool->file = flow_file_new_open(spool->descriptor, NULL, 0, 0);
  }
  for (gsize done = 0; done < size;) {
    gssize count = write(spool->descriptor, (const guint8 *)data + done, size - done);
    if (count < 0 && errno != EINTR)
      return fail(error);
    done += MAX(count, 0);
  }
  spool->file->size += size;
  return TRUE;
}

FlowRead flow_spool_fill(FlowSpool *spool, FlowInput *input, GError **error) {
  enum { ROOM = 1 << 20 };
  g_autofree guint8 *room = g_malloc(ROOM);
  gssize size = flow_input_read(input, room, ROOM, error);
  if (size < 0 || !flow_spool_append(spool, room, size, error))
    return FLOW_READ_FAILED;
  return size == ROOM ? FLOW_READ_BUSY : input->has_ended ? FLOW_READ_END : FLOW_READ_HUNGRY;
}

void flow_spool_clear(FlowSpool *spool) {
  g_clear_pointer(&spool->file, flow_file_free);
}
