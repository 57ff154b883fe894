/* A window of weights of any size, through the correlate primitive. The values are first copied with what lies beyond
 * their edges, in the kernel that computes them, and the sums are stored.
 *
 * On framed data the window is centred as a stencil's is. On other data it is one line that ends at the row, and the
 * rows before the first are zeros. */
#pragma once

#include "common/batch/batch.h"
#include "common/formats/matrix.h"

G_BEGIN_DECLS

typedef struct FlowFilterPass FlowFilterPass;

FlowFilterPass *flow_filter_pass_new(const FlowMatrix *window, FlowBorder border, FlowType type);
void flow_filter_pass_free(FlowFilterPass *pass);

/* The batch, which has rows and no predicate, with its last column replaced by the sums, as a batch of `schema`. */
FlowBatch *flow_filter_pass_apply(FlowFilterPass *pass, const FlowBatch *batch, FlowSchema *schema, FlowStream *stream,
                                  GError **error);

G_END_DECLS
