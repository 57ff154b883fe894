/* Single values of Arrow's arrays, and their checked casts. Rows count from the array's own offset. */
#pragma once

#include "common/batch/storage.h"
#include "common/formats/arrow/field.h"

#include <string.h>

G_BEGIN_DECLS

typedef enum {
  FLOW_CELL_VALUE,
  FLOW_CELL_NULL,
  FLOW_CELL_MISFIT,       /* of the type that it is read as */
  FLOW_CELL_OUT_OF_RANGE, /* of nanoseconds */
  FLOW_CELL_NOT_UTF8,
  FLOW_CELL_BAD_INDEX,
} FlowCellState;

typedef struct {
  FlowScalar value;
  const char *text; /* if the value is text, else NULL */
  gsize length;
  char room[192]; /* enough for any decimal, written out */
} FlowArrowCell;

static inline gboolean flow_arrow_is_valid(const struct ArrowArray *array, gint64 row) {
  return array->n_buffers > 0 && (!array->buffers[0] || flow_bitmap_get(array->buffers[0], array->offset + row));
}

static inline const guint8 *flow_arrow_address(const struct ArrowArray *array, gint64 row, gsize size) {
  return (const guint8 *)array->buffers[1] + (gsize)(array->offset + row) * size;
}

/* Of four or eight bytes, which need not be aligned. */
static inline gint64 flow_arrow_load_signed(const guint8 *address, gsize size) {
  gint32 narrow = 0;
  gint64 wide = 0;
  if (size == sizeof narrow)
    memcpy(&narrow, address, sizeof narrow);
  else
    memcpy(&wide, address, sizeof wide);
  return narrow + wide;
}

/* For a column with a dictionary: the row of that which a row stands for. */
static inline FlowCellState flow_arrow_find_entry(const FlowArrowField *field, const struct ArrowArray *array,
                                                  gint64 row, gint64 *entry) {
  if (!flow_arrow_is_valid(array, row))
    return FLOW_CELL_NULL;
  FlowScalar index =
      flow_scalar_load(field->index_type, flow_arrow_address(array, row, flow_type_size(field->index_type)));
  *entry = index.i;
  return index.u < (guint64)array->dictionary->length ? FLOW_CELL_VALUE : FLOW_CELL_BAD_INDEX;
}

/* Reads a row, of a column without a dictionary or of a dictionary itself, as the field's type. UTF-8 is not checked.
 */
FlowCellState flow_arrow_read_cell(const FlowArrowField *field, const struct ArrowArray *array, gint64 row,
                                   FlowArrowCell *cell);
/* The same for rows of decimals from `first` on, null or not, up to `count` or the first that needs more care. Values
 * must have eight bytes. Returns how many it read. */
gint64 flow_arrow_read_short_decimals(const FlowArrowField *field, const struct ArrowArray *array, gint64 first,
                                      gint64 count, FlowScalar *values);
/* What is wrong with a row of a column, as words that may open a sentence. */
char *flow_arrow_explain_cell(const FlowArrowField *field, const struct ArrowArray *array, gint64 row,
                              FlowCellState state);

G_END_DECLS
