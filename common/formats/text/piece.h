/* The columns of some rows, which one thread fills in any order. FlowAssembler makes a batch of several pieces. */
#pragma once

#include "common/batch/batch.h"
#include "common/formats/text/short-strings.h"

#include <string.h>

G_BEGIN_DECLS

/* In the code of a string: the rest is a code of the piece's own dictionary. */
#define FLOW_PIECE_STRANGER (1U << 31)

typedef struct {
  gsize size; /* of a value */
  guint8 *values;
  guint8 *is_null; /* a byte a row, which counts only if `has_nulls` */
  gboolean has_nulls;
  const FlowDictionary *known;           /* of a string column: strings of earlier batches */
  const FlowShortStrings *short_strings; /* some of those, or NULL */
  FlowDictionary *strangers;             /* any others, or NULL */
} FlowPieceColumn;

typedef struct {
  gint64 rows, capacity; /* its filler adds to `rows` once they are set */
  guint n_columns;
  FlowPieceColumn columns[];
} FlowPiece;

FlowPiece *flow_piece_new(const FlowSchema *schema);
void flow_piece_free(FlowPiece *piece);
void flow_piece_empty(FlowPiece *piece);
/* Makes room for this many more rows. Every column of each must then be set, once. */
void flow_piece_reserve(FlowPiece *piece, gint64 rows);
/* Adds those of the next `count` rows that are not dropped. `is_dropped` has a byte for each. */
void flow_piece_keep_some(FlowPiece *piece, gint64 count, const guint8 *is_dropped);

G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);

/* A column's rows must be set in order: a narrow value spills into later rows, which saves a branch on its size. */
static inline void flow_piece_set(const FlowPieceColumn *column, gint64 row, FlowScalar value) {
  memcpy(column->values + row * column->size, &value, sizeof value);
}

void flow_piece_set_null(FlowPiece *piece, guint index, gint64 row);
/* FALSE if it is not UTF-8, or has a NUL and `may_have_nul` is not set. */
gboolean flow_piece_set_string(FlowPieceColumn *column, gint64 row, const char *text, gsize length,
                               gboolean may_have_nul);

G_END_DECLS
