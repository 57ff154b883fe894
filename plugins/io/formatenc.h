/* The base class of encoders that put their rows through a FlowWriter. */
#pragma once

#include "plugins/base/encoder.h"
#include "plugins/io/options.h"

G_BEGIN_DECLS

#define FLOW_TYPE_FORMAT_ENCODER (flow_format_encoder_get_type())
G_DECLARE_DERIVABLE_TYPE(FlowFormatEncoder, flow_format_encoder, FLOW, FORMAT_ENCODER, FlowEncoder)

struct _FlowFormatEncoderClass {
  FlowEncoderClass parent_class;
  const char *format; /* NULL if the element has a property of that name, to choose among Arrow's */
};

G_END_DECLS
