/* What lies upstream of a sink pad, through bins, queues and tees. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/* Starts as zeros. */
typedef struct {
  GHashTable *members; /* the addresses of the pads and sources on the way */
  gboolean is_forked;  /* some of them also feed other branches */
  gboolean is_partial; /* a pad on the way is not linked yet */
} FlowAncestry;

/* Replaces what the ancestry held. */
void flow_ancestry_trace(FlowAncestry *ancestry, GstPad *sink_pad);
void flow_ancestry_clear(FlowAncestry *ancestry);
gboolean flow_ancestry_is_shared(const FlowAncestry *a, const FlowAncestry *b);

G_END_DECLS
