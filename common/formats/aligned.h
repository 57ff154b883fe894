/* A table for people to read, in aligned columns. */
#pragma once

#include "common/formats/format.h"

G_BEGIN_DECLS

/* It holds the header back until it has rows to measure. A later, wider value widens its column from there on. It
 * can only be written. */
extern const FlowFormat flow_aligned_format;

G_END_DECLS
