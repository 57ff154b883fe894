/* JSON Lines, which docs/json.md describes. */
#pragma once

#include "common/formats/format.h"

G_BEGIN_DECLS

extern const FlowCodec flow_json_codec;

FlowWriter *flow_json_writer_new(const FlowFormat *format, const FlowFormatOptions *options, FlowTarget *target,
                                 GError **error);

G_END_DECLS
