/* NVRTC does not say which files it read, so they are found by a search of the text. That errs on the safe side: it
 * follows an include in a comment or a false branch, and takes the name in every folder that has it. */
#include "kernels/cuda/custom/file.h"

#include "common/formats/location.h"
#include "kernels/cuda/compiler.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_BYTES = 64 << 20 };

typedef struct {
  const FlowCustomFile *file;
  GChecksum *checksum;
  GHashTable *seen;
  GQueue waiting; /* paths */
  gboolean is_complete;
} Search;

static gboolean ends_with(const char *start, const char *end, const char *word) {
  gsize length = strlen(word);
  return (gsize)(end - start) >= length && memcmp(end - length, word, length) == 0;
}

/* Whether the word "include" at `place` is that of a directive, or of __has_include. */
static gboolean is_directive(const char *text, const char *place) {
  if (ends_with(text, place, "__has_"))
    return TRUE;
  while (place > text && (place[-1] == ' ' || place[-1] == '\t'))
    place--;
  return ends_with(text, place, "#") || ends_with(text, place, "%:") || ends_with(text, place, "*/");
}

/* NULL if the name is not spelt out. */
static char *read_name(const char *after) {
  after += g_str_has_prefix(after, "_next") ? strlen("_next") : 0;
  after += strspn(after, " \t(");
  if (*after != '"' && *after != '<')
    return NULL;
  return g_strndup(after + 1, strcspn(after + 1, *after == '"' ? "\"\n" : ">\n"));
}

/* The folder's links are followed, so that a cycle of includes ends. The file's are not, since what it includes is
 * looked for beside the link. */
static void add_candidate(Search *search, const char *folder, const char *name) {
  g_autofree char *path = g_path_is_absolute(name) ? g_strdup(name) : g_build_filename(folder, name, NULL);
  if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
    return;
  g_autofree char *parent = g_path_get_dirname(path);
  g_autofree char *base = g_path_get_basename(path);
  g_autofree char *real = realpath(parent, NULL);
  char *found = g_build_filename(real ? real : parent, base, NULL);
  g_checksum_update(search->checksum, (const guchar *)found, (gssize)strlen(found) + 1);
  if (g_hash_table_contains(search->seen, found)) {
    g_free(found);
    return;
  }
  g_hash_table_add(search->seen, found);
  g_queue_push_tail(&search->waiting, found);
}

static gboolean is_in_toolkit(const Search *search, const char *path) {
  const char *toolkit = search->file->folders[1];
  return toolkit && g_str_has_prefix(path, toolkit) && path[strlen(toolkit)] == G_DIR_SEPARATOR;
}

static void search_text(Search *search, const char *path, const char *text) {
  g_autoptr(GString) joined = g_string_new(text);
  g_string_replace(joined, "\\\r\n", "", 0);
  g_string_replace(joined, "\\\n", "", 0);
  g_autofree char *own_folder = g_path_get_dirname(path);
  for (const char *place = joined->str; (place = strstr(place, "include")); place++) {
    if (!is_directive(joined->str, place))
      continue;
    g_autofree char *name = read_name(place + strlen("include"));
    if (!name) {
      /* The toolkit's macros name only its own headers, which change together. */
      search->is_complete &= is_in_toolkit(search, path);
      continue;
    }
    add_candidate(search, own_folder, name);
    for (char **folder = search->file->folders; *folder; folder++)
      add_candidate(search, *folder, name);
  }
}

static gboolean read_text(const char *path, char **text, gsize *size, GError **error) {
  struct stat status;
  if (stat(path, &status) != 0 || access(path, R_OK) != 0)
    return flow_location_fail(error, FLOW_ERROR_READ, path);
  if (!S_ISREG(status.st_mode) || status.st_size > MOST_BYTES)
    return flow_fail(error, FLOW_ERROR_READ, "%s must be a regular file of at most %d MiB.", path, MOST_BYTES >> 20);
  g_autoptr(GError) failure = NULL;
  return g_file_get_contents(path, text, size, &failure) || flow_fail(error, FLOW_ERROR_READ, "%s.", failure->message);
}

static char *digest_includes(const FlowCustomFile *file, gboolean *is_complete) {
  g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
  g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  Search search = {file, checksum, seen, G_QUEUE_INIT, TRUE};
  search_text(&search, file->path, file->text);
  for (const char *path; (path = g_queue_pop_head(&search.waiting));) {
    g_autofree char *text = NULL;
    gsize size = 0;
    if (!read_text(path, &text, &size, NULL) || !text) {
      search.is_complete = FALSE;
      continue;
    }
    search.is_complete &= strlen(text) == size;
    g_checksum_update(checksum, (const guchar *)text, (gssize)size + 1);
    search_text(&search, path, text);
  }
  *is_complete = search.is_complete;
  return g_strdup(g_checksum_get_string(checksum));
}

static char **list_folders(const char *path) {
  g_autofree char *toolkit = flow_compiler_find_toolkit_headers();
  char **folders = g_new0(char *, 4);
  folders[0] = g_path_get_dirname(path);
  folders[1] = g_strdup(toolkit);
  folders[2] = toolkit ? g_build_filename(toolkit, "cccl", NULL) : NULL; /* CUB and libcu++, from CUDA 13 on */
  return folders;
}

FlowCustomFile *flow_custom_file_read(const char *path, GError **error) {
  static const char byte_order_mark[] = "\xef\xbb\xbf"; /* which NVRTC refuses */
  g_autofree char *text = NULL;
  gsize size = 0;
  if (!read_text(path, &text, &size, error) || !text)
    return NULL;
  if (strlen(text) != size) {
    flow_fail(error, FLOW_ERROR_SETTING, "%s is not CUDA source: it holds a zero byte.", path);
    return NULL;
  }
  FlowCustomFile *file = g_new0(FlowCustomFile, 1);
  file->path = g_strdup(path);
  file->text = g_strdup(text + (g_str_has_prefix(text, byte_order_mark) ? strlen(byte_order_mark) : 0));
  file->folders = list_folders(path);
  file->includes = digest_includes(file, &file->is_complete);
  file->identity = file->is_complete ? g_strdup(file->includes) : g_uuid_string_random();
  return file;
}

void flow_custom_file_free(FlowCustomFile *file) {
  g_free(file->path);
  g_free(file->text);
  g_strfreev(file->folders);
  g_free(file->includes);
  g_free(file->identity);
  g_free(file);
}

gboolean flow_custom_file_check_includes(const FlowCustomFile *file, GError **error) {
  gboolean is_complete;
  g_autofree char *includes = digest_includes(file, &is_complete);
  return g_str_equal(includes, file->includes) ||
         flow_fail(error, FLOW_ERROR_READ,
                   "A file that %s includes has changed since the element started. Start the pipeline again.",
                   file->path);
}
