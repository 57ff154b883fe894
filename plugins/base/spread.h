/* How a stream's rows lie over the ranks of a job. A query goes up every branch, and the nearest sharded source or
 * exchange on each adds its flag. It can be asked in any state. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/* With no flag, the stream is this process's own affair, as is every stream in a job of one rank. */
typedef enum {
  FLOW_SPREAD_SHARDS = 1,    /* each rank has a part, and the parts in the order of their ranks are the whole */
  FLOW_SPREAD_SCATTERED = 2, /* each rank has a part */
  FLOW_SPREAD_COPIES = 4,    /* each rank has the whole */
  FLOW_SPREAD_ROOT = 8,      /* rank 0 has the whole, and the others have not even caps */
} FlowSpread;

/* Of what comes to a sink pad. */
FlowSpread flow_pad_get_spread(GstPad *sink_pad);

static inline gboolean flow_spread_is_split(FlowSpread spread) {
  return (spread & (FLOW_SPREAD_SHARDS | FLOW_SPREAD_SCATTERED)) != 0;
}

/* Whether this rank has no part in the stream. */
gboolean flow_spread_is_elsewhere(FlowSpread spread);

/* Of what an element makes of several inputs, the first of which leads. With `has_tables`, the others are
 * taken whole before any row comes out. */
FlowSpread flow_pads_get_spread(GstPad *const *sink_pads, guint count, gboolean has_tables);

gboolean flow_query_is_spread(GstQuery *query);
/* Returns what the query function should. */
gboolean flow_spread_answer(GstQuery *query, FlowSpread spread);

G_END_DECLS
