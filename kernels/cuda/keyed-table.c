#include "kernels/cuda/keyed-table.h"

#include "common/types/error.h"
#include "kernels/cuda/kernel.h"
#include "kernels/cuda/memory.h"
#include "kernels/cuda/pinned.h"
#include "kernels/cuda/primitives.h"

#define MOST_RECORDS ((gint64)1 << 31)
enum { LEAST_RECORDS = 1 << 16, MOST_UNCONFIRMED = 4 };

/* A launch that may have stopped early for want of room. Folds commute, so it can be resumed after later ones. */
typedef struct {
  FlowView view;
  FlowKernel *kernel;
  gint64 first_ordinal;
  FlowStorage *progress; /* NULL for a launch that cannot run out of room */
  CUevent done;
} Addition;

struct FlowKeyedTable {
  FlowCudaStream *stream;
  const FlowReduction *reduction;
  FlowStorage *count, *index, *records;
  gint64 capacity, longest_view;
  FlowPinned *stopped;
  GQueue unconfirmed; /* of Addition, oldest first */
};

FlowKeyedTable *flow_keyed_table_new(FlowCudaStream *stream, const FlowReduction *reduction) {
  FlowKeyedTable *table = g_new0(FlowKeyedTable, 1);
  table->stream = stream;
  table->reduction = reduction;
  return table;
}

static void free_addition(gpointer data) {
  Addition *addition = data;
  flow_view_clear(&addition->view);
  flow_kernel_unref(addition->kernel);
  g_clear_pointer(&addition->progress, flow_storage_unref);
  g_clear_pointer(&addition->done, flow_driver.cuEventDestroy);
  g_free(addition);
}

void flow_keyed_table_free(FlowKeyedTable *table) {
  g_queue_clear_full(&table->unconfirmed, free_addition);
  if (table->stopped) {
    flow_pinned_mark_use(table->stopped, table->stream, NULL);
    flow_pinned_give_back(table->stopped);
  }
  g_clear_pointer(&table->count, flow_storage_unref);
  g_clear_pointer(&table->index, flow_storage_unref);
  g_clear_pointer(&table->records, flow_storage_unref);
  g_free(table);
}

static FlowTable device_table(const FlowKeyedTable *table) {
  return (FlowTable){(flow_u32 *)table->count->data, (flow_u32 *)table->index->data, (flow_u64 *)table->records->data,
                     (flow_u32)(table->index->size / sizeof(flow_u32) - 1)};
}

static gsize record_bytes(const FlowKeyedTable *table) {
  return flow_reduction_record_words(table->reduction) * sizeof(guint64);
}

static FlowStorage *allocate_zeros(FlowCudaStream *stream, gsize size, GError **error) {
  g_autoptr(FlowStorage) storage = flow_cuda_allocate(stream, size, error);
  return storage && flow_cuda_fill(stream, storage, 0, error) ? g_steal_pointer(&storage) : NULL;
}

/* Makes room for at least `wanted` records. The index is at most half full. */
static gboolean reserve(FlowKeyedTable *table, gint64 wanted, GError **error) {
  if (table->records && wanted <= table->capacity)
    return TRUE;
  if (wanted > MOST_RECORDS)
    return flow_fail(error, FLOW_ERROR_MEMORY, "There are more than 2^31 distinct keys.");
  FlowCudaStream *stream = table->stream;
  gint64 growth = table->capacity < (1 << 25) ? 4 : 2;
  gint64 capacity = CLAMP(MAX(wanted, growth * table->capacity), LEAST_RECORDS, MOST_RECORDS);
  if (!table->count && !(table->count = allocate_zeros(stream, sizeof(flow_u32), error)))
    return FALSE;
  g_autoptr(FlowStorage) index = allocate_zeros(stream, sizeof(flow_u32) << g_bit_storage(2 * capacity - 1), error);
  FlowStorage *records = index ? flow_cuda_allocate(stream, capacity * record_bytes(table), error) : NULL;
  if (!records) {
    g_prefix_error(error, "There are too many distinct keys. ");
    return FALSE;
  }
  g_autoptr(FlowStorage) old_records = table->records;
  g_clear_pointer(&table->index, flow_storage_unref);
  table->index = g_steal_pointer(&index);
  table->records = records;
  table->capacity = capacity;
  if (!old_records)
    return TRUE;
  FlowRecipe recipe = {.skeleton = FLOW_SKELETON_REHASH, .reduction = table->reduction};
  g_autoptr(FlowKernel) kernel = flow_kernel_get(stream, &recipe, error);
  FlowRehashLaunch parameters = {device_table(table), (const flow_u64 *)old_records->data};
  return kernel &&
         flow_kernel_launch(kernel, stream, (FlowLaunch){kernel->resident_blocks, .parameters = &parameters}, error);
}

/* How many records a launch can add after the table has reached its limit. */
static gint64 overshoot(const FlowKernel *kernel, gint64 rows) {
  const FlowShape *shape = &kernel->shape;
  return (gint64)flow_kernel_blocks(kernel, rows) * ((gint64)shape->threads * (shape->items + 1) + shape->shared_keys);
}

