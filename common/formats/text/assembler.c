#include "common/formats/text/assembler.h"

enum { SMALL_DICTIONARY = 1024, MOST_KEPT_BYTES = 32 << 20, WORD_BITS = 64 };

struct FlowAssembler {
  FlowSchema *schema;
  const FlowHost *host;
  FlowDictionary **dictionaries;    /* for each column: a string column's, else NULL */
  FlowShortStrings **short_strings; /* for each column: of its dictionary, or NULL */
  GPtrArray *pieces;
  gint64 first_row;
  gboolean has_had_nulls;
};

FlowAssembler *flow_assembler_new(FlowSchema *schema, const FlowHost *host) {
  FlowAssembler *assembler = g_new(FlowAssembler, 1);
  *assembler = (FlowAssembler){flow_schema_ref(schema), host, g_new0(FlowDictionary *, schema->n_fields),
                               g_new0(FlowShortStrings *, schema->n_fields),
                               .pieces = g_ptr_array_new_with_free_func((GDestroyNotify)flow_piece_free)};
  for (guint i = 0; i < schema->n_fields; i++)
    if (schema->fields[i].type == FLOW_TYPE_STRING)
      assembler->dictionaries[i] = flow_dictionary_new();
  return assembler;
}

void flow_assembler_free(FlowAssembler *assembler) {
  for (guint i = 0; i < assembler->schema->n_fields; i++) {
    g_clear_pointer(&assembler->dictionaries[i], flow_dictionary_unref);
    g_free(assembler->short_strings[i]);
  }
  g_free(assembler->short_strings);
  g_free(assembler->dictionaries);
  g_ptr_array_unref(assembler->pieces);
  flow_schema_unref(assembler->schema);
  g_free(assembler);
}

void flow_assembler_prepare(FlowAssembler *assembler, guint n_pieces) {
  while (assembler->pieces->len < n_pieces)
    g_ptr_array_add(assembler->pieces, flow_piece_new(assembler->schema));
}

FlowPiece *flow_assembler_start_piece(FlowAssembler *assembler, guint index) {
  FlowPiece *piece = assembler->pieces->pdata[index];
  flow_piece_empty(piece);
  for (guint i = 0; i < piece->n_columns; i++) {
    piece->columns[i].known = assembler->dictionaries[i];
    piece->columns[i].short_strings = assembler->short_strings[i];
  }
  return piece;
}

gboolean flow_assembler_has_had_nulls(const FlowAssembler *assembler) {
  return assembler->has_had_nulls;
}

typedef struct {
  FlowPiece *const *pieces;
  guint n_pieces, n_columns;
  gint64 *starts; /* of each piece's rows, and then their sum */
  FlowColumn *columns;
  guint32 **new_codes; /* for each column and then each piece: those of its strangers, or NULL */
} Gathering;

static void clear_gathering(Gathering *gathering) {
  for (guint i = 0; i < gathering->n_columns; i++) {
    g_clear_pointer(&gathering->columns[i].values, flow_storage_unref);
    g_clear_pointer(&gathering->columns[i].validity, flow_storage_unref);
    g_clear_pointer(&gathering->columns[i].dictionary, flow_dictionary_unref);
  }
  for (gsize i = 0; i < (gsize)gathering->n_columns * gathering->n_pieces; i++)
    g_free(gathering->new_codes[i]);
  g_free(gathering->new_codes);
  g_free(gathering->columns);
  g_free(gathering->starts);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Gathering, clear_gathering)

/* The known strings with the strangers added; `known` itself if there are none. */
static FlowDictionary *merge_strings(Gathering *gathering, guint index, FlowDictionary *known) {
  FlowDictionary *merged = NULL;
  for (guint i = 0; i < gathering->n_pieces; i++) {
    const FlowDictionary *strangers = gathering->pieces[i]->columns[index].strangers;
    if (!strangers)
      continue;
    merged = merged ? merged : flow_dictionary_copy(known);
    guint32 *codes = g_new(guint32, flow_dictionary_size(strangers));
    flow_dictionary_add_all(merged, strangers, codes);
    gathering->new_codes[(gsize)index * gathering->n_pieces + i] = codes;
  }
  /* Nulls hold code 0, which must be safe to look up. */
  if (!merged && flow_dictionary_size(known) == 0) {
    merged = flow_dictionary_new();
    flow_dictionary_add(merged, "", 0);
  }
  return merged ? merged : flow_dictionary_ref(known);
}

/* Strings that repeat are kept, so that the dictionary soon holds every key. Those that mostly do not are forgotten, so
 * that unique ids cost no more memory as the stream goes on. */
