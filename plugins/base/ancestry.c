#include "plugins/base/ancestry.h"

static void collect(const GValue *pad, gpointer pads) {
  g_ptr_array_add(pads, g_value_dup_object(pad));
}

/* The pads on the other side of its element that share the pad's data. A ghost pad's is the proxy behind it. */
static GPtrArray *find_opposites(GstPad *pad) {
  GPtrArray *pads = g_ptr_array_new_with_free_func(gst_object_unref);
  GstIterator *iterator = gst_pad_iterate_internal_links(pad);
  while (iterator && gst_iterator_foreach(iterator, collect, pads) == GST_ITERATOR_RESYNC)
    gst_iterator_resync(iterator);
  g_clear_pointer(&iterator, gst_iterator_free);
  return pads;
}

static void climb(FlowAncestry *ancestry, GstPad *sink_pad) {
  if (!g_hash_table_add(ancestry->members, sink_pad))
    return;
  g_autoptr(GstPad) peer = gst_pad_get_peer(sink_pad);
  if (!peer) {
    ancestry->is_partial = TRUE;
    return;
  }
  g_autoptr(GPtrArray) feeders = find_opposites(peer);
  g_autoptr(GstElement) element = gst_pad_get_parent_element(peer);
  if (element) {
    GST_OBJECT_LOCK(element);
    ancestry->is_forked |= element->numsrcpads > 1;
    GST_OBJECT_UNLOCK(element);
    if (feeders->len == 0)
      g_hash_table_add(ancestry->members, element);
  }
  for (guint i = 0; i < feeders->len; i++)
    climb(ancestry, feeders->pdata[i]);
}

/* Follows links both ways, but not through `own`. */
static void spread(GHashTable *reach, GstPad *pad, const GstElement *own) {
  if (!g_hash_table_add(reach, pad))
    return;
  g_autoptr(GstPad) peer = gst_pad_get_peer(pad);
  if (peer)
    spread(reach, peer, own);
  g_autoptr(GstElement) element = gst_pad_get_parent_element(pad);
  g_autoptr(GPtrArray) opposites = element && element == own ? g_ptr_array_new() : find_opposites(pad);
  for (guint i = 0; i < opposites->len; i++)
    spread(reach, opposites->pdata[i], own);
}

void flow_ancestry_trace(FlowAncestry *ancestry, GstPad *sink_pad) {
  flow_ancestry_clear(ancestry);
  ancestry->members = g_hash_table_new(NULL, NULL);
  climb(ancestry, sink_pad);
  ancestry->reach = g_hash_table_new(NULL, NULL);
  g_autoptr(GstElement) own = gst_pad_get_parent_element(sink_pad);
  spread(ancestry->reach, sink_pad, own);
}

void flow_ancestry_clear(FlowAncestry *ancestry) {
  g_clear_pointer(&ancestry->members, g_hash_table_unref);
  g_clear_pointer(&ancestry->reach, g_hash_table_unref);
  *ancestry = (FlowAncestry){0};
}

static gboolean is_member(gpointer member, G_GNUC_UNUSED gpointer value, gpointer members) {
  return g_hash_table_contains(members, member);
}

gboolean flow_ancestry_is_shared(const FlowAncestry *a, const FlowAncestry *b) {
  return a->members && b->members && g_hash_table_find(a->members, is_member, b->members);
}

gboolean flow_ancestry_reaches(const FlowAncestry *ancestry, const GstPad *pad) {
  return ancestry->reach && g_hash_table_contains(ancestry->reach, pad);
}
