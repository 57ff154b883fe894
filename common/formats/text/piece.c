#include "common/formats/text/piece.h"

FlowPiece *flow_piece_new(const FlowSchema *schema) {
  FlowPiece *piece = g_malloc0(sizeof(FlowPiece) + schema->n_fields * sizeof(FlowPieceColumn));
  piece->n_columns = schema->n_fields;
  for (guint i = 0; i < schema->n_fields; i++)
    piece->columns[i].size = flow_type_size(schema->fields[i].type);
  return piece;
}

void flow_piece_empty(FlowPiece *piece) {
  piece->rows = 0;
  for (guint i = 0; i < piece->n_columns; i++) {
    piece->columns[i].has_nulls = FALSE;
    g_clear_pointer(&piece->columns[i].strangers, flow_dictionary_unref);
  }
}

void flow_piece_free(FlowPiece *piece) {
  flow_piece_empty(piece);
  for (guint i = 0; i < piece->n_columns; i++) {
    g_free(piece->columns[i].values);
    g_free(piece->columns[i].is_null);
  }
  g_free(piece);
}

void flow_piece_reserve(FlowPiece *piece, gint64 rows) {
  if (piece->rows + rows <= piece->capacity)
    return;
  gint64 capacity = MAX(piece->rows + rows, piece->capacity + piece->capacity / 2);
  for (guint i = 0; i < piece->n_columns; i++) {
    FlowPieceColumn *column = &piece->columns[i];
    column->values = g_realloc(column->values, capacity * column->size + sizeof(FlowScalar));
    if (!column->is_null)
      continue;
    column->is_null = g_realloc(column->is_null, capacity);
    memset(column->is_null + piece->capacity, 0, capacity - piece->capacity);
  }
  piece->capacity = capacity;
}

void flow_piece_keep_some(FlowPiece *piece, gint64 count, const guint8 *is_dropped) {
  gint64 end = piece->rows;
  for (guint i = 0; i < piece->n_columns; i++) {
    FlowPieceColumn *column = &piece->columns[i];
    end = piece->rows;
    for (gint64 row = piece->rows; row < piece->rows + count; row++) {
      if (is_dropped[row - piece->rows])
        continue;
      memmove(column->values + end * column->size, column->values + row * column->size, column->size);
      if (column->has_nulls)
        column->is_null[end] = column->is_null[row];
      end++;
    }
    if (column->has_nulls)
      memset(column->is_null + end, 0, piece->rows + count - end);
  }
  piece->rows = end;
}

void flow_piece_set_null(FlowPiece *piece, guint index, gint64 row) {
  FlowPieceColumn *column = &piece->columns[index];
  if (G_UNLIKELY(!column->has_nulls)) {
    if (!column->is_null)
      column->is_null = g_malloc(piece->capacity);
    memset(column->is_null, 0, piece->capacity);
    column->has_nulls = TRUE;
  }
  column->is_null[row] = TRUE;
  flow_piece_set(column, row, (FlowScalar){0});
}

static gboolean is_utf8(const char *text, gsize length, gboolean may_have_nul) {
  const char *end = text + length;
  while (!g_utf8_validate_len(text, end - text, &text))
    if (!may_have_nul || *text++ != '\0')
      return FALSE;
  return TRUE;
}

gboolean flow_piece_set_string(FlowPieceColumn *column, gint64 row, const char *text, gsize length,
                               gboolean may_have_nul) {
  guint32 code = 0;
  if (flow_dictionary_size(column->known) == 0 || !flow_dictionary_find(column->known, text, length, &code)) {
    if (!is_utf8(text, length, may_have_nul))
      return FALSE;
    if (!column->strangers)
      column->strangers = flow_dictionary_new();
    code = FLOW_PIECE_STRANGER | flow_dictionary_add(column->strangers, text, length);
  }
  flow_piece_set(column, row, (FlowScalar){.u = code});
  return TRUE;
}
