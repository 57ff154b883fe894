#include "common/formats/csv/table.h"

#include "common/formats/csv/header.h"
#include "common/formats/csv/layout.h"
#include "common/formats/csv/messages.h"
#include "common/formats/escape.h"
#include "common/formats/naming.h"
#include "common/types/error.h"

gboolean flow_csv_table_init(FlowCsvTable *table, const FlowFormat *format, const FlowFormatOptions *options,
                             GError **error) {
  *table = (FlowCsvTable){.options = options};
  return flow_csv_settings_init(&table->settings, format, options, error);
}

void flow_csv_table_clear(FlowCsvTable *table) {
  flow_csv_settings_clear(&table->settings);
  flow_rounds_clear(&table->rounds);
  g_clear_pointer(&table->names, g_strfreev);
  g_clear_pointer(&table->header, g_strfreev);
}

void flow_csv_table_begin(FlowCsvTable *table, FlowInput *input, guint index) {
  flow_rounds_begin(&table->rounds, input, &table->options->host);
  table->input_index = index;
  table->is_in_rows = table->has_rows_waiting = FALSE;
}

gboolean flow_csv_table_name_from_settings(FlowCsvTable *table, GError **error) {
  const FlowSchema *types = table->settings.types;
  if (!table->settings.names && types->n_fields == 0)
    return flow_fail(error, FLOW_ERROR_DATA,
                     "%s is empty, so its columns are unknown. To read it as a table of no rows, set types or names.",
                     flow_csv_table_subject(table));
  table->names = table->settings.names ? g_strdupv(table->settings.names) : g_new0(char *, types->n_fields + 1);
  for (guint i = 0; !table->settings.names && i < types->n_fields; i++)
    table->names[i] = g_strdup(types->fields[i].name);
  table->n_named = table->n_columns = g_strv_length(table->names);
  table->first_input = G_MAXUINT;
  return TRUE;
}

static gboolean check_is_text(const FlowCsvTable *table, GError **error) {
  const FlowRounds *rounds = &table->rounds;
  gboolean is_quoted = FALSE;
  for (gsize i = 0, end = flow_rounds_next_line(rounds, 0); i < end; i++) {
    char byte = rounds->text[i];
    is_quoted ^= byte == '"';
    gboolean is_control = (guchar)byte < ' ' && !g_ascii_isspace(byte) && byte != '\x1B';
    if (!byte || (is_control && !is_quoted && byte != table->settings.separator))
      return flow_fail(error, FLOW_ERROR_DATA,
                       "%s is not CSV: it is binary, or text in an encoding that must be named in encoding.",
                       flow_csv_table_subject(table));
  }
  return TRUE;
}

static gboolean fail_row(const FlowCsvTable *table, const FlowCsvRow *row, const FlowCsvCell *cells, guint width,
                         GError **error) {
  FlowCsvFault fault = flow_csv_fault_of_form(row, cells, width);
  return flow_csv_fail(table, &fault, error);
}

static gboolean check_top_row(const FlowCsvTable *table, const FlowCsvLayout *layout, GError **error) {
  const FlowCsvSampleRow *top = &layout->sample->rows[layout->top];
  const char *subject = flow_csv_table_subject(table);
  if (layout->n_columns > FLOW_CSV_MOST_COLUMNS)
    return flow_fail(error, FLOW_ERROR_DATA, "%s has %u columns, and the limit is %d.", subject, layout->n_columns,
                     FLOW_CSV_MOST_COLUMNS);
  g_autofree char *shown = flow_escape_quote(table->rounds.text + top->row.begin, top->row.end - top->row.begin);
  if (layout->has_header == FLOW_UNSAID)
    return flow_fail(error, FLOW_ERROR_DATA,
                     "%s starts with %s, which may be names or values. Set header=true or header=false.", subject,
                     shown);
  if (layout->has_header == FLOW_NO)
    return TRUE;
  if (top->row.misquoted >= 0)
    return fail_row(table, &top->row, top->cells, layout->n_columns, error);
  for (guint i = 0; i < top->reach && !table->settings.names; i++)
    if (!g_utf8_validate_len(table->rounds.text + top->cells[i].start, flow_csv_cell_length(top->cells[i]), NULL))
      return flow_csv_fail(table, &(FlowCsvFault){FLOW_CSV_FAULT_TEXT, i, .cell = top->cells[i]}, error);
  return TRUE;
}

