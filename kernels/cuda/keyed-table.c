#include "kernels/cuda/keyed-table.h"

#include "common/types/error.h"
#include "kernels/cuda/dense-plan.h"
#include "kernels/cuda/kernel.h"
#include "kernels/cuda/memory.h"
#include "kernels/cuda/pinned.h"
#include "kernels/cuda/primitives.h"

#define MOST_RECORDS ((gint64)1 << 31)
enum { LEAST_RECORDS = 1 << 16, MOST_UNCONFIRMED = 4 };
/* So much of the records can be downloaded together with their count. */
enum { HEAD_BYTES = 64 << 10 };
/* A dense table costs a wait and two kernels, so a stream with fewer rows for each multiprocessor does without. It
 * takes a small part of the memory. */
enum { LEAST_ROWS_FOR_DENSE = 125000, DENSE_MEMORY_PART = 64, MOST_DENSE_BYTES_FOR_A_ROW = 64 };

typedef enum {
  DENSE_UNTRIED,
  DENSE_WANTED, /* launches stop once the keys overflow the blocks' tables, so that they can be sampled */
  DENSE_OPEN,
  DENSE_DONE, /* refused, or emptied into the records */
} DenseStage;

/* A launch that may have stopped early. Folds commute, so it can be resumed after later ones. */
typedef struct {
  FlowView view;
  FlowKernel *kernel; /* with no dense table; it gives the grid for the other kinds too */
  gboolean is_brief;
  gint64 first_ordinal;
  FlowStorage *progress; /* NULL for a launch that cannot stop */
  CUevent done;
} Addition;

struct FlowKeyedTable {
  FlowCudaStream *stream;
  const FlowReduction *reduction;
  FlowStorage *count, *index, *records;
  gint64 capacity, rows;
  FlowPinned *stopped;
  GQueue unconfirmed; /* of Addition, oldest first */

  DenseStage dense_stage;
  FlowDensePlan dense;
  FlowStorage *cells;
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
  g_clear_pointer(&table->cells, flow_storage_unref);
  g_free(table);
}

static FlowTable device_table(const FlowKeyedTable *table) {
  return (FlowTable){(flow_u32 *)table->count->data, (flow_u32 *)table->index->data, (flow_u64 *)table->records->data,
                     (flow_u32)(table->index->size / sizeof(flow_u32) - 1)};
}

static FlowStorage *allocate_zeros(FlowCudaStream *stream, gsize size, GError **error) {
  g_autoptr(FlowStorage) storage = flow_cuda_allocate(stream, size, error);
  return storage && flow_cuda_fill(stream, storage, 0, error) ? g_steal_pointer(&storage) : NULL;
}

static gboolean check_count(gint64 records, GError **error) {
  return records <= MOST_RECORDS || flow_fail(error, FLOW_ERROR_MEMORY, "There are more than 2^31 distinct keys.");
}

static FlowStorage *allocate_records(const FlowKeyedTable *table, gint64 count, GError **error) {
  return flow_cuda_allocate(table->stream, count * flow_reduction_record_bytes(table->reduction), error);
}

static gboolean blame_keys(GError **error) {
  g_prefix_error(error, "There are too many distinct keys. ");
  return FALSE;
}

