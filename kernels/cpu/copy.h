/* Long copies into memory that a device reads next. */
#pragma once

#include "common/batch/lending.h"

G_BEGIN_DECLS

/* A FlowFiller on as many threads as are worth waking. It reports the first bytes while later ones are being copied. */
void flow_copy_in_stages(void *target, const void *source, gsize size, FlowFillListener listener, gpointer data);

G_END_DECLS
