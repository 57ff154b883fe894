#include "common/batch/budget.h"

#include "common/batch/device.h"
#include "common/types/error.h"

#include <stdatomic.h>

/* More than any memory, and little enough that thousands add up without overflow. */
#define MOST_CHARGE ((guint64)1 << 50)

struct FlowBudget {
  FlowBudgetSettings settings;
  const char *remedy;
  _Atomic guint64 bytes[2]; /* on the host, and on a GPU */
  GPtrArray *parts;         /* only compared */
};

static _Thread_local FlowBudget *current;

FlowBudget *flow_budget_new(FlowBudgetSettings settings) {
  FlowBudget *budget = g_atomic_rc_box_new0(FlowBudget);
  budget->settings = settings;
  budget->remedy = "max-bytes";
  budget->parts = g_ptr_array_new();
  return budget;
}

static void clear_budget(gpointer budget) {
  g_ptr_array_unref(((FlowBudget *)budget)->parts);
}

void flow_budget_unref(FlowBudget *budget) {
  g_atomic_rc_box_release_full(budget, clear_budget);
}

void flow_budget_override(FlowBudget *budget, const char *property, guint64 most_bytes) {
  budget->remedy = property;
  budget->settings.most_bytes = most_bytes;
}

static gboolean is_gpu(const FlowDevice *device) {
  return device && !device->is_host;
}

/* A GPU refuses what it cannot hold, but perhaps to another element than the one that has filled it. */
guint64 flow_budget_limit(const FlowBudget *budget, const FlowDevice *device) {
  if (budget->settings.most_bytes)
    return budget->settings.most_bytes;
  return is_gpu(device) ? device->memory - device->memory / 16 : budget->settings.most_host_bytes;
}

gboolean flow_budget_allow(const FlowBudget *budget, const FlowDevice *device, guint64 bytes, GError **error) {
  if (!budget || G_LIKELY(bytes <= flow_budget_limit(budget, device)))
    return TRUE;
  g_autofree char *limit = g_format_size(flow_budget_limit(budget, device));
  const char *advice = budget->settings.advice;
  return flow_fail(error, FLOW_ERROR_MEMORY, "This element would hold more than its limit of %s%s. Raise its %s.%s%s",
                   limit, is_gpu(device) && !budget->settings.most_bytes ? " on the GPU" : "", budget->remedy,
                   advice ? " " : "", advice ? advice : "");
}

gboolean flow_budget_check(const FlowBudget *budget, const FlowDevice *device, GError **error) {
  if (budget->settings.most_bytes)
    return flow_budget_allow(budget, device, budget->bytes[FALSE] + budget->bytes[TRUE], error);
  return flow_budget_allow(budget, NULL, budget->bytes[FALSE], error) &&
         (!is_gpu(device) || flow_budget_allow(budget, device, budget->bytes[TRUE], error));
}

gboolean flow_budget_is_empty(const FlowBudget *budget) {
  return budget->bytes[FALSE] == 0 && budget->bytes[TRUE] == 0;
}

FlowBudget *flow_budget_current(void) {
  return current;
}

void flow_budget_make_current(FlowBudget *budget) {
  current = budget;
}

gboolean flow_budget_meet_part(FlowBudget *budget, guint place, gconstpointer part) {
  if (place >= budget->parts->len)
    g_ptr_array_set_size(budget->parts, (gint)place + 1);
  gboolean was_met = budget->parts->pdata[place] == part;
  budget->parts->pdata[place] = (gpointer)part;
  return was_met;
}

void flow_charge_set(FlowCharge *charge, const FlowDevice *device, guint64 bytes) {
  flow_charge_clear(charge);
  if (!current || bytes == 0)
    return;
  *charge = (FlowCharge){g_atomic_rc_box_acquire(current), MIN(bytes, MOST_CHARGE), is_gpu(device)};
  current->bytes[charge->is_on_gpu] += charge->bytes;
}

void flow_charge_clear(FlowCharge *charge) {
  if (!charge->budget)
    return;
  charge->budget->bytes[charge->is_on_gpu] -= charge->bytes;
  g_clear_pointer(&charge->budget, flow_budget_unref);
}
