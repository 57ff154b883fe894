/* Takes a CSV table through its rounds, first to survey it and then to convert it, and tells what they have met. */
#include "common/formats/csv/convert.h"
#include "common/formats/csv/csv.h"
#include "common/formats/csv/survey.h"
#include "common/formats/text/assembler.h"

/* Batches no longer than this are made one at a time, each with no more strings than it needs. */
enum { SMALL_BATCH_ROWS = 16384 };
/* A stretch has a piece of every column, so it should be long enough to fill them. */
enum { COLUMNS_A_GRAIN = 1024 };

typedef struct {
  FlowParser base;
  FlowCsvTable table;
  guint n_inputs;
  FlowCsvColumn *columns;    /* NULL until the table's are known */
  FlowCsvSlab **slabs;       /* for each thread */
  FlowCsvFindings *findings; /* for each stretch */

  FlowCsvSighting *sightings; /* for each stretch, and then each column */
  gboolean has_surveyed_rows;

  FlowAssembler *assembler;
  gint64 most_rows;   /* in a stretch */
  gsize padding_size; /* of what may be padding at the end of the text; G_MAXSIZE if that has changed */
  gboolean has_given_batch, has_had_values, has_told_of_blank_row, has_told_of_header;
  FlowTally tally;
} CsvParser;

static void begin(FlowParser *parser, FlowInput *input) {
  CsvParser *self = (CsvParser *)parser;
  flow_csv_table_begin(&self->table, input, self->n_inputs++);
}

static FlowCsvSlab *get_slab(CsvParser *self, guint worker) {
  if (!self->slabs[worker])
    self->slabs[worker] = flow_csv_slab_new(&self->table);
  return self->slabs[worker];
}

static gsize find_start(gpointer owner, gsize line_start, gsize limit, guint worker) {
  return flow_csv_slab_find_start(get_slab(owner, worker), line_start, limit);
}

static guint plan_round(CsvParser *self, gsize limit) {
  gsize least_size = self->table.n_columns / COLUMNS_A_GRAIN * self->table.options->host.grain;
  guint count = flow_rounds_plan(&self->table.rounds, limit, self->most_rows < G_MAXINT64 ? G_MAXSIZE : least_size);
  self->findings = g_renew(FlowCsvFindings, self->findings, count);
  return count;
}

static gboolean finish_round(CsvParser *self, GError **error) {
  FlowRounds *rounds = &self->table.rounds;
  const FlowCsvFindings *last = &self->findings[rounds->n_stretches - 1];
  if (last->fatal.kind != FLOW_CSV_FAULT_NONE)
    return flow_csv_columns_fail(&self->table, self->columns, &last->fatal, error);
  flow_rounds_advance(rounds);
  rounds->awaited = last->is_in_quotes ? '"' : '\0';
  gboolean is_stuck = flow_rounds_is_overlong(rounds) || (rounds->is_final && last->is_in_quotes);
  return !is_stuck || flow_csv_check_unfinished(&self->table, error);
}

/* The survey */

static void survey_stretch(gpointer owner, FlowStretch *stretch, guint worker) {
  CsvParser *self = owner;
  FlowCsvSlab *slab = get_slab(self, worker);
  flow_csv_slab_start(slab, stretch, &self->findings[stretch->index], G_MAXINT64);
  flow_csv_survey_stretch(slab, self->columns, &self->sightings[(gsize)stretch->index * self->table.n_columns]);
}

static gboolean survey_round(CsvParser *self, GError **error) {
  static const FlowRoundHooks hooks = {find_start, survey_stretch, FALSE};
  FlowCsvTable *table = &self->table;
  gsize n_sightings = (gsize)plan_round(self, table->rounds.size) * table->n_columns;
  self->sightings = g_renew(FlowCsvSighting, self->sightings, n_sightings);
  flow_rounds_run(&table->rounds, &hooks, self);
  for (guint i = 0; i < table->rounds.n_stretches; i++) {
    flow_csv_survey_add(table, self->columns, &self->sightings[(gsize)i * table->n_columns]);
    self->has_surveyed_rows |= table->rounds.stretches[i].lines > 0;
  }
  return finish_round(self, error);
}

static FlowSurvey survey(FlowParser *parser, FlowHaste haste, GError **error) {
  CsvParser *self = (CsvParser *)parser;
  FlowCsvTable *table = &self->table;
  gboolean was_in_rows = table->is_in_rows;
  FlowRead result = flow_csv_table_fill(table, haste, error);
  if (result == FLOW_READ_FAILED ||
      (table->names && !self->columns && !(self->columns = flow_csv_columns_new(table, error))))
    return FLOW_SURVEY_FAILED;
  if (result == FLOW_READ_END)
    return FLOW_SURVEY_END;
  if (result == FLOW_READ_BUSY && was_in_rows && !survey_round(self, error))
    return FLOW_SURVEY_FAILED;
  if (was_in_rows && (result == FLOW_READ_BUSY || haste != FLOW_HASTE_NONE) &&
      flow_csv_survey_close(table, self->columns))
    return FLOW_SURVEY_COMPLETE;
  if (result == FLOW_READ_BUSY)
    return FLOW_SURVEY_BUSY;
  return self->has_surveyed_rows || table->has_rows_waiting ? FLOW_SURVEY_PARTIAL : FLOW_SURVEY_NO_ROWS;
}

