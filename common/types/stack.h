/* What is left of the calling thread's stack, for recursion whose depth the user chooses. A stack that is not the
 * thread's own, such as a coroutine's, is never found to be short. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

/* Whether only the reserve is left, which is for the work of one element: 256 KiB, or a quarter of a small stack. */
gboolean flow_stack_is_low(void);
/* Whether so little of the reserve is left that such work must not go deeper. */
gboolean flow_stack_is_spent(void);

G_END_DECLS
