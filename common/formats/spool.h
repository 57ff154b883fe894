/* A temporary file with no name, for bytes that are needed in another order than they come in. */
#pragma once

#include "common/formats/format.h"

G_BEGIN_DECLS

/* Starts as zeros. */
typedef struct {
  FlowFile *file; /* the bytes so far; NULL before the first append */
  int descriptor;
} FlowSpool;

gboolean flow_spool_append(FlowSpool *spool, const void *data, gsize size, GError **error);
/* Appends some of the bytes that an input has at hand. FLOW_READ_END once it has them all. */
FlowRead flow_spool_fill(FlowSpool *spool, FlowInput *input, GError **error);
void flow_spool_clear(FlowSpool *spool);

static inline guint64 flow_spool_size(const FlowSpool *spool) {
  return spool->file ? spool->file->size : 0;
}

G_END_DECLS
