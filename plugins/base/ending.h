/* A cure for a race in GstBin that loses the end of a stream.
 *
 * If no sink prerolls, the thread of a child such as decodebin takes the bin to PAUSED and posts that. The application
 * may have reached PLAYING before the post returns, and the bin then believes that PAUSED was its last word. It holds
 * back EOS until it next says that it is PLAYING. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/* For the end of a stream whose sink does not preroll. Makes each bin around `element` say so again, if it is PLAYING
 * and has another bin in it. */
void flow_ensure_ending(GstElement *element);

G_END_DECLS
