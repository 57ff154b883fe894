/* Each element of a chain is a call within the last, so a long chain can use up a thread's stack.
 *
 * Rows and the events among them then end the stream with an error, whose cure is a queue. But queries, flushes and
 * events that go upstream pass through a queue on the same thread. Those are relayed: a new thread takes them further,
 * while the last one waits. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/* For an element that is about to work on rows or their events. */
gboolean flow_check_chain_length(GError **error);

/* In place of GStreamer's setters, for each pad of an element that has pads on both sides. The first returns the
 * handler that it was given before for this pad, or NULL. */
GstPadEventFunction flow_pad_set_event_handler(GstPad *pad, GstPadEventFunction handler);
void flow_pad_set_query_handler(GstPad *pad, GstPadQueryFunction handler);

G_END_DECLS
