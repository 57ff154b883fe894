#include "kernels/operators/joining/join-table.h"

#include "kernels/operators/joining/concatenate.h"

/* First words are addresses if their range is within this many for each row, or is small. */
enum { ADDRESSES_PER_ROW = 4, FEW_ADDRESSES = 1 << 12 };

/* Whether the next row has the same first `count` words. */
static FlowRef build_repeats(FlowWorkspace *work, const FlowArrays *words, guint count) {
  FlowBuilder *builder = work->builder;
  FlowRef next = flow_build_with(builder, FLOW_OP_ADD, flow_build_index(builder), 1);
  FlowRef repeats = flow_build_binary(builder, FLOW_OP_LESS, next, flow_work_i64(work, words->rows));
  for (const FlowArray *word = words->at; word < words->at + count; word++)
    repeats = flow_build_both(
        builder, repeats,
        flow_build_binary(builder, FLOW_OP_EQUAL, flow_work_column(work, word), flow_work_gather(work, word, next)));
  return repeats;
}

/* The words of the rows that can match, in order, then the place that each had. */
static const FlowArrays *sort_rows(FlowWorkspace *work, FlowJoinKeys *keys, const FlowBatch *batch, guint64 horizon) {
  FlowBuilder *builder = work->builder;
  guint n_words = flow_join_keys_count_words(keys);
  FlowKeyed keyed = flow_join_keys_read(keys, FLOW_SIDE_TABLE, work, batch);
  if (!keyed.roots)
    return flow_work_arrays(work, NULL, 0);
  FlowRef *roots = flow_work_refs(work, n_words + 1);
  for (guint word = 0; word < n_words; word++)
    roots[word] = keyed.words[word];
  roots[n_words] = flow_build_index(builder);
  const FlowArrays *found = flow_work_select(work, batch->view.rows, keyed.can_match, roots, n_words + 1);
  const FlowArrays *order =
      flow_work_sort(work, found->rows, flow_work_read(work, found, NULL), flow_join_keys_bits(keys), n_words);
  FlowRef place = flow_work_column(work, order->at);
  const FlowArrays *sorted = flow_work_store(work, order->rows, flow_work_read(work, found, &place), n_words + 1);
  if (horizon == 0)
    return sorted;
  FlowRef next = flow_build_with(builder, FLOW_OP_ADD, flow_build_index(builder), 1);
  FlowRef is_past =
      flow_build_binary(builder, FLOW_OP_LESS_EQUAL, flow_work_gather(work, &sorted->at[n_words - 1], next),
                        flow_work_scalar(work, FLOW_TYPE_U64, (FlowScalar){.u = horizon}));
  FlowRef is_superseded = flow_build_both(builder, build_repeats(work, sorted, n_words - 1), is_past);
  return flow_work_select(work, sorted->rows, flow_build_unary(builder, FLOW_OP_LOGICAL_NOT, is_superseded),
                          flow_work_read(work, sorted, NULL), n_words + 1);
}

/* Past the greatest word come two entries of no rows, to which every other word is sent. */
static void make_starts(FlowJoinTable *table, FlowWorkspace *work) {
  FlowBuilder *builder = work->builder;
  const FlowArray *first = table->words->at;
  gint64 rows = table->words->rows;
  FlowRef ends[] = {flow_work_gather(work, first, flow_build_i64(builder, 0)),
                    flow_work_gather(work, first, flow_work_i64(work, rows - 1))};
  FlowScalar limits[2];
  flow_work_fetch(work, flow_work_store(work, 1, ends, 2), 0, limits);
  if (limits[1].u - limits[0].u >= (guint64)MAX(ADDRESSES_PER_ROW * rows, FEW_ADDRESSES))
    return;
  gint64 span = (gint64)(limits[1].u - limits[0].u) + 1;
  FlowRef index = flow_build_index(builder);
  FlowRef word = flow_build_binary(builder, FLOW_OP_ADD, flow_build_cast(builder, FLOW_TYPE_U64, index),
                                   flow_work_scalar(work, FLOW_TYPE_U64, limits[0]));
  FlowBounds all = flow_work_bounds(work, table->words);
  FlowRef start = flow_build_if(builder, flow_build_binary(builder, FLOW_OP_LESS, index, flow_work_i64(work, span)),
                                flow_work_search(work, first, word, all).low, all.high);
  start = flow_build_cast(builder, rows <= G_MAXUINT32 ? FLOW_TYPE_U32 : FLOW_TYPE_I64, start);
  table->starts = flow_arrays_copy(flow_work_store(work, span + 2, &start, 1));
  table->least = limits[0].u;
}

