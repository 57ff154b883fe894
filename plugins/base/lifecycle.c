#include "plugins/base/lifecycle.h"

#include "kernels/operators/devices.h"
#include "plugins/base/messages.h"
#include "plugins/base/profiler.h"
#include "plugins/base/settings.h"

static gboolean start(const FlowLifecycle *lifecycle, GstElement *element) {
  flow_settings_latch(element);
  flow_forget_shared_error(element);
  flow_profiler_start();
  g_autoptr(GError) error = NULL;
  if (lifecycle->start(element, &error))
    return TRUE;
  flow_post_error(element, error);
  return FALSE;
}

GstStateChangeReturn flow_lifecycle_change_state(const FlowLifecycle *lifecycle, GstElementClass *parent_class,
                                                 GstElement *element, GstStateChange transition) {
  if (transition == GST_STATE_CHANGE_NULL_TO_READY && lifecycle->prepare) {
    flow_settings_latch(element);
    lifecycle->prepare(element);
  }
  gboolean is_starting = transition == GST_STATE_CHANGE_READY_TO_PAUSED;
  GstStateChangeReturn result = GST_STATE_CHANGE_FAILURE;
  if (!is_starting || start(lifecycle, element))
    result = parent_class->change_state(element, transition);
  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY || (is_starting && result == GST_STATE_CHANGE_FAILURE))
    lifecycle->stop(element);
  /* The process must not exit while a driver is starting. */
  if (lifecycle->prepare && (transition == GST_STATE_CHANGE_READY_TO_NULL || result == GST_STATE_CHANGE_FAILURE))
    flow_devices_finish_preparing();
  return result;
}
