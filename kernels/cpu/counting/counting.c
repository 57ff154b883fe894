/* Counts rows by cell. Each worker has a table of its own, unless clearing and adding those up would cost more than
 * atomic additions to the result do. */
#include "common/batch/counting.h"

#include "common/batch/stats.h"
#include "common/types/error.h"
#include "kernels/cpu/counting/word-set.h"
#include "kernels/cpu/pass.h"
#include "kernels/cpu/primitives.h"
#include "kernels/cpu/processor.h"

#include <stdatomic.h>

enum {
  MOST_OWN_CELLS = 1 << 20,
  /* An addition to a cell waits for the last, so rows take turns among copies of a table that is small enough. */
  COPIES = 4,
  MOST_COPIED_CELLS = 1 << 11,
};

typedef struct {
  guint32 cells;
  guint64 *totals;
  guint32 **tables; /* for each worker; a cell after the last takes the rows that do not pass */
} Counting;

static gsize count_copies(const Counting *counting) {
  return counting->cells <= MOST_COPIED_CELLS ? COPIES : 1;
}

/* Fills whole strips. */
static void list_cells(const FlowBlock *block, guint32 none, guint32 *restrict cells) {
  for (gsize first = 0; first < block->rows; first += FLOW_STRIP_ROWS) {
    const flow_bool *kept = FLOW_VECTOR_AT(flow_bool, block->roots[FLOW_ROOT_PREDICATE], first);
    const guint32 *wanted = FLOW_VECTOR_AT(guint32, block->roots[FLOW_ROOT_CELL], first);
    for (gsize row = 0; row < FLOW_STRIP_ROWS; row++)
      cells[first + row] = none ^ ((none ^ wanted[row]) & -(guint32)kept[row]);
  }
  for (gsize row = block->rows; row % COPIES != 0; row++)
    cells[row] = none;
}

FLOW_INLINE void add_rows(guint32 *table, const guint32 *cells, gsize rows, gsize copies) {
  for (gsize row = 0; row < rows; row += COPIES)
    for (gsize turn = 0; turn < COPIES; turn++)
      table[cells[row + turn] * copies + turn % copies]++;
}

static gboolean count_in_own_table(gpointer data, const FlowBlock *block) {
  const Counting *counting = data;
  guint32 **table = &counting->tables[block->worker];
  if (!*table)
    *table = g_try_new0(guint32, (counting->cells + 1) * count_copies(counting) + FLOW_CACHE_LINE);
  if (!*table)
    return FALSE;
  guint32 cells[FLOW_BLOCK_ROWS];
  list_cells(block, counting->cells, cells);
  if (count_copies(counting) == COPIES)
    add_rows(*table, cells, block->rows, COPIES);
  else
    add_rows(*table, cells, block->rows, 1);
  return TRUE;
}

static gboolean count_in_totals(gpointer data, const FlowBlock *block) {
  const Counting *counting = data;
  guint32 cells[FLOW_BLOCK_ROWS];
  list_cells(block, counting->cells, cells);
  for (gsize row = 0, first = 0; row < block->rows; row++) {
    if (row + 1 < block->rows && cells[row + 1] == cells[row])
      continue;
    if (cells[row] != counting->cells)
      atomic_fetch_add_explicit((_Atomic guint64 *)&counting->totals[cells[row]], row + 1 - first,
                                memory_order_relaxed);
    first = row + 1;
  }
  return TRUE;
}

static void add_table(const Counting *counting, const guint32 *table) {
  gsize copies = count_copies(counting);
  for (gsize copy = 0; copy < copies; copy++)
    for (gsize cell = 0; cell < counting->cells; cell++)
      counting->totals[cell] += table[cell * copies + copy];
}

static gboolean count(FlowStream *stream, const FlowView *view, FlowCounts *counts, GError **error) {
  gint64 began = flow_stats_clock();
  guint n_workers = flow_processor()->threads;
  g_autofree guint32 **tables = g_new0(guint32 *, n_workers);
  Counting counting = {(guint32)counts->cells, (guint64 *)counts->storage->data, tables};
  gboolean has_tables = counts->cells <= MIN(MOST_OWN_CELLS, view->rows);
  FlowPass pass = {view,
                   FLOW_ROOT_PREDICATE,
                   FLOW_ROOT_CELL + 1,
                   .consume = has_tables ? count_in_own_table : count_in_totals,
                   .data = &counting,
                   .row_cost = has_tables ? 1 : 5};
  gboolean is_counted = flow_pass_run(stream, &pass);
  for (guint worker = 0; worker < n_workers; worker++) {
    if (tables[worker])
      add_table(&counting, tables[worker]);
    g_free(tables[worker]);
  }
  flow_pass_report(stream, "count", view->trail, view->rows, began);
  return is_counted || flow_fail(error, FLOW_ERROR_MEMORY, "Out of host memory for %u counts.", counting.cells);
}

const FlowCountingMethods flow_cpu_counting = {count, flow_cpu_set_new, flow_cpu_set_add, flow_cpu_set_free};
