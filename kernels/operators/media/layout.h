/* Where the values of a video frame, or of some audio, lie in memory. */
#pragma once

#include "common/batch/canvas.h"

G_BEGIN_DECLS

enum { FLOW_MOST_CHANNELS = 64 };

typedef struct {
  const char *name; /* of its column, lasting as long as the process; NULL for the spare byte of a pixel */
  FlowType type;    /* in memory. Video is unsigned, and audio is not */
  guint depth;      /* the bits of video that are used, from the stroke's `shift` */
  gboolean is_big_endian;
  guint plane;       /* which piece of memory the stroke's offset counts from */
  FlowStroke stroke; /* which here need not be aligned, and whose pitch may be negative */
} FlowChannel;

typedef struct {
  gint width, height; /* both 0 for audio */
  gint64 rows;
  gboolean is_interlaced; /* as a FlowCanvas is */
  guint n_channels;
  FlowChannel channels[FLOW_MOST_CHANNELS];
} FlowMediaLayout;

/* The values of a channel in each line, and its lines. */
gint64 flow_channel_width(const FlowMediaLayout *layout, const FlowChannel *channel);
gint64 flow_channel_height(const FlowMediaLayout *layout, const FlowChannel *channel);

typedef struct {
  gint64 begin, end;
} FlowByteRange;

/* The bytes among which the channel's values lie. */
FlowByteRange flow_channel_span(const FlowMediaLayout *layout, const FlowChannel *channel);

/* If each pixel is four bytes, one for each channel, sets `*word` to a channel that is all of them as a u32. */
gboolean flow_layout_find_word(const FlowMediaLayout *layout, FlowChannel *word);

G_END_DECLS
