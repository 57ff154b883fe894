/* Where written bytes go. A regular file is written with no name, or another, and gets its own once it is whole; a
 * pipe, a device or an open descriptor is written as the bytes come. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

typedef struct FlowDestination FlowDestination;

/* Asked now and then while a pipe has no reader or no room. If it says no, the call fails with no error. */
typedef gboolean (*FlowKeepWaiting)(gpointer owner);

/* `-` is standard output. Never blocks. With no `keep_waiting`, anything but a regular file is an error. */
FlowDestination *flow_destination_open(const char *location, FlowKeepWaiting keep_waiting, gpointer owner,
                                       GError **error);
gboolean flow_destination_write(FlowDestination *destination, const char *data, gsize size, GError **error);
gboolean flow_destination_is_terminal(const FlowDestination *destination);
/* Only a regular file can have its first bytes replaced, after the last write. */
gboolean flow_destination_can_rewrite(const FlowDestination *destination);
gboolean flow_destination_rewrite(FlowDestination *destination, const char *data, gsize size, GError **error);
/* Everything has been written. */
gboolean flow_destination_commit(FlowDestination *destination, GError **error);
/* Without a commit before it, a regular file is left as it was. */
void flow_destination_free(FlowDestination *destination);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlowDestination, flow_destination_free)

G_END_DECLS