static void keep_strings(FlowAssembler *assembler, guint index, FlowDictionary *merged, gint64 rows) {
  FlowDictionary **kept = &assembler->dictionaries[index];
  if (merged == *kept)
    return;
  gint64 size = flow_dictionary_size(merged);
  gint64 added = size - flow_dictionary_size(*kept);
  gboolean repeats = size <= SMALL_DICTIONARY || (size <= SMALL_DICTIONARY + 2 * rows && added < rows - rows / 8);
  flow_dictionary_unref(*kept);
  g_clear_pointer(&assembler->short_strings[index], g_free);
  gboolean is_kept = repeats && flow_dictionary_bytes(merged) <= MOST_KEPT_BYTES;
  *kept = is_kept ? flow_dictionary_ref(merged) : flow_dictionary_new();
  if (is_kept && size <= rows)
    assembler->short_strings[index] = flow_short_strings_new(merged);
}

static gboolean allocate_column(FlowAssembler *assembler, Gathering *gathering, guint index, GError **error) {
  FlowColumn *column = &gathering->columns[index];
  gint64 rows = gathering->starts[gathering->n_pieces];
  gboolean has_nulls = FALSE;
  for (guint i = 0; i < gathering->n_pieces; i++)
    has_nulls |= gathering->pieces[i]->columns[index].has_nulls;
  assembler->has_had_nulls |= has_nulls;
  column->values =
      flow_host_allocate(assembler->host, rows * flow_type_size(assembler->schema->fields[index].type), error);
  if (!column->values || !has_nulls)
    return column->values != NULL;
  column->validity = flow_host_allocate(assembler->host, flow_bitmap_size(rows), error);
  if (column->validity)
    memset(column->validity->data, 0xFF, flow_bitmap_size(rows));
  return column->validity != NULL;
}

/* Neighbouring pieces share a word. */
static void mark_nulls(FlowStorage *validity, gint64 start, const guint8 *is_null, gint64 rows) {
  guint64 *words = (guint64 *)validity->data;
  for (gint64 row = 0; row < rows;) {
    guint64 *word = &words[(start + row) / WORD_BITS];
    guint64 nulls = 0;
    for (gint64 bit = (start + row) % WORD_BITS; bit < WORD_BITS && row < rows; bit++, row++)
      nulls |= (guint64)is_null[row] << bit;
    if (nulls)
      __atomic_fetch_and(word, ~nulls, __ATOMIC_RELAXED);
  }
}

static void renumber(guint32 *target, const guint32 *codes, gint64 rows, const guint32 *new_codes) {
  for (gint64 row = 0; row < rows; row++)
    target[row] = codes[row] & FLOW_PIECE_STRANGER ? new_codes[codes[row] & ~FLOW_PIECE_STRANGER] : codes[row];
}

static void gather_pieces(gpointer data, FlowTasks *tasks, G_GNUC_UNUSED guint worker) {
  const Gathering *gathering = data;
  for (guint task = 0; flow_tasks_claim(tasks, &task);) {
    const FlowPiece *piece = gathering->pieces[task];
    for (guint i = 0; i < piece->n_columns && piece->rows > 0; i++) {
      const FlowPieceColumn *source = &piece->columns[i];
      const guint32 *new_codes = gathering->new_codes[(gsize)i * gathering->n_pieces + task];
      guint8 *target = gathering->columns[i].values->data + gathering->starts[task] * source->size;
      if (new_codes)
        renumber((guint32 *)target, (const guint32 *)source->values, piece->rows, new_codes);
      else
        memcpy(target, source->values, piece->rows * source->size);
      if (source->has_nulls)
        mark_nulls(gathering->columns[i].validity, gathering->starts[task], source->is_null, piece->rows);
    }
  }
}

FlowBatch *flow_assembler_take(FlowAssembler *assembler, guint n_pieces, GError **error) {
  guint n_columns = assembler->schema->n_fields;
  g_auto(Gathering) gathering = {(FlowPiece *const *)assembler->pieces->pdata,
                                 n_pieces,
                                 n_columns,
                                 g_new0(gint64, n_pieces + 1),
                                 g_new0(FlowColumn, n_columns),
                                 g_new0(guint32 *, (gsize)n_columns * n_pieces + 1)};
  for (guint i = 0; i < n_pieces; i++)
    gathering.starts[i + 1] = gathering.starts[i] + gathering.pieces[i]->rows;
  gint64 rows = gathering.starts[n_pieces];
  for (guint i = 0; i < n_columns; i++) {
    if (!allocate_column(assembler, &gathering, i, error))
      return NULL;
    if (!assembler->dictionaries[i])
      continue;
    gathering.columns[i].dictionary = merge_strings(&gathering, i, assembler->dictionaries[i]);
    keep_strings(assembler, i, gathering.columns[i].dictionary, rows);
  }
  assembler->host->run(gather_pieces, &gathering, n_pieces, (double)rows * n_columns);
  assembler->first_row += rows;
  return flow_batch_new_stored(assembler->schema, assembler->host->device, gathering.columns, rows,
                               assembler->first_row - rows);
}
