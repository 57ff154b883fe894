/* CSV, as people and spreadsheets save it; docs/csv.md gives the rules. */
#pragma once

#include "common/formats/format.h"

G_BEGIN_DECLS

FlowWriter *flow_csv_writer_new(const FlowFormat *format, const FlowFormatOptions *options, FlowTarget *target,
                                GError **error);

extern const FlowCodec flow_csv_codec;

G_END_DECLS
