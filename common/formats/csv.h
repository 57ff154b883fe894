/* CSV, as RFC 4180 has it; docs/formats.md gives the rules. */
#pragma once

#include "common/formats/format.h"

G_BEGIN_DECLS

FlowParser *flow_csv_parser_new(const FlowFormat *format, const FlowFormatOptions *options, GError **error);
FlowWriter *flow_csv_writer_new(const FlowFormat *format, const FlowFormatOptions *options, GError **error);

G_END_DECLS
