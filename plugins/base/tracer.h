/* The `flowstats` tracer. When a pipeline ends it prints what ran where, to standard error. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

#define FLOW_TYPE_TRACER (flow_tracer_get_type())
G_DECLARE_FINAL_TYPE(FlowTracer, flow_tracer, FLOW, TRACER, GstTracer)

G_END_DECLS
