/* The limit on the memory that one element holds.
 *
 * While an element works, its budget is the thread's current one. Whatever is allocated then is charged to it, until it
 * is freed or passed downstream, so an operator need not count its own state. It only has to declare the batches of
 * others that it keeps (flow_batch_keep). The element checks the budget between buffers, when scratch memory is gone.
 */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

typedef struct FlowDevice FlowDevice;
typedef struct FlowBudget FlowBudget;

typedef struct {
  guint64 most_bytes;      /* on the host and a GPU together; if 0, each has its own default */
  guint64 most_host_bytes; /* that default */
  const char *advice;      /* sentences on how to hold less, or NULL; static */
} FlowBudgetSettings;

FlowBudget *flow_budget_new(FlowBudgetSettings settings);
void flow_budget_unref(FlowBudget *budget);

/* Takes the limit from another property than max-bytes, whose name is static. */
void flow_budget_override(FlowBudget *budget, const char *property, guint64 most_bytes);
/* In these, a NULL device is the host. */
guint64 flow_budget_limit(const FlowBudget *budget, const FlowDevice *device);
/* Fails with FLOW_ERROR_MEMORY if what is charged is over the limit. */
gboolean flow_budget_check(const FlowBudget *budget, const FlowDevice *device, GError **error);
/* Likewise for so many bytes alone, before they are allocated. A NULL budget allows anything. */
gboolean flow_budget_allow(const FlowBudget *budget, const FlowDevice *device, guint64 bytes, GError **error);
gboolean flow_budget_is_empty(const FlowBudget *budget);

/* Of this thread; NULL if there is none. */
FlowBudget *flow_budget_current(void);
void flow_budget_make_current(FlowBudget *budget);

/* Whether the budget's last kept batch had this storage or dictionary as its part number `place`. It is noted for the
 * next. Slices of one batch follow each other, and what they share must count once. */
gboolean flow_budget_meet_part(FlowBudget *budget, guint place, gconstpointer part);

/* Bytes that count towards a budget. It starts as zeros, and may be cleared on any thread. */
typedef struct {
  FlowBudget *budget;
  guint64 bytes;
  gboolean is_on_gpu;
} FlowCharge;

/* Replaces it by one to the current budget, if there is one. */
void flow_charge_set(FlowCharge *charge, const FlowDevice *device, guint64 bytes);
void flow_charge_clear(FlowCharge *charge);

G_END_DECLS
