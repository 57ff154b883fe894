/* Makes the batches of a table from pieces that threads have filled side by side.
 *
 * The threads look strings up in the last batch's dictionary, which does not change meanwhile. So once every key has
 * been seen, batches share one dictionary and no thread waits for another. */
#pragma once

#include "common/formats/host.h"
#include "common/formats/text/piece.h"

G_BEGIN_DECLS

/* Batches no longer than this are made one at a time, each with no more strings than it needs. */
enum { FLOW_SMALL_BATCH_ROWS = 16384 };

typedef struct FlowAssembler FlowAssembler;

/* Borrows `host`. */
FlowAssembler *flow_assembler_new(FlowSchema *schema, const FlowHost *host);
void flow_assembler_free(FlowAssembler *assembler);

/* Before threads ask for the pieces of the next batch: says how many there may be. */
void flow_assembler_prepare(FlowAssembler *assembler, guint n_pieces);
/* That piece, emptied. For any thread. */
FlowPiece *flow_assembler_start_piece(FlowAssembler *assembler, guint index);
/* The rows of the first `n_pieces`, which may be none. row() goes on from where the last batch ended. */
FlowBatch *flow_assembler_take(FlowAssembler *assembler, guint n_pieces, GError **error);
/* Whether any batch so far has had a null. */
gboolean flow_assembler_has_had_nulls(const FlowAssembler *assembler);

G_END_DECLS
