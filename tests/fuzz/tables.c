#include "tests/fuzz/tables.h"

#include "common/formats/cells.h"
#include "common/formats/reader.h"
#include "tests/fuzz/targets.h"

#include <stdlib.h>
#include <string.h>

static void run_tasks(FlowWorker function, gpointer data, guint n_tasks, G_GNUC_UNUSED double cost) {
  function(data, &(FlowTasks){0, n_tasks}, 0);
}

/* Of just that size, for AddressSanitizer, and never with the same content, so that what is left unset shows. */
static FlowStorage *allocate(G_GNUC_UNUSED gpointer owner, gsize size, G_GNUC_UNUSED GError **error) {
  enum { ALIGNMENT = 64, MOST_FILLED = 4096 };
  static guint8 filler;
  void *data = NULL;
  g_assert_cmpint(posix_memalign(&data, ALIGNMENT, MAX(size, 1)), ==, 0);
  memset(data, filler++, MIN(size, MOST_FILLED));
  return flow_storage_wrap_host(data, size, free, data);
}

static void ignore_warning(G_GNUC_UNUSED gpointer owner, G_GNUC_UNUSED const char *message) {}

static void complete_options(FlowFuzzWay *way) {
  static FlowDevice host = {.name = "cpu", .is_host = TRUE};
  way->options.host = (FlowHost){&host, 1, way->grain, run_tasks, allocate, NULL};
  way->options.warner = (FlowWarner){ignore_warning, NULL};
}

typedef struct {
  FlowFile base;
  const guint8 *data;
} MemoryFile;

static gboolean read_file(FlowFile *file, guint64 offset, guint8 *target, gsize size, G_GNUC_UNUSED GError **error) {
  g_assert_true(offset <= file->size && size <= file->size - offset);
  memcpy(target, ((MemoryFile *)file)->data + offset, size);
  return TRUE;
}

static void free_file(FlowFile *file) {
  g_free(file);
}

static void add_file(FlowReader *reader, GBytes *bytes) {
  MemoryFile file = {{.size = g_bytes_get_size(bytes), .read = read_file, .free = free_file},
                     g_bytes_get_data(bytes, NULL)};
  flow_reader_add_file(reader, g_memdup2(&file, sizeof file));
}

static void append_cell(GString *text, const FlowColumn *column, FlowType type, gint64 row) {
  /* Kernels look up the codes of nulls too, and load values whole. */
  FlowScalar value = flow_scalar_load(type, flow_column_address(column, row));
  g_assert(type != FLOW_TYPE_STRING || value.u < flow_dictionary_size(column->dictionary));
  g_assert(type != FLOW_TYPE_BOOL || *(const guint8 *)flow_column_address(column, row) <= 1);
  g_assert((guintptr)flow_column_address(column, row) % flow_type_size(type) == 0);
  char room[FLOW_TEXT_CAPACITY];
  gsize length = 0;
  const char *cell = flow_cells_text(column, type, row, room, &length);
  g_string_append(text, cell ? "<" : "null");
  for (gsize i = 0; i < length; i++) {
    if (!cell[i] || cell[i] == '>' || cell[i] == '\\')
      g_string_append_c(text, '\\');
    g_string_append_c(text, cell[i] ? cell[i] : '0');
  }
  g_string_append(text, cell ? "> " : " ");
}

/* In a batch as a parser makes it, row() is the index plus the only scalar. */
static gint64 get_first_row(const FlowBatch *batch) {
  const FlowGraph *graph = batch->view.graph;
  for (guint i = 0; i < graph->n_nodes; i++)
    if (graph->nodes[i].op == FLOW_OP_SCALAR)
      return batch->view.bindings[graph->nodes[i].slot].scalar.i;
  g_assert_not_reached();
}

static void add_batch(FlowFuzzTable *table, FlowBatch *batch) {
  g_ptr_array_add(table->batches, batch);
  g_assert_true(flow_schema_equal(batch->schema, flow_fuzz_table_schema(table)));
  if (batch->view.rows > 0)
    g_assert_cmpint(get_first_row(batch), ==, table->rows);
  table->rows += batch->view.rows;
  if (table->batches->len == 1) {
    g_autofree char *fields = flow_schema_to_string(batch->schema);
    g_autoptr(FlowSchema) from_caps = flow_schema_from_string(fields, NULL);
    g_assert_true(from_caps && flow_schema_equal(from_caps, batch->schema));
    g_string_append(table->text, fields);
  }
  g_autofree FlowColumn *columns = flow_cells_columns(batch);
  for (gint64 row = 0; row < batch->view.rows; row++) {
    g_string_append_c(table->text, '\n');
    for (guint i = 0; i < batch->schema->n_fields; i++)
      append_cell(table->text, &columns[i], batch->schema->fields[i].type, row);
  }
}

