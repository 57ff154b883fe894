/* The base class of elements that turn batches into bytes. It computes the batches and brings them to the host.
 * A subclass adds its source pad, with fixed caps, with flow_class_add_pad(). */
#pragma once

#include "plugins/base/element.h"

G_BEGIN_DECLS

#define FLOW_TYPE_ENCODER (flow_encoder_get_type())
G_DECLARE_DERIVABLE_TYPE(FlowEncoder, flow_encoder, FLOW, ENCODER, FlowElement)

struct _FlowEncoderClass {
  FlowElementClass parent_class;

  /* From READY to PAUSED: checks settings. A flush is a `stop`, a `start` and a `set_schema`. May be NULL. */
  gboolean (*start)(FlowEncoder *encoder, GError **error);
  /* From PAUSED to READY, and after a `start` that failed. May be NULL. */
  void (*stop)(FlowEncoder *encoder);
  /* Before the first rows, or at EOS if there were none; and again if the schema changes. It may push. */
  gboolean (*set_schema)(FlowEncoder *encoder, FlowSchema *schema, GError **error);
  /* From 1 to 2^22 rows, stored on the host. */
  gboolean (*encode)(FlowEncoder *encoder, FlowBatch *batch, GError **error);
  /* At EOS. May be NULL. */
  gboolean (*finish)(FlowEncoder *encoder, GError **error);
};

/* Takes the bytes. If it returns FALSE, so must the hook. */
gboolean flow_encoder_push(FlowEncoder *encoder, GBytes *bytes);
/* Whether downstream can go back to its first byte, as filesink can in a regular file. */
gboolean flow_encoder_can_rewind(FlowEncoder *encoder);
/* If it can: the bytes that are pushed next replace the first ones. */
gboolean flow_encoder_rewind(FlowEncoder *encoder, GError **error);

G_END_DECLS
