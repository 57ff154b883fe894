/* The base class of elements that turn batches into batches through a FlowTransform. It owns `device`, the stream,
 * caps, draining, and changes to properties while playing. */
#pragma once

#include "common/expr/parameters.h"
#include "kernels/operators/frames/per-frame.h"
#include "plugins/base/element.h"

G_BEGIN_DECLS

#define FLOW_TYPE_OPERATOR (flow_operator_get_type())
G_DECLARE_DERIVABLE_TYPE(FlowOperator, flow_operator, FLOW, OPERATOR, FlowElement)

struct _FlowOperatorClass {
  FlowElementClass parent_class;

  /* Its transforms keep nothing from one batch to the next, so one can be replaced when the input moves to another
   * device. */
  gboolean is_stateless;
  /* For the error at `max-bytes`: what it holds, and how to hold less. May be NULL. */
  const char *memory_advice;

  /* Checks what can be checked in the settings without a schema. A failure fails the change of state. It is called
   * again, while a transform is in use, to try new expressions. */
  gboolean (*check)(FlowOperator *self, GError **error);
  /* Called for each new schema, and after a flush. Also to try settings or a schema, so it changes nothing. */
  FlowTransform *(*create)(FlowOperator *self, FlowSchema *input, FlowParameters *parameters, GError **error);
  /* Told of the input's schema when a transform has been made for it in earnest. May be NULL. */
  gboolean (*follow_input)(FlowOperator *self, const FlowSchema *input, GError **error);
  /* For one that cannot work on the CPU: where device=auto takes input that is there. May be NULL. */
  FlowDevice *(*get_gpu)(FlowOperator *self);
};

/* Adds `expr` and `params`, which are live settings. */
void flow_operator_class_add_expr(FlowOperatorClass *klass, const char *blurb);
/* Adds `fuse`, for an operator that defers its work. */
void flow_operator_class_add_fuse(FlowOperatorClass *klass);

/* Adds `by` and `runs`. */
void flow_operator_class_add_by(FlowOperatorClass *klass);

/* Adds `per`, after `by`. */
void flow_operator_class_add_per(FlowOperatorClass *klass);

/* For `create`: whether to work on each frame separately. Fails if `per` asks for that and the input has none. */
gboolean flow_operator_get_per(FlowOperator *self, const FlowSchema *input, gboolean *per_frame, GError **error);
/* For `create`: makes the transform as `by`, `runs` and `per` say. `make` gets the element as its data. */
FlowTransform *flow_operator_create_grouped(FlowOperator *self, FlowGroupedMaker make, gboolean summarises,
                                            FlowSchema *input, FlowParameters *parameters, GError **error);

/* For `check`: that a setting is not blank. `what` says what to set it to. */
gboolean flow_operator_require(FlowOperator *self, const char *name, const char *what, GError **error);
/* Runs a step of the transform, unless that has had no batch, and pushes what it gives. For a FlowElementHook. */
gboolean flow_operator_run(FlowOperator *self, FlowTransformStep step, GError **error);
/* Likewise for a batch that is no part of the stream, unless the transform was made for other columns. */
gboolean flow_operator_feed(FlowOperator *self, FlowTransformFeed feed, FlowBatch *batch, GError **error);

/* For `check`: the syntax of a setting that is a list of `name = expression`, or NULL. */
gboolean flow_operator_check_items(FlowOperator *self, const char *name, GError **error);
/* For `check`: the settings `by`, `runs` and, if there is one, `per`. */
gboolean flow_operator_check_by(FlowOperator *self, GError **error);

G_END_DECLS
