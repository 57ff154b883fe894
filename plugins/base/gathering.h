/* What a sink, an encoder or a chart does about a stream that is spread over the ranks of a job, so that there is one
 * output with one header. It puts a flowexchange before itself, which brings the rows to rank 0, and on the other ranks
 * it does nothing. Where each rank has a file of its own, that exchange only holds the end back until all have ended.
 */
#pragma once

#include "plugins/base/spread.h"

G_BEGIN_DECLS

/* Object data of such an exchange: the sink's `location`, or empty text, which must be the same on all ranks. */
#define FLOW_GATHERING_LOCATION "flow-gathering-location"

/* Starts as zeros. */
typedef struct {
  gboolean is_idle;     /* this rank has nothing to write */
  gboolean is_wanted;   /* the element's `gather` */
  GstElement *exchange; /* or NULL */
  gboolean moves_rows;
  FlowSpread spread; /* before the exchange */
} FlowGathering;

/* Adds `gather`. An element without it takes no notice of other ranks, but is idle if its stream is on rank 0. */
void flow_class_add_gather(gpointer element_class);

/* For the element's `start`: decides, and makes the exchange. */
gboolean flow_gathering_plan(FlowGathering *gathering, GstPad *sink_pad, GError **error);
/* After each change of the element's state: links the exchange in, or takes it out. Returns the change's result. */
GstStateChangeReturn flow_gathering_follow_state(FlowGathering *gathering, GstPad *sink_pad, GstStateChange transition,
                                                 GstStateChangeReturn result);
/* When the stream begins: fails if it needs a plan that it has not got, since it was linked too late. */
gboolean flow_gathering_check(const FlowGathering *gathering, GstPad *sink_pad, GError **error);

G_END_DECLS
