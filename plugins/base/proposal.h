/* Asking the elements downstream whether they could go on with other columns, before any caps are sent. A caps query
 * cannot tell: pads accept every schema, and an element that then fails says why itself.
 *
 * The query is serialized, so each element answers on its streaming thread, after the rows before it. */
#pragma once

#include <gst/gst.h>

#include "common/types/schema.h"

G_BEGIN_DECLS

/* Fails, with the reason, if the peer refuses the schema's caps or an element on any branch would fail at them. */
gboolean flow_pad_propose(GstPad *source, const FlowSchema *schema, GError **error);

/* Whether the pad's element could go on if its input had this schema. It proposes what its output would then be. */
typedef gboolean (*FlowJudge)(GstPad *sink, FlowSchema *schema, GError **error);

gboolean flow_query_is_proposal(GstQuery *query);
/* Gives what the pad's query function must return. */
gboolean flow_proposal_answer(GstQuery *query, GstPad *sink, FlowJudge judge);

G_END_DECLS
