/* Counts rows without looking at their values, for a shard that comes after them. */
#pragma once

#include "common/formats/csv/rows.h"

G_BEGIN_DECLS

/* Goes through a slab that has been started with no limit on its rows, and leaves their number in its findings. With
 * on-error=fail it may count a row of the wrong form, which is left to the shard that holds it. */
void flow_csv_count_stretch(FlowCsvSlab *slab);

G_END_DECLS
