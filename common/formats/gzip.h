/* gzip, through zlib. */
#pragma once

#include "common/formats/input.h"
#include "common/formats/target.h"

G_BEGIN_DECLS

#define FLOW_GZIP_MAGIC "\x1F\x8B"

/* A layer that unpacks `below`, which it borrows. Members that follow each other are one input. */
FlowInput *flow_gzip_input_new(FlowInput *below);

/* A target that packs its bytes for `below`, which it borrows. */
FlowTarget *flow_gzip_target_new(FlowTarget *below);
gboolean flow_gzip_target_finish(FlowTarget *target, GError **error);
void flow_gzip_target_free(FlowTarget *target);

G_END_DECLS
