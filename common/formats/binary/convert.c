#include "common/formats/binary/convert.h"

#include "common/formats/binary/values.h"
#include "common/formats/escape.h"
#include "common/formats/text/assembler.h"
#include "common/formats/text/tally.h"
#include "common/types/error.h"

enum { WORD_BITS = 64, ALIGNMENT = 64 };

struct FlowConverter {
  FlowSchema *schema;
  const FlowFormatOptions *options;
  FlowAssembler *strings; /* of the string columns alone; NULL if there are none */
  gint64 first_row;
  FlowTally tally;
};

FlowConverter *flow_converter_new(FlowSchema *schema, const FlowFormatOptions *options) {
  g_autoptr(FlowSchema) strings = flow_schema_new();
  for (guint i = 0; i < schema->n_fields; i++)
    if (schema->fields[i].type == FLOW_TYPE_STRING)
      flow_schema_append(strings, schema->fields[i].name, FLOW_TYPE_STRING);
  FlowConverter *converter = g_new(FlowConverter, 1);
  *converter = (FlowConverter){flow_schema_ref(schema), options,
                               .strings = strings->n_fields ? flow_assembler_new(strings, &options->host) : NULL};
  return converter;
}

void flow_converter_free(FlowConverter *converter) {
  g_clear_pointer(&converter->strings, flow_assembler_free);
  flow_schema_unref(converter->schema);
  g_free(converter);
}

void flow_converter_report(FlowConverter *converter, const FlowInput *input) {
  flow_tally_report(&converter->tally, &converter->options->warner, input);
}

void flow_binary_copy(guint8 *target, gsize target_stride, const guint8 *source, gsize source_stride, gsize size,
                      gint64 rows) {
#define COPY(type)                                                                                                     \
  if (size == sizeof(type))                                                                                            \
    for (gint64 row = 0; row < rows; row++)                                                                            \
      memcpy(target + row * target_stride, source + row * source_stride, sizeof(type));
  COPY(guint8) COPY(guint16) COPY(guint32) COPY(guint64)
#undef COPY
}

/* The bad values of one task. */
typedef struct {
  gint64 count, first_row;
  guint first_column;
} Faults;

/* Making one batch. */
typedef struct {
  FlowConverter *converter;
  const FlowBinaryBlock *block;
  gint64 rows, task_rows; /* fewer than the block's once bad ones are dropped; whole words of a bitmap */
  guint n_tasks;
  gsize stride, item_pitch;
  FlowColumn *columns;

  gint needs_conversion; /* atomic */
  FlowStorage *output;
  gint *has_nulls;    /* atomic: for each column */
  Faults *faults;     /* for each task */
  guint8 *is_dropped; /* for each row, if on-error is skip */
} Job;

static void clear_job(Job *job) {
  g_free(job->columns);
  g_clear_pointer(&job->output, flow_storage_unref);
  g_free(job->has_nulls);
  g_free(job->faults);
  g_free(job->is_dropped);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Job, clear_job)

static gsize offset_of(const Job *job, const FlowBinaryField *field) {
  return field->item * job->item_pitch + field->offset;
}

static guint8 *address_of(const Job *job, const FlowBinaryField *field, gint64 row) {
  return job->block->storage->data + offset_of(job, field) + row * job->stride;
}

static void run(Job *job, FlowWorker worker) {
  job->n_tasks = (guint)((job->rows + job->task_rows - 1) / job->task_rows);
  job->converter->options->host.run(worker, job, job->n_tasks, (double)job->rows * job->block->layout->fields->len);
}

static gboolean is_time(const FlowBinaryField *field) {
  return field->kind == FLOW_KIND_TIME || field->kind == FLOW_KIND_DURATION;
}

/* Whether its bytes are those of its column, odd values aside. */
static gboolean is_native(const FlowBinaryField *field) {
  return field->type == field->natural && field->type != FLOW_TYPE_STRING &&
         field->size == flow_type_size(field->type) && (!field->is_big_endian || field->size == 1) &&
         field->multiplier == 1 && field->divisor == 1 && !field->counts_months;
}