/* Makes room for at least `wanted` records. The index is at most half full. */
static gboolean reserve(FlowKeyedTable *table, gint64 wanted, GError **error) {
  if (table->records && wanted <= table->capacity)
    return TRUE;
  if (!check_count(wanted, error))
    return FALSE;
  FlowCudaStream *stream = table->stream;
  gint64 growth = table->capacity < (1 << 25) ? 4 : 2;
  gint64 capacity = CLAMP(MAX(wanted, growth * table->capacity), LEAST_RECORDS, MOST_RECORDS);
  if (!table->count && !(table->count = allocate_zeros(stream, sizeof(flow_u32), error)))
    return FALSE;
  g_autoptr(FlowStorage) index = allocate_zeros(stream, sizeof(flow_u32) << g_bit_storage(2 * capacity - 1), error);
  FlowStorage *records = index ? allocate_records(table, capacity, error) : NULL;
  if (!records)
    return blame_keys(error);
  g_autoptr(FlowStorage) old_records = table->records;
  g_clear_pointer(&table->index, flow_storage_unref);
  table->index = g_steal_pointer(&index);
  table->records = records;
  table->capacity = capacity;
  if (!FLOW_CUDA(error, cuMemsetD32Async, flow_cuda_pointer(records), 0, HEAD_BYTES / 4, stream->lane->handle))
    return FALSE;
  if (!old_records)
    return TRUE;
  FlowRehashLaunch parameters = {device_table(table), (const flow_u64 *)old_records->data};
  return flow_kernel_run_on_records(stream, FLOW_SKELETON_REHASH, table->reduction, &parameters, error);
}

/* Likewise, beside the `count` records that it has, for more that will not be in the index. */
static gboolean reserve_unindexed(FlowKeyedTable *table, gint64 count, gint64 wanted, GError **error) {
  if (wanted <= table->capacity)
    return TRUE;
  if (!check_count(wanted, error))
    return FALSE;
  FlowStorage *records = allocate_records(table, wanted, error);
  if (!records)
    return blame_keys(error);
  g_autoptr(FlowStorage) old_records = table->records;
  table->records = records;
  table->capacity = wanted;
  return FLOW_CUDA(error, cuMemcpyDtoDAsync, flow_cuda_pointer(records), flow_cuda_pointer(old_records),
                   count * flow_reduction_record_bytes(table->reduction), table->stream->lane->handle);
}

/* How many records a launch can add after the table has reached its limit. */
static gint64 overshoot(const FlowKernel *kernel, gint64 rows) {
  const FlowShape *shape = &kernel->shape;
  return (gint64)flow_kernel_blocks(kernel, rows) * ((gint64)shape->threads * (shape->items + 1) + shape->shared_keys);
}

static gboolean read_count(FlowKeyedTable *table, gint64 *count, GError **error) {
  flow_u32 word = 0;
  if (!flow_cuda_download(&table->stream->base, 1, &table->count, &(gsize){sizeof word}, (void *[]){&word}, error))
    return FALSE;
  *count = word;
  return TRUE;
}

/* The dense table */

static gboolean try_dense(FlowKeyedTable *table, GError **error) {
  table->dense_stage = DENSE_DONE;
  FlowDenseSample sample = {0};
  if (!read_count(table, &sample.total, error))
    return FALSE;
  sample.count = MIN(sample.total, FLOW_DENSE_SAMPLE_RECORDS);
  gsize size = sample.count * flow_reduction_record_bytes(table->reduction);
  g_autoptr(FlowStorage) copy = flow_stream_download(&table->stream->base, table->records, size, error);
  if (!copy)
    return FALSE;
  sample.words = (const guint64 *)copy->data;
  const FlowGpu *gpu = table->stream->gpu;
  gsize most_bytes = MIN(gpu->base.memory / DENSE_MEMORY_PART / MOST_DENSE_BYTES_FOR_A_ROW, (gsize)table->rows) *
                     MOST_DENSE_BYTES_FOR_A_ROW;
  /* A bitmap may be nearly empty, so it is no larger than the records that it stands in for. */
  if (flow_dense_is_bitmap(&table->dense.table))
    most_bytes = MIN(most_bytes, table->records->size);
  if (!flow_dense_plan_keys(&table->dense, table->reduction, &sample, most_bytes, gpu->shared_bytes))
    return TRUE;
  /* Without the memory for it, the records will do. */
  table->cells = allocate_zeros(table->stream, flow_dense_bytes(&table->dense.table), NULL);
  if (table->cells) {
    table->dense.table.states = (flow_u64 *)table->cells->data;
    table->dense_stage = DENSE_OPEN;
  }
  return TRUE;
}

