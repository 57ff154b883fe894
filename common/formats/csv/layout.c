#include "common/formats/csv/layout.h"

#include "common/formats/csv/header.h"

void flow_csv_layout_clear(FlowCsvLayout *layout) {
  g_clear_pointer(&layout->sample, flow_csv_sample_free);
}

static guint count_rows_of_width(const FlowCsvSample *sample, guint first, guint width) {
  guint count = 0;
  for (guint i = first; i < sample->n_rows; i++)
    count += sample->rows[i].row.n_cells == width && sample->rows[i].row.misquoted < 0;
  return count;
}

static gboolean is_comment(const FlowCsvSample *sample, guint index) {
  return sample->text[sample->rows[index].row.begin] == '#';
}

/* The first row that is no comment, or failing that the last. */
static guint pass_comments(const FlowCsvSample *sample) {
  guint first = 0;
  while (first + 1 < sample->n_rows && is_comment(sample, first))
    first++;
  return first;
}

/* The commonest number of cells; of equally common ones, that of the last row. */
static guint find_usual_width(const FlowCsvSample *sample) {
  guint usual = sample->rows[0].row.n_cells;
  guint first = pass_comments(sample);
  for (guint i = first, most = 0; i < sample->n_rows; i++) {
    guint count = count_rows_of_width(sample, first, sample->rows[i].row.n_cells);
    if (count >= most)
      usual = sample->rows[i].row.n_cells;
    most = MAX(most, count);
  }
  return usual;
}

/* The first row that spans the table, as a title does not. One that starts with # may be the header or data, unless it
 * reads as prose and a header follows. */
static guint find_full_row(const FlowCsvSample *sample, guint width) {
  guint reach = 0;
  for (guint i = 0; i < sample->n_rows; i++)
    if (sample->rows[i].row.n_cells == width && !is_comment(sample, i))
      reach = MAX(reach, sample->rows[i].reach);
  guint first = pass_comments(sample);
  gboolean has_header = first > 0 && flow_csv_names_values(sample, first);
  for (guint i = 0; i < sample->n_rows; i++) {
    const FlowCsvSampleRow *row = &sample->rows[i];
    if (has_header && i < first &&
        (row->n_kept < 2 || sample->text[row->cells[1].start] == ' ' || row->row.n_cells != width))
      continue;
    if (row->reach >= reach && row->row.n_cells <= width && row->row.n_cells + 1 >= width)
      return i;
  }
  return 0;
}

/* Whether the rows above `top` are plainly no part of the table. */
static gboolean has_title(const FlowCsvSample *sample, guint top, FlowSaid header, gboolean is_likely_separator) {
  gboolean are_comments = TRUE;
  gboolean are_lone_words = TRUE;
  for (guint i = 0; i < top; i++) {
    are_comments &= is_comment(sample, i);
    are_lone_words &= sample->rows[i].reach == 1 && !(sample->rows[i].fits[0] & FLOW_FITS_READINGS);
  }
  const FlowCsvSampleRow *row = &sample->rows[top];
  if (are_comments || (are_lone_words && row->follows_blank && row->row.n_cells > sample->rows[0].row.n_cells))
    return TRUE;
  if (header == FLOW_NO || !flow_csv_is_all_names(sample, top))
    return FALSE;
  /* Else it may be the name of one column of lists. */
  gboolean is_split = is_likely_separator || sample->rows[0].row.n_cells > 1;
  return row->follows_blank || flow_csv_names_values(sample, top) || (are_lone_words && row->n_filled > 2 && is_split);
}

/* Comments, and a lone row that has text, may yet prove to be above the data. */
static gboolean has_data(const FlowCsvLayout *layout, FlowSaid header) {
  const FlowCsvSample *sample = layout->sample;
  guint top = MAX(layout->top, header == FLOW_UNSAID ? pass_comments(sample) : 0);
  gboolean may_be_header =
      layout->has_header != FLOW_NO || (header == FLOW_UNSAID && flow_csv_is_all_names(sample, top));
  return sample->n_rows > top + may_be_header;
}

