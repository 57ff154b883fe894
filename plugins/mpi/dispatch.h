/* The sending half of an exchange: it turns the input into letters. For upstream's thread. Its functions return FALSE
 * with no error once the channel is closed. */
#pragma once

#include "kernels/operators/exchange/router.h"
#include "plugins/base/inlet.h"
#include "plugins/base/placement.h"
#include "plugins/mpi/channel.h"

G_BEGIN_DECLS

/* Starts as zeros but for `placement.element`. */
typedef struct {
  FlowPlacement placement;
  FlowChannel *channel; /* borrowed */
  const char *by;
  gboolean is_mixed; /* see FlowSenderNews */

  FlowInlet inlet;
  FlowSchema *schema; /* of the rows that leave */
  FlowRouter *router;
  gboolean has_begun; /* the receiving half has been told of caps or a gap */
} FlowDispatch;

gboolean flow_dispatch_set_caps(FlowDispatch *dispatch, GstCaps *caps, GError **error);
void flow_dispatch_gap(FlowDispatch *dispatch);
/* Borrows the buffer. */
gboolean flow_dispatch_buffer(FlowDispatch *dispatch, GstBuffer *buffer, GError **error);
void flow_dispatch_end(FlowDispatch *dispatch);
/* Begins another stream, with the caps of the last. */
void flow_dispatch_restart(FlowDispatch *dispatch, FlowChannel *channel);
void flow_dispatch_reset(FlowDispatch *dispatch);

G_END_DECLS