static FlowDenseUse choose_dense_use(const FlowKeyedTable *table, const FlowRecipe *recipe, guint blocks) {
  if (table->dense_stage != DENSE_OPEN || !flow_dense_plan_serves(&table->dense, recipe))
    return FLOW_DENSE_NONE;
  if (flow_dense_is_bitmap(&table->dense.table))
    return FLOW_DENSE_BITS;
  gboolean fills_copies = recipe->view->rows / blocks >= table->dense.table.cells;
  return table->dense.suits_block && fills_copies ? FLOW_DENSE_IN_BLOCK : FLOW_DENSE_GLOBAL;
}

static gboolean empty_dense(FlowKeyedTable *table, gboolean is_last, GError **error) {
  if (table->dense_stage != DENSE_OPEN)
    return TRUE;
  table->dense_stage = DENSE_DONE;
  g_autoptr(FlowStorage) cells = g_steal_pointer(&table->cells);
  flow_u32 count = 0;
  guint64 filled = table->dense.table.cells; /* at most; a bitmap knows */
  if (!flow_cuda_download(&table->stream->base, flow_dense_is_bitmap(&table->dense.table) ? 2 : 1,
                          (FlowStorage *[]){table->count, cells}, (gsize[]){sizeof count, sizeof filled},
                          (void *[]){&count, &filled}, error))
    return FALSE;
  gint64 wanted = (gint64)(count + filled);
  if (!(is_last ? reserve_unindexed(table, count, wanted, error) : reserve(table, wanted, error)))
    return FALSE;
  FlowEmptyDenseLaunch parameters = {device_table(table), table->dense.table, count, is_last};
  return flow_kernel_run_on_records(table->stream, FLOW_SKELETON_EMPTY_DENSE, table->reduction, &parameters, error);
}

/* Launches */

static gboolean launch(FlowKeyedTable *table, const Addition *addition, gboolean resumes, GError **error) {
  FlowKeyedLaunch parameters = {device_table(table), addition->first_ordinal, .limit = G_MAXUINT32, .resumes = resumes,
                                .dense = table->dense.table};
  if (addition->progress) {
    parameters.progress = (flow_i64 *)addition->progress->data;
    parameters.stopped = table->stopped->data;
    parameters.limit = (flow_u32)(table->capacity - overshoot(addition->kernel, addition->view.rows));
    if (table->dense_stage == DENSE_WANTED)
      parameters.limit = MIN(parameters.limit, addition->kernel->shape.shared_keys);
  }
  FlowLaunch launch = {flow_kernel_blocks(addition->kernel, addition->view.rows), &parameters, .view = &addition->view};
  FlowRecipe recipe = {FLOW_SKELETON_KEYED_REDUCE, &addition->view, .reduction = table->reduction,
                       .is_brief = addition->is_brief};
  recipe.dense = choose_dense_use(table, &recipe, launch.blocks);
  launch.shared_bytes = recipe.dense == FLOW_DENSE_IN_BLOCK ? flow_dense_bytes(&table->dense.table) : 0;
  g_autoptr(FlowKernel) kernel =
      recipe.dense ? flow_kernel_get(table->stream, &recipe, error) : g_atomic_rc_box_acquire(addition->kernel);
  return kernel && flow_kernel_launch(kernel, table->stream, launch, error) &&
         (!addition->done || FLOW_CUDA(error, cuEventRecord, addition->done, table->stream->lane->handle));
}

static volatile flow_u32 *stopped_flag(const FlowKeyedTable *table) {
  return table->stopped->data;
}

/* Removes one reason for launches to stop. If they had another, they stop again. */
static gboolean adapt(FlowKeyedTable *table, GError **error) {
  if (table->dense_stage == DENSE_WANTED)
    return try_dense(table, error);
  if (table->dense_stage != DENSE_OPEN || !table->dense.suits_block)
    return reserve(table, table->capacity + 1, error);
  table->dense.suits_block = FALSE;
  return TRUE;
}

