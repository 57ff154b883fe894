/* Entries are code that will run, so only what no other user can change is trusted. The folder is opened once and then
 * checked, and all else goes through that descriptor, so nothing can be swapped after its check. */
#include "kernels/cuda/disk-cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* An entry is the image, then the SHA-256 of its name and the image. */
enum { CHECK_BYTES = 32, DIGEST_LENGTH = 64 };
#define SUFFIX ".kernel"

enum {
  MOST_BYTES = 256 << 20,
  MOST_ENTRY_BYTES = MOST_BYTES / 4,
  MOST_ENTRIES = 4096, /* each new one lists them all */
  ABANDONED_SECONDS = 3600,
};

typedef int Descriptor;
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(Descriptor, close, -1)

static gboolean is_private(const struct stat *status) {
  return status->st_uid == geteuid() && !(status->st_mode & (S_IWGRP | S_IWOTH));
}

/* As under sudo with the caller's HOME, where a folder of root's would take the cache from its user. */
static gboolean is_in_anothers_folder(const char *path) {
  g_autofree char *parent = g_path_get_dirname(path);
  struct stat status;
  if (stat(parent, &status) == 0)
    return status.st_uid != geteuid() && status.st_uid != 0;
  return g_str_equal(parent, path) || is_in_anothers_folder(parent);
}

static Descriptor open_folder(gboolean creates) {
  g_autofree char *path = g_build_filename(g_get_user_cache_dir(), "gst-dataflow", NULL);
  if (creates && !is_in_anothers_folder(path))
    g_mkdir_with_parents(path, 0700);
  Descriptor folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  struct stat status;
  if (folder < 0 || (fstat(folder, &status) == 0 && is_private(&status)))
    return folder;
  close(folder);
  return -1;
}

static void compute_check(const char *digest, const void *image, gsize size, guint8 check[CHECK_BYTES]) {
  g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
  g_checksum_update(checksum, (const guchar *)digest, -1);
  g_checksum_update(checksum, image, (gssize)size);
  g_checksum_get_digest(checksum, check, &(gsize){CHECK_BYTES});
}

GBytes *flow_disk_cache_load(const char *digest) {
  g_autofree char *name = g_strconcat(digest, SUFFIX, NULL);
  g_auto(Descriptor) folder = open_folder(FALSE);
  /* Opening a FIFO would otherwise wait for a writer. */
  g_auto(Descriptor) file = folder < 0 ? -1 : openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  struct stat status;
  if (file < 0 || fstat(file, &status) != 0 || !S_ISREG(status.st_mode) || !is_private(&status) ||
      status.st_size <= CHECK_BYTES || status.st_size > MOST_ENTRY_BYTES)
    return NULL;
  g_autofree char *entry = g_try_malloc(status.st_size);
  if (!entry || read(file, entry, status.st_size) != status.st_size)
    return NULL;
  gsize size = status.st_size - CHECK_BYTES;
  guint8 check[CHECK_BYTES];
  compute_check(digest, entry, size, check);
  if (memcmp(check, entry + size, CHECK_BYTES) != 0)
    return NULL;
  futimens(file, NULL); /* those that were used last stay */
  return g_bytes_new_take(g_steal_pointer(&entry), size);
}

typedef struct {
  char *name;
  gint64 used, size;
} Entry;

static gint compare_latest_first(gconstpointer a, gconstpointer b) {
  gint64 difference = ((const Entry *)b)->used - ((const Entry *)a)->used;
  return (difference > 0) - (difference < 0);
}

/* An entry, or a temporary file, whose name goes on after the suffix. */
static gboolean is_ours(const char *name) {
  return strspn(name, G_CSET_DIGITS "abcdef") == DIGEST_LENGTH && g_str_has_prefix(name + DIGEST_LENGTH, SUFFIX);
}

/* Removes at once what can never be loaded. */
static GArray *list_entries(Descriptor folder) {
  GArray *entries = g_array_new(FALSE, FALSE, sizeof(Entry));
  gint64 now = g_get_real_time() / G_USEC_PER_SEC;
  struct dirent **found = NULL;
  int count = scandirat(folder, ".", &found, NULL, NULL);
  for (int i = 0; i < count; free(found[i++])) {
    const char *name = found[i]->d_name;
    struct stat status;
    if (!is_ours(name) || fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
      continue;
    gboolean is_abandoned = !g_str_has_suffix(name, SUFFIX) && status.st_mtime < now - ABANDONED_SECONDS;
    if (is_abandoned || status.st_size > MOST_ENTRY_BYTES)
      unlinkat(folder, name, 0);
    else
      g_array_append_vals(entries, &(Entry){g_strdup(name), status.st_mtime, status.st_size}, 1);
  }
  free((void *)found);
  return entries;
}

/* Leaves room for one more entry, of `size` bytes. */
static void make_room(Descriptor folder, gint64 size) {
  g_autoptr(GArray) entries = list_entries(folder);
  g_array_sort(entries, compare_latest_first);
  for (guint i = 0; i < entries->len; i++) {
    Entry *entry = &g_array_index(entries, Entry, i);
    size += entry->size;
    if (size > MOST_BYTES || i + 1 >= MOST_ENTRIES)
      unlinkat(folder, entry->name, 0);
    g_free(entry->name);
  }
}

/* Writing past the process's limit would kill it. */
static gboolean may_write(gsize size) {
  struct rlimit limit;
  return size <= MOST_ENTRY_BYTES && getrlimit(RLIMIT_FSIZE, &limit) == 0 && size <= limit.rlim_cur;
}

static gboolean replace(Descriptor folder, const char *temporary, const char *name) {
  return renameat(folder, temporary, folder, name) == 0 ||
         (errno == EISDIR && unlinkat(folder, name, AT_REMOVEDIR) == 0 &&
          renameat(folder, temporary, folder, name) == 0);
}

void flow_disk_cache_store(const char *digest, GBytes *image) {
  gsize size;
  const void *data = g_bytes_get_data(image, &size);
  g_auto(Descriptor) folder = may_write(size + CHECK_BYTES) ? open_folder(TRUE) : -1;
  if (folder < 0)
    return;
  make_room(folder, (gint64)size + CHECK_BYTES);
  g_autofree char *name = g_strconcat(digest, SUFFIX, NULL);
  g_autofree char *unique = g_uuid_string_random();
  g_autofree char *temporary = g_strconcat(name, ".", unique, NULL);
  g_auto(Descriptor) file = openat(folder, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (file < 0)
    return;
  guint8 check[CHECK_BYTES];
  compute_check(digest, data, size, check);
  if (write(file, data, size) != (gssize)size || write(file, check, CHECK_BYTES) != CHECK_BYTES ||
      !replace(folder, temporary, name))
    unlinkat(folder, temporary, 0);
}
