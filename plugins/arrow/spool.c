#include "plugins/arrow/spool.h"

#include "common/types/error.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { ROOM = 1 << 20 };

static gboolean fail(const FlowInput *input, GError **error) {
  const char *reason = g_strerror(errno);
  g_autofree char *folder = g_filename_display_name(g_get_tmp_dir());
  flow_fail(error, FLOW_ERROR_WRITE,
            "%s has to be read from its end, but cannot be copied to %s: %s. TMPDIR names another folder.",
            flow_input_subject(input), folder, reason);
  return FALSE;
}

static gboolean create(FlowSpool *spool, const FlowInput *input, GError **error) {
  g_autofree char *path = g_build_filename(g_get_tmp_dir(), "flow-XXXXXX", NULL);
  spool->descriptor = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
  if (spool->descriptor < 0)
    return fail(input, error);
  unlink(path);
  spool->file = flow_file_new_open(spool->descriptor, NULL, 0, 0);
  spool->room = g_malloc(ROOM);
  return TRUE;
}

static gboolean append(FlowSpool *spool, gssize size, const FlowInput *input, GError **error) {
  for (gssize done = 0; done < size;) {
    gssize count = write(spool->descriptor, spool->room + done, (gsize)(size - done));
    if (count < 0 && errno != EINTR)
      return fail(input, error);
    done += MAX(count, 0);
  }
  spool->file->size += size;
  return TRUE;
}

FlowRead flow_spool_fill(FlowSpool *spool, FlowInput *input, GError **error) {
  if (!spool->file && !create(spool, input, error))
    return FLOW_READ_FAILED;
  gssize size = flow_input_read(input, spool->room, ROOM, error);
  if (size < 0 || !append(spool, size, input, error))
    return FLOW_READ_FAILED;
  return size == ROOM ? FLOW_READ_BUSY : input->has_ended ? FLOW_READ_END : FLOW_READ_HUNGRY;
}

void flow_spool_clear(FlowSpool *spool) {
  g_clear_pointer(&spool->file, flow_file_free);
  g_clear_pointer(&spool->room, g_free);
}
