/* The elements that a pad's data goes on to reach. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/* TRUE ends the search. */
typedef gboolean (*FlowVisitor)(GstElement *element);

/* Visits them along every path, in and out of bins. Returns whether a visit ended the search. */
gboolean flow_search_downstream(GstPad *source, FlowVisitor visit);
/* A reference to the pad of the sink, if only bytes or media go there, and by one path with no branches; else NULL. */
GstPad *flow_find_end_of_chain(GstPad *source);

G_END_DECLS
