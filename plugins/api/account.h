/* Counts a wrapper's loans that have not been released, so that the application can wait for them. For any thread. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

typedef struct FlowAccount FlowAccount;

FlowAccount *flow_account_new(void);
/* It lasts until its last loan ends. */
void flow_account_close(FlowAccount *account);
void flow_account_begin_loan(FlowAccount *account);
void flow_account_end_loan(FlowAccount *account);
/* Returns whether every loan had ended by `deadline`, on the clock of g_get_monotonic_time(). */
gboolean flow_account_wait(FlowAccount *account, gint64 deadline);

G_END_DECLS
