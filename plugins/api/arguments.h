/* What the functions of the C API share: checks of their arguments, and how they report a failure. */
#pragma once

#include "common/batch/device.h"
#include "common/types/schema.h"

G_BEGIN_DECLS

/* Gives the application `failure`, which may be NULL, in one of GStreamer's domains. Returns whether there was none. */
gboolean flow_api_report(const GError *failure, GError **error);
/* A new stream on a device that is named outright. */
FlowStream *flow_api_open(const char *device, const char *owner, GError **error);
/* The column's index, or -1. */
gint flow_api_find(const FlowSchema *schema, const char *name, GError **error);

G_END_DECLS
