/* The GPU that an exchange receives on, and the blocks of GPU memory that a CUDA-aware MPI is given. Memory from a
 * stream-ordered pool will not do, since it has no IPC handle. Blocks are slow to get, so they are used again. For any
 * thread. */
#pragma once

#include "common/batch/device.h"

G_BEGIN_DECLS

typedef struct FlowDepot FlowDepot;

/* `device_name` is the element's `device`. */
FlowDepot *flow_depot_new(const char *device_name);
FlowDepot *flow_depot_ref(FlowDepot *depot);
void flow_depot_unref(FlowDepot *depot);

/* Tells it where this rank's own rows are. */
void flow_depot_note_input(FlowDepot *depot, FlowDevice *device);
/* Where rows go that left a GPU: the device that is named, else the input's GPU, else that of a source's `auto`. */
FlowDevice *flow_depot_get_device(FlowDepot *depot, GError **error);

/* A block of the GPU. No primitive can read it. */
FlowStorage *flow_depot_take(FlowDepot *depot, FlowDevice *gpu, gsize size, GError **error);
/* A block with the bytes of the stream's storage. It waits for them. */
FlowStorage *flow_depot_export(FlowDepot *depot, FlowStorage *storage, FlowStream *stream, GError **error);
/* Storage with the bytes of a block of the stream's device. It is a copy, so rows that are held keep no block. */
FlowStorage *flow_depot_import(FlowStorage *block, FlowStream *stream, GError **error);

G_END_DECLS
