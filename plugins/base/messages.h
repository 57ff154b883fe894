/* Where a GError becomes a message on the bus. */
#pragma once

#include <gst/gst.h>

#include "common/types/error.h"
#include "common/types/schema.h"

G_BEGIN_DECLS

/* What an element returns upstream once it has posted an error. GST_FLOW_ERROR would make sources and queues post a
 * second, vague one, and then an EOS that passes the rows so far off as the whole stream. */
#define FLOW_RETURN_FAILED GST_FLOW_FLUSHING

/* Whether a push that returned this has lost rows, for which someone must post an error. */
static inline gboolean flow_return_is_fatal(GstFlowReturn flow) {
  return flow == GST_FLOW_NOT_LINKED || flow < GST_FLOW_EOS;
}

/* A copy in the nearest of GStreamer's own domains. */
GError *flow_error_translate(const GError *error);
/* Posts such a copy. A GPU that has failed does so in every thread that uses it, and a stack runs out at another
 * element for each kind of event. Those errors are shared: only one element of a pipeline posts one. */
void flow_post_error(gpointer element, const GError *error);
/* For an element that begins a stream: any element of its pipeline may post one again. */
void flow_forget_shared_error(gpointer element);
void flow_post_warning(gpointer element, FlowError code, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* For an element that shows every column. */
void flow_warn_of_unread_columns(gpointer element, const FlowSchema *schema);

/* A reference to the pipeline that an element or a pad is in. */
GstObject *flow_get_top(gpointer element);
gboolean flow_is_gst_launch(void);
/* For an element that holds back the EOS after someone else's error; flow_post_error() does this itself. */
void flow_end_gst_launch(gpointer element);

G_END_DECLS
