/* A user's CUDA file, and a digest of all that it includes, by which a kernel in a cache is known to be current. */
#pragma once

#include "common/batch/custom.h"

G_BEGIN_DECLS

struct FlowCustomFile {
  char *path, *text;
  char **folders;       /* where includes are looked for: the file's own, then the toolkit's */
  char *includes;       /* the digest */
  gboolean is_complete; /* the digest is of all includes: none is named by a macro */
  char *identity;       /* the digest if it is complete; else a text that no other reading of the file has */
};

/* NVRTC must be loaded. */
FlowCustomFile *flow_custom_file_read(const char *path, GError **error);
void flow_custom_file_free(FlowCustomFile *file);
/* Fails if what it includes has changed since it was read. */
gboolean flow_custom_file_check_includes(const FlowCustomFile *file, GError **error);

G_END_DECLS
