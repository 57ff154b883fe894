/* Numbers keys on one thread, in the order in which they come. */
#include "common/batch/stats.h"
#include "common/types/error.h"
#include "kernels/cpu/machine.h"
#include "kernels/cpu/memory.h"
#include "kernels/cpu/pass.h"
#include "kernels/cpu/primitives.h"
#include "kernels/cpu/table.h"

typedef struct {
  FlowNumberer parent;
  FlowCpuTable table;
} Numberer;

FlowNumberer *flow_cpu_numberer_new(FlowStream *stream, guint n_key_words) {
  Numberer *self = g_new(Numberer, 1);
  *self = (Numberer){{.stream = stream}, {n_key_words, n_key_words, .slots_per_record = 4}};
  return &self->parent;
}

void flow_cpu_numberer_free(FlowNumberer *numberer) {
  flow_cpu_table_clear(&((Numberer *)numberer)->table);
  g_free(numberer);
}

static gboolean number_block(FlowCpuTable *table, const FlowVector *roots, gsize rows, flow_u64 *words,
                             guint32 *numbers) {
  guint64 bits[FLOW_BLOCK_STRIPS];
  guint32 places[FLOW_BLOCK_ROWS];
  flow_u64 *records[FLOW_BLOCK_ROWS];
  flow_vector_to_bits(bits, roots[FLOW_ROOT_PREDICATE], rows);
  FlowCpuKeys keys = {words, table->n_words, places,
                      flow_bits_list(places, bits, flow_whole_strips(rows) / FLOW_STRIP_ROWS)};
  for (guint word = 0; word < table->n_words; word++)
    for (gsize row = 0; row < rows; row++)
      words[row * table->n_words + word] = *FLOW_VECTOR_AT(flow_u64, roots[FLOW_ROOT_KEY(word)], row);
  if (!flow_cpu_table_locate(table, &keys, records))
    return FALSE;
  for (gsize i = 0; i < keys.count; i++)
    numbers[places[i]] = (guint32)((gsize)(records[i] - table->records) / table->n_words + 1);
  return TRUE;
}

FlowStorage *flow_cpu_numberer_add(FlowNumberer *numberer, const FlowView *view, GError **error) {
  gint64 began = flow_stats_clock();
  FlowCpuTable *table = &((Numberer *)numberer)->table;
  g_autoptr(FlowStorage) numbers = flow_cpu_memory_new(view->rows, sizeof(guint32), error);
  if (!numbers)
    return NULL;
  memset(numbers->data, 0, numbers->size);
  g_autoptr(FlowCpuLaunch) launch =
      flow_cpu_launch_new(flow_cpu_stream_program(numberer->stream, view->graph, 0, view->graph->n_roots), view);
  g_autoptr(FlowMachine) machine = flow_machine_new(launch);
  g_autofree flow_u64 *words = g_new(flow_u64, (gsize)FLOW_BLOCK_ROWS * table->n_words);
  for (gint64 first = 0; first < view->rows; first += FLOW_BLOCK_ROWS) {
    gsize rows = (gsize)MIN(view->rows - first, FLOW_BLOCK_ROWS);
    const FlowVector *roots = flow_machine_run(machine, first, rows);
    if (roots && !number_block(table, roots, rows, words, (guint32 *)numbers->data + first)) {
      flow_fail(error, FLOW_ERROR_MEMORY, "There are too many distinct keys: memory ran out after %zu.", table->count);
      return NULL;
    }
  }
  numberer->count = (gint64)table->count;
  flow_pass_report(numberer->stream, "number", view->trail, view->rows, began);
  return g_steal_pointer(&numbers);
}