gboolean flow_binary_layout_may_have_faults(const FlowBinaryLayout *layout) {
  for (guint i = 0; i < layout->fields->len; i++) {
    const FlowBinaryField *field = flow_binary_field(layout, i);
    if (field->type != field->natural || field->type == FLOW_TYPE_STRING || (is_time(field) && !is_native(field)))
      return TRUE;
  }
  return FALSE;
}

static gboolean may_have_odd_values(const FlowBinaryField *field) {
  return field->kind == FLOW_KIND_BOOL || is_time(field);
}

/* For a native field: whether there is a bool that is not 0 or 1, or a NaT. */
static gboolean has_odd_values(const Job *job, const FlowBinaryField *field, gint64 first, gint64 rows) {
  const guint8 *source = address_of(job, field, first);
  gboolean is_odd = FALSE;
  for (gint64 row = 0; field->kind == FLOW_KIND_BOOL && row < rows; row++)
    is_odd |= source[row * job->stride] > 1;
  for (gint64 row = 0; is_time(field) && row < rows; row++)
    is_odd |= memcmp(source + row * job->stride, &(gint64){FLOW_NAT}, sizeof(gint64)) == 0;
  return is_odd;
}

static void inspect_rows(gpointer data, FlowTasks *tasks, G_GNUC_UNUSED guint worker) {
  Job *job = data;
  const FlowBinaryLayout *layout = job->block->layout;
  for (guint task = 0; !g_atomic_int_get(&job->needs_conversion) && flow_tasks_claim(tasks, &task);) {
    gint64 first = task * job->task_rows;
    for (guint i = 0; i < layout->fields->len; i++)
      if (has_odd_values(job, flow_binary_field(layout, i), first, MIN(job->task_rows, job->rows - first)))
        g_atomic_int_set(&job->needs_conversion, TRUE);
  }
}

static gboolean make_views(Job *job) {
  const FlowBinaryLayout *layout = job->block->layout;
  gboolean needs_inspection = FALSE;
  for (guint i = 0; i < layout->fields->len; i++) {
    const FlowBinaryField *field = flow_binary_field(layout, i);
    if (!is_native(field) || (offset_of(job, field) | job->stride) % field->size != 0)
      return FALSE;
    needs_inspection |= may_have_odd_values(field);
    job->columns[i] = (FlowColumn){job->block->storage, (gint64)offset_of(job, field), .stride = (gint64)job->stride};
  }
  if (needs_inspection)
    run(job, inspect_rows);
  return !job->needs_conversion;
}

static void note_fault(const Job *job, guint column, gint64 row) {
  Faults *faults = &job->faults[row / job->task_rows];
  if (faults->count++ == 0 || row < faults->first_row) {
    faults->first_row = row;
    faults->first_column = column;
  }
  if (job->is_dropped)
    job->is_dropped[row] = TRUE;
}

static void convert_values(const Job *job, guint index, gint64 first, gint64 rows) {
  const FlowBinaryField *field = flow_binary_field(job->block->layout, index);
  const FlowColumn *column = &job->columns[index];
  gsize size = flow_type_size(field->type);
  guint8 *target = job->output->data + column->offset;
  guint64 *validity = column->validity ? (guint64 *)job->output->data + column->validity_offset / WORD_BITS : NULL;
  if (validity)
    memset(validity + first / WORD_BITS, 0xFF, flow_bitmap_size(rows));
  if (is_native(field) && !has_odd_values(job, field, first, rows)) {
    flow_binary_copy(target + first * size, size, address_of(job, field, first), job->stride, size, rows);
    return;
  }
  for (gint64 start = first; start < first + rows; start += WORD_BITS) {
    FlowScalar values[WORD_BITS];
    gint64 count = MIN(WORD_BITS, first + rows - start);
    guint64 nulls = 0;
    for (gint64 i = 0; i < count; i++) {
      FlowValueState state = flow_binary_read_value(field, address_of(job, field, start + i), &values[i]);
      if (state == FLOW_VALUE_GOOD)
        continue;
      values[i].u = 0;
      nulls |= (guint64)1 << i;
      if (state == FLOW_VALUE_BAD)
        note_fault(job, index, start + i);
    }
    flow_binary_copy(target + start * size, size, (const guint8 *)values, sizeof *values, size, count);
    if (nulls && validity) {
      validity[start / WORD_BITS] = ~nulls;
      g_atomic_int_set(&job->has_nulls[index], TRUE);
    }
  }
}

