#include "kernels/operators/joining/join.h"

#include "common/batch/scanning.h"
#include "common/batch/stats.h"
#include "common/types/error.h"
#include "kernels/operators/joining/join-table.h"

/* The most rows in a batch that repeats the stream's. */
#define MOST_REPEATED_ROWS (G_GINT64_CONSTANT(1) << 22)

/* The notes of an ordered table's feed. Times are words, and 0 until there has been one. */
typedef struct {
  gint64 rows_checked; /* of those in the feed */
  guint64 latest;      /* the table's time so far */
  guint64 horizon;     /* the stream's */
} Progress;

/* A batch of the stream whose rows have several matches, on its way out. */
typedef struct {
  FlowBatch *batch;
  FlowArrays *matches; /* NULL in a cross join */
  gint64 rows, done;   /* of the output */
} Expansion;

/* For each row: the u64 number of output rows up to and with its own; and the i64 to add to an output row's number to
 * find its match, which then falls below 0 if there is none. */
enum { MATCHES_END, MATCHES_OFFSET, N_MATCHES_ARRAYS };

typedef struct {
  FlowCombiner base;
  FlowJoinKind kind;
  gboolean is_ordered;
  FlowFeed *stream, *table_feed;
  FlowJoinKeys *keys;
  GArray *added; /* the numbers of the table's columns that are in the output */
  FlowJoinTable *table;
  Expansion expansion;
  gboolean is_measured; /* ordered: the stream's first batch has been checked */
  guint64 reach;        /* and this is its last time */
} Join;

/* Output */

/* `roots` are the stream's, and `place` is that of the match in the table. */
static FlowBatch *give(const Join *join, FlowWorkspace *work, const FlowBatch *batch, const FlowRef *roots,
                       FlowTerm place, gint64 rows) {
  FlowBuilder *builder = work->builder;
  FlowSchema *schema = join->base.schema;
  const FlowBatch *table = join->table->rows;
  guint n_own = batch->schema->n_fields;
  FlowRef *all = flow_work_refs(work, FLOW_N_ROOTS(schema->n_fields));
  g_autofree FlowDictionary **dictionaries = g_new0(FlowDictionary *, schema->n_fields + 1);
  for (guint i = 0; i < FLOW_N_ROOTS(n_own); i++)
    all[i] = roots[i];
  for (guint i = 0; i < n_own; i++)
    dictionaries[i] = batch->dictionaries[i];
  if (join->kind != FLOW_JOIN_LEFT) {
    all[FLOW_ROOT_PREDICATE] = flow_build_binary(builder, FLOW_OP_LOGICAL_AND, all[FLOW_ROOT_PREDICATE], place.valid);
    place.valid = flow_build_bool(builder, TRUE);
  }
  const FlowRef *found = flow_work_import(work, &table->view, &place.value);
  for (guint i = 0; i < join->added->len; i++) {
    guint column = g_array_index(join->added, guint, i);
    all[FLOW_ROOT_VALUE(n_own + i)] = found[FLOW_ROOT_VALUE(column)];
    all[FLOW_ROOT_VALID(n_own + i)] =
        flow_build_binary(builder, FLOW_OP_LOGICAL_AND, place.valid, found[FLOW_ROOT_VALID(column)]);
    dictionaries[n_own + i] = table->dictionaries[column];
  }
  work->trail = flow_stats_extend_trail(batch->view.trail, work->stream);
  return flow_work_batch(work, schema, rows, all, dictionaries);
}

/* Nothing that is added reads the row index, so the view can keep its start, by which a sweep is walked quickly. */
static FlowBatch *look_up(Join *join, FlowWorkspace *work) {
  g_autoptr(FlowBatch) batch = flow_feed_take(join->stream, G_MAXINT64);
  g_autoptr(FlowBatch) unmoved = flow_batch_slice(batch, 0, batch->view.rows);
  unmoved->view.start = 0;
  FlowKeyed keyed = flow_join_keys_read(join->keys, FLOW_SIDE_STREAM, work, unmoved);
  if (!keyed.roots)
    return NULL;
  FlowMatches matches = flow_join_table_search(join->table, work, &keyed);
  FlowBatch *result =
      give(join, work, batch, keyed.roots, (FlowTerm){matches.first, matches.is_found}, batch->view.rows);
  if (result)
    result->view.start = batch->view.start;
  return result;
}

