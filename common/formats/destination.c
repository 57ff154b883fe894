#include "common/formats/destination.h"

#include "common/formats/location.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct FlowDestination {
  char *location;
  char *path, *temporary; /* of a regular file; the second, if any, exists until it is renamed */
  int descriptor;         /* -1 while a FIFO has no reader */
  gboolean may_block;
  FlowKeepWaiting keep_waiting;
  gpointer owner;
};

/* The functions that take no GError leave the reason for a failure in errno. */

static gboolean share_descriptor(FlowDestination *destination, int descriptor) {
  struct stat status;
  destination->descriptor = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
  if (destination->descriptor < 0 || fstat(destination->descriptor, &status) != 0)
    return FALSE;
  destination->may_block = !S_ISREG(status.st_mode);
  return TRUE;
}

static gboolean open_in_place(FlowDestination *destination) {
  destination->may_block = TRUE;
  destination->descriptor = open(destination->location, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
  return destination->descriptor >= 0;
}

static char *name_descriptor(int descriptor) {
  return g_strdup_printf("/proc/self/fd/%d", descriptor);
}

/* A file with no name leaves nothing behind if the process is killed. Not every system has them. */
static int open_nameless(const char *folder, mode_t mode) {
  int descriptor = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
  g_autofree char *name = name_descriptor(descriptor);
  if (descriptor < 0 || access(name, F_OK) == 0)
    return descriptor;
  close(descriptor);
  return -1;
}

/* A link cannot replace a file, so this name comes first. */
static gboolean give_temporary_name(FlowDestination *destination) {
  g_autofree char *folder = g_path_get_dirname(destination->path);
  g_autofree char *unique = g_uuid_string_random();
  g_autofree char *name = g_strdup_printf("%s/.flow-%s", folder, unique);
  g_autofree char *nameless = name_descriptor(destination->descriptor);
  if (linkat(AT_FDCWD, nameless, AT_FDCWD, name, AT_SYMLINK_FOLLOW) != 0)
    return FALSE;
  destination->temporary = g_steal_pointer(&name);
  return TRUE;
}

static gboolean open_temporary(FlowDestination *destination, mode_t mode) {
  destination->path = flow_location_follow_links(destination->location);
  g_autofree char *folder = g_path_get_dirname(destination->path);
  destination->descriptor = open_nameless(folder, mode);
  if (destination->descriptor >= 0)
    return TRUE;
  g_autofree char *name = g_build_filename(folder, ".flow-XXXXXX", NULL);
  destination->descriptor = g_mkstemp_full(name, O_WRONLY | O_CLOEXEC, (int)mode);
  if (destination->descriptor < 0)
    return FALSE;
  destination->temporary = g_steal_pointer(&name);
  return TRUE;
}

/* A rename would replace a read-only file, and forget who may read it. */
static gboolean open_replacement(FlowDestination *destination, const struct stat *old) {
  if (access(destination->location, W_OK) != 0 || !open_temporary(destination, S_IRUSR | S_IWUSR))
    return FALSE;
  /* Not every user or file system can do these, and then the new file stays private. */
  gboolean keeps_group = fchown(destination->descriptor, old->st_uid, old->st_gid) == 0 ||
                         fchown(destination->descriptor, (uid_t)-1, old->st_gid) == 0;
  (void)fchmod(destination->descriptor, old->st_mode & (keeps_group ? ACCESSPERMS : S_IRWXU | S_IRWXO));
  return TRUE;
}

static gboolean open_location(FlowDestination *destination) {
  int descriptor = flow_location_descriptor(destination->location, STDOUT_FILENO);
  if (descriptor >= 0)
    return share_descriptor(destination, descriptor);
  struct stat status;
  if (stat(destination->location, &status) != 0)
    return errno == ENOENT && *destination->location && open_temporary(destination, DEFFILEMODE);
  if (S_ISREG(status.st_mode))
    return open_replacement(destination, &status);
  return open_in_place(destination) || (S_ISFIFO(status.st_mode) && errno == ENXIO);
}

static gboolean fail(const FlowDestination *destination, GError **error) {
  return flow_location_fail(error, FLOW_ERROR_WRITE, destination->location);
}

static gboolean is_file_or_absent(const char *location) {
  struct stat status;
  return flow_location_descriptor(location, STDOUT_FILENO) < 0 &&
         (stat(location, &status) != 0 || S_ISREG(status.st_mode));
}

FlowDestination *flow_destination_open(const char *location, FlowKeepWaiting keep_waiting, gpointer owner,
                                       GError **error) {
  if (!keep_waiting && !is_file_or_absent(location)) {
    g_autofree char *name = g_filename_display_name(location);
    flow_fail(error, FLOW_ERROR_WRITE, "Could not write %s: it is not a regular file.", name);
    return NULL;
  }
  g_autoptr(FlowDestination) destination = g_new(FlowDestination, 1);
  *destination =
      (FlowDestination){.location = g_strdup(location), .descriptor = -1, .keep_waiting = keep_waiting, .owner = owner};
  return open_location(destination) || fail(destination, error) ? g_steal_pointer(&destination) : NULL;
}

static gboolean wait_for_reader(FlowDestination *destination, GError **error) {
  while (destination->descriptor < 0 && !open_in_place(destination)) {
    if (errno != ENXIO)
      return fail(destination, error);
    if (!destination->keep_waiting(destination->owner))
      return FALSE;
    g_usleep(FLOW_PATIENCE_MILLISECONDS * G_TIME_SPAN_MILLISECOND);
  }
  return TRUE;
}

static gboolean wait_for_room(const FlowDestination *destination) {
  struct pollfd request = {.fd = destination->descriptor, .events = POLLOUT};
  while (poll(&request, 1, FLOW_PATIENCE_MILLISECONDS) <= 0)
    if (!destination->keep_waiting(destination->owner))
      return FALSE;
  return TRUE;
}

/* As much as a pipe with any room takes without blocking. Whole lines, so that two sinks can share one. */
static gsize atomic_size(const char *data, gsize size) {
  if (size <= PIPE_BUF)
    return size;
  const char *line_end = memrchr(data, '\n', PIPE_BUF);
  return line_end ? (gsize)(line_end + 1 - data) : PIPE_BUF;
}

gboolean flow_destination_write(FlowDestination *destination, const char *data, gsize size, GError **error) {
  while (size > 0) {
    if (destination->may_block && !(wait_for_reader(destination, error) && wait_for_room(destination)))
      return FALSE;
    gssize written = write(destination->descriptor, data, destination->may_block ? atomic_size(data, size) : size);
    if (written < 0 && errno != EINTR && errno != EAGAIN)
      return fail(destination, error);
    data += MAX(written, 0);
    size -= MAX(written, 0);
  }
  return TRUE;
}

gboolean flow_destination_is_terminal(const FlowDestination *destination) {
  return destination->may_block && isatty(destination->descriptor);
}

gboolean flow_destination_can_rewrite(const FlowDestination *destination) {
  return destination->path != NULL;
}

gboolean flow_destination_rewrite(FlowDestination *destination, const char *data, gsize size, GError **error) {
  return (lseek(destination->descriptor, 0, SEEK_SET) == 0 || fail(destination, error)) &&
         flow_destination_write(destination, data, size, error);
}

gboolean flow_destination_commit(FlowDestination *destination, GError **error) {
  if (!wait_for_reader(destination, error))
    return FALSE;
  /* Some file systems report a full disk only here. */
  if (destination->path && ((fsync(destination->descriptor) != 0 && errno != EINVAL) ||
                            (!destination->temporary && !give_temporary_name(destination))))
    return fail(destination, error);
  int descriptor = destination->descriptor;
  destination->descriptor = -1;
  if (close(descriptor) != 0 || (destination->temporary && rename(destination->temporary, destination->path) != 0))
    return fail(destination, error);
  g_clear_pointer(&destination->temporary, g_free);
  return TRUE;
}

void flow_destination_free(FlowDestination *destination) {
  if (destination->descriptor >= 0)
    close(destination->descriptor);
  if (destination->temporary)
    unlink(destination->temporary);
  g_free(destination->temporary);
  g_free(destination->path);
  g_free(destination->location);
  g_free(destination);
}
