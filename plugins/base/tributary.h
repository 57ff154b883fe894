/* A sink pad of an element that has several, with the buffers and events that wait on it. */
#pragma once

#include "kernels/operators/joining/feed.h"
#include "plugins/base/ancestry.h"
#include "plugins/base/inlet.h"

G_BEGIN_DECLS

#define FLOW_TYPE_TRIBUTARY (flow_tributary_get_type())
G_DECLARE_FINAL_TYPE(FlowTributary, flow_tributary, FLOW, TRIBUTARY, GstPad)

struct _FlowTributary {
  GstPad parent;
  guint number; /* inputs are in this order */

  /* Under the junction's lock. */
  gboolean is_flushing, is_released;
  gboolean is_held_back; /* its next buffer must wait */
  guint32 flush_seqnum;  /* of the last flush */

  /* The rest belongs to the thread whose turn it is. */
  GQueue backlog;
  guint n_buffers;    /* in the backlog */
  guint64 bytes;      /* that the backlog keeps alive */
  gint64 rows_taken;  /* of the backlog's first buffer */
  FlowInlet inlet;    /* as of the backlog's start */
  FlowFeed feed;      /* what has left the backlog */
  GstEvent *segment;  /* the last to leave it */
  gboolean is_unused; /* the output has ended before this stream, whose rest is dropped */
  gboolean has_received_end;
  GstClockTime unanswered; /* the time of the first buffer or gap that no output has followed, if any */
  gboolean has_sent_gap;
  FlowAncestry ancestry;
};

/* It is named after the template and, if that is for requests, the number. */
FlowTributary *flow_tributary_new(GstPadTemplate *template, guint number);
/* Takes a buffer or an event. */
void flow_tributary_append(FlowTributary *input, GstMiniObject *item);
/* The backlog's first, borrowed; NULL if there is none. */
GstMiniObject *flow_tributary_peek(FlowTributary *input);
GstMiniObject *flow_tributary_pop(FlowTributary *input);
/* Forgets all rows, but keeps the events that upstream does not send again after a flush. */
void flow_tributary_flush(FlowTributary *input);
/* Forgets everything. */
void flow_tributary_reset(FlowTributary *input);

G_END_DECLS
