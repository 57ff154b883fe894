/* Sorts rows by their words, whole or in segments. Rows are sorted by the first 32 bits, then those that tie by the
 * next 32, and so on, so a long key costs little more than a short one unless its start is often the same. */
#include "common/batch/stats.h"
#include "common/types/error.h"
#include "kernels/cpu/memory.h"
#include "kernels/cpu/pass.h"
#include "kernels/cpu/sorting/digest.h"
#include "kernels/cpu/sorting/items.h"
#include "kernels/cpu/sorting/methods.h"
#include "kernels/cpu/threads.h"

enum { TASK_ROWS = 1 << 14, LEAST_DIGESTED_ROWS = 1 << 17 };

/* Up to 32 bits of each row's word. */
typedef struct {
  const guint32 *narrow;
  const guint64 *wide;
  guint shift;
  guint32 mask;
} Piece;

/* Sorts some rows by one piece and those after it. */
typedef struct {
  FlowItemSort sort;
  const Piece *piece, *last;
  gsize first, step; /* the rows, unless they are those of `tied` */
  guint64 *tied;     /* items that are sorted in place */
  guint32 *order;    /* else the rows' places get their numbers here */
} Rows;

static inline guint32 read_piece(Piece piece, gsize row) {
  return piece.narrow ? piece.narrow[row] : (guint32)(piece.wide[row] >> piece.shift) & piece.mask;
}

static void read_rows(const FlowItemSort *sort, gsize first, gsize count, guint64 *restrict items) {
  Rows rows = *(const Rows *)sort;
  Piece piece = *rows.piece;
  for (gsize i = 0; i < count; i++) {
    gsize row = rows.tied ? flow_item_row(rows.tied[first + i]) : rows.first + (first + i) * rows.step;
    items[i] = flow_item(read_piece(piece, row), row);
  }
}

static gboolean write_rows(const FlowItemSort *sort, gsize first, gsize count, guint64 *items);

static inline gboolean ties_with_next(const guint64 *items, gsize place) {
  return flow_item_key(items[place]) == flow_item_key(items[place + 1]);
}

static inline void prefetch_piece(Piece piece, guint64 item) {
  gsize row = flow_item_row(item);
  __builtin_prefetch(piece.narrow ? (const void *)&piece.narrow[row] : (const void *)&piece.wide[row]);
}

/* Ties are mostly short, so what they will read is asked for all at once. */
static void prefetch_ties(Piece next, const guint64 *items, gsize count) {
  for (gsize i = 0; i + 1 < MIN(count, TASK_ROWS); i++)
    if (ties_with_next(items, i)) {
      prefetch_piece(next, items[i]);
      prefetch_piece(next, items[i + 1]);
    }
}

static gboolean break_ties(const Rows *rows, guint64 *items, gsize count) {
  prefetch_ties(rows->piece[1], items, count);
  for (gsize first = 0, last = 0; first < count; first = ++last) {
    while (last + 1 < count && ties_with_next(items, last))
      last++;
    if (last == first)
      continue;
    Rows tied = {{last + 1 - first, read_rows, write_rows}, rows->piece + 1, rows->last, .tied = items + first};
    if (!flow_items_sort(&tied.sort))
      return FALSE;
  }
  return TRUE;
}

static gboolean write_rows(const FlowItemSort *sort, gsize first, gsize count, guint64 *items) {
  Rows rows = *(const Rows *)sort;
  if (rows.piece < rows.last && !break_ties(&rows, items, count))
    return FALSE;
  if (rows.tied)
    memcpy(rows.tied + first, items, count * sizeof *items);
  else
    for (gsize i = 0; i < count; i++)
      rows.order[rows.first + (first + i) * rows.step] = flow_item_row(items[i]);
  return TRUE;
}

typedef struct {
  const FlowSegments *segments;
  gsize rows;
  const Piece *pieces, *last;
  guint32 *order;
  guint n_carried;
  const FlowArray *carried;
  const FlowOutput *outputs;
  atomic_bool has_failed;
} Sort;

static gsize start_of(const FlowSegments *segments, gsize segment) {
  return segments->starts ? ((const guint64 *)segments->starts->data)[segment] : segment * (gsize)segments->longest;
}

/* The first that starts at this row or later, if all lay end to end. */
static gsize find_segment(const FlowSegments *segments, gsize row) {
  if (!segments->starts)
    return (gsize)MIN(((gint64)row + segments->longest - 1) / segments->longest, segments->count);
  return (gsize)flow_search((const char *)segments->starts->data, sizeof(guint64), segments->count, row, 0,
                            segments->count);
}

static void sort_segments(gpointer data, FlowTasks *tasks, G_GNUC_UNUSED guint worker) {
  Sort *sort = data;
  const FlowSegments *segments = sort->segments;
  gsize step = (gsize)segments->step;
  for (guint task = 0; flow_tasks_claim(tasks, &task);) {
    gsize end = find_segment(segments, ((gsize)task + 1) * TASK_ROWS);
    for (gsize segment = find_segment(segments, (gsize)task * TASK_ROWS); segment < end; segment++) {
      gsize count = start_of(segments, segment + 1) - start_of(segments, segment);
      gsize first = start_of(segments, segment - segment % step) + segment % step;
      Rows rows = {{count, read_rows, write_rows}, sort->pieces, sort->last, first, step, .order = sort->order};
      if (!flow_items_sort(&rows.sort))
        sort->has_failed = TRUE;
    }
  }
}