static void clear_expansion(Expansion *expansion) {
  g_clear_pointer(&expansion->batch, flow_batch_unref);
  g_clear_pointer(&expansion->matches, flow_arrays_free);
  *expansion = (Expansion){0};
}

static void count_matches(Join *join, FlowWorkspace *work) {
  const FlowReduction total = {.n_folds = 1, .folds = (const FlowFold[]){FLOW_FOLD_ADD}};
  FlowBuilder *builder = work->builder;
  Expansion *expansion = &join->expansion;
  gint64 rows = expansion->batch->view.rows;
  FlowKeyed keyed = flow_join_keys_read(join->keys, FLOW_SIDE_STREAM, work, expansion->batch);
  if (!keyed.roots)
    return;
  FlowMatches matches = flow_join_table_search(join->table, work, &keyed);
  FlowRef count =
      flow_build_if(builder, matches.is_found, matches.count, flow_build_i64(builder, join->kind == FLOW_JOIN_LEFT));
  count = flow_build_if(builder, keyed.roots[FLOW_ROOT_PREDICATE], count, flow_build_i64(builder, 0));
  FlowRef found[] = {flow_build_cast(builder, FLOW_TYPE_U64, count),
                     flow_build_if(builder, matches.is_found, matches.first, flow_build_i64(builder, -1))};
  /* Stored, since a scan may compute its rows twice. */
  const FlowRef *stored = flow_work_read(work, flow_work_store(work, rows, found, 2), NULL);
  FlowRef end = flow_work_state(work, 0);
  FlowRef begin = flow_build_cast(builder, FLOW_TYPE_I64, flow_build_binary(builder, FLOW_OP_SUBTRACT, end, stored[0]));
  FlowRef outputs[N_MATCHES_ARRAYS] = {end, flow_build_binary(builder, FLOW_OP_SUBTRACT, stored[1], begin)};
  FlowScanning scanning = {FLOW_SCAN_ROWS, rows, &total, flow_build_bool(builder, TRUE), .words = stored};
  const FlowArrays *scanned = flow_work_scan(work, &scanning, outputs, N_MATCHES_ARRAYS);
  FlowScalar last[N_MATCHES_ARRAYS];
  flow_work_fetch(work, scanned, rows - 1, last);
  expansion->matches = flow_arrays_copy(scanned);
  expansion->rows = last[MATCHES_END].i;
}

static void begin_expansion(Join *join, FlowWorkspace *work) {
  Expansion *expansion = &join->expansion;
  if (join->kind != FLOW_JOIN_CROSS) {
    expansion->batch = flow_feed_take(join->stream, FLOW_FEED_PIECE_ROWS);
    count_matches(join, work);
    return;
  }
  expansion->batch = flow_feed_take_counted(join->stream, FLOW_FEED_PIECE_ROWS, work->stream, &work->error);
  if (expansion->batch)
    expansion->rows = expansion->batch->view.rows * join->table->rows->view.rows;
}

static FlowBatch *expand(Join *join, FlowWorkspace *work) {
  FlowBuilder *builder = work->builder;
  Expansion *expansion = &join->expansion;
  gint64 rows = MIN(expansion->rows - expansion->done, MOST_REPEATED_ROWS);
  FlowRef number =
      flow_build_binary(builder, FLOW_OP_ADD, flow_build_index(builder), flow_work_i64(work, expansion->done));
  expansion->done += rows;
  FlowRef row;
  FlowTerm place = {.valid = flow_build_bool(builder, TRUE)};
  if (expansion->matches) {
    const FlowArrays *matches = expansion->matches;
    FlowRef count = flow_build_cast(builder, FLOW_TYPE_U64, flow_build_with(builder, FLOW_OP_ADD, number, 1));
    row = flow_work_search(work, &matches->at[MATCHES_END], count, flow_work_bounds(work, matches)).low;
    place.value =
        flow_build_binary(builder, FLOW_OP_ADD, number, flow_work_gather(work, &matches->at[MATCHES_OFFSET], row));
    if (join->kind == FLOW_JOIN_LEFT)
      place.valid = flow_build_binary(builder, FLOW_OP_LESS_EQUAL, flow_build_i64(builder, 0), place.value);
  } else {
    FlowRef size = flow_work_i64(work, join->table->rows->view.rows);
    row = flow_build_binary(builder, FLOW_OP_FLOOR_DIVIDE, number, size);
    place.value = flow_build_binary(builder, FLOW_OP_MODULO, number, size);
  }
  FlowRef *roots = flow_work_import(work, &expansion->batch->view, &row);
  roots[FLOW_ROOT_PREDICATE] = flow_build_bool(builder, TRUE);
  return give(join, work, expansion->batch, roots, place, rows);
}

