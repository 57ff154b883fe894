/* Turns the cells of a stretch into values. */
#pragma once

#include "common/formats/csv/rows.h"
#include "common/formats/csv/typing.h"
#include "common/formats/text/piece.h"

G_BEGIN_DECLS

/* Goes through a slab that has been started, and adds its rows to the piece. Faults go to the slab's findings. */
void flow_csv_convert_stretch(FlowCsvSlab *slab, const FlowCsvColumn *columns, FlowPiece *piece);

G_END_DECLS
