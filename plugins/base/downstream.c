#include "plugins/base/downstream.h"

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