static gboolean sort_table(FlowJoinTable *table, FlowFeed *feed, FlowJoinKeys *keys, guint64 horizon,
                           FlowStream *stream, GError **error) {
  g_autoptr(FlowBatch) unsorted = g_steal_pointer(&table->rows);
  g_autoptr(FlowWorkspace) work = flow_workspace_new(stream);
  const FlowArrays *sorted = sort_rows(work, keys, unsorted, horizon);
  if (sorted->rows > 0) {
    table->words = flow_arrays_copy(sorted);
    g_clear_pointer(&table->words->at[table->n_words].binding.storage, flow_storage_unref);
    table->words->count = table->n_words;
    if (table->n_words > (guint)table->has_time)
      make_starts(table, work);
    table->is_unique =
        table->has_time ||
        flow_work_select(work, sorted->rows, build_repeats(work, sorted, table->n_words), NULL, 0)->rows == 0;
    FlowRef place = flow_work_column(work, &sorted->at[table->n_words]);
    FlowBatch *ordered = flow_work_batch(work, feed->schema, sorted->rows,
                                         flow_work_import(work, &unsorted->view, &place), unsorted->dictionaries);
    if (ordered)
      flow_feed_append(feed, ordered);
  }
  table->is_unique |= sorted->rows == 0;
  if (flow_workspace_check(work, error))
    table->rows = flow_feed_concatenate(feed, stream, error);
  return table->rows != NULL;
}

FlowJoinTable *flow_join_table_new(FlowFeed *feed, FlowJoinKeys *keys, guint64 horizon, FlowStream *stream,
                                   GError **error) {
  FlowJoinTable *table = g_new0(FlowJoinTable, 1);
  table->n_words = flow_join_keys_count_words(keys);
  table->has_time = flow_join_keys_have_time(keys);
  table->rows = flow_feed_concatenate(feed, stream, error);
  table->is_unique = table->rows && table->n_words == 0 && table->rows->view.rows <= 1;
  if (!table->rows || (table->n_words > 0 && !sort_table(table, feed, keys, horizon, stream, error))) {
    flow_join_table_free(table);
    return NULL;
  }
  flow_feed_append(feed, flow_batch_ref(table->rows));
  return table;
}

void flow_join_table_free(FlowJoinTable *table) {
  g_clear_pointer(&table->rows, flow_batch_unref);
  g_clear_pointer(&table->words, flow_arrays_free);
  g_clear_pointer(&table->starts, flow_arrays_free);
  g_free(table);
}

static FlowBounds address(const FlowJoinTable *table, FlowWorkspace *work, FlowRef word) {
  FlowBuilder *builder = work->builder;
  FlowRef entry = flow_build_binary(builder, FLOW_OP_SUBTRACT, word,
                                    flow_work_scalar(work, FLOW_TYPE_U64, (FlowScalar){.u = table->least}));
  entry = flow_build_binary(builder, FLOW_OP_MINIMUM, entry,
                            flow_work_scalar(work, FLOW_TYPE_U64, (FlowScalar){.i = table->starts->rows - 2}));
  FlowRef low = flow_work_gather(work, table->starts->at, entry);
  FlowRef high = flow_work_gather(work, table->starts->at, flow_build_with(builder, FLOW_OP_ADD, entry, 1));
  return (FlowBounds){flow_build_cast(builder, FLOW_TYPE_I64, low), flow_build_cast(builder, FLOW_TYPE_I64, high)};
}

FlowMatches flow_join_table_search(const FlowJoinTable *table, FlowWorkspace *work, const FlowKeyed *keyed) {
  FlowBuilder *builder = work->builder;
  FlowRef zero = flow_build_i64(builder, 0);
  FlowRef one = flow_build_i64(builder, 1);
  gint64 rows = table->rows->view.rows;
  if (rows == 0 || table->n_words == 0)
    return (FlowMatches){flow_build_bool(builder, rows > 0), zero, flow_work_i64(work, rows)};
  FlowBounds within = flow_work_bounds(work, table->words);
  FlowBounds equal = within;
  gboolean is_addressed = FALSE;
  for (guint word = 0; word < table->n_words; word++) {
    within = equal;
    is_addressed = word == 0 && table->starts;
    equal = is_addressed ? address(table, work, keyed->words[word])
                         : flow_work_search(work, &table->words->at[word], keyed->words[word], within);
  }
  FlowMatches matches = {flow_build_binary(builder, FLOW_OP_LESS, equal.low, equal.high), equal.low,
                         flow_build_binary(builder, FLOW_OP_SUBTRACT, equal.high, equal.low)};
  if (table->has_time) {
    matches = (FlowMatches){flow_build_binary(builder, FLOW_OP_LESS, within.low, equal.high),
                            flow_build_binary(builder, FLOW_OP_SUBTRACT, equal.high, one), one};
  } else if (table->is_unique && !is_addressed) {
    /* One read takes the place of the search for the last match. */
    guint last = table->n_words - 1;
    FlowRef is_equal = flow_build_binary(
        builder, FLOW_OP_EQUAL, flow_work_gather(work, &table->words->at[last], equal.low), keyed->words[last]);
    matches = (FlowMatches){
        flow_build_both(builder, flow_build_binary(builder, FLOW_OP_LESS, equal.low, within.high), is_equal), equal.low,
        one};
  }
  matches.is_found = flow_build_both(builder, keyed->can_match, matches.is_found);
  return matches;
}
