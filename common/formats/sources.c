#include "common/formats/sources.h"

#include "common/formats/location.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* What Linux lets any user have. The writer can then run ahead while earlier bytes are parsed. */
enum { PIPE_SIZE = 1 << 20 };

static gboolean open_one(FlowSources *sources, const char *location, GError **error) {
  int shared = flow_location_descriptor(location, STDIN_FILENO);
  /* Opening a FIFO would otherwise wait for a writer. */
  sources->feed =
      shared >= 0 ? fcntl(shared, F_DUPFD_CLOEXEC, 0) : open(location, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
  struct stat status;
  if (sources->feed < 0 || fstat(sources->feed, &status) != 0)
    return flow_location_fail(error, FLOW_ERROR_READ, location);
  if (S_ISDIR(status.st_mode)) {
    g_autofree char *name = g_filename_display_name(location);
    return flow_fail(error, FLOW_ERROR_READ,
                     "Could not read %s: it is a folder. To read its files, add /* to location.", name);
  }
  if (S_ISFIFO(status.st_mode))
    (void)fcntl(sources->feed, F_SETPIPE_SZ, PIPE_SIZE);
  /* Files under /proc have bytes but no size. */
  off_t start = S_ISREG(status.st_mode) ? lseek(sources->feed, 0, SEEK_CUR) : -1;
  if (start >= 0 && status.st_size > start) {
    const char *path = g_str_equal(location, "-") ? NULL : location;
    g_ptr_array_add(sources->files, flow_file_new_open(sources->feed, path, start, status.st_size - start));
    sources->feed = -1;
  }
  return TRUE;
}

static gboolean add_match(FlowSources *sources, const char *path, GError **error) {
  struct stat status;
  if (stat(path, &status) != 0)
    return flow_location_fail(error, FLOW_ERROR_READ, path);
  if (S_ISREG(status.st_mode))
    g_ptr_array_add(sources->files, flow_file_new(path, status.st_size));
  if (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode))
    return TRUE;
  g_autofree char *name = g_filename_display_name(path);
  return flow_fail(error, FLOW_ERROR_READ, "%s matches the pattern in location, but is not a regular file.", name);
}

static int compare_paths(const void *a, const void *b) {
  return strcmp(*(char *const *)a, *(char *const *)b);
}

/* A folder that cannot be listed may hold some of the rows. */
static int is_fatal(G_GNUC_UNUSED const char *folder, int cause) {
  return cause != ENOENT && cause != ENOTDIR;
}

static gboolean open_matches(FlowSources *sources, const char *pattern, GError **error) {
  glob_t matches = {0};
  int status = glob(pattern, GLOB_NOSORT | GLOB_TILDE, is_fatal, &matches);
  gboolean is_good = status == 0 || status == GLOB_NOMATCH || flow_location_fail(error, FLOW_ERROR_READ, pattern);
  if (status == 0)
    qsort(matches.gl_pathv, matches.gl_pathc, sizeof(char *), compare_paths);
  for (gsize i = 0; status == 0 && is_good && i < matches.gl_pathc; i++)
    is_good = add_match(sources, matches.gl_pathv[i], error);
  globfree(&matches);
  if (!is_good || sources->files->len > 0)
    return is_good;
  g_autofree char *name = g_filename_display_name(pattern);
  return flow_fail(error, FLOW_ERROR_NOT_FOUND, "No file matches %s.", name);
}

gboolean flow_sources_open(FlowSources *sources, const char *location, GError **error) {
  *sources = (FlowSources){g_ptr_array_new_with_free_func((GDestroyNotify)flow_file_free), -1};
  struct stat status;
  gboolean is_pattern = strpbrk(location, "*?[") && lstat(location, &status) != 0;
  return is_pattern ? open_matches(sources, location, error) : open_one(sources, location, error);
}

gboolean flow_sources_is_empty_file(const FlowSources *sources) {
  struct stat status;
  char byte = 0;
  return sources->feed >= 0 && fstat(sources->feed, &status) == 0 && S_ISREG(status.st_mode) &&
         pread(sources->feed, &byte, 1, lseek(sources->feed, 0, SEEK_CUR)) == 0;
}

void flow_sources_clear(FlowSources *sources) {
  if (sources->files && sources->feed >= 0)
    close(sources->feed);
  g_clear_pointer(&sources->files, g_ptr_array_unref);
}
