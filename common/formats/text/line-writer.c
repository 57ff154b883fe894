#include "common/formats/text/line-writer.h"

enum { PIECES_A_THREAD = 2 };

static const double nanoseconds_a_cell = 30;

static gboolean set_schema(FlowWriter *writer, FlowSchema *schema, GError **error) {
  FlowLineWriter *self = (FlowLineWriter *)writer;
  if (self->schema)
    return flow_writer_check_same_columns(self->format, self->schema, schema, error);
  self->schema = flow_schema_ref(schema);
  g_autoptr(GString) text = g_string_new(NULL);
  if (self->append_header)
    self->append_header(self, schema, text);
  return flow_target_send(self->target, text, error);
}

typedef struct {
  const FlowLineWriter *writer;
  const FlowColumn *columns;
  gint64 first, end, piece_rows;
  GString **texts;
} Formatting;

static void format_pieces(gpointer data, FlowTasks *tasks, G_GNUC_UNUSED guint worker) {
  const Formatting *job = data;
  for (guint task = 0; flow_tasks_claim(tasks, &task);) {
    /* The thread's own copy, since neighbouring ones share a line of the cache. */
    GString text = *job->texts[task];
    gint64 first = job->first + task * job->piece_rows;
    for (gint64 row = first; row < MIN(first + job->piece_rows, job->end); row++)
      job->writer->append_row(job->writer, job->columns, row, &text);
    *job->texts[task] = text;
  }
}

static void free_text(gpointer text) {
  g_string_free(text, TRUE);
}

static gboolean write_rows(FlowWriter *writer, const FlowBatch *batch, GError **error) {
  const FlowLineWriter *self = (const FlowLineWriter *)writer;
  g_autofree FlowColumn *columns = flow_cells_columns(batch);
  g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(free_text);
  Formatting job = {self, columns, .piece_rows = flow_writer_piece_rows(batch, 0)};
  for (; job.first < batch->view.rows; job.first = job.end) {
    job.end = MIN(job.first + job.piece_rows * PIECES_A_THREAD * self->host->threads, batch->view.rows);
    guint n_pieces = (guint)((job.end - job.first - 1) / job.piece_rows + 1);
    while (texts->len < n_pieces)
      g_ptr_array_add(texts, g_string_new(NULL));
    job.texts = (GString **)texts->pdata;
    double cells = (double)(job.end - job.first) * batch->schema->n_fields;
    self->host->run(format_pieces, &job, n_pieces, nanoseconds_a_cell * cells);
    for (guint i = 0; i < n_pieces; i++)
      if (!flow_target_send(self->target, job.texts[i], error))
        return FALSE;
  }
  return TRUE;
}

static void free_writer(FlowWriter *writer) {
  g_clear_pointer(&((FlowLineWriter *)writer)->schema, flow_schema_unref);
  g_free(writer);
}

void flow_line_writer_init(FlowLineWriter *writer, const FlowFormat *format, const FlowFormatOptions *options,
                           FlowTarget *target) {
  *writer = (FlowLineWriter){{set_schema, write_rows, NULL, free_writer}, format, &options->host, .target = target};
}
