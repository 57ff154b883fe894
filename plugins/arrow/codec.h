/* The parser and the writer of the formats `arrow`, `arrows` and `parquet`. */
#pragma once

#include "common/formats/format.h"

G_BEGIN_DECLS

typedef enum { FLOW_ARROW_STREAM, FLOW_ARROW_FILE, FLOW_ARROW_PARQUET } FlowArrowContainer;

/* Reads whichever of the three each input holds. */
FlowParser *flow_arrow_parser_new(const FlowFormat *format, const FlowFormatOptions *options, GError **error);
FlowWriter *flow_arrow_writer_new(const FlowFormat *format, const FlowFormatOptions *options, FlowTarget *target,
                                  GError **error);

G_END_DECLS
