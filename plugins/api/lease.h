/* One batch in the making, over memory that an application has lent. The memory is given back when the last storage
 * over any of it is gone. Failures are kept in the workspace. */
#pragma once

#include "common/batch/workspace.h"
#include "plugins/api/account.h"

G_BEGIN_DECLS

typedef struct FlowLender FlowLender;

typedef struct {
  FlowWorkspace *work;
  FlowSchema *schema; /* borrowed */
  gint64 rows;
  gpointer queue, event; /* see FlowForeignMemory */

  /* The maker fills in each column's. The dictionaries are borrowed. */
  FlowRef *roots;
  FlowDictionary **dictionaries;

  FlowLender *lender;
  GPtrArray *borrowed;
} FlowLease;

/* `release` may be NULL. */
FlowLease *flow_lease_new(FlowStream *stream, FlowSchema *schema, FlowAccount *account, GDestroyNotify release,
                          gpointer owner);
void flow_lease_free(FlowLease *lease);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlowLease, flow_lease_free)

/* Fails unless there can be so many. */
gboolean flow_lease_set_rows(FlowLease *lease, gint64 rows);
/* Storage that the lease owns, for at least one byte of a column; NULL if they do not lie on the lease's device. */
FlowStorage *flow_lease_borrow(FlowLease *lease, guint column, gconstpointer data, gsize size);
/* The node of a column's bits from bit `offset` on; `true` for no bitmap. */
FlowRef flow_lease_bits(FlowLease *lease, guint column, gconstpointer bitmap, gint64 offset);
/* The batch, or NULL after a failure. */
FlowBatch *flow_lease_finish(FlowLease *lease, gint64 first_row);

G_END_DECLS
