/* The same rows as frames, with the columns px, py and frame added or replaced. */
#pragma once

#include "kernels/operators/transform.h"

G_BEGIN_DECLS

/* px, py and frame, then NULL. */
extern const char *const flow_frame_positions[];

gboolean flow_frame_check(gint64 width, gint64 height, GError **error);
/* The size has passed that check. */
FlowTransform *flow_frame_new(FlowSchema *input, gint width, gint height);

/* For operators that number frames themselves. */

/* A new schema with an i64 column of that name, in its place if there was one. */
FlowSchema *flow_frame_add_column(const FlowSchema *schema, const char *name);
/* Whole frames, whose view starts at 0, as a batch of such a schema. The column holds the frame's number. */
FlowBatch *flow_frame_number(const FlowBatch *frames, FlowSchema *schema, const char *name, gint64 first,
                             FlowStream *stream);

G_END_DECLS
