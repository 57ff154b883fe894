/* The threads and the memory that an element's parser or writer works with. Memory for a GPU can be pinned, so that the
 * GPU copies it by itself. Pinning is slow, so it is left to moments when the reader would otherwise wait. */
#pragma once

#include "common/formats/host.h"

G_BEGIN_DECLS

typedef struct FlowSupply FlowSupply;

FlowSupply *flow_supply_new(void);
/* Memory that is in use stays good. */
void flow_supply_free(FlowSupply *supply);
FlowHost flow_supply_get_host(FlowSupply *supply);

/* Where the batches go, once that is known. For any thread. */
void flow_supply_set_device(FlowSupply *supply, FlowDevice *device);
/* Pins a block for one of the recent allocations that found none. FALSE if there is nothing worth pinning. */
gboolean flow_supply_pin_more(FlowSupply *supply);

G_END_DECLS
