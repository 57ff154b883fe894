/* Takes a CSV table through its rounds, first to survey it and then to convert it, and tells what they have met. */
#include "common/formats/csv/convert.h"
#include "common/formats/csv/count.h"
#include "common/formats/csv/csv.h"
#include "common/formats/csv/ending.h"
#include "common/formats/csv/survey.h"
#include "common/formats/text/assembler.h"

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
  gboolean looks_for_null; /* in the rows before a shard, which are converted until there is one */
  FlowTally tally;
} CsvParser;

static void begin(FlowParser *parser, FlowInput *input) {
  CsvParser *self = (CsvParser *)parser;
  flow_csv_table_begin(&self->table, input, input->share ? input->share->input : self->n_inputs++);
}

static FlowCsvSlab *get_slab(CsvParser *self, guint worker) {
  if (!self->slabs[worker])
    self->slabs[worker] = flow_csv_slab_new(&self->table);
  return self->slabs[worker];
}

static gsize find_start(gpointer owner, gsize line_start, gsize limit, guint worker) {
  return flow_csv_slab_find_start(get_slab(owner, worker), line_start, limit);
}

static guint plan_round(CsvParser *self, gsize limit, gint64 most_rows) {
  gsize least_size = self->table.n_columns / COLUMNS_A_GRAIN * self->table.options->host.grain;
  guint count = flow_rounds_plan(&self->table.rounds, limit, most_rows < G_MAXINT64 ? G_MAXSIZE : least_size);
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

/* Counts a stretch for a shard that may come after it. Whether padding is rows is not known until its input ends. */
static void count_surveyed(CsvParser *self, const FlowStretch *stretch, FlowShare *share) {
  const FlowCsvTable *table = &self->table;
  share->rows_passed += self->findings[stretch->index].rows;
  if (table->settings.on_error == FLOW_ON_ERROR_SKIP) {
    share->is_in_doubt = TRUE;
    return;
  }
  gsize padding = flow_csv_find_padding(table, stretch->begin, stretch->end);
  gboolean has_values = padding > stretch->begin;
  gboolean ends_in_padding = flow_csv_looks_for_padding(table) && padding < stretch->end &&
                             memchr(table->rounds.text + padding, table->shape.separator, stretch->end - padding);
  share->is_in_doubt = ends_in_padding || (share->is_in_doubt && !has_values);
  if (has_values && !ends_in_padding)
    self->has_had_values |= flow_rounds_set_landmark(&table->rounds, stretch, 0);
}

static void survey_stretch(gpointer owner, FlowStretch *stretch, guint worker) {
  CsvParser *self = owner;
  FlowCsvSlab *slab = get_slab(self, worker);
  flow_csv_slab_start(slab, stretch, &self->findings[stretch->index], G_MAXINT64);
  flow_csv_survey_stretch(slab, self->columns, &self->sightings[(gsize)stretch->index * self->table.n_columns]);
}

static gboolean survey_round(CsvParser *self, GError **error) {
  static const FlowRoundHooks hooks = {find_start, survey_stretch, FALSE};
  FlowCsvTable *table = &self->table;
  gsize n_sightings = (gsize)plan_round(self, table->rounds.size, G_MAXINT64) * table->n_columns;
  self->sightings = g_renew(FlowCsvSighting, self->sightings, n_sightings);
  flow_rounds_run(&table->rounds, &hooks, self);
  for (guint i = 0; i < table->rounds.n_stretches; i++) {
    flow_csv_survey_add(table, self->columns, &self->sightings[(gsize)i * table->n_columns]);
    self->has_surveyed_rows |= table->rounds.stretches[i].lines > 0;
    if (table->rounds.input->share)
      count_surveyed(self, &table->rounds.stretches[i], table->rounds.input->share);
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
  /* With no header, blank lines that came before the columns were known will be rows the second time. */
  if (result == FLOW_READ_END && table->rounds.input->share && !table->names && table->settings.header == FLOW_NO)
    table->rounds.input->share->is_in_doubt = TRUE;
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
  self->most_rows = batch_rows > 0 && batch_rows <= FLOW_SMALL_BATCH_ROWS ? batch_rows : G_MAXINT64;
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

static void count_stretch(gpointer owner, FlowStretch *stretch, guint worker) {
  CsvParser *self = owner;
  FlowCsvSlab *slab = get_slab(self, worker);
  flow_csv_slab_start(slab, stretch, &self->findings[stretch->index], G_MAXINT64);
  flow_csv_count_stretch(slab);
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

/* Rows of bare separators are taken for padding in a file with a spreadsheet's line ends, or with no other null. */
static gboolean may_be_padded(const CsvParser *self) {
  const FlowCsvTable *table = &self->table;
  return flow_csv_looks_for_padding(table) &&
         (table->shape.ends_in_return || !flow_assembler_has_had_nulls(self->assembler));
}

/* Whether the rows before a shard must be converted, to see which are kept or whether any has a null. */
static gboolean needs_earlier_values(const CsvParser *self) {
  return self->table.settings.on_error == FLOW_ON_ERROR_SKIP ||
         (self->looks_for_null && !flow_assembler_has_had_nulls(self->assembler));
}

/* For the last text of an input. A null among rows that a shard has only counted would make it data, but files that
 * end so are too rare for every shard to convert those rows in case. */
static FlowRead drop_padding(CsvParser *self, gint64 rows) {
  FlowCsvTable *table = &self->table;
  FlowRounds *rounds = &table->rounds;
  FlowShare *share = rounds->input->share;
  if (share && share->rows_passed > 0 && !table->shape.ends_in_return && !needs_earlier_values(self)) {
    self->looks_for_null = share->must_restart = TRUE;
    self->has_had_values = FALSE;
    share->resumption = rounds->offset;
    return FLOW_READ_END;
  }
  if (!flow_rounds_is_before_share(rounds))
    flow_warn(&table->options->warner,
              "%s ends in %" G_GINT64_FORMAT
              " rows of nothing but separators, which are skipped. To read them as nulls, "
              "set blank-rows=keep.",
              flow_csv_table_subject(table), rows);
  flow_rounds_skip(rounds, rounds->size, 0);
  return FLOW_READ_BUSY;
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

/* What the rows up to `limit` show may settle what the lines after them are. */
static gboolean finish_round_at(CsvParser *self, gsize limit, GError **error) {
  FlowRounds *rounds = &self->table.rounds;
  gboolean holds_back = limit > 0 && limit < rounds->size;
  if (!finish_round(self, error))
    return FALSE;
  rounds->has_rest |= holds_back && rounds->stretches[rounds->n_stretches - 1].end >= limit;
  return TRUE;
}

static FlowRead count_round(CsvParser *self, gsize limit, GError **error) {
  static const FlowRoundHooks hooks = {find_start, count_stretch, FALSE};
  FlowRounds *rounds = &self->table.rounds;
  plan_round(self, limit, G_MAXINT64);
  flow_rounds_run(rounds, &hooks, self);
  for (guint i = 0; i < rounds->n_stretches; i++)
    rounds->input->share->rows_passed += self->findings[i].rows;
  return finish_round_at(self, limit, error) ? FLOW_READ_BUSY : FLOW_READ_FAILED;
}

static FlowRead convert_round(CsvParser *self, gsize limit, FlowBatch **batch, GError **error) {
  static const FlowRoundHooks hooks = {find_start, convert_stretch, FALSE};
  FlowRounds *rounds = &self->table.rounds;
  gboolean is_own = !flow_rounds_is_before_share(rounds);
  flow_assembler_prepare(self->assembler, plan_round(self, limit, self->most_rows));
  flow_rounds_run(rounds, &hooks, self);
  guint n_pieces = rounds->n_stretches;
  for (guint i = 0; is_own && i < n_pieces && self->findings[i].fatal.kind == FLOW_CSV_FAULT_NONE; i++)
    tell_findings(self, &self->findings[i]);
  if (is_own && rounds->is_final && rounds->stretches[n_pieces - 1].end >= limit)
    flow_csv_warn_of_totals(&self->table, limit);
  if (!finish_round_at(self, limit, error))
    return FLOW_READ_FAILED;
  if (is_own)
    return take_batch(self, n_pieces, batch, error);
  return flow_share_pass_batch(rounds->input->share, flow_assembler_take(self->assembler, n_pieces, error))
             ? FLOW_READ_BUSY
             : FLOW_READ_FAILED;
}

static FlowRead parse_round(CsvParser *self, gboolean flush, FlowBatch **batch, GError **error) {
  FlowRounds *rounds = &self->table.rounds;
  if (flow_rounds_approach_landmark(rounds))
    return FLOW_READ_BUSY;
  if (self->padding_size == G_MAXSIZE)
    self->padding_size = rounds->size - flow_csv_find_padding(&self->table, 0, rounds->size);
  /* A live feed's rows do not wait to see whether they are the last. */
  gboolean may_wait = may_be_padded(self) && (rounds->is_final || !flush);
  gsize limit = rounds->size - (may_wait ? MIN(self->padding_size, rounds->size) : 0);
  self->has_had_values |= self->padding_size < rounds->size;
  gint64 padding_rows =
      limit == 0 && rounds->is_final && self->has_had_values ? flow_csv_count_padding(&self->table) : 0;
  /* One alone is more likely to be data. */
  if (padding_rows > 1)
    return drop_padding(self, padding_rows);
  if (limit == 0 && (rounds->is_final || flow_rounds_is_overlong(rounds)))
    limit = rounds->size;
  return flow_rounds_is_before_share(rounds) && !needs_earlier_values(self) ? count_round(self, limit, error)
                                                                            : convert_round(self, limit, batch, error);
}

static FlowRead parse(FlowParser *parser, gboolean flush, FlowBatch **batch, GError **error) {
  CsvParser *self = (CsvParser *)parser;
  FlowCsvTable *table = &self->table;
  gboolean was_in_rows = table->is_in_rows;
  if (!was_in_rows || !table->rounds.has_rest || table->rounds.size == 0)
    self->padding_size = G_MAXSIZE;
  FlowRead result = flow_csv_table_fill(table, flush ? FLOW_HASTE_IDLE : FLOW_HASTE_NONE, error);
  if (result == FLOW_READ_BUSY && was_in_rows && flow_rounds_is_after_share(&table->rounds))
    result = FLOW_READ_END;
  if (result == FLOW_READ_BUSY && was_in_rows)
    return parse_round(self, flush, batch, error);
  if (!self->has_given_batch && (result == FLOW_READ_END || (result == FLOW_READ_HUNGRY && flush)))
    return take_batch(self, 0, batch, error);
  if (result == FLOW_READ_END && flow_share_is_reached(table->rounds.input->share))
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

static FlowParser *new_parser(const FlowFormat *format, const FlowFormatOptions *options, GError **error) {
  CsvParser *self = g_new(CsvParser, 1);
  *self = (CsvParser){{begin, NULL, survey, conclude, parse, free_parser},
                      .slabs = g_new0(FlowCsvSlab *, options->host.threads),
                      .most_rows = G_MAXINT64};
  if (flow_csv_table_init(&self->table, format, options, error))
    return &self->base;
  free_parser(&self->base);
  return NULL;
}

const FlowCodec flow_csv_codec = {new_parser, flow_csv_writer_new};
