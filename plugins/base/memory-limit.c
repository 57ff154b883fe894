#include "plugins/base/memory-limit.h"

#include "common/types/error.h"
#include "common/types/text.h"
#include "kernels/cpu/capacity.h"
#include "plugins/base/settings.h"

#define VARIABLE "GST_FLOW_MAX_BYTES"

void flow_class_add_memory_limit(gpointer element_class) {
  flow_class_add_text(element_class, "max-bytes",
                      "The most memory that it may hold in rows and state, such as 4e9; if unset, " VARIABLE
                      ", else most of the device's or container's",
                      NULL);
}

/* The rest is for buffers on their way and for scratch, which do not shrink with the machine. */
static guint64 find_host_default(void) {
  guint64 total = flow_capacity_total();
  return total - MAX(total / 4, MIN(total / 2, (guint64)1 << 30));
}

FlowBudget *flow_memory_limit_read(gpointer element, const char *advice, GError **error) {
  gint64 bytes = 0;
  const char *text = g_getenv(VARIABLE);
  if (text && *text && (!flow_text_parse_count(text, &bytes) || bytes < 1)) {
    flow_fail(error, FLOW_ERROR_SETTING, VARIABLE " must be a whole number from 1 up, such as 4e9, not '%s'.", text);
    return NULL;
  }
  if (!flow_setting_count(element, "max-bytes", 1, &bytes, error))
    return NULL;
  return flow_budget_new((FlowBudgetSettings){(guint64)bytes, find_host_default(), advice});
}
