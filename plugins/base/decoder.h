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
  /* Some more bytes, never none. A reference to them keeps upstream's memory. */
  gboolean (*decode)(FlowDecoder *decoder, GBytes *bytes, GError **error);
  /* The input has no more bytes. */
  gboolean (*finish)(FlowDecoder *decoder, GError **error);
  /* After `finish`: the bytes of another input follow, with more rows of the same table. */
  void (*resume)(FlowDecoder *decoder);
  /* If upstream can be read at any offset, this runs once, in place of `decode` and `finish`. `size` is 0 if it is
   * unknown. May be NULL. */
  gboolean (*pull)(FlowDecoder *decoder, guint64 size, GError **error);
  /* See flow_decoder_wake_at(). It never runs beside another hook, and may push. */
  gboolean (*wake)(FlowDecoder *decoder, GError **error);
};

/* For hooks: moves a host batch, which it borrows, to the device, cuts it to `batch-rows` and pushes
 * it. Caps follow the batches' schemas, so a stream with no rows pushes one batch with none. */
gboolean flow_decoder_push(FlowDecoder *decoder, FlowBatch *batch, GError **error);
/* `batch-rows`, or `fallback` if it is not set. No batch is cut unless it is set. */
gint64 flow_decoder_get_batch_rows(FlowDecoder *decoder, gint64 fallback);

/* For `pull`: up to `size` bytes at `offset`, and none at the end. NULL, perhaps with no error, if upstream failed or
 * ended early, or if the element is stopping. */
GBytes *flow_decoder_read(FlowDecoder *decoder, guint64 offset, gsize size, GError **error);
/* What position queries are told, in bytes, if upstream is pulled from or cannot say. */
void flow_decoder_set_position(FlowDecoder *decoder, guint64 position);
/* For `decode` and `wake`: calls `wake` once, at this g_get_monotonic_time(), unless the stream ends or is flushed
 * first. It replaces any time that was set before. */
void flow_decoder_wake_at(FlowDecoder *decoder, gint64 time);

G_END_DECLS
