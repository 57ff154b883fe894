/* Long copies into memory that a device reads next. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* The bytes from `begin` to `end` of the target are ready. */
typedef void (*FlowCopyListener)(gpointer data, gsize begin, gsize end);

/* As memcpy(), on as many threads as are worth waking. The listener hears of all the bytes, in order, on the caller's
 * thread, and while later ones are still being copied. */
void flow_copy_in_stages(void *target, const void *source, gsize size, FlowCopyListener listener, gpointer data);

G_END_DECLS
