/* What the name of a file stands for. */
#pragma once

#include "common/types/error.h"

G_BEGIN_DECLS

/* How long an element waits on a pipe before it looks whether it should stop. */
enum { FLOW_PATIENCE_MILLISECONDS = 50 };

/* The open descriptor that a name such as /dev/stdout or /dev/fd/3 stands for, `standard` for `-`, or else -1. Opening
 * such a name afresh would lose the descriptor's position and mode. */
int flow_location_descriptor(const char *location, int standard);
/* Where the symbolic links at `location`, if any, lead. The file there need not exist. */
char *flow_location_follow_links(const char *location);
/* Says that the file could not be read (FLOW_ERROR_READ) or written, for the reason in errno. Returns FALSE. */
gboolean flow_location_fail(GError **error, FlowError code, const char *location);

G_END_DECLS
