/* The base class of elements that turn bytes into batches. It owns `device` and `batch-rows`, and caps.
 * A subclass adds its sink pad with flow_class_add_pad(). */
#pragma once

#include "plugins/base/element.h"

G_BEGIN_DECLS

#define FLOW_TYPE_DECODER (flow_decoder_get_type())
G_DECLARE_DERIVABLE_TYPE(FlowDecoder, flow_decoder, FLOW, DECODER, FlowElement)

struct _FlowDecoderClass {
  FlowElementClass parent_class;

  /* From READY to PAUSED: checks settings. A flush is a `stop` and a `start`. */
  gboolean (*start)(FlowDecoder *decoder, GError **error);
  /* From PAUSED to READY, and after a `start` that failed. */
  void (*stop)(FlowDecoder *decoder);
  /* Some more bytes, never none. A reference to them keeps upstream's buffer. */
  gboolean (*decode)(FlowDecoder *decoder, GBytes *bytes, GError **error);
  /* There are no more bytes. */
  gboolean (*finish)(FlowDecoder *decoder, GError **error);
};

/* For `decode` and `finish`: moves a host batch, which it borrows, to the device, cuts it to `batch-rows` and pushes
 * it. Caps follow the batches' schemas, so a stream with no rows pushes one batch with none. */
gboolean flow_decoder_push(FlowDecoder *decoder, FlowBatch *batch, GError **error);
/* `batch-rows`, or `fallback` if it is not set. No batch is cut unless it is set. */
gint64 flow_decoder_get_batch_rows(FlowDecoder *decoder, gint64 fallback);

G_END_DECLS