static gboolean launch(FlowKeyedTable *table, const Addition *addition, gboolean resumes, GError **error) {
  FlowKeyedLaunch parameters = {device_table(table), addition->first_ordinal, .limit = G_MAXUINT32, .resumes = resumes};
  if (addition->progress) {
    parameters.progress = (flow_i64 *)addition->progress->data;
    parameters.stopped = table->stopped->data;
    parameters.limit = (flow_u32)(table->capacity - overshoot(addition->kernel, addition->view.rows));
  }
  guint blocks = flow_kernel_blocks(addition->kernel, addition->view.rows);
  return flow_kernel_launch(addition->kernel, table->stream, (FlowLaunch){blocks, &parameters, .view = &addition->view},
                            error) &&
         (!addition->done || FLOW_CUDA(error, cuEventRecord, addition->done, table->stream->lane->handle));
}

static volatile flow_u32 *stopped_flag(const FlowKeyedTable *table) {
  return table->stopped->data;
}

static gboolean grow_and_resume(FlowKeyedTable *table, GError **error) {
  if (!flow_cuda_stream_wait(&table->stream->base, error) || !reserve(table, table->capacity + 1, error))
    return FALSE;
  *stopped_flag(table) = 0;
  for (GList *link = table->unconfirmed.head; link; link = link->next)
    if (!launch(table, link->data, TRUE, error))
      return FALSE;
  return TRUE;
}

/* Forgets the launches that have finished their rows, and holds the host back while more than `most` remain. */
static gboolean confirm(FlowKeyedTable *table, guint most, GError **error) {
  for (Addition *oldest; (oldest = g_queue_peek_head(&table->unconfirmed));) {
    if (table->unconfirmed.length <= most && flow_driver.cuEventQuery(oldest->done) == CUDA_ERROR_NOT_READY)
      break;
    if (!flow_cuda_stream_throttle(table->stream, oldest->done, error))
      return FALSE;
    if (!*stopped_flag(table))
      free_addition(g_queue_pop_head(&table->unconfirmed));
    else if (!grow_and_resume(table, error))
      return FALSE;
  }
  return TRUE;
}

static gboolean add_unconfirmed(FlowKeyedTable *table, const Addition *borrowed, GError **error) {
  if (!table->stopped) {
    if (!(table->stopped = flow_pinned_take_mailbox(table->stream, error)))
      return FALSE;
    *stopped_flag(table) = 0;
  }
  Addition *addition = g_new0(Addition, 1);
  flow_view_copy(&addition->view, &borrowed->view);
  addition->kernel = g_atomic_rc_box_acquire(borrowed->kernel);
  addition->first_ordinal = borrowed->first_ordinal;
  g_queue_push_tail(&table->unconfirmed, addition);
  gsize warps = (gsize)flow_kernel_blocks(addition->kernel, addition->view.rows) * addition->kernel->shape.threads / 32;
  addition->progress = flow_cuda_allocate(table->stream, warps * sizeof(flow_i64), error);
  return addition->progress && FLOW_CUDA(error, cuEventCreate, &addition->done, CU_EVENT_DISABLE_TIMING) &&
         launch(table, addition, FALSE, error);
}

gboolean flow_keyed_table_add(FlowKeyedTable *table, const FlowView *view, gint64 first_ordinal, gint64 most_keys,
                              GError **error) {
  table->longest_view = MAX(table->longest_view, view->rows);
  FlowRecipe recipe = {FLOW_SKELETON_KEYED_REDUCE, view, NULL, table->reduction,
                       table->longest_view <= FLOW_BRIEF_ROWS};
  g_autoptr(FlowKernel) kernel = flow_kernel_get(table->stream, &recipe, error);
  if (!kernel || !confirm(table, MOST_UNCONFIRMED - 1, error) ||
      !reserve(table, MIN(most_keys, 2 * overshoot(kernel, view->rows)), error))
    return FALSE;
  Addition addition = {*view, kernel, .first_ordinal = first_ordinal};
  return most_keys <= table->capacity ? launch(table, &addition, FALSE, error)
                                      : add_unconfirmed(table, &addition, error);
}

gboolean flow_keyed_table_complete(FlowKeyedTable *table, FlowTable *on_device, GError **error) {
  if (!confirm(table, 0, error) || !reserve(table, 0, error))
    return FALSE;
  *on_device = device_table(table);
  return TRUE;
}

gboolean flow_keyed_table_peek(FlowKeyedTable *table, FlowRecords *records, GError **error) {
  flow_u32 count = 0;
  if (!flow_keyed_table_complete(table, &(FlowTable){0}, error) ||
      !flow_cuda_download(&table->stream->base, 1, &table->count, &(gsize){sizeof count}, (void *[]){&count}, error))
    return FALSE;
  *records = (FlowRecords){table->records, count, (gint64)record_bytes(table)};
  return TRUE;
}
