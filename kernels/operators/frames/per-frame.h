/* Runs an operator that has `by` and `runs` on each frame separately.
 *
 * Each batch of whole frames gets an operator of its own, to which the frame's number is one more key. So a frame's
 * results go out with the batch that completes it, and many small frames still take one pass. */
#pragma once

#include "common/expr/parameters.h"
#include "kernels/operators/transform.h"

G_BEGIN_DECLS

typedef struct {
  const char *by; /* may be blank */
  gboolean runs;
} FlowGrouping;

/* Makes the operator with this grouping, whatever its own settings say. */
typedef FlowTransform *(*FlowGroupedMaker)(gpointer data, FlowSchema *input, FlowGrouping grouping,
                                           FlowParameters *parameters, GError **error);

typedef struct {
  FlowGroupedMaker make;
  gpointer data; /* outlives the transform, whose every step may call `make` */
  FlowGrouping grouping;
  /* Its output starts with the keys, of which `frame` is then the first. Otherwise it starts with the input's columns.
   */
  gboolean summarises;
} FlowPerFrameSettings;

/* The input is framed. */
FlowTransform *flow_per_frame_new(FlowSchema *input, const FlowPerFrameSettings *settings, FlowParameters *parameters,
                                  GError **error);

G_END_DECLS
