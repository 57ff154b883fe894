/* The video that flowplot gives: the size of its frames, when one is due, and their timestamps. */
#pragma once

#include <gst/video/video.h>

#include "plugins/base/element.h"
#include "plugins/plot/chart.h"

G_BEGIN_DECLS

/* Cairo's RGB24. The frame rate is variable, since frames follow the rows. */
#if G_BYTE_ORDER == G_LITTLE_ENDIAN
#define FLOW_SCREEN_FORMAT "BGRx"
#else
#define FLOW_SCREEN_FORMAT "xRGB"
#endif
#define FLOW_SCREEN_CAPS                                                                                               \
  "video/x-raw, format = " FLOW_SCREEN_FORMAT ", width = [1, 8192], height = [1, 8192], framerate = 0/1"

/* Starts as zeros but for `element`. */
typedef struct {
  FlowElement *element;
  GstVideoInfo video;
  GstClockTime time, duration; /* of the last input; either may be unknown */
  gboolean has_frame;          /* one has been pushed, and these describe the last: */
  GstClockTime frame_time, frame_end;
  gint64 pushed_at; /* as g_get_monotonic_time() gives */
} FlowScreen;

/* Forgets the stream so far, but not its caps. */
void flow_screen_rewind(FlowScreen *screen);
/* Takes the size that downstream wants, and pushes caps. */
gboolean flow_screen_negotiate(FlowScreen *screen, GError **error);
/* Notes the times of a buffer of rows, which the next frame is given. */
void flow_screen_follow(FlowScreen *screen, GstBuffer *input);
/* Whether enough time has passed since the last frame: the input's time if it has one, else real time. */
gboolean flow_screen_is_due(const FlowScreen *screen);
/* Draws and pushes a frame. If `is_overdue`, its rows came long ago, and it is for now rather than for their time. */
gboolean flow_screen_show(FlowScreen *screen, const FlowChart *chart, const FlowPlotPoints *points, gboolean is_overdue,
                          GError **error);

G_END_DECLS
