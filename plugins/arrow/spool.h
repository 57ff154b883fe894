/* A temporary file, with no name, for an input that has to be read from its end. */
#pragma once

#include "common/formats/format.h"

G_BEGIN_DECLS

/* Starts as zeros. */
typedef struct {
  FlowFile *file; /* the bytes so far */
  int descriptor;
  guint8 *room;
} FlowSpool;

/* Copies some of the bytes at hand. FLOW_READ_END once the file is whole. */
FlowRead flow_spool_fill(FlowSpool *spool, FlowInput *input, GError **error);
void flow_spool_clear(FlowSpool *spool);

G_END_DECLS
