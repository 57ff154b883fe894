/* What parsers and writers may use of the machine. It is handed to them, since it is made in the layers above. */
#pragma once

#include "common/batch/device.h"
#include "common/batch/tasks.h"

G_BEGIN_DECLS

typedef struct {
  FlowDevice *device; /* the CPU */
  guint threads;
  gsize grain; /* how many bytes of text make one task */
  FlowRunner run;
  /* Uninitialised memory for the columns of a batch, aligned to 64 bytes. It is used again once the batch is gone, and
   * may be pinned for the device that the batch goes to. For any thread. */
  FlowStorage *(*allocate)(gpointer owner, gsize size, GError **error);
  gpointer owner;
} FlowHost;

static inline FlowStorage *flow_host_allocate(const FlowHost *host, gsize size, GError **error) {
  return host->allocate(host->owner, size, error);
}

G_END_DECLS
