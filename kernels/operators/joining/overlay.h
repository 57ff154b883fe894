/* Lays views with the same number of rows over each other, as one graph in which what they share is computed once.
 *
 * Terms are compared by what they read, not by where a view starts or how its slots are numbered. So the branches of a
 * tee are found to share terms even after one of them has been sliced, or moved to start at row 0. */
#pragma once

#include "common/batch/view.h"

G_BEGIN_DECLS

typedef struct FlowOverlay FlowOverlay;

/* The views must outlast it. */
FlowOverlay *flow_overlay_new(const FlowView *const *views, guint n_views);
void flow_overlay_free(FlowOverlay *overlay);

typedef struct {
  guint view, root;
} FlowOverlayRoot;

/* TRUE only if the two are sure to have the same bits in every row. */
gboolean flow_overlay_same(const FlowOverlay *overlay, FlowOverlayRoot a, FlowOverlayRoot b);
/* Fills an empty view with these roots, and the trails of all. */
void flow_overlay_view(const FlowOverlay *overlay, const FlowOverlayRoot *roots, guint n_roots, FlowView *view);

G_END_DECLS
