#include "kernels/operators/sorting/bounds.h"

#include "kernels/operators/keys.h"

static FlowRef both(FlowBuilder *builder, FlowRef a, FlowRef b) {
  return flow_build_binary(builder, FLOW_OP_LOGICAL_AND, a, b);
}

static FlowRef either(FlowBuilder *builder, FlowRef a, FlowRef b) {
  return flow_build_binary(builder, FLOW_OP_LOGICAL_OR, a, b);
}

static FlowRef opposite(FlowBuilder *builder, FlowRef a) {
  return flow_build_unary(builder, FLOW_OP_LOGICAL_NOT, a);
}

static guint count_groups(const FlowSortBounds *bounds) {
  return bounds->criteria->n_groups - bounds->first_key;
}

static guint count_others(const FlowSortBounds *bounds) {
  return bounds->criteria->n_keys - bounds->criteria->n_groups;
}

/* Their layout depends on the types alone, so those of different batches can be compared. Returns how many there are.
 */
static guint pack_groups(const FlowSortBounds *bounds, FlowBuilder *builder, const FlowSortKey *keys, FlowRef *words) {
  FlowType types[FLOW_SORT_MOST_KEYS] = {0};
  FlowTerm terms[FLOW_SORT_MOST_KEYS] = {0};
  for (guint i = 0; i < count_groups(bounds); i++) {
    terms[i] = keys[i].term;
    types[i] = flow_builder_node(builder, terms[i].value)->type;
  }
  FlowKeyLayout *layout = flow_key_layout_new(types, count_groups(bounds));
  flow_key_layout_pack(layout, builder, terms, words);
  guint count = flow_key_layout_words(layout);
  flow_key_layout_free(layout);
  return count;
}

/* No key has more than k rows, so a row is the k-th if the one k - 1 before it has its key. */
static const FlowArrays *choose_last(FlowWorkspace *work, const FlowArrays *all, guint n_words, gint64 limit) {
  if (n_words == 0)
    return flow_work_slice(work, all, limit - 1, 1);
  FlowBuilder *builder = work->builder;
  FlowRef first =
      flow_build_binary(builder, FLOW_OP_SUBTRACT, flow_build_index(builder), flow_work_i64(work, limit - 1));
  FlowRef is_last = opposite(builder, flow_build_with(builder, FLOW_OP_LESS, first, 0));
  FlowRef *own = flow_work_read(work, all, NULL);
  for (guint word = 0; word < n_words; word++)
    is_last = both(builder, is_last,
                   flow_build_binary(builder, FLOW_OP_EQUAL, own[word], flow_work_gather(work, &all->at[word], first)));
  return flow_work_select(work, all->rows, is_last, own, all->count);
}

gboolean flow_sort_bounds_set(FlowSortBounds *bounds, const FlowBatch *best, FlowStream *stream, GError **error) {
  flow_sort_bounds_empty(bounds);
  if (best->view.rows < bounds->criteria->limit)
    return TRUE;
  g_autoptr(FlowWorkspace) work = flow_workspace_new(stream);
  const FlowSortKey *keys =
      flow_criteria_collate(bounds->criteria, work, best, bounds->first_key, bounds->collations, TRUE).keys;
  if (!flow_workspace_check(work, error))
    return FALSE;
  FlowRef roots[2 * FLOW_SORT_MOST_KEYS] = {0};
  guint n_words = pack_groups(bounds, work->builder, keys, roots);
  for (guint i = 0; i < count_others(bounds); i++) {
    roots[n_words + 2 * i] = keys[count_groups(bounds) + i].term.value;
    roots[n_words + 2 * i + 1] = keys[count_groups(bounds) + i].term.valid;
  }
  const FlowArrays *all = flow_work_store(work, best->view.rows, roots, n_words + 2 * count_others(bounds));
  const FlowArrays *table = choose_last(work, all, n_words, bounds->criteria->limit);
  if (table->rows > 0)
    flow_work_keep(work, &bounds->table, table);
  return flow_workspace_check(work, error);
}

/* Values are compared as they are, which is less work than making their order. */
static FlowRef is_less(FlowBuilder *builder, FlowRef a, FlowRef b) {
  FlowType type = flow_builder_node(builder, a)->type;
  if (flow_type_is_float(type))
    return both(builder, flow_build_binary(builder, FLOW_OP_EQUAL, a, a),
                opposite(builder, flow_build_binary(builder, FLOW_OP_LESS_EQUAL, b, a)));
  type = type == FLOW_TYPE_U64 ? type : FLOW_TYPE_I64;
  return flow_build_binary(builder, FLOW_OP_LESS, flow_build_cast(builder, type, a), flow_build_cast(builder, type, b));
}

static FlowRef precedes(FlowBuilder *builder, FlowTerm one, FlowTerm other, gboolean descends) {
  FlowRef is_ahead = is_less(builder, (descends ? other : one).value, (descends ? one : other).value);
  return both(builder, one.valid, either(builder, opposite(builder, other.valid), is_ahead));
}

static FlowRef build_passes(const FlowSortBounds *bounds, FlowWorkspace *work, const FlowSortKey *keys,
                            gboolean ties_pass) {
  FlowBuilder *builder = work->builder;
  const FlowArrays *table = bounds->table;
  FlowRef words[2 * FLOW_SORT_MOST_KEYS] = {0};
  guint n_words = pack_groups(bounds, builder, keys, words);
  FlowBounds found = flow_work_bounds(work, table);
  for (guint word = 0; word < n_words; word++)
    found = flow_work_search(work, &table->at[word], words[word], found);
  const FlowRef *bound = flow_work_read(work, table, &found.low) + n_words;

  FlowRef passes = flow_build_bool(builder, ties_pass);
  for (gsize i = count_others(bounds); i-- > 0;) {
    FlowSortKey key = keys[count_groups(bounds) + i];
    FlowTerm last = {bound[2 * i], bound[2 * i + 1]};
    passes = both(builder, passes, opposite(builder, precedes(builder, last, key.term, key.descends)));
    passes = either(builder, passes, precedes(builder, key.term, last, key.descends));
  }
  if (n_words == 0)
    return passes;
  /* One read takes the place of the search for the end of the last word's matches. */
  FlowRef has_bound = flow_build_binary(builder, FLOW_OP_LESS, found.low, flow_work_i64(work, table->rows));
  for (guint word = 0; word < n_words; word++)
    has_bound =
        both(builder, has_bound, flow_build_binary(builder, FLOW_OP_EQUAL, words[word], (bound - n_words)[word]));
  return either(builder, opposite(builder, has_bound), passes);
}

FlowRef flow_sort_bounds_admit(FlowSortBounds *bounds, FlowWorkspace *work, const FlowBatch *batch,
                               gboolean ties_pass) {
  if (!bounds->table)
    return flow_work_import(work, &batch->view, NULL)[FLOW_ROOT_PREDICATE];
  FlowSortRow row = flow_criteria_collate(bounds->criteria, work, batch, bounds->first_key, bounds->collations, FALSE);
  if (!row.keys)
    return flow_build_bool(work->builder, FALSE);
  return both(work->builder, row.predicate, build_passes(bounds, work, row.keys, ties_pass));
}

void flow_sort_bounds_empty(FlowSortBounds *bounds) {
  g_clear_pointer(&bounds->table, flow_arrays_free);
}

void flow_sort_bounds_clear(FlowSortBounds *bounds) {
  flow_sort_bounds_empty(bounds);
  for (guint i = 0; i < FLOW_SORT_MOST_KEYS; i++)
    flow_collation_clear(&bounds->collations[i]);
}