static gboolean adapt_and_resume(FlowKeyedTable *table, GError **error) {
  if (!flow_cuda_stream_wait(&table->stream->base, error) || !adapt(table, error))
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
    else if (!adapt_and_resume(table, error))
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
  addition->is_brief = borrowed->is_brief;
  addition->first_ordinal = borrowed->first_ordinal;
  g_queue_push_tail(&table->unconfirmed, addition);
  gsize warps = (gsize)flow_kernel_blocks(addition->kernel, addition->view.rows) * addition->kernel->shape.threads / 32;
  addition->progress = flow_cuda_allocate(table->stream, warps * sizeof(flow_i64), error);
  return addition->progress && FLOW_CUDA_MAKE(error, cuEventCreate, &addition->done, CU_EVENT_DISABLE_TIMING) &&
         launch(table, addition, FALSE, error);
}

gboolean flow_keyed_table_add(FlowKeyedTable *table, const FlowView *view, gboolean is_brief, gint64 first_ordinal,
                              gint64 most_keys, GError **error) {
  table->rows = first_ordinal + view->rows;
  FlowRecipe recipe = {FLOW_SKELETON_KEYED_REDUCE, view, .reduction = table->reduction, .is_brief = is_brief};
  g_autoptr(FlowKernel) kernel = flow_kernel_get(table->stream, &recipe, error);
  if (!kernel || !confirm(table, MOST_UNCONFIRMED - 1, error))
    return FALSE;
  gboolean is_long = table->rows >= (gint64)LEAST_ROWS_FOR_DENSE * table->stream->gpu->multiprocessors;
  if (table->dense_stage == DENSE_UNTRIED && is_long && most_keys > kernel->shape.shared_keys &&
      flow_dense_plan_folds(&table->dense, &recipe))
    table->dense_stage = DENSE_WANTED;
  gboolean may_adapt = table->dense_stage == DENSE_WANTED || table->dense_stage == DENSE_OPEN;
  gint64 room = 2 * overshoot(kernel, view->rows);
  if (!reserve(table, may_adapt ? room : MIN(most_keys, room), error))
    return FALSE;
  Addition addition = {*view, kernel, is_brief, .first_ordinal = first_ordinal};
  return most_keys <= table->capacity && !may_adapt ? launch(table, &addition, FALSE, error)
                                                    : add_unconfirmed(table, &addition, error);
}

gboolean flow_keyed_table_reserve(FlowKeyedTable *table, gint64 records, FlowTable *on_device, GError **error) {
  if (!reserve(table, records, error))
    return FALSE;
  *on_device = device_table(table);
  return TRUE;
}

gboolean flow_keyed_table_close(FlowKeyedTable *table, GError **error) {
  return confirm(table, 0, error) && empty_dense(table, TRUE, error);
}

gboolean flow_keyed_table_peek(FlowKeyedTable *table, FlowRecords *records, GError **error) {
  gint64 count = 0;
  if (!confirm(table, 0, error) || !empty_dense(table, FALSE, error) || !reserve(table, 0, error) ||
      !read_count(table, &count, error))
    return FALSE;
  *records = (FlowRecords){table->records, count, (gint64)flow_reduction_record_bytes(table->reduction)};
  return TRUE;
}

gboolean flow_keyed_table_fetch(FlowKeyedTable *table, gint64 most, FlowRecords *records, GError **error) {
  *records = (FlowRecords){.stride = (gint64)flow_reduction_record_bytes(table->reduction)};
  if (most <= 0 || !table->records || table->dense_stage == DENSE_OPEN)
    return TRUE;
  gsize size = MIN((gsize)(most * records->stride), HEAD_BYTES);
  g_autoptr(FlowStorage) head = flow_storage_new_host(size, error);
  flow_u32 count = 0;
  if (!head || !flow_cuda_download(&table->stream->base, 2, (FlowStorage *[]){table->count, table->records},
                                   (gsize[]){sizeof count, size}, (void *[]){&count, head->data}, error))
    return FALSE;
  if (!(table->stopped && *stopped_flag(table)) && (gsize)(count * records->stride) <= size) {
    records->storage = g_steal_pointer(&head);
    records->count = count;
  }
  return TRUE;
}
