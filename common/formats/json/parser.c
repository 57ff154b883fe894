/* Takes JSON through its rounds, first to survey it and then to convert it, and tells what they have met. */
#include "common/formats/escape.h"
#include "common/formats/json/convert.h"
#include "common/formats/json/json.h"
#include "common/formats/text/assembler.h"
#include "common/types/error.h"

enum { FEWEST_STRETCH_ROWS = 16, SHORT_STRETCHES_A_THREAD = 8 };

typedef struct {
  FlowJsonFindings findings;
  FlowJsonKeys sighted;
} Outcome;

/* What a round is for. The last two are for rows before a shard, which are converted only if on-error may drop some. */
typedef enum { TO_SURVEY, TO_GIVE, TO_COUNT, TO_CONVERT_AND_COUNT } Purpose;

typedef struct {
  FlowParser base;
  const FlowFormatOptions *options;
  FlowJsonText text;
  FlowJsonColumns columns;
  FlowJsonRows **rows; /* for each thread */
  GArray *outcomes;    /* for each stretch */
  Purpose purpose;     /* of the present round */
  gboolean has_ended_array;

  FlowAssembler *assembler; /* NULL during the survey */
  gint64 most_rows;         /* in a stretch */
  gsize row_size;           /* the mean of the last round that had rows */
  gboolean makes_small_batches, has_given_batch;
  FlowTally tally;
} JsonParser;

static void begin(FlowParser *parser, FlowInput *input) {
  JsonParser *self = (JsonParser *)parser;
  flow_rounds_begin(&self->text.rounds, input, &self->options->host);
  self->text.rounds.awaited = '}';
  self->text.layout = FLOW_JSON_LAYOUT_UNKNOWN;
  self->text.objects = 0;
  self->has_ended_array = FALSE;
}

static const char *get_subject(const JsonParser *self) {
  return flow_input_subject(self->text.rounds.input);
}

/* `objects_before` are those before the fault's stretch. They place it in an array that is all one line. */
static gboolean fail_at(const JsonParser *self, const FlowJsonFault *fault, gint64 objects_before, GError **error) {
  const FlowRounds *rounds = &self->text.rounds;
  g_autoptr(GString) place = g_string_new(NULL);
  g_string_printf(place, "At line %" G_GINT64_FORMAT, rounds->line + flow_rounds_count_lines(rounds, 0, fault->place));
  if (self->text.layout == FLOW_JSON_LAYOUT_ARRAY)
    g_string_append_printf(place, ", object %" G_GINT64_FORMAT, objects_before + fault->object);
  if (fault->column) {
    g_autofree char *column = flow_escape_quote(fault->column, strlen(fault->column));
    g_string_append_printf(place, ", column %s", column);
  }
  if (rounds->input->name)
    g_string_append_printf(place, " of %s", rounds->input->name);
  return flow_fail(error, FLOW_ERROR_DATA, "%s: %s", place->str, fault->message);
}

static void clear_outcome(gpointer data) {
  flow_json_findings_clear(&((Outcome *)data)->findings);
  flow_json_keys_clear(&((Outcome *)data)->sighted);
}

static gsize find_start(gpointer owner, gsize place, gsize limit, G_GNUC_UNUSED guint worker) {
  return flow_json_find_start(&((JsonParser *)owner)->text, place, limit);
}

static gboolean is_converting(const JsonParser *self) {
  return self->purpose == TO_GIVE || self->purpose == TO_CONVERT_AND_COUNT;
}

static void work(gpointer owner, FlowStretch *stretch, guint worker) {
  JsonParser *self = owner;
  if (!self->rows[worker]) {
    self->rows[worker] = g_new(FlowJsonRows, 1);
    *self->rows[worker] = (FlowJsonRows){&self->text, .splitter = flow_json_splitter_new()};
  }
  FlowJsonRows *rows = self->rows[worker];
  Outcome *outcome = &g_array_index(self->outcomes, Outcome, stretch->index);
  clear_outcome(outcome);
  rows->stretch = stretch;
  rows->only_counts = self->purpose == TO_COUNT;
  rows->most_rows = rows->only_counts ? G_MAXINT64 : self->most_rows;
  rows->findings = (FlowJsonFindings){0};
  if (rows->only_counts) {
    flow_json_rows_next(rows);
  } else if (is_converting(self)) {
    flow_json_convert_stretch(&self->columns, rows, flow_assembler_start_piece(self->assembler, stretch->index));
  } else {
    flow_json_keys_init(&outcome->sighted);
    flow_json_survey_stretch(&self->columns, rows, &outcome->sighted);
  }
  outcome->findings = rows->findings;
}

/* Short rows of many columns take far more memory than their text, so then a round takes only some of the text, in
 * stretches that are unlikely to have too many rows. */
