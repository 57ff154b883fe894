/* Bytes of a known size that can be read at any offset: a regular file, or an element that is pulled from. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

typedef struct FlowFile FlowFile;

struct FlowFile {
  char *path; /* NULL if it has none */
  guint64 size;
  gboolean is_parallel; /* several threads read it faster than one */
  /* Reads all of `size` bytes, which lie within the file. For any thread, between `open` and `close`. */
  gboolean (*read)(FlowFile *file, guint64 offset, guint8 *target, gsize size, GError **error);
  /* These two may be NULL. A file may be opened again. */
  gboolean (*open)(FlowFile *file, GError **error);
  void (*close)(FlowFile *file);
  void (*free)(FlowFile *file);
};

/* The regular file at `path`, of this size. It holds no descriptor until it is opened. */
FlowFile *flow_file_new(const char *path, guint64 size);
/* The `size` bytes from `start` on of a regular file that is open. Takes the descriptor. `path` may be NULL. */
FlowFile *flow_file_new_open(int descriptor, const char *path, guint64 start, guint64 size);

static inline void flow_file_free(FlowFile *file) {
  file->free(file);
}

G_END_DECLS