/* Inputs in the order of time */

/* Checks that the times of a batch do not fall, from `*latest` on, and moves that to the last of them. */
static gboolean follow_time(Join *join, const FlowFeed *feed, const FlowBatch *batch, guint64 *latest,
                            FlowStream *stream, GError **error) {
  g_autoptr(FlowWorkspace) work = flow_workspace_new(stream);
  FlowBuilder *builder = work->builder;
  FlowKeyed keyed =
      flow_join_keys_read_time(join->keys, feed == join->stream ? FLOW_SIDE_STREAM : FLOW_SIDE_TABLE, work, batch);
  if (!keyed.roots)
    return flow_workspace_check(work, error);
  FlowRef is_timed = flow_build_binary(builder, FLOW_OP_LOGICAL_AND, keyed.roots[FLOW_ROOT_PREDICATE], keyed.can_match);
  FlowRef roots[] = {keyed.words[flow_join_keys_count_words(join->keys) - 1], keyed.roots[FLOW_ROOT_ROW]};
  const FlowArrays *times = flow_work_select(work, batch->view.rows, is_timed, roots, 2);
  if (times->rows == 0)
    return flow_workspace_check(work, error);
  FlowRef index = flow_build_index(builder);
  FlowRef before =
      flow_build_if(builder, flow_build_with(builder, FLOW_OP_EQUAL, index, 0),
                    flow_work_scalar(work, FLOW_TYPE_U64, (FlowScalar){.u = *latest}),
                    flow_work_gather(work, times->at, flow_build_with(builder, FLOW_OP_SUBTRACT, index, 1)));
  const FlowRef *own = flow_work_read(work, times, NULL);
  const FlowArrays *falls =
      flow_work_select(work, times->rows, flow_build_binary(builder, FLOW_OP_LESS, own[0], before), own, 2);
  FlowScalar found[2];
  flow_work_fetch(work, falls->rows > 0 ? falls : times, falls->rows > 0 ? 0 : times->rows - 1, found);
  if (!flow_workspace_check(work, error))
    return FALSE;
  *latest = found[0].u;
  return falls->rows == 0 ||
         flow_fail(error, FLOW_ERROR_DATA,
                   "Time runs backwards at row %" G_GINT64_FORMAT " on the pad '%s'. With ordered=true, both inputs "
                   "must be in the order of asof.",
                   found[1].i, feed->name);
}

/* Sets `step->wanted` until the table has passed the last time of the stream's first batch. */
static gboolean catch_up(Join *join, FlowStream *stream, FlowStep *step, GError **error) {
  FlowFeed *feed = join->table_feed;
  if (!feed->notes)
    feed->notes = g_new0(Progress, 1);
  Progress *progress = feed->notes;
  /* A feed is given one batch at a time. */
  if (feed->rows > progress->rows_checked) {
    g_clear_pointer(&join->table, flow_join_table_free);
    progress->rows_checked = feed->rows;
    if (!follow_time(join, feed, g_queue_peek_tail(&feed->batches), &progress->latest, stream, error))
      return FALSE;
  }
  if (!join->is_measured) {
    if (join->base.schema->width == 0)
      flow_feed_prepend(join->stream, flow_feed_take(join->stream, FLOW_FEED_PIECE_ROWS));
    join->reach = progress->horizon;
    join->is_measured = TRUE;
    if (!follow_time(join, join->stream, flow_feed_peek(join->stream), &join->reach, stream, error))
      return FALSE;
  }
  if (progress->latest <= join->reach && !feed->has_ended) {
    step->wanted = feed;
    return TRUE;
  }
  if (!join->table)
    join->table = flow_join_table_new(feed, join->keys, progress->horizon, stream, error);
  *progress = (Progress){feed->rows, progress->latest, join->reach};
  join->is_measured = FALSE;
  return join->table != NULL;
}

