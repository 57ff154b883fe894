/* Memory for the tables that workers make and drop. malloc() would keep a heap of freed ones for each thread, so they
 * are kept here for any thread, while all tables together are small and something holds the spares. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

void flow_spares_hold(void);
void flow_spares_release(void);

/* NULL if there is no memory. */
void *flow_spares_take(gsize size);
void *flow_spares_take_zeros(gsize size);
/* `size` is what was asked for. `data` may be NULL. */
void flow_spares_give_back(void *data, gsize size);

G_END_DECLS
