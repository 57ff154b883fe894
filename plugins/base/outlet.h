/* The giving end of an element: its source pad, what must go out before the first buffer, and how a failure ends the
 * stream. For one thread at a time. */
#pragma once

#include "plugins/base/memory.h"

G_BEGIN_DECLS

typedef struct {
  GstElement *element;
  GstPad *pad;
  FlowOrigin *origin;
  GstFlowReturn flow; /* of the last push */
  gboolean has_failed;
  gboolean has_segment; /* one has been pushed */
  gboolean has_output;  /* a buffer or a gap has been pushed, so sinks can preroll */
  gboolean has_played;  /* since it started; for the thread that changes state */
  gint has_paused;      /* atomic: so they must preroll again */
  GstClockTime time;    /* of the last output */
} FlowOutlet;

/* Gives the element its pad `src`. */
void flow_outlet_init(FlowOutlet *outlet, GstElement *element);
void flow_outlet_start(FlowOutlet *outlet);
void flow_outlet_stop(FlowOutlet *outlet);
/* At a flush, and when another stream follows EOS. */
void flow_outlet_forget_stream(FlowOutlet *outlet);

/* Pushes caps, unless they are the present ones. */
gboolean flow_outlet_set_caps(FlowOutlet *outlet, GstCaps *caps, GError **error);
/* Takes the event. */
gboolean flow_outlet_push_event(FlowOutlet *outlet, GstEvent *event);
/* Takes the buffer. */
gboolean flow_outlet_push(FlowOutlet *outlet, GstBuffer *buffer);
/* Takes the batch, and `model` (or NULL), whose timestamps it is given. A batch with no rows is dropped. */
gboolean flow_outlet_push_batch(FlowOutlet *outlet, FlowBatch *batch, GstBuffer *model);
/* From any thread, for each change of the element's state. */
void flow_outlet_follow_state(FlowOutlet *outlet, GstStateChange transition);
/* Whether nothing has gone out since the stream began or was paused. Call it before work that may give output. */
gboolean flow_outlet_is_awaited(FlowOutlet *outlet);
/* If so, pushes a gap. A branch that stayed silent until EOS would hang a tee, whose other branches wait for its sink
 * to preroll. */
void flow_outlet_preroll(FlowOutlet *outlet, GstClockTime time);

/* Posts `error`, or if that is NULL and the last push lost rows, an error that says so. */
void flow_outlet_report(FlowOutlet *outlet, const GError *error);

static inline gboolean flow_event_must_follow_caps(GstEvent *event) {
  return GST_EVENT_IS_STICKY(event) && GST_EVENT_TYPE(event) > GST_EVENT_CAPS;
}

G_END_DECLS