static FlowCsvLayout lay_out(const FlowRounds *rounds, const FlowCsvSettings *settings, char separator, gsize begin) {
  FlowSaid header = settings->header;
  FlowCsvLayout layout = {flow_csv_sample_new(rounds, separator, begin), .has_header = header, .begin = begin};
  const FlowCsvSample *sample = layout.sample;
  if (sample->n_rows == 0)
    return layout;
  guint width = find_usual_width(sample);
  if (settings->skip_lines < 0 && !flow_csv_has_declared_name(sample, 0, settings->types))
    layout.top = find_full_row(sample, width);
  if (layout.top > 0 &&
      !has_title(sample, layout.top, header, settings->separator || separator == settings->usual_separator))
    layout.top = 0;
  const FlowCsvSampleRow *top = &sample->rows[layout.top];
  /* Some programs end every row but the header with a separator. */
  gboolean has_spare_cell = width == top->row.n_cells + 1;
  for (guint i = layout.top; i < sample->n_rows; i++)
    has_spare_cell &= sample->rows[i].reach < width;
  layout.n_columns = top->row.n_cells + has_spare_cell;
  if (header == FLOW_UNSAID)
    layout.has_header = flow_csv_judge_header(sample, layout.top, settings);
  layout.has_data = has_data(&layout, header);
  return layout;
}

/* As it has if a separator within quotes is taken for the real one. */
static gboolean has_stray_quote(const FlowCsvSample *sample, const FlowCsvSampleRow *row) {
  for (guint i = 0; i < row->n_kept; i++)
    if (!(row->cells[i].shape & FLOW_CSV_QUOTED) &&
        memchr(sample->text + row->cells[i].start, '"', flow_csv_cell_length(row->cells[i])))
      return TRUE;
  return FALSE;
}

/* Greater for the likelier separator: by how many rows agree with the first, and then by the share of cells that are
 * values. 0 for one that splits nothing. */
static double score(const FlowCsvLayout *layout) {
  const FlowCsvSample *sample = layout->sample;
  if (layout->n_columns < 2 || sample->rows[layout->top].row.n_cells < 2 ||
      sample->rows[layout->top].row.misquoted >= 0)
    return 0;
  double values = 0;
  double cells = 1;
  for (guint i = layout->top; i < sample->n_rows; i++) {
    for (guint column = 0; column < sample->rows[i].n_kept; column++)
      values += flow_fits_is_value(sample->rows[i].fits[column]);
    cells += sample->rows[i].n_filled;
  }
  guint agreeing = count_rows_of_width(sample, layout->top + 1, layout->n_columns);
  double trust = has_stray_quote(sample, &sample->rows[layout->top]) ? 0.5 : 1;
  return trust * (1.0 + agreeing) / sample->n_rows * FLOW_CSV_SAMPLE_ROWS + values / cells;
}

/* Excel's way to name the separator. */
static char read_separator_line(const FlowRounds *rounds, gsize *begin) {
  const char *line = rounds->text + *begin;
  gsize length = strlen("sep=");
  if (g_ascii_strncasecmp(line, "sep=", length) != 0 || !(g_ascii_ispunct(line[length]) || line[length] == '\t') ||
      line[length] == '"' || (line[length + 1] != '\n' && line[length + 1] != '\r'))
    return '\0';
  *begin = flow_rounds_next_line(rounds, *begin);
  return line[length];
}

FlowCsvLayout flow_csv_layout_find(const FlowRounds *rounds, const FlowCsvSettings *settings) {
  gsize begin = 0;
  char stated = read_separator_line(rounds, &begin);
  if (settings->separator)
    stated = settings->separator;
  FlowCsvLayout best = lay_out(rounds, settings, (char)(stated ? stated : settings->usual_separator), begin);
  for (const char *other = ",;\t|"; *other && !stated; other++) {
    if (*other == settings->usual_separator || !memchr(rounds->text, *other, rounds->size))
      continue;
    FlowCsvLayout layout = lay_out(rounds, settings, *other, begin);
    gboolean is_better = score(&layout) > score(&best);
    flow_csv_layout_clear(is_better ? &best : &layout);
    best = is_better ? layout : best;
  }
  return best;
}