/* Steps */

static gboolean take_step(FlowCombiner *combiner, FlowStream *stream, FlowStep *step, GError **error) {
  Join *join = (Join *)combiner;
  if (!join->is_ordered && !join->table_feed->has_ended) {
    step->wanted = join->table_feed;
    return TRUE;
  }
  if (!join->expansion.batch && join->stream->rows == 0) {
    step->is_finished = join->stream->has_ended;
    step->wanted = step->is_finished ? NULL : join->stream;
    return TRUE;
  }
  if (join->is_ordered && !catch_up(join, stream, step, error))
    return FALSE;
  if (step->wanted)
    return TRUE;
  if (!join->table)
    join->table = flow_join_table_new(join->table_feed, join->keys, 0, stream, error);
  if (!join->table)
    return FALSE;

  g_autoptr(FlowWorkspace) work = flow_workspace_new(stream);
  if (join->table->rows->view.rows == 0 && join->kind != FLOW_JOIN_LEFT)
    flow_batch_unref(flow_feed_take(join->stream, G_MAXINT64));
  else if (join->table->is_unique)
    step->output = look_up(join, work);
  else if (!join->expansion.batch)
    begin_expansion(join, work);
  else
    step->output = expand(join, work);
  if (join->expansion.done == join->expansion.rows)
    clear_expansion(&join->expansion);
  return flow_workspace_check(work, error);
}

static void free_join(FlowCombiner *combiner) {
  Join *join = (Join *)combiner;
  clear_expansion(&join->expansion);
  g_clear_pointer(&join->table, flow_join_table_free);
  flow_join_keys_free(join->keys);
  g_array_unref(join->added);
  g_free(join);
}

static gboolean add_columns(Join *join, GError **error) {
  FlowSchema *schema = join->base.schema;
  const FlowSchema *own = join->stream->schema;
  for (guint i = 0; i < own->n_fields; i++)
    flow_schema_append(schema, own->fields[i].name, own->fields[i].type);
  for (guint i = 0; i < join->table_feed->schema->n_fields; i++) {
    const FlowField *field = &join->table_feed->schema->fields[i];
    if (flow_join_keys_use_column(join->keys, i))
      continue;
    if (flow_schema_find(own, field->name) >= 0)
      return flow_fail(error, FLOW_ERROR_SETTING,
                       "The stream and the table both have a column '%s' that is not a key. Rename or drop one with "
                       "flowmap.",
                       field->name);
    flow_schema_append(schema, field->name, field->type);
    g_array_append_val(join->added, i);
  }
  const FlowSchema *table = join->table_feed->schema;
  for (guint i = 0; i < table->n_unread; i++)
    flow_schema_add_unread(schema, table->unread[i].name, table->unread[i].reason);
  /* Only this is sure to give one row for each of the stream's. */
  if (join->kind == FLOW_JOIN_LEFT && flow_join_keys_have_time(join->keys)) {
    schema->width = own->width;
    schema->height = own->height;
  }
  return TRUE;
}

FlowCombiner *flow_join_new(FlowFeed *stream, FlowFeed *table, const FlowJoinSettings *settings, GError **error) {
  static const FlowCombinerClass methods = {take_step, free_join};
  FlowJoinKeys *keys = flow_join_keys_new(stream->schema, table->schema, settings->on, settings->asof, error);
  if (!keys)
    return NULL;
  Join *join = g_new(Join, 1);
  *join = (Join){
      {&methods, flow_schema_new_unframed(stream->schema)}, settings->kind, settings->is_ordered, stream, table, keys,
      .added = g_array_new(FALSE, FALSE, sizeof(guint))};
  g_autoptr(FlowCombiner) combiner = &join->base;
  return add_columns(join, error) ? g_steal_pointer(&combiner) : NULL;
}