static gboolean conclude(FlowParser *parser, gboolean is_whole, GError **error) {
  CsvParser *self = (CsvParser *)parser;
  FlowCsvTable *table = &self->table;
  if (!self->columns &&
      !(flow_csv_table_name_from_settings(table, error) && (self->columns = flow_csv_columns_new(table, error))))
    return FALSE;
  g_autoptr(FlowSchema) schema = flow_csv_columns_conclude(table, self->columns, is_whole, error);
  if (!schema)
    return FALSE;
  gint64 batch_rows = table->options->batch_rows;
  self->most_rows = batch_rows > 0 && batch_rows <= SMALL_BATCH_ROWS ? batch_rows : G_MAXINT64;
  self->assembler = flow_assembler_new(schema, &table->options->host);
  self->n_inputs = 0;
  g_clear_pointer(&self->sightings, g_free);
  return TRUE;
}

/* Conversion */

static void convert_stretch(gpointer owner, FlowStretch *stretch, guint worker) {
  CsvParser *self = owner;
  FlowCsvSlab *slab = get_slab(self, worker);
  flow_csv_slab_start(slab, stretch, &self->findings[stretch->index], self->most_rows);
  flow_csv_convert_stretch(slab, self->columns, flow_assembler_start_piece(self->assembler, stretch->index));
}

static void warn_once(const FlowCsvTable *table, gboolean *has_told, guint32 place, const char *message) {
  if (*has_told || !place)
    return;
  *has_told = TRUE;
  g_autofree char *where = flow_csv_describe_place(table, 0, place - 1);
  flow_warn(&table->options->warner, "%s: %s", where, message);
}

static void tell_findings(CsvParser *self, const FlowCsvFindings *findings) {
  const FlowCsvTable *table = &self->table;
  if (flow_tally_is_empty(&self->tally) && findings->first_tolerated.kind != FLOW_CSV_FAULT_NONE) {
    g_autoptr(GError) fault = NULL;
    flow_csv_columns_fail(table, self->columns, &findings->first_tolerated, &fault);
    flow_tally_warn_of_first(&table->options->warner, fault);
  }
  flow_tally_add(&self->tally, &findings->tally);
  if (table->settings.keeps_blank_rows == FLOW_UNSAID)
    warn_once(table, &self->has_told_of_blank_row, findings->blank_row,
              "the row has nothing but separators, and is read as nulls. To choose, set blank-rows=skip or keep.");
  warn_once(table, &self->has_told_of_header, findings->repeated_header,
            "the header comes again, and is read as a row. To read several files as one table, give flowfilesrc a "
            "pattern, or join them with concat.");
}

/* A last row of totals doubles every sum. It is not dropped, since it may as well be data. */
static void warn_of_totals(const FlowCsvTable *table, gsize end) {
  static const char *const labels[] = {"total", "totals", "grand total", "sum", "summe", "gesamt", "totaal", "totale"};
  const char *text = table->rounds.text;
  while (end > 0 && g_ascii_isspace(text[end - 1]))
    end--;
  gsize start = end;
  while (start > 0 && text[start - 1] != '\n' && text[start - 1] != '\r')
    start--;
  start += text[start] == '"';
  for (gsize i = 0; i < G_N_ELEMENTS(labels); i++) {
    gsize length = strlen(labels[i]);
    if (g_ascii_strncasecmp(text + start, labels[i], length) != 0 ||
        (text[start + length] != table->shape.separator && text[start + length] != '"' && text[start + length] != ':'))
      continue;
    g_autofree char *cell = flow_csv_describe_cell(table, 0, (FlowCsvCell){start, length << FLOW_CSV_FLAG_BITS});
    flow_warn(&table->options->warner, "%s may be a row of totals, and is read as any other. flowfilter can drop it.",
              cell);
  }
}

/* Spreadsheets pad their end with rows of bare separators, which are also how other programs write a row of nulls. They
 * are taken for padding in a file with a spreadsheet's line ends, or with no other null. */
static gboolean may_be_padded(const CsvParser *self) {
  const FlowCsvTable *table = &self->table;
  return table->settings.keeps_blank_rows == FLOW_UNSAID && table->n_columns > 1 &&
         (table->shape.ends_in_return || !flow_assembler_has_had_nulls(self->assembler));
}

/* Where the lines at the end of the text that have nothing but separators start. */
static gsize find_padding(const FlowCsvTable *table) {
  const FlowRounds *rounds = &table->rounds;
  gsize end = rounds->size;
  while (end > 0 && (rounds->text[end - 1] == table->shape.separator || rounds->text[end - 1] == '\n' ||
                     rounds->text[end - 1] == '\r'))
    end--;
  return end > 0 ? flow_rounds_next_line(rounds, end) : 0;
}

