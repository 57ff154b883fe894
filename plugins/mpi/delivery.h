/* The receiving half of an exchange: it turns letters into the output. For the element's own thread. */
#pragma once

#include "plugins/base/outlet.h"
#include "plugins/base/placement.h"
#include "plugins/base/sender-news.h"
#include "plugins/mpi/channel.h"

G_BEGIN_DECLS

/* Starts as zeros but for `outlet` and `placement.element`. */
typedef struct {
  FlowOutlet outlet;
  FlowPlacement placement;
  FlowChannel *channel; /* borrowed */

  FlowSchema **schemas;   /* each rank's latest, or NULL */
  FlowSchema *schema;     /* of the output, once it has had rows */
  guint first_sender;     /* of those */
  FlowUnpacker *unpacker; /* for that schema */
  FlowSenderNews news;    /* the last that was pushed */
} FlowDelivery;

/* Pushes one whole stream, unless the channel is closed or a push is refused first. Then it leaves the channel closed,
 * and an error on the bus if there should be one. */
void flow_delivery_run(FlowDelivery *delivery, FlowChannel *channel);

G_END_DECLS
