/* NumPy's npy files, and raw records; docs/arrays.md gives the rules. */
#pragma once

#include "common/formats/format.h"

G_BEGIN_DECLS

#define FLOW_NPY_MAGIC "\x93NUMPY"

/* Each is for npy if the format has a magic, and else for raw records. */
FlowParser *flow_binary_parser_new(const FlowFormat *format, const FlowFormatOptions *options, GError **error);
FlowWriter *flow_binary_writer_new(const FlowFormat *format, const FlowFormatOptions *options, FlowTarget *target,
                                   GError **error);

extern const FlowCodec flow_binary_codec;

G_END_DECLS
