#include "plugins/api/account.h"

struct FlowAccount {
  GMutex lock;
  GCond settled;
  guint64 loans;
};

FlowAccount *flow_account_new(void) {
  FlowAccount *account = g_atomic_rc_box_new0(FlowAccount);
  g_mutex_init(&account->lock);
  g_cond_init(&account->settled);
  return account;
}

static void clear_account(gpointer data) {
  FlowAccount *account = data;
  g_mutex_clear(&account->lock);
  g_cond_clear(&account->settled);
}

void flow_account_close(FlowAccount *account) {
  g_atomic_rc_box_release_full(account, clear_account);
}

void flow_account_begin_loan(FlowAccount *account) {
  g_atomic_rc_box_acquire(account);
  g_mutex_lock(&account->lock);
  account->loans++;
  g_mutex_unlock(&account->lock);
}

void flow_account_end_loan(FlowAccount *account) {
  g_mutex_lock(&account->lock);
  if (--account->loans == 0)
    g_cond_broadcast(&account->settled);
  g_mutex_unlock(&account->lock);
  g_atomic_rc_box_release_full(account, clear_account);
}

gboolean flow_account_wait(FlowAccount *account, gint64 deadline) {
  g_mutex_lock(&account->lock);
  for (gboolean has_time = TRUE; account->loans > 0 && has_time;)
    has_time = g_cond_wait_until(&account->settled, &account->lock, deadline);
  gboolean is_settled = account->loans == 0;
  g_mutex_unlock(&account->lock);
  return is_settled;
}