/* NumPy writes its header as a comment. */
static GStrv copy_header(const FlowCsvTable *table, const FlowCsvLayout *layout, guint count) {
  GStrv header = flow_csv_copy_cells(layout->sample, layout->top, count, table->settings.trims);
  if (g_str_has_prefix(table->rounds.text + layout->sample->rows[layout->top].row.begin, "# ") &&
      table->settings.trims && header[0][1] && flow_schema_find(table->settings.types, header[0]) < 0 &&
      !g_str_has_prefix(header[0], "# of "))
    g_strchug(memmove(header[0], header[0] + 1, strlen(header[0])));
  return header;
}

static void learn_columns(FlowCsvTable *table, const FlowCsvLayout *layout) {
  GStrv names = table->settings.names;
  table->n_named = table->n_columns = names ? g_strv_length(names) : layout->n_columns;
  table->header = layout->has_header == FLOW_YES ? copy_header(table, layout, table->n_columns) : NULL;
  table->names = names ? g_strdupv(names) : flow_naming_make_distinct(table->header, table->n_columns);
  while (!names && table->header && table->n_named > 1 && !*table->header[table->n_named - 1])
    table->n_named--;
  table->first_input = table->input_index;
  if (!table->header && table->settings.header == FLOW_UNSAID && !names)
    flow_warn(&table->options->warner,
              "%s seems to have no header, so its columns are c0, c1... To choose, set header=true or header=false.",
              flow_csv_table_subject(table));
}

/* Once for each input, though it may come twice. */
static void warn_of_title(FlowCsvTable *table, const FlowCsvLayout *layout) {
  if (layout->top == 0 || table->input_index < table->titles_told)
    return;
  table->titles_told = table->input_index + 1;
  const FlowCsvRow *title = &layout->sample->rows[0].row;
  g_autofree char *shown = flow_escape_quote(table->rounds.text + title->begin, title->end - title->begin);
  flow_warn(&table->options->warner,
            "%s starts with %s, which is taken for a title: the table is read from line %" G_GINT64_FORMAT
            ". If that is wrong, set skip-lines.",
            flow_csv_table_subject(table), shown, flow_csv_line_at(table, layout->sample->rows[layout->top].row.begin));
}

static gboolean check_header(const FlowCsvTable *table, const FlowCsvLayout *layout, GError **error) {
  const FlowCsvSampleRow *top = &layout->sample->rows[layout->top];
  if (top->reach > table->n_columns || top->row.n_cells < table->n_named)
    return fail_row(table, &top->row, top->cells, table->n_columns, error);
  g_auto(GStrv) header = copy_header(table, layout, table->n_columns);
  for (guint i = 0; i < top->reach && table->header && !table->settings.names; i++)
    if (!g_str_equal(header[i], table->header[i]))
      return flow_csv_fail(table, &(FlowCsvFault){FLOW_CSV_FAULT_HEADER, i, .cell = top->cells[i]}, error);
  return TRUE;
}

/* Whether an idle feed has shown enough: more rows could not change the types, nor is this likely to be a title. */
static gboolean is_settled(const FlowCsvTable *table, const FlowCsvLayout *layout) {
  const FlowCsvSettings *settings = &table->settings;
  if (table->names)
    return layout->n_columns >= table->n_named;
  if (settings->types->n_fields != layout->n_columns && !flow_keep_is_declared(settings->keep, settings->types))
    return FALSE;
  return settings->names || layout->has_header == FLOW_NO ||
         flow_csv_has_declared_name(layout->sample, layout->top, settings->types);
}

static void enter_rows(FlowCsvTable *table, FlowCsvShape shape) {
  table->shape = shape;
  table->is_in_rows = TRUE;
  flow_rounds_skip(&table->rounds, shape.data_offset, flow_rounds_count_lines(&table->rounds, 0, shape.data_offset));
}

static gboolean take_layout(FlowCsvTable *table, const FlowCsvLayout *layout, GError **error) {
  const FlowCsvSampleRow *top = &layout->sample->rows[layout->top];
  gboolean is_first = !table->names;
  if (!check_top_row(table, layout, error))
    return FALSE;
  if (is_first)
    learn_columns(table, layout);
  warn_of_title(table, layout);
  if (layout->has_header == FLOW_YES && !check_header(table, layout, error))
    return FALSE;
  /* With no header, the rows of nulls that the sample leaves out are data. */
  gsize first_row = layout->top > 0 ? top->row.begin : layout->begin;
  FlowCsvShape shape = {layout->sample->separator, MAX(table->n_columns, MIN(layout->n_columns, table->n_columns + 1)),
                        layout->has_header == FLOW_YES ? top->row.end + 1 : first_row,
                        table->rounds.text[top->row.end] == '\r'};
  if (is_first)
    table->first_shape = shape;
  table->has_other_separators |= shape.separator != table->first_shape.separator && table->n_columns > 1;
  enter_rows(table, shape);
  return TRUE;
}

