/* NumPy's npy files, and raw records; docs/arrays.md gives the rules. */
#pragma once

#include "common/formats/format.h"

G_BEGIN_DECLS

#define FLOW_NPY_MAGIC "\x93NUMPY"

FlowWriter *flow_binary_writer_new(const FlowFormat *format, const FlowFormatOptions *options, FlowTarget *target,
                                   GError **error);

/* For npy if the format has a magic, and else for raw records. */
extern const FlowCodec flow_binary_codec;

G_END_DECLS