static gboolean read_to_end(FlowReader *reader, const FlowFuzzWay *way, GBytes *bytes, FlowFuzzTable *table,
                            GError **error) {
  enum { CUT_SCALES = 10 };
  g_autoptr(GRand) random = way->delivery == FLOW_FUZZ_FILE ? NULL : g_rand_new_with_seed(way->seed);
  gboolean is_idle = FALSE;
  gboolean is_closed = way->delivery == FLOW_FUZZ_FILE;
  gint64 position = 0;
  for (gsize done = 0;;) {
    FlowBatch *batch = NULL;
    FlowRead result = flow_reader_next(reader, is_idle, &batch, error);
    g_assert_true((result == FLOW_READ_BATCH) == (batch != NULL));
    gint64 before = position;
    gint64 size = 0;
    flow_reader_get_progress(reader, &position, &size);
    g_assert_true(way->n_shards < 2 ||
                  (position >= before && position <= size && (result != FLOW_READ_END || position == size)));
    if (batch)
      add_batch(table, batch);
    if (result == FLOW_READ_END || result == FLOW_READ_FAILED)
      return result == FLOW_READ_END;
    if (result != FLOW_READ_HUNGRY)
      continue;
    g_assert_false(is_closed);
    gsize length = g_rand_int_range(random, 0, 1 << g_rand_int_range(random, 0, CUT_SCALES)) + 1;
    length = MIN(length, g_bytes_get_size(bytes) - done);
    g_autoptr(GBytes) piece = g_bytes_new_from_bytes(bytes, done, length);
    flow_reader_feed(reader, piece);
    done += length;
    is_closed = length == 0;
    is_idle = way->delivery == FLOW_FUZZ_IDLE_FEED && !is_closed && g_rand_boolean(random);
  }
}

static gboolean read_part(const FlowFuzzWay *way, GBytes *bytes, FlowFuzzTable *table, GError **error) {
  guint n_batches = table->batches->len;
  FlowReader *reader = flow_reader_new(&(FlowReaderSubject){.format = way->format}, &way->options, error);
  for (int i = 0; reader && way->delivery == FLOW_FUZZ_FILE && i <= way->is_twice; i++)
    add_file(reader, bytes);
  gboolean is_read = reader && read_to_end(reader, way, bytes, table, error);
  if (is_read && way->is_twice && way->delivery != FLOW_FUZZ_FILE) {
    flow_reader_resume(reader);
    is_read = read_to_end(reader, way, bytes, table, error);
  }
  g_clear_pointer(&reader, flow_reader_free);
  g_assert_true(!is_read || table->batches->len > n_batches);
  return is_read;
}

FlowFuzzTable *flow_fuzz_read(FlowFuzzWay way, GBytes *bytes) {
  FlowFuzzTable *table = g_new(FlowFuzzTable, 1);
  *table =
      (FlowFuzzTable){g_ptr_array_new_with_free_func((GDestroyNotify)flow_batch_unref), g_string_new(NULL), 0, NULL};
  complete_options(&way);
  GError *error = NULL;
  gboolean is_read = TRUE;
  for (guint i = 0; is_read && i < MAX(way.n_shards, 1); i++) {
    way.options.shard = (FlowShard){i, way.n_shards};
    is_read = read_part(&way, bytes, table, &error);
  }
  table->error = error ? g_strdup(error->message) : NULL;
  if (!flow_fuzz_check_outcome(is_read, &error))
    g_string_assign(table->text, "failed");
  return table;
}

void flow_fuzz_table_free(FlowFuzzTable *table) {
  g_ptr_array_unref(table->batches);
  g_string_free(table->text, TRUE);
  g_free(table->error);
  g_free(table);
}

typedef struct {
  FlowTarget base;
  GString *bytes;
} MemoryTarget;

static gboolean append_bytes(FlowTarget *target, const void *data, gsize size, G_GNUC_UNUSED GError **error) {
  g_string_append_len(((MemoryTarget *)target)->bytes, data, (gssize)size);
  return TRUE;
}

static gboolean can_rewrite(G_GNUC_UNUSED FlowTarget *target) {
  return TRUE;
}

static gboolean rewrite(FlowTarget *target, const void *data, gsize size, G_GNUC_UNUSED GError **error) {
  g_string_overwrite_len(((MemoryTarget *)target)->bytes, 0, data, (gssize)size);
  return TRUE;
}

GBytes *flow_fuzz_write(FlowFuzzWay way, const FlowFuzzTable *table) {
  complete_options(&way);
  MemoryTarget target = {{append_bytes, way.delivery == FLOW_FUZZ_FILE ? can_rewrite : NULL, rewrite},
                         g_string_new(NULL)};
  GError *error = NULL;
  FlowWriter *writer = flow_format_new_writer(way.format, &way.options, &target.base, &error);
  gboolean is_written = writer && writer->set_schema(writer, flow_fuzz_table_schema(table), &error);
  for (guint i = 0; is_written && i < table->batches->len; i++) {
    const FlowBatch *batch = table->batches->pdata[i];
    is_written = batch->view.rows == 0 || writer->write(writer, batch, &error);
  }
  is_written = is_written && (!writer->finish || writer->finish(writer, &error));
  g_clear_pointer(&writer, flow_writer_free);
  g_autoptr(GBytes) bytes = g_string_free_to_bytes(target.bytes);
  return flow_fuzz_check_outcome(is_written, &error) ? g_steal_pointer(&bytes) : NULL;
}
