/* The changes of state, which are the same for elements, sources and sinks although their parent classes differ.
 * GstBaseSrc's and GstBaseSink's own `start` will not do: when it fails they add a second, vague error. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

typedef struct {
  void (*prepare)(GstElement *element); /* from NULL to READY; may be NULL */
  gboolean (*start)(GstElement *element, GError **error);
  void (*stop)(GstElement *element); /* also after a `start` that failed */
} FlowLifecycle;

/* Latches the element's settings before `prepare` and `start`, and posts the error of a `start` that fails. */
GstStateChangeReturn flow_lifecycle_change_state(const FlowLifecycle *lifecycle, GstElementClass *parent_class,
                                                 GstElement *element, GstStateChange transition);

G_END_DECLS