/* For text that has no whole row with anything in it. */
static gboolean pass_nothing(FlowCsvTable *table, const FlowCsvLayout *layout, GError **error) {
  FlowRounds *rounds = &table->rounds;
  table->shape.separator = layout->sample->separator;
  flow_rounds_postpone(rounds);
  if (!rounds->is_final && !flow_rounds_is_overlong(rounds))
    return TRUE;
  if (!flow_csv_check_unfinished(table, error))
    return FALSE;
  if (table->settings.header == FLOW_NO && table->names)
    enter_rows(table, (FlowCsvShape){table->shape.separator, table->n_columns, layout->begin, FALSE});
  else
    flow_rounds_skip(rounds, rounds->size, flow_rounds_count_lines(rounds, 0, rounds->size));
  return TRUE;
}

static gboolean find_layout(FlowCsvTable *table, FlowHaste haste, GError **error) {
  FlowRounds *rounds = &table->rounds;
  if (!check_is_text(table, error))
    return FALSE;
  /* With `names`, nothing would show that what is dropped from a later input is no header. */
  gboolean knows_header = table->names && table->first_input != G_MAXUINT && !(table->settings.names && table->header);
  g_auto(FlowCsvLayout) layout = flow_csv_layout_find(rounds, &table->settings);
  if (knows_header)
    layout.has_header = table->header ? FLOW_YES : FLOW_NO;
  const FlowCsvSample *sample = layout.sample;
  if (sample->n_rows == 0)
    return pass_nothing(table, &layout, error);
  if (sample->is_enough || rounds->is_final || haste == FLOW_HASTE_DUE || flow_rounds_is_overlong(rounds) ||
      (haste == FLOW_HASTE_IDLE && is_settled(table, &layout)))
    return take_layout(table, &layout, error);
  table->has_rows_waiting = layout.has_data;
  flow_rounds_postpone(rounds);
  return TRUE;
}

static gboolean skip_lines(FlowCsvTable *table, GError **error) {
  FlowRounds *rounds = &table->rounds;
  gint64 lines = MIN(table->settings.skip_lines + 1 - rounds->line, flow_rounds_count_lines(rounds, 0, rounds->size));
  gsize size = 0;
  for (gint64 line = 0; line < lines; line++)
    size = flow_rounds_next_line(rounds, size);
  if (lines > 0)
    flow_rounds_skip(rounds, size, lines);
  else
    flow_rounds_postpone(rounds);
  return !flow_rounds_is_overlong(rounds) ||
         flow_csv_fail(table, &(FlowCsvFault){.kind = FLOW_CSV_FAULT_OVERLONG}, error);
}

static gboolean pass_top(FlowCsvTable *table, FlowHaste haste, GError **error) {
  if (table->rounds.line <= table->settings.skip_lines)
    return skip_lines(table, error);
  if (!table->names || table->input_index != table->first_input)
    return find_layout(table, haste, error);
  /* A feed may show more the second time, and must not be judged anew. */
  if (table->rounds.size >= table->first_shape.data_offset)
    enter_rows(table, table->first_shape);
  else if (table->rounds.is_final)
    return flow_fail(error, FLOW_ERROR_READ, "%s changed while it was being read.", flow_csv_table_subject(table));
  else
    flow_rounds_postpone(&table->rounds);
  return TRUE;
}

FlowRead flow_csv_table_fill(FlowCsvTable *table, FlowHaste haste, GError **error) {
  FlowRead result = flow_rounds_fill(&table->rounds, haste, error);
  gboolean is_due = result == FLOW_READ_HUNGRY && haste == FLOW_HASTE_DUE && table->has_rows_waiting;
  if (table->is_in_rows || (result != FLOW_READ_BUSY && !is_due))
    return result;
  return pass_top(table, haste, error) ? FLOW_READ_BUSY : FLOW_READ_FAILED;
}
