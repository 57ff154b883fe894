#include "plugins/base/ancestry.h"

static void collect(const GValue *pad, gpointer pads) {
  g_ptr_array_add(pads, g_value_dup_object(pad));
}

/* Adds the pads on the other side of its element that share the pad's data, and returns whether there are any. A ghost
 * pad's is the proxy behind it. */
static gboolean add_opposites(GPtrArray *pads, GstPad *pad) {
  guint before = pads->len;
  GstIterator *iterator = gst_pad_iterate_internal_links(pad);
  while (iterator && gst_iterator_foreach(iterator, collect, pads) == GST_ITERATOR_RESYNC)
    gst_iterator_resync(iterator);
  g_clear_pointer(&iterator, gst_iterator_free);
  return pads->len > before;
}

static void climb(FlowAncestry *ancestry, GstPad *sink_pad, GPtrArray *next) {
  g_autoptr(GstPad) peer = gst_pad_get_peer(sink_pad);
  if (!peer) {
    ancestry->is_partial = TRUE;
    return;
  }
  gboolean is_fed = add_opposites(next, peer);
  g_autoptr(GstElement) element = gst_pad_get_parent_element(peer);
  if (element) {
    GST_OBJECT_LOCK(element);
    ancestry->is_forked |= element->numsrcpads > 1;
    GST_OBJECT_UNLOCK(element);
    if (!is_fed)
      g_hash_table_add(ancestry->members, element);
  }
}

/* Follows links both ways, but not through `own`. */
static void spread(GstPad *pad, const GstElement *own, GPtrArray *next) {
  GstPad *peer = gst_pad_get_peer(pad);
  if (peer)
    g_ptr_array_add(next, peer);
  g_autoptr(GstElement) element = gst_pad_get_parent_element(pad);
  if (!element || element != own)
    add_opposites(next, pad);
}

/* With lists rather than recursion, since a pipeline may be longer than a stack. */
void flow_ancestry_trace(FlowAncestry *ancestry, GstPad *sink_pad) {
  flow_ancestry_clear(ancestry);
  ancestry->members = g_hash_table_new(NULL, NULL);
  g_autoptr(GPtrArray) pads = g_ptr_array_new_with_free_func(gst_object_unref);
  g_ptr_array_add(pads, gst_object_ref(sink_pad));
  for (guint i = 0; i < pads->len; i++)
    if (g_hash_table_add(ancestry->members, pads->pdata[i]))
      climb(ancestry, pads->pdata[i], pads);

  ancestry->reach = g_hash_table_new(NULL, NULL);
  g_autoptr(GstElement) own = gst_pad_get_parent_element(sink_pad);
  g_ptr_array_set_size(pads, 1);
  for (guint i = 0; i < pads->len; i++)
    if (g_hash_table_add(ancestry->reach, pads->pdata[i]))
      spread(pads->pdata[i], own, pads);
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
