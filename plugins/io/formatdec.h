/* The base class of decoders that put their bytes through a FlowReader. If upstream can be read at any offset, as
 * filesrc can, it is read as a file: types come from all the rows. Otherwise they come from the first ones. */
#pragma once

#include "plugins/base/decoder.h"
#include "plugins/io/options.h"

G_BEGIN_DECLS

#define FLOW_TYPE_FORMAT_DECODER (flow_format_decoder_get_type())
G_DECLARE_DERIVABLE_TYPE(FlowFormatDecoder, flow_format_decoder, FLOW, FORMAT_DECODER, FlowDecoder)

struct _FlowFormatDecoderClass {
  FlowDecoderClass parent_class;
  const char *format;
  gboolean is_guess; /* content that is plainly of another format overrules that one */
};

G_END_DECLS
