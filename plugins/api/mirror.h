/* A copy on the host of an Arrow array that lies on a GPU, for a column that only the host can convert. */
#pragma once

#include "common/formats/arrow/cells.h"
#include "plugins/api/lease.h"

G_BEGIN_DECLS

typedef struct {
  struct ArrowArray array, dictionary; /* only their own rows can be read */
  const void *buffers[2][3];
  GPtrArray *copies;
} FlowMirror;

/* Waits for the array. A failure is kept in the lease's workspace. */
FlowMirror *flow_mirror_new(FlowLease *lease, guint column, const FlowArrowField *field,
                            const struct ArrowArray *array);
void flow_mirror_free(FlowMirror *mirror);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlowMirror, flow_mirror_free)

G_END_DECLS