/* For text that is all such lines, and the last of its input. One alone is more likely to be data. */
static gboolean drop_padding(CsvParser *self) {
  FlowCsvTable *table = &self->table;
  FlowRounds *rounds = &table->rounds;
  gint64 rows = 0;
  for (gsize at = 0; at < rounds->size; at = flow_rounds_next_line(rounds, at))
    rows += rounds->text[at] == table->shape.separator;
  if (rows < 2)
    return FALSE;
  flow_warn(&table->options->warner,
            "%s ends in %" G_GINT64_FORMAT " rows of nothing but separators, which are skipped. To read them as nulls, "
            "set blank-rows=keep.",
            flow_csv_table_subject(table), rows);
  flow_rounds_skip(rounds, rounds->size, 0);
  return TRUE;
}

static FlowRead take_batch(CsvParser *self, guint n_pieces, FlowBatch **batch, GError **error) {
  g_autoptr(FlowBatch) taken = flow_assembler_take(self->assembler, n_pieces, error);
  if (!taken)
    return FLOW_READ_FAILED;
  if (taken->view.rows == 0 && n_pieces > 0)
    return FLOW_READ_BUSY;
  self->has_given_batch = TRUE;

  *batch = g_steal_pointer(&taken);
  return FLOW_READ_BATCH;
}

static FlowRead convert_round(CsvParser *self, gboolean flush, FlowBatch **batch, GError **error) {
  static const FlowRoundHooks hooks = {find_start, convert_stretch, FALSE};
  FlowRounds *rounds = &self->table.rounds;
  if (self->padding_size == G_MAXSIZE)
    self->padding_size = rounds->size - find_padding(&self->table);
  /* A live feed's rows do not wait to see whether they are the last. */
  gboolean may_wait = may_be_padded(self) && (rounds->is_final || !flush);
  gsize limit = rounds->size - (may_wait ? MIN(self->padding_size, rounds->size) : 0);
  self->has_had_values |= self->padding_size < rounds->size;
  if (limit == 0 && rounds->is_final && self->has_had_values && drop_padding(self))
    return FLOW_READ_BUSY;
  if (limit == 0 && (rounds->is_final || flow_rounds_is_overlong(rounds)))
    limit = rounds->size;
  gboolean holds_back = limit > 0 && limit < rounds->size;
  flow_assembler_prepare(self->assembler, plan_round(self, limit));
  flow_rounds_run(rounds, &hooks, self);
  guint n_pieces = rounds->n_stretches;
  for (guint i = 0; i < n_pieces && self->findings[i].fatal.kind == FLOW_CSV_FAULT_NONE; i++)
    tell_findings(self, &self->findings[i]);
  if (rounds->is_final && rounds->stretches[n_pieces - 1].end >= limit)
    warn_of_totals(&self->table, limit);
  if (!finish_round(self, error))
    return FLOW_READ_FAILED;
  /* What these rows show may settle what the lines after them are. */
  rounds->has_rest |= holds_back && rounds->stretches[n_pieces - 1].end >= limit;
  return take_batch(self, n_pieces, batch, error);
}

static FlowRead parse(FlowParser *parser, gboolean flush, FlowBatch **batch, GError **error) {
  CsvParser *self = (CsvParser *)parser;
  FlowCsvTable *table = &self->table;
  gboolean was_in_rows = table->is_in_rows;
  if (!was_in_rows || !table->rounds.has_rest || table->rounds.size == 0)
    self->padding_size = G_MAXSIZE;
  FlowRead result = flow_csv_table_fill(table, flush ? FLOW_HASTE_IDLE : FLOW_HASTE_NONE, error);
  if (result == FLOW_READ_BUSY && was_in_rows)
    return convert_round(self, flush, batch, error);
  if (!self->has_given_batch && (result == FLOW_READ_END || (result == FLOW_READ_HUNGRY && flush)))
    return take_batch(self, 0, batch, error);
  if (result == FLOW_READ_END)
    flow_tally_report(&self->tally, &table->options->warner, table->rounds.input);
  return result;
}

static void free_parser(FlowParser *parser) {
  CsvParser *self = (CsvParser *)parser;
  for (guint i = 0; i < self->table.options->host.threads; i++)
    g_clear_pointer(&self->slabs[i], flow_csv_slab_free);
  g_free(self->slabs);
  g_free(self->findings);
  g_free(self->sightings);
  flow_csv_columns_free(self->columns, self->table.n_columns);
  g_clear_pointer(&self->assembler, flow_assembler_free);
  flow_csv_table_clear(&self->table);
  g_free(self);
}

FlowParser *flow_csv_parser_new(const FlowFormat *format, const FlowFormatOptions *options, GError **error) {
  CsvParser *self = g_new(CsvParser, 1);
  *self = (CsvParser){{begin, NULL, survey, conclude, parse, free_parser},
                      .slabs = g_new0(FlowCsvSlab *, options->host.threads),
                      .most_rows = G_MAXINT64};
  if (flow_csv_table_init(&self->table, format, options, error))
    return &self->base;
  free_parser(&self->base);
  return NULL;
}

const FlowCodec flow_csv_codec = {flow_csv_parser_new, flow_csv_writer_new};
