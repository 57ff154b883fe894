#include "plugins/base/downstream.h"

#include "plugins/base/caps.h"

/* Only so that a pipeline with a loop has an end. */
#define MOST_LINKS 64

typedef struct {
  FlowVisitor visit;
  guint links;
} Search;

static gboolean follow(GstPad *source, gpointer data) {
  const Search *search = data;
  g_autoptr(GstPad) peer = gst_pad_get_peer(source);
  if (!peer || search->links == MOST_LINKS)
    return FALSE;
  g_autoptr(GstObject) parent = gst_pad_get_parent(peer);
  return (GST_IS_ELEMENT(parent) && search->visit(GST_ELEMENT(parent))) ||
         gst_pad_forward(peer, follow, &(Search){search->visit, search->links + 1});
}

gboolean flow_search_downstream(GstPad *source, FlowVisitor visit) {
  return follow(source, &(Search){visit, 0});
}

/* A reference to the source pad of an element that has one pad of each kind, or NULL. */
static GstPad *get_only_source(GstElement *element) {
  GST_OBJECT_LOCK(element);
  GstPad *pad = element->numsinkpads == 1 && element->numsrcpads == 1 ? gst_object_ref(element->srcpads->data) : NULL;
  GST_OBJECT_UNLOCK(element);
  return pad;
}

GstPad *flow_find_end_of_chain(GstPad *source) {
  g_autoptr(GstPad) pad = gst_object_ref(source);
  for (guint links = 0; pad && links < MOST_LINKS && !flow_pad_is_for_rows(pad); links++) {
    g_autoptr(GstPad) peer = gst_pad_get_peer(pad);
    g_autoptr(GstObject) parent = peer ? gst_pad_get_parent(peer) : NULL;
    if (GST_IS_ELEMENT(parent) && GST_ELEMENT(parent)->numsrcpads == 0 &&
        GST_OBJECT_FLAG_IS_SET(parent, GST_ELEMENT_FLAG_SINK))
      return g_steal_pointer(&peer);
    gst_object_unref(pad);
    pad = GST_IS_ELEMENT(parent) ? get_only_source(GST_ELEMENT(parent)) : (GstPad *)g_steal_pointer(&parent);
  }
  return NULL;
}
