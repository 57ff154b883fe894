/* Brings the memory of a media buffer to a device, by the first way that applies:
 *
 *   on the CPU, or CUDA memory of the GPU's context   it is read where it lies
 *   pinned memory, or CUDA memory of another context  the GPU copies it, while the host goes on
 *   a large piece of other memory                     all cores copy it to pinned memory first
 *   anything else                                     a plain upload
 *
 * The buffer is held until the last work that reads it has ended. */
#pragma once

#include "plugins/media/formats.h"

G_BEGIN_DECLS

/* Starts as zeros. */
typedef struct {
  FlowStream *stream; /* borrowed */
  GstBufferPool *staging;
  gsize staging_size;
} FlowIntake;

/* Storage for each plane of a layout from flow_layout_from_buffer(), which it changes to suit. */
GPtrArray *flow_intake_take(FlowIntake *intake, GstBuffer *buffer, gboolean is_cuda, FlowMediaLayout *layout,
                            GError **error);
/* Waits until the device has given back the buffers whose batches are gone. */
void flow_intake_clear(FlowIntake *intake);

G_END_DECLS