static void convert_strings(const Job *job, guint index, FlowPiece *piece, guint place, gint64 first, gint64 rows) {
  const FlowBinaryField *field = flow_binary_field(job->block->layout, index);
  g_autofree char *scratch = g_malloc(field->size + 1);
  for (gint64 row = 0; row < rows; row++) {
    gsize length = 0;
    const char *text = flow_binary_read_string(field, address_of(job, field, first + row), scratch, &length);
    if (text && flow_piece_set_string(&piece->columns[place], row, text, length, TRUE))
      continue;
    flow_piece_set_null(piece, place, row);
    note_fault(job, index, first + row);
  }
}

static void convert_rows(gpointer data, FlowTasks *tasks, G_GNUC_UNUSED guint worker) {
  const Job *job = data;
  const FlowConverter *converter = job->converter;
  for (guint task = 0; flow_tasks_claim(tasks, &task);) {
    gint64 first = task * job->task_rows;
    gint64 rows = MIN(job->task_rows, job->rows - first);
    for (guint i = 0; i < converter->schema->n_fields; i++)
      if (converter->schema->fields[i].type != FLOW_TYPE_STRING)
        convert_values(job, i, first, rows);
    if (!converter->strings)
      continue;
    FlowPiece *piece = flow_assembler_start_piece(converter->strings, task);
    flow_piece_reserve(piece, rows);
    for (guint i = 0, place = 0; i < converter->schema->n_fields; i++)
      if (converter->schema->fields[i].type == FLOW_TYPE_STRING)
        convert_strings(job, i, piece, place++, first, rows);
    piece->rows = rows;
  }
}

