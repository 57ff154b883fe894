/* What a `location` gives to read: regular files, or one pipe or device. */
#pragma once

#include "common/formats/file.h"

G_BEGIN_DECLS

typedef struct {
  GPtrArray *files; /* of FlowFile, which it owns; empty for a feed */
  int feed;         /* a descriptor, or -1 */
} FlowSources;

/* `-` is standard input. A name with `*`, `?` or `[` that no file has is a pattern, whose files are taken in the order
 * of their names' bytes. Never blocks. */
gboolean flow_sources_open(FlowSources *sources, const char *location, GError **error);
/* Whether it is a regular file with no bytes left, which is opened as a feed because those under /proc seem so too. */
gboolean flow_sources_is_empty_file(const FlowSources *sources);
void flow_sources_clear(FlowSources *sources);

G_END_DECLS