static guint plan_round(JsonParser *self) {
  FlowRounds *rounds = &self->text.rounds;
  const FlowHost *host = &self->options->host;
  gsize safe_size = is_converting(self) ? self->row_size * self->most_rows / 3 : G_MAXSIZE;
  if ((self->makes_small_batches && is_converting(self)) || safe_size == 0)
    return flow_rounds_plan(rounds, rounds->size, G_MAXSIZE);
  if (safe_size >= host->grain)
    return flow_rounds_plan(rounds, rounds->size, host->grain);
  return flow_rounds_plan(rounds, MIN(rounds->size, safe_size * SHORT_STRETCHES_A_THREAD * host->threads), safe_size);
}

static gboolean take_outcome(JsonParser *self, const Outcome *outcome, GError **error) {
  const FlowJsonFindings *findings = &outcome->findings;
  if (self->purpose == TO_GIVE && flow_tally_is_empty(&self->tally) && findings->first_tolerated.message) {
    g_autoptr(GError) fault = NULL;
    fail_at(self, &findings->first_tolerated, self->text.objects, &fault);
    flow_tally_warn_of_first(&self->options->warner, fault);
  }
  if (self->purpose == TO_GIVE)
    flow_tally_add(&self->tally, &findings->tally);
  if (self->purpose == TO_SURVEY && !flow_json_columns_add(&self->columns, &outcome->sighted, get_subject(self), error))
    return FALSE;
  if (findings->fatal.message)
    return fail_at(self, &findings->fatal, self->text.objects, error);
  self->text.objects += findings->objects;
  self->has_ended_array |= findings->ends_array && self->text.rounds.is_final;
  return TRUE;
}

/* For a stretch whose outcome has been taken. The end of an array must be met again, so no landmark is set past it. */
static void count_for_share(JsonParser *self, const FlowStretch *stretch, FlowShare *share) {
  const FlowJsonFindings *findings = &g_array_index(self->outcomes, Outcome, stretch->index).findings;
  share->rows_passed += findings->objects;
  share->is_in_doubt = self->text.on_error != FLOW_ON_ERROR_FAIL;
  if (self->purpose == TO_SURVEY && !share->is_in_doubt && findings->objects > 0 && !findings->ends_array)
    flow_rounds_set_landmark(&self->text.rounds, stretch, self->text.objects);
}

static Purpose find_purpose(const JsonParser *self) {
  if (!self->assembler)
    return TO_SURVEY;
  if (!flow_rounds_is_before_share(&self->text.rounds))
    return TO_GIVE;
  return self->text.on_error == FLOW_ON_ERROR_FAIL ? TO_COUNT : TO_CONVERT_AND_COUNT;
}

static gboolean run_round(JsonParser *self, GError **error) {
  FlowRounds *rounds = &self->text.rounds;
  FlowRoundHooks hooks = {find_start, work, self->text.layout != FLOW_JSON_LAYOUT_LINES};
  self->purpose = find_purpose(self);
  g_array_set_size(self->outcomes, plan_round(self));
  if (is_converting(self))
    flow_assembler_prepare(self->assembler, self->outcomes->len);
  flow_rounds_run(rounds, &hooks, self);
  gint64 before = self->text.objects;
  for (guint i = 0; i < rounds->n_stretches; i++) {
    if (!take_outcome(self, &g_array_index(self->outcomes, Outcome, i), error))
      return FALSE;
    if (rounds->input->share && !is_converting(self))
      count_for_share(self, &rounds->stretches[i], rounds->input->share);
  }
  FlowStretch *last = &rounds->stretches[rounds->n_stretches - 1];
  if (self->text.objects > before)
    self->row_size = last->end / (self->text.objects - before);
  last->is_last |= last->end >= last->limit && last->limit < rounds->size;
  flow_rounds_advance(rounds);
  return TRUE;
}

/* Reads more, and does a round if it is time. `*n_pieces` is how many stretches that had, if it converted them. */
static FlowRead step(JsonParser *self, FlowHaste haste, guint *n_pieces, GError **error) {
  FlowJsonText *text = &self->text;
  FlowRead result = flow_rounds_fill(&text->rounds, haste, error);
  if (result == FLOW_READ_END && text->layout == FLOW_JSON_LAYOUT_ARRAY && !self->has_ended_array) {
    flow_fail(error, FLOW_ERROR_DATA, "%s is cut short: its array has no closing ].", get_subject(self));
    return FLOW_READ_FAILED;
  }
  if (result != FLOW_READ_BUSY)
    return result;
  if (flow_rounds_is_after_share(&text->rounds))
    return FLOW_READ_END;
  if (text->layout == FLOW_JSON_LAYOUT_UNKNOWN)
    text->layout = flow_json_find_layout(&text->rounds);
  if (text->layout == FLOW_JSON_LAYOUT_UNKNOWN)
    flow_rounds_postpone(&text->rounds);
  else if (self->assembler && flow_rounds_approach_landmark(&text->rounds))
    text->objects = text->rounds.input->share->landmark.objects;
  else if (run_round(self, error))
    *n_pieces = is_converting(self) ? text->rounds.n_stretches : 0;
  else
    return FLOW_READ_FAILED;
  text->rounds.awaited = text->layout == FLOW_JSON_LAYOUT_LINES ? '\0' : '}';
  if (!flow_rounds_is_overlong(&text->rounds))
    return FLOW_READ_BUSY;
  fail_at(self, &(FlowJsonFault){FLOW_JSON_OVERLONG, .object = 1}, text->objects, error);
  return FLOW_READ_FAILED;
}

