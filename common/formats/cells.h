/* The values of a batch that is stored on the host, as text. */
#pragma once

#include "common/batch/batch.h"
#include "common/types/text.h"

G_BEGIN_DECLS

/* A new array of the batch's columns. */
static inline FlowColumn *flow_cells_columns(const FlowBatch *batch) {
  FlowColumn *columns = g_new(FlowColumn, batch->schema->n_fields);
  for (guint i = 0; i < batch->schema->n_fields; i++)
    if (!flow_batch_get_column(batch, i, &columns[i]))
      g_assert_not_reached();
  return columns;
}

/* A string itself, any other value as written into `room`, or NULL for a null. */
static inline const char *flow_cells_text(const FlowColumn *column, FlowType type, gint64 row,
                                          char room[FLOW_TEXT_CAPACITY], gsize *length) {
  if (!flow_column_is_valid(column, row))
    return NULL;
  FlowScalar value = flow_scalar_load(type, flow_column_address(column, row));
  if (type == FLOW_TYPE_STRING)
    return flow_dictionary_get(column->dictionary, (guint32)value.u, length);
  *length = flow_text_format(type, value, room);
  return room;
}

G_END_DECLS
