#include "kernels/cuda/disk-cache.h"

#include <glib/gstdio.h>
#include <string.h>

/* An entry is the image, then the SHA-256 of its name and the image. */
enum { CHECK_BYTES = 32 };
#define SUFFIX ".kernel"
#define MOST_BYTES ((gint64)256 << 20)

static char *cache_folder(void) {
  return g_build_filename(g_get_user_cache_dir(), "gst-dataflow", NULL);
}

static char *entry_path(const char *digest) {
  g_autofree char *folder = cache_folder();
  return g_strconcat(folder, G_DIR_SEPARATOR_S, digest, SUFFIX, NULL);
}

static void compute_check(const char *digest, const void *image, gsize size, guint8 check[CHECK_BYTES]) {
  g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
  g_checksum_update(checksum, (const guchar *)digest, -1);
  g_checksum_update(checksum, image, (gssize)size);
  g_checksum_get_digest(checksum, check, &(gsize){CHECK_BYTES});
}

GBytes *flow_disk_cache_load(const char *digest) {
  g_autofree char *path = entry_path(digest);
  g_autofree char *entry = NULL;
  gsize size = 0;
  if (!g_file_get_contents(path, &entry, &size, NULL) || size <= CHECK_BYTES)
    return NULL;
  size -= CHECK_BYTES;
  guint8 check[CHECK_BYTES];
  compute_check(digest, entry, size, check);
  return memcmp(check, entry + size, CHECK_BYTES) == 0 ? g_bytes_new_take(g_steal_pointer(&entry), size) : NULL;
}

typedef struct {
  char *path;
  gint64 used, size;
} Entry;

static gint compare_latest_first(gconstpointer a, gconstpointer b) {
  gint64 difference = ((const Entry *)b)->used - ((const Entry *)a)->used;
  return (difference > 0) - (difference < 0);
}

static void remove_oldest(const char *folder) {
  g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
  g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(Entry));
  for (const char *name; listing && (name = g_dir_read_name(listing));) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    GStatBuf status;
    if (g_str_has_suffix(name, SUFFIX) && g_stat(path, &status) == 0) {
      Entry entry = {g_steal_pointer(&path), MAX(status.st_atime, status.st_mtime), status.st_size};
      g_array_append_val(entries, entry);
    }
  }
  g_array_sort(entries, compare_latest_first);
  gint64 total = 0;
  for (guint i = 0; i < entries->len; i++) {
    Entry *entry = &g_array_index(entries, Entry, i);
    total += entry->size;
    if (total > MOST_BYTES)
      g_unlink(entry->path);
    g_free(entry->path);
  }
}

void flow_disk_cache_store(const char *digest, GBytes *image) {
  gsize size;
  const void *data = g_bytes_get_data(image, &size);
  g_autofree guint8 *entry = memcpy(g_malloc(size + CHECK_BYTES), data, size);
  compute_check(digest, data, size, entry + size);
  g_autofree char *folder = cache_folder();
  g_autofree char *path = entry_path(digest);
  g_mkdir_with_parents(folder, 0700);
  g_file_set_contents_full(path, (const char *)entry, (gssize)(size + CHECK_BYTES),
                           G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING, 0600, NULL);
  /* Listing the folder is slow, so only one entry in 256 does it. */
  if (g_str_has_prefix(digest, "00"))
    remove_oldest(folder);
}
