/* Puts the values of objects into columns. */
#pragma once

#include "common/formats/json/columns.h"
#include "common/formats/text/piece.h"

G_BEGIN_DECLS

/* Once the columns are concluded. For any thread. */
void flow_json_convert_stretch(const FlowJsonColumns *columns, FlowJsonRows *rows, FlowPiece *piece);

G_END_DECLS