#define GATHER(type, bytes, ...)                                                                                       \
  if (size == (bytes))                                                                                                 \
    for (gsize row = first; row < end; row++)                                                                          \
      ((flow_##type *)target)[row] = ((const flow_##type *)source)[order[row]];

static void gather(guint8 *restrict target, const guint8 *source, gsize size, const guint32 *order, gsize first,
                   gsize end) {
  FLOW_EACH_SIZE(GATHER, )
}

static void move_carried(gpointer data, FlowTasks *tasks, G_GNUC_UNUSED guint worker) {
  const Sort *sort = data;
  for (guint task = 0; flow_tasks_claim(tasks, &task);)
    for (guint i = 0; i < sort->n_carried; i++)
      gather(sort->outputs[i].storage->data, sort->carried[i].binding.storage->data + sort->carried[i].binding.offset,
             flow_type_size(sort->carried[i].type), sort->order, (gsize)task * TASK_ROWS,
             MIN(((gsize)task + 1) * TASK_ROWS, sort->rows));
}

static void run_tasks(Sort *sort, FlowWorker function, double row_cost) {
  flow_threads_run(function, sort, (guint)((sort->rows - 1) / TASK_ROWS + 1), row_cost * (double)sort->rows);
}

/* Returns the last. */
static const Piece *list_pieces(const FlowSortWords *words, const FlowArrays *stored, Piece *pieces) {
  for (guint word = 0; word < words->count; word++) {
    const void *data = stored->at[word].binding.storage->data;
    guint rest = words->bits[word] - MIN(words->bits[word], 32);
    if (rest > 0)
      *pieces++ = (Piece){.wide = data, .shift = rest, .mask = G_MAXUINT32};
    *pieces++ = rest > 0 ? (Piece){.wide = data, .mask = G_MAXUINT32 >> (32 - rest)} : (Piece){.narrow = data};
  }
  return pieces - 1;
}

/* Returns the order, and fills the outputs, which have their storage. */
static FlowStorage *sort_view(FlowStream *stream, const FlowSortWords *words, const FlowSegments *segments,
                              const FlowOutput *outputs, GError **error) {
  const FlowView *view = words->view;
  g_autoptr(FlowWorkspace) work = flow_workspace_new(stream);
  const FlowArrays *stored =
      flow_work_store(work, view->rows, flow_work_import(work, view, NULL) + 1, view->graph->n_roots - 1);
  gint64 began = flow_stats_clock();
  g_autoptr(FlowStorage) order =
      flow_workspace_check(work, error) ? flow_cpu_memory_new(view->rows, sizeof(guint32), error) : NULL;
  if (!order)
    return NULL;
  Piece *pieces = flow_work_allocate(work, sizeof(Piece) * (1 + 2 * words->count));
  g_autoptr(FlowStorage) digests = NULL;
  if (words->bits[0] > 32 && segments->longest >= LEAST_DIGESTED_ROWS) {
    digests =
        flow_digest_keys((const guint64 *)stored->at->binding.storage->data, (gsize)view->rows, words->bits[0], error);
    if (!digests)
      return NULL;
    pieces->narrow = (const guint32 *)digests->data;
  }
  Sort sort = {segments,
               (gsize)view->rows,
               pieces,
               list_pieces(words, stored, pieces + (digests != NULL)),
               (guint32 *)order->data,
               flow_sort_count_carried(words),
               stored->at + words->count,
               .outputs = outputs};
  run_tasks(&sort, sort_segments, segments->count > 1 ? 8 : 0);
  if (sort.has_failed) {
    flow_fail(error, FLOW_ERROR_MEMORY, "Out of memory in a sort.");
    return NULL;
  }
  run_tasks(&sort, move_carried, sort.n_carried);
  flow_pass_report(stream, outputs ? "sort-segments" : "sort", NULL, view->rows, began);
  return g_steal_pointer(&order);
}

gboolean flow_cpu_order(FlowStream *stream, const FlowSortWords *words, FlowArray *order, GError **error) {
  gint64 rows = words->view->rows;
  FlowStorage *storage = sort_view(stream, words, &(FlowSegments){1, rows, .step = 1}, NULL, error);
  *order = (FlowArray){FLOW_TYPE_U32, {storage, .stride = sizeof(guint32), .length = rows}};
  return storage != NULL;
}

gboolean flow_cpu_sort_segments(FlowStream *stream, const FlowSortWords *words, const FlowSegments *segments,
                                FlowOutput *outputs, GError **error) {
  gboolean ok = TRUE;
  for (guint i = 0; i < flow_sort_count_carried(words); i++) {
    gsize size = flow_type_size(flow_sort_carried_type(words, i));
    outputs[i].storage = ok ? flow_cpu_memory_new(words->view->rows, size, error) : NULL;
    ok = outputs[i].storage != NULL;
  }
  g_autoptr(FlowStorage) order = ok ? sort_view(stream, words, segments, outputs, error) : NULL;
  for (guint i = 0; !order && i < flow_sort_count_carried(words); i++)
    g_clear_pointer(&outputs[i].storage, flow_storage_unref);
  return order != NULL;
}
