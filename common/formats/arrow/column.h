/* Makes one column of a batch from rows of Arrow's arrays. */
#pragma once

#include "common/batch/batch.h"
#include "common/formats/arrow/cells.h"
#include "common/formats/arrow/chunk.h"
#include "common/formats/host.h"

G_BEGIN_DECLS

/* Some rows of a chunk. */
typedef struct {
  FlowArrowChunk *chunk;
  gint64 first, rows;
} FlowArrowPiece;

/* The rows of a batch. */
typedef struct {
  const FlowArrowPiece *pieces;
  guint n_pieces;
  gint64 rows;
  const FlowHost *host;
} FlowArrowRows;

typedef struct {
  FlowCellState state;
  const struct ArrowArray *array;
  gint64 row, place; /* in the array, and in the batch */
} FlowArrowFault;

/* Starts as zeros but for `index`, and lasts from batch to batch. */
typedef struct {
  guint index;
  FlowColumn made; /* which it owns */
  gint64 most_rows;

  /* Of the rows that were made last. A fault is made a null. */
  guint8 *faults; /* a byte for each row, or NULL if there is none */
  FlowArrowFault first_fault;
  gboolean is_damaged; /* that fault is not one to pass over */
  GError *error;
} FlowArrowColumn;

/* Whether values may be used where they lie. */
static inline gboolean flow_arrow_field_is_plain(const FlowArrowField *field) {
  return field->layout == FLOW_ARROW_NUMBERS && !field->has_dictionary && field->type == field->own_type;
}

/* Sets `made`, or `error`. With `may_borrow` there is one piece, whose chunk the column may keep alive. */
void flow_arrow_column_make(FlowArrowColumn *column, const FlowArrowField *field, const FlowArrowRows *rows,
                            gboolean may_borrow);
/* Lets go of all but the dictionary. */
void flow_arrow_column_release(FlowArrowColumn *column);
void flow_arrow_column_clear(FlowArrowColumn *column);

G_END_DECLS