static gsize reserve(gsize *size, gsize more) {
  gsize offset = *size;
  *size += (more + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
  return offset;
}

/* All columns but strings share one allocation, so that a GPU gets them in one copy. */
static gboolean allocate_output(Job *job, GError **error) {
  const FlowBinaryLayout *layout = job->block->layout;
  gsize size = 0;
  for (guint i = 0; i < layout->fields->len; i++) {
    FlowType type = flow_binary_field(layout, i)->type;
    if (type != FLOW_TYPE_STRING)
      job->columns[i] = (FlowColumn){.offset = (gint64)reserve(&size, job->rows * flow_type_size(type))};
  }
  for (guint i = 0; i < layout->fields->len; i++) {
    const FlowBinaryField *field = flow_binary_field(layout, i);
    if (is_time(field) || field->type != field->natural)
      job->columns[i].validity_offset = (gint64)reserve(&size, flow_bitmap_size(job->rows)) * CHAR_BIT;
  }
  job->output = flow_host_allocate(&job->converter->options->host, size, error);
  for (guint i = 0; i < layout->fields->len; i++) {
    job->columns[i].values = job->output;
    job->columns[i].validity = job->columns[i].validity_offset ? job->output : NULL;
  }
  return job->output != NULL;
}

static GError *describe_fault(const Job *job, const Faults *faults) {
  const FlowBinaryField *field = flow_binary_field(job->block->layout, faults->first_column);
  g_autofree char *name = flow_escape_quote(field->name, strlen(field->name));
  g_autofree char *reason = flow_binary_describe_fault(field, address_of(job, field, faults->first_row));
  return g_error_new(FLOW_ERROR, FLOW_ERROR_DATA, "%s, row %" G_GINT64_FORMAT ", column %s: %s.",
                     flow_input_subject(job->block->input), job->block->first_row + faults->first_row, name, reason);
}

/* Closes the block up over its bad rows, and converts what is left. */
static void drop_rows(Job *job) {
  const FlowBinaryLayout *layout = job->block->layout;
  gint64 kept = 0;
  for (gint64 row = 0; row < job->rows; row++) {
    for (gsize item = 0; !job->is_dropped[row] && item < layout->n_items; item++) {
      guint8 *items = job->block->storage->data + item * job->item_pitch;
      memmove(items + kept * job->stride, items + row * job->stride, layout->item_size);
    }
    kept += !job->is_dropped[row];
  }
  job->converter->tally.skipped_rows += job->block->is_foreign ? 0 : job->rows - kept;
  job->rows = kept;
  memset(job->has_nulls, 0, layout->fields->len * sizeof *job->has_nulls);
  run(job, convert_rows);
}

static gboolean handle_faults(Job *job, GError **error) {
  FlowConverter *converter = job->converter;
  g_autoptr(GError) fault = NULL;
  gint64 count = 0;
  for (guint task = 0; task < job->n_tasks; task++) {
    if (!fault && job->faults[task].count > 0)
      fault = describe_fault(job, &job->faults[task]);
    count += job->faults[task].count;
  }
  if (!fault)
    return TRUE;
  if (converter->options->on_error == FLOW_ON_ERROR_FAIL)
    return flow_fail(error, FLOW_ERROR_DATA, "%s To go on, set on-error=skip or null.", fault->message);
  if (flow_tally_is_empty(&converter->tally) && !job->block->is_foreign)
    flow_tally_warn_of_first(&converter->options->warner, fault);
  if (job->is_dropped)
    drop_rows(job);
  else
    converter->tally.nulled_cells += count;
  return TRUE;
}

/* `*strings` holds what the string columns point to. */
static gboolean convert(Job *job, FlowBatch **strings, GError **error) {
  FlowConverter *converter = job->converter;
  guint most_tasks = (guint)(job->rows / job->task_rows) + 1;
  job->has_nulls = g_new0(gint, converter->schema->n_fields);
  job->faults = g_new0(Faults, most_tasks);
  job->is_dropped = converter->options->on_error == FLOW_ON_ERROR_SKIP ? g_malloc0(job->rows + 1) : NULL;
  if (!allocate_output(job, error))
    return FALSE;
  if (converter->strings)
    flow_assembler_prepare(converter->strings, most_tasks);
  run(job, convert_rows);
  if (!handle_faults(job, error))
    return FALSE;
  *strings = converter->strings ? flow_assembler_take(converter->strings, job->n_tasks, error) : NULL;
  if (converter->strings && !*strings)
    return FALSE;
  for (guint i = 0, place = 0; i < converter->schema->n_fields; i++) {
    if (converter->schema->fields[i].type == FLOW_TYPE_STRING)
      flow_batch_get_column(*strings, place++, &job->columns[i]);
    else if (!job->has_nulls[i])
      job->columns[i].validity = NULL;
  }
  return TRUE;
}

FlowBatch *flow_converter_take(FlowConverter *converter, const FlowBinaryBlock *block, GError **error) {
  const FlowBinaryLayout *layout = block->layout;
  const FlowHost *host = &converter->options->host;
  gsize row_size = flow_binary_row_size(layout);
  g_auto(Job) job = {converter,
                     block,
                     block->rows,
                     .task_rows = (gint64)MAX(host->grain / row_size / WORD_BITS, 1) * WORD_BITS,
                     .stride = layout->is_fortran ? layout->item_size : row_size,
                     .item_pitch = layout->item_size * (layout->is_fortran ? block->rows : 1),
                     .columns = g_new0(FlowColumn, layout->fields->len)};
  g_autoptr(FlowBatch) strings = NULL;
  if (!make_views(&job) && !convert(&job, &strings, error))
    return NULL;
  converter->first_row += job.rows;
  return flow_batch_new_stored(converter->schema, host->device, job.columns, job.rows, converter->first_row - job.rows);
}
