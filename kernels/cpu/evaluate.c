/* Stores roots. With a predicate it takes two passes: the first makes the selection, which gives the outputs' exact
 * size and each block's place in them, so that in the second no thread waits for another. */
#include "kernels/cpu/primitives.h"

#include "common/batch/stats.h"
#include "kernels/cpu/memory.h"
#include "kernels/cpu/pass.h"
#include "kernels/cpu/processor.h"

enum { SPAN_STRIPS = FLOW_SELECTION_SPAN / FLOW_STRIP_ROWS };

G_STATIC_ASSERT(FLOW_BLOCK_ROWS % FLOW_SELECTION_SPAN == 0);

typedef struct {
  const FlowGraph *graph;
  FlowEvaluation *result;
  guint n_outputs;
  guint64 *selection; /* NULL if every row is kept */
  gint64 n_spans;
} Evaluation;

static gint64 count_spans(gint64 rows) {
  return rows > 0 ? (rows - 1) / FLOW_SELECTION_SPAN + 1 : 0;
}

static guint64 *span_of(const Evaluation *evaluation, gint64 row) {
  return evaluation->selection + row / FLOW_SELECTION_SPAN * FLOW_SELECTION_WORDS;
}

/* Blocks that keep nothing never reach select_block(). */
static gboolean clear_spans(gpointer data, const FlowBlock *block) {
  memset(span_of(data, block->first), 0,
         (gsize)count_spans((gint64)block->rows) * FLOW_SELECTION_WORDS * sizeof(guint64));
  return TRUE;
}

/* For now, a span's first word is the number of rows that it keeps itself. */
static gboolean select_block(gpointer data, const FlowBlock *block) {
  guint64 bits[FLOW_BLOCK_STRIPS];
  flow_vector_to_bits(bits, block->roots[0], block->rows);
  for (gsize strip = 0; strip * FLOW_STRIP_ROWS < block->rows; strip++) {
    guint64 *span = span_of(data, block->first + (gint64)strip * FLOW_STRIP_ROWS);
    span[0] += (guint64)__builtin_popcountll(bits[strip]);
    span[1 + strip % SPAN_STRIPS] = bits[strip];
  }
  return TRUE;
}

static gboolean select_rows(Evaluation *evaluation, FlowStream *stream, const FlowView *view, GError **error) {
  FlowEvaluation *result = evaluation->result;
  evaluation->n_spans = count_spans(view->rows);
  result->selection = flow_cpu_memory_new(evaluation->n_spans, FLOW_SELECTION_WORDS * sizeof(guint64), error);
  if (!result->selection)
    return FALSE;
  evaluation->selection = (guint64 *)result->selection->data;
  flow_pass_run(stream, &(FlowPass){view, FLOW_ROOT_PREDICATE, 1, clear_spans, select_block, evaluation, 0.2});
  result->rows = 0;
  for (gint64 span = 0; span < evaluation->n_spans; span++) {
    guint64 *count = &evaluation->selection[span * FLOW_SELECTION_WORDS];
    gint64 kept = (gint64)*count;
    *count = (guint64)result->rows;
    result->rows += kept;
  }
  return TRUE;
}

static gsize output_size(const Evaluation *evaluation, guint output) {
  return flow_type_size(flow_graph_root(evaluation->graph, 1 + output)->type);
}

static gboolean allocate_outputs(const Evaluation *evaluation, GError **error) {
  gint64 rows = evaluation->result->rows;
  for (guint index = 0; index < evaluation->n_outputs; index++) {
    FlowOutput *output = &evaluation->result->outputs[index];
    output->storage = output->as_bitmap ? flow_cpu_memory_new((gint64)flow_bitmap_size(rows), 1, error)
                                        : flow_cpu_memory_new(rows, output_size(evaluation, index), error);
    if (!output->storage)
      return FALSE;
    if (output->as_bitmap && evaluation->selection && rows > 0)
      memset(output->storage->data, 0, output->storage->size);
  }
  return TRUE;
}

static gboolean store_block(gpointer data, const FlowBlock *block) {
  const Evaluation *evaluation = data;
  for (guint index = 0; index < evaluation->n_outputs; index++) {
    const FlowOutput *output = &evaluation->result->outputs[index];
    gsize size = output_size(evaluation, index);
    if (output->as_bitmap)
      flow_vector_to_bits((guint64 *)output->storage->data + block->first / 64, block->roots[index], block->rows);
    else
      flow_vector_store(output->storage->data + (gsize)block->first * size, block->roots[index], size, block->rows);
  }
  return TRUE;
}

