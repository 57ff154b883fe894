/* Caps of a stream of batches: `application/x-dataflow, schema="id:string, x:f32"`, with `width` and `height` for
 * framed data, `rate` for audio, `media` for rows that were video or audio, and `unread` for columns of a file that
 * could not be read. */
#pragma once

#include <gst/gst.h>

#include "common/types/schema.h"

G_BEGIN_DECLS

#define FLOW_CAPS "application/x-dataflow"

GstCaps *flow_caps_from_schema(const FlowSchema *schema);
FlowSchema *flow_caps_to_schema(const GstCaps *caps, GError **error);
/* The schema of the pad's present caps; NULL if it has none. */
FlowSchema *flow_pad_get_schema(GstPad *pad);

/* Gives an element class the always-present pad `sink` or `src`, with these caps. */
void flow_class_add_pad(gpointer element_class, GstPadDirection direction, const char *caps);
/* Whether its template is for batches. */
gboolean flow_pad_is_for_rows(GstPad *pad);
/* Fails if the pad's peer refuses `caps`. Pushing them would not say so, and an empty stream would end as a success. */
gboolean flow_pad_check_peer_accepts(GstPad *pad, GstCaps *caps, GError **error);

G_END_DECLS
