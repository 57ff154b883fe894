#include "plugins/plot/preroll.h"

#include <gst/base/gstbasesink.h>
#include <gst/video/video.h>

/* Only so that a pipeline with a loop has an end. */
#define MOST_LINKS 64

typedef struct {
  gboolean is_encoded;
  guint links;
} Path;

/* A GstPadForwardFunction: FALSE goes on to an element's other pads. */
static gboolean follow(GstPad *source, gpointer data) {
  const Path *before = data;
  g_autoptr(GstPad) peer = gst_pad_get_peer(source);
  if (!peer || before->links == MOST_LINKS)
    return FALSE;
  g_autoptr(GstObject) parent = gst_pad_get_parent(peer);
  Path path = {before->is_encoded || GST_IS_VIDEO_ENCODER(parent), before->links + 1};
  if (path.is_encoded && GST_IS_BASE_SINK(parent))
    gst_base_sink_set_async_enabled(GST_BASE_SINK(parent), FALSE);
  gst_pad_forward(peer, follow, &path);
  return FALSE;
}

void flow_excuse_encoded_sinks(GstPad *source) {
  follow(source, &(Path){0});
}
