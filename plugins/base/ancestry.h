/* What lies upstream of a sink pad, through bins, queues and tees. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/* Starts as zeros. */
typedef struct {
  GHashTable *members; /* the addresses of the pads and sources on the way */
  GHashTable *reach;   /* those of the pads that are linked to these in any way, but through the pad's own element */
  gboolean is_forked;  /* some of them also feed other branches */
  gboolean is_partial; /* a pad on the way is not linked yet */
} FlowAncestry;

/* Replaces what the ancestry held. */
void flow_ancestry_trace(FlowAncestry *ancestry, GstPad *sink_pad);
void flow_ancestry_clear(FlowAncestry *ancestry);
gboolean flow_ancestry_is_shared(const FlowAncestry *a, const FlowAncestry *b);
/* Whether the stream meets that of another pad of its element elsewhere, so that to block one might stop the other. */
gboolean flow_ancestry_reaches(const FlowAncestry *ancestry, const GstPad *pad);

G_END_DECLS
