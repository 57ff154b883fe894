#include "plugins/base/spread.h"

#include "common/types/job.h"

#define NAME "flow-spread"

static GstQueryType spread_type(void) {
  return GST_QUERY_MAKE_TYPE(0x6673, GST_QUERY_TYPE_UPSTREAM);
}

static guint get_flags(GstQuery *query) {
  guint flags = 0;
  gst_structure_get_uint(gst_query_get_structure(query), "flags", &flags);
  return flags;
}

FlowSpread flow_pad_get_spread(GstPad *sink_pad) {
  if (flow_job()->size == 1)
    return 0;
  g_autoptr(GstQuery) query = gst_query_new_custom(spread_type(), gst_structure_new_empty(NAME));
  gst_pad_peer_query(sink_pad, query);
  return get_flags(query);
}

gboolean flow_spread_is_elsewhere(FlowSpread spread) {
  return flow_job()->rank > 0 && (spread & FLOW_SPREAD_ROOT) && !flow_spread_is_split(spread);
}

FlowSpread flow_pads_get_spread(GstPad *const *sink_pads, guint count, gboolean has_tables) {
  FlowSpread leader = count > 0 ? flow_pad_get_spread(sink_pads[0]) : 0;
  FlowSpread all = leader;
  for (guint i = 1; i < count; i++)
    all |= flow_pad_get_spread(sink_pads[i]);
  /* A leader that is each rank's own may differ from rank to rank, so its rows must not be taken for copies. */
  if (all == FLOW_SPREAD_COPIES && !leader)
    return FLOW_SPREAD_SCATTERED;
  if (has_tables && all == (FLOW_SPREAD_SHARDS | FLOW_SPREAD_COPIES) && leader == FLOW_SPREAD_SHARDS)
    return leader;
  return (all & FLOW_SPREAD_ROOT) && !flow_spread_is_split(all) ? FLOW_SPREAD_ROOT : all;
}

gboolean flow_query_is_spread(GstQuery *query) {
  return GST_QUERY_TYPE(query) == spread_type() && gst_structure_has_name(gst_query_get_structure(query), NAME);
}

/* An element with several inputs asks them until one says TRUE. */
gboolean flow_spread_answer(GstQuery *query, FlowSpread spread) {
  gst_structure_set(gst_query_writable_structure(query), "flags", G_TYPE_UINT, get_flags(query) | spread, NULL);
  return FALSE;
}
