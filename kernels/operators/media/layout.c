#include "kernels/operators/media/layout.h"

gint64 flow_channel_width(const FlowMediaLayout *layout, const FlowChannel *channel) {
  return layout->width ? ((layout->width - 1) >> channel->stroke.halves_across) + 1 : layout->rows;
}

gint64 flow_channel_height(const FlowMediaLayout *layout, const FlowChannel *channel) {
  return layout->height ? ((layout->height - 1) >> channel->stroke.halves_down) + 1 : 1;
}

FlowByteRange flow_channel_span(const FlowMediaLayout *layout, const FlowChannel *channel) {
  const FlowStroke *stroke = &channel->stroke;
  gint64 down = (flow_channel_height(layout, channel) - 1) * stroke->pitch;
  gint64 line = (flow_channel_width(layout, channel) - 1) * stroke->stride + (gint64)flow_type_size(channel->type);
  return (FlowByteRange){stroke->offset + MIN(down, 0), stroke->offset + MAX(down, 0) + line};
}

gboolean flow_layout_find_word(const FlowMediaLayout *layout, FlowChannel *word) {
  if (layout->n_channels != sizeof(guint32))
    return FALSE;
  *word =
      (FlowChannel){.type = FLOW_TYPE_U32, .plane = layout->channels[0].plane, .stroke = layout->channels[0].stroke};
  for (guint i = 0; i < layout->n_channels; i++) {
    const FlowChannel *channel = &layout->channels[i];
    if (channel->type != FLOW_TYPE_U8 || channel->stroke.stride != sizeof(guint32))
      return FALSE;
    word->stroke.offset = MIN(word->stroke.offset, channel->stroke.offset);
  }
  return TRUE;
}
