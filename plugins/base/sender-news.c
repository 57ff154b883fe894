#include "plugins/base/sender-news.h"

#include "plugins/base/memory.h"

#define NAME "flow-sender"

GstEvent *flow_event_new_sender_news(const FlowSenderNews *news) {
  GstStructure *fields =
      gst_structure_new(NAME, "rank", G_TYPE_UINT, news->rank, "count", G_TYPE_UINT, news->count, "mixed",
                        G_TYPE_BOOLEAN, news->is_mixed, "ended", G_TYPE_BOOLEAN, news->has_ended, NULL);
  g_autoptr(GstBuffer) pace = news->pace ? flow_buffer_new(news->pace) : NULL;
  if (pace)
    gst_structure_set(fields, "pace", GST_TYPE_BUFFER, pace, NULL);
  return gst_event_new_custom(GST_EVENT_CUSTOM_DOWNSTREAM, fields);
}

gboolean flow_event_parse_sender_news(GstEvent *event, FlowSenderNews *news) {
  if (GST_EVENT_TYPE(event) != GST_EVENT_CUSTOM_DOWNSTREAM || !gst_event_has_name(event, NAME))
    return FALSE;
  const GstStructure *fields = gst_event_get_structure(event);
  const GValue *pace = gst_structure_get_value(fields, "pace");
  news->pace = pace ? flow_buffer_get_batch(gst_value_get_buffer(pace)) : NULL;
  return gst_structure_get(fields, "rank", G_TYPE_UINT, &news->rank, "count", G_TYPE_UINT, &news->count, "mixed",
                           G_TYPE_BOOLEAN, &news->is_mixed, "ended", G_TYPE_BOOLEAN, &news->has_ended, NULL) &&
         news->rank < news->count;
}

gboolean flow_event_is_pace(GstEvent *event) {
  FlowSenderNews news;
  return flow_event_parse_sender_news(event, &news) && news.pace;
}
