#include "plugins/base/ending.h"

static gboolean has_other_bin(GstBin *bin, const GstObject *child) {
  gboolean is_found = FALSE;
  GST_OBJECT_LOCK(bin);
  for (const GList *link = GST_BIN_CHILDREN(bin); link; link = link->next)
    is_found |= link->data != child && GST_IS_BIN(link->data);
  GST_OBJECT_UNLOCK(bin);
  return is_found;
}

/* The state lock keeps the message true, and a streaming thread must not take it. */
static void repeat_state(GstElement *bin, G_GNUC_UNUSED gpointer unused) {
  GST_STATE_LOCK(bin);
  GST_OBJECT_LOCK(bin);
  gboolean is_playing = GST_STATE(bin) == GST_STATE_PLAYING && GST_STATE_PENDING(bin) == GST_STATE_VOID_PENDING;
  GST_OBJECT_UNLOCK(bin);
  if (is_playing)
    gst_element_post_message(bin, gst_message_new_state_changed(GST_OBJECT(bin), GST_STATE_PLAYING, GST_STATE_PLAYING,
                                                                GST_STATE_VOID_PENDING));
  GST_STATE_UNLOCK(bin);
}

void flow_ensure_ending(GstElement *element) {
  g_autoptr(GstObject) parent = gst_object_get_parent(GST_OBJECT(element));
  if (!GST_IS_BIN(parent))
    return;
  if (has_other_bin(GST_BIN(parent), GST_OBJECT(element)))
    gst_element_call_async(GST_ELEMENT(parent), repeat_state, NULL, NULL);
  flow_ensure_ending(GST_ELEMENT(parent));
}
