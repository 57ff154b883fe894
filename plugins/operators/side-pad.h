/* A second source pad, made on request, for a stream of batches that an element gives out beside its main one.
 *
 * It has its own caps. Events that the base class passes to every pad reach it by themselves; flow_side_pad_watch()
 * supplies the others. All but the first two functions are for the streaming thread, and do nothing while there is no
 * pad. */
#pragma once

#include "plugins/base/element.h"

G_BEGIN_DECLS

/* Starts as zeros but for `element`. */
typedef struct {
  FlowElement *element;
  GstPad *pad; /* under the object's lock */
  GstCaps *caps;
  FlowOrigin *origin;
  gboolean has_output; /* a buffer or a gap has been pushed, so a sink can preroll */
} FlowSidePad;

/* NULL if there is one already. */
GstPad *flow_side_pad_request(FlowSidePad *side, GstPadTemplate *template);
void flow_side_pad_release(FlowSidePad *side, GstPad *pad);

gboolean flow_side_pad_set_schema(FlowSidePad *side, const FlowSchema *schema, GError **error);
/* As flow_pad_propose(), if the pad has been requested. */
gboolean flow_side_pad_propose(FlowSidePad *side, const FlowSchema *schema, GError **error);
/* Sees each event before the base class does. */
void flow_side_pad_watch(FlowSidePad *side, GstEvent *event);
/* For each input buffer, before anything else is pushed. */
gboolean flow_side_pad_preroll(FlowSidePad *side, GstClockTime time, GError **error);
/* FALSE with no error if downstream is flushing, or has failed. That it is unlinked or has ended does not matter. */
gboolean flow_side_pad_push(FlowSidePad *side, FlowBatch *batch, GstClockTime time, GError **error);
gboolean flow_side_pad_end(FlowSidePad *side, GError **error);
/* When the element stops. */
void flow_side_pad_reset(FlowSidePad *side);

G_END_DECLS