static FlowSurvey survey(FlowParser *parser, FlowHaste haste, GError **error) {
  JsonParser *self = (JsonParser *)parser;
  guint n_pieces = 0;
  if (!self->columns.reads_other_keys || flow_keep_is_declared(self->columns.keep, self->columns.types))
    return FLOW_SURVEY_COMPLETE;
  switch (step(self, haste, &n_pieces, error)) {
  case FLOW_READ_FAILED: return FLOW_SURVEY_FAILED;
  case FLOW_READ_END: return FLOW_SURVEY_END;
  case FLOW_READ_BUSY: return FLOW_SURVEY_BUSY;
  default: break;
  }
  if (self->columns.seen.keys->len == 0)
    return FLOW_SURVEY_NO_ROWS;
  /* Any later row may bring another key. A file is searched for them, but a feed with types is not kept waiting. */
  return haste != FLOW_HASTE_NONE && flow_json_columns_are_declared(&self->columns) ? FLOW_SURVEY_COMPLETE
                                                                                    : FLOW_SURVEY_PARTIAL;
}

static gboolean conclude(FlowParser *parser, gboolean is_whole, GError **error) {
  JsonParser *self = (JsonParser *)parser;
  const FlowFormatOptions *options = self->options;
  g_autoptr(FlowSchema) schema = flow_json_columns_conclude(&self->columns, is_whole, get_subject(self), error);
  if (!schema)
    return FALSE;
  /* A stretch has no more cells than a grain has bytes. */
  self->most_rows = (gint64)MAX(options->host.grain / schema->n_fields, FEWEST_STRETCH_ROWS);
  self->makes_small_batches =
      options->batch_rows > 0 && options->batch_rows <= MIN(FLOW_SMALL_BATCH_ROWS, self->most_rows);
  if (self->makes_small_batches)
    self->most_rows = options->batch_rows;
  self->assembler = flow_assembler_new(schema, &options->host);
  return TRUE;
}

static FlowRead parse(FlowParser *parser, gboolean flush, FlowBatch **batch, GError **error) {
  JsonParser *self = (JsonParser *)parser;
  guint n_pieces = 0;
  FlowRead result = step(self, flush ? FLOW_HASTE_IDLE : FLOW_HASTE_NONE, &n_pieces, error);
  gboolean owes_batch = !self->has_given_batch && (result == FLOW_READ_END || (result == FLOW_READ_HUNGRY && flush));
  if (result == FLOW_READ_END)
    flow_tally_report(&self->tally, &self->options->warner, self->text.rounds.input);
  if (result == FLOW_READ_FAILED || (n_pieces == 0 && !owes_batch))
    return result;
  g_autoptr(FlowBatch) taken = flow_assembler_take(self->assembler, n_pieces, error);
  if (n_pieces > 0 && self->purpose == TO_CONVERT_AND_COUNT)
    return flow_share_pass_batch(self->text.rounds.input->share, g_steal_pointer(&taken)) ? FLOW_READ_BUSY
                                                                                          : FLOW_READ_FAILED;
  if (!taken || (taken->view.rows == 0 && !owes_batch))
    return taken ? FLOW_READ_BUSY : FLOW_READ_FAILED;
  self->has_given_batch = TRUE;
  *batch = g_steal_pointer(&taken);
  return FLOW_READ_BATCH;
}

static void free_parser(FlowParser *parser) {
  JsonParser *self = (JsonParser *)parser;
  for (guint i = 0; i < self->options->host.threads; i++) {
    if (self->rows[i])
      flow_json_splitter_free(self->rows[i]->splitter);
    g_free(self->rows[i]);
  }
  g_free(self->rows);
  g_array_unref(self->outcomes);
  g_clear_pointer(&self->assembler, flow_assembler_free);
  flow_json_columns_clear(&self->columns);
  flow_rounds_clear(&self->text.rounds);
  g_free(self);
}

static FlowParser *new_parser(G_GNUC_UNUSED const FlowFormat *format, const FlowFormatOptions *options,
                              GError **error) {
  JsonParser *self = g_new(JsonParser, 1);
  *self = (JsonParser){{begin, NULL, survey, conclude, parse, free_parser},
                       options,
                       .text.on_error = options->on_error,
                       .rows = g_new0(FlowJsonRows *, options->host.threads),
                       .outcomes = g_array_new(FALSE, TRUE, sizeof(Outcome)),
                       .most_rows = G_MAXINT64};
  g_array_set_clear_func(self->outcomes, clear_outcome);
  if (flow_json_columns_init(&self->columns, options, error))
    return &self->base;
  free_parser(&self->base);
  return NULL;
}

const FlowCodec flow_json_codec = {new_parser, flow_json_writer_new};
