/* The weights of a convolution, as the passes that apply them. */
#pragma once

#include "common/formats/matrix.h"
#include "common/types/type.h"

G_BEGIN_DECLS

/* Divides them by their sum, unless that is zero. */
gboolean flow_weights_normalize(FlowMatrix *weights, GError **error);

/* These give new matrices. */

/* Turned half round, so that a window which slides over the values finds each beside its weight. As `type` holds
 * them. */
FlowMatrix *flow_weights_flip(const FlowMatrix *weights, FlowType type);
/* 1 for each weight that is not 0. */
FlowMatrix *flow_weights_mark(const FlowMatrix *weights);
/* If they are a column times a line, within the rounding of `type`, sets those two and returns TRUE. */
gboolean flow_weights_separate(const FlowMatrix *weights, FlowType type, FlowMatrix **line, FlowMatrix **column);

/* Of those that are not 0. */
gint64 flow_weights_count(const FlowMatrix *weights);

G_END_DECLS
