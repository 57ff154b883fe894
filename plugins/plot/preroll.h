/* GStreamer's video encoders hold a gap back until the next frame. A sink behind one would then not preroll before the
 * end of the stream, which never comes if the other branches of a tee are waiting for it. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/* Sets async=false on the sinks that `source` reaches through a video encoder. It must precede their going to PAUSED.
 */
void flow_excuse_encoded_sinks(GstPad *source);

G_END_DECLS