static gsize count_kept(const Evaluation *evaluation, const FlowBlock *block) {
  gint64 next = block->first / FLOW_SELECTION_SPAN + FLOW_BLOCK_ROWS / FLOW_SELECTION_SPAN;
  guint64 end = next < evaluation->n_spans ? evaluation->selection[next * FLOW_SELECTION_WORDS]
                                           : (guint64)evaluation->result->rows;
  return end - *span_of(evaluation, block->first);
}

static gboolean keeps_rows(gpointer data, const FlowBlock *block) {
  return count_kept(data, block) > 0;
}

/* Sets bits of a zeroed bitmap from `place`. The first and last words may be shared with other threads' blocks. */
static void compress_bits(guint64 *bitmap, gsize place, FlowVector bools, const guint64 *bits, gsize count) {
  flow_bool kept[FLOW_BLOCK_ROWS + FLOW_STRIP_ROWS] = {0};
  guint64 words[FLOW_BLOCK_STRIPS + 1];
  gsize end = place % 64 + count;
  flow_processor()->compress(kept + place % 64, bools, sizeof(flow_bool), bits);
  flow_vector_to_bits(words, flow_vector_varying(kept), end);
  for (gsize word = 0; word * 64 < end; word++) {
    guint64 *target = &bitmap[place / 64 + word];
    if (word == 0 || (word + 1) * 64 > end)
      __atomic_fetch_or(target, words[word], __ATOMIC_RELAXED);
    else
      *target = words[word];
  }
}

static gboolean compact_block(gpointer data, const FlowBlock *block) {
  const Evaluation *evaluation = data;
  const guint64 *spans = span_of(evaluation, block->first);
  gsize n_strips = flow_whole_strips(block->rows) / FLOW_STRIP_ROWS;
  guint64 bits[FLOW_BLOCK_STRIPS] = {0};
  for (gsize strip = 0; strip < n_strips; strip++)
    bits[strip] = spans[strip / SPAN_STRIPS * FLOW_SELECTION_WORDS + 1 + strip % SPAN_STRIPS];
  gsize count = count_kept(evaluation, block);
  gsize place = spans[0];

  for (guint index = 0; index < evaluation->n_outputs; index++) {
    const FlowOutput *output = &evaluation->result->outputs[index];
    gsize size = output_size(evaluation, index);
    if (output->as_bitmap)
      compress_bits((guint64 *)output->storage->data, place, block->roots[index], bits, count);
    else if (count == block->rows)
      flow_vector_store(output->storage->data + place * size, block->roots[index], size, count);
    else
      flow_processor()->compress(output->storage->data + place * size, block->roots[index], size, bits);
  }
  return TRUE;
}

gboolean flow_cpu_evaluate(FlowStream *stream, const FlowView *view, FlowEvaluation *result, GError **error) {
  gint64 began = flow_stats_clock();
  gboolean compacts = !flow_node_is_true(flow_graph_root(view->graph, FLOW_ROOT_PREDICATE));
  Evaluation evaluation = {.graph = view->graph, .result = result, .n_outputs = view->graph->n_roots - 1};
  result->rows = view->rows;
  result->selection = NULL;
  for (guint index = 0; index < evaluation.n_outputs; index++)
    result->outputs[index].storage = NULL;

  if ((compacts && !select_rows(&evaluation, stream, view, error)) || !allocate_outputs(&evaluation, error)) {
    g_clear_pointer(&result->selection, flow_storage_unref);
    for (guint index = 0; index < evaluation.n_outputs; index++)
      g_clear_pointer(&result->outputs[index].storage, flow_storage_unref);
    return FALSE;
  }
  flow_pass_run(stream, &(FlowPass){view, 1, evaluation.n_outputs, compacts ? keeps_rows : NULL,
                                    compacts ? compact_block : store_block, &evaluation, 0.5 * evaluation.n_outputs});
  flow_pass_report(stream, compacts ? "compact" : "evaluate", view->trail, view->rows, began);
  return TRUE;
}
