#include "plugins/plot/preroll.h"

#include <gst/base/gstbasesink.h>
#include <gst/video/video.h>

#include "plugins/base/downstream.h"

static gboolean excuse_sink(GstElement *element) {
  if (GST_IS_BASE_SINK(element))
    gst_base_sink_set_async_enabled(GST_BASE_SINK(element), FALSE);
  return FALSE;
}

static gboolean excuse_sinks_of_encoder(GstElement *element) {
  return GST_IS_VIDEO_ENCODER(element) && flow_search_downstream(GST_VIDEO_ENCODER_SRC_PAD(element), excuse_sink);
}

void flow_excuse_encoded_sinks(GstPad *source) {
  flow_search_downstream(source, excuse_sinks_of_encoder);
}
