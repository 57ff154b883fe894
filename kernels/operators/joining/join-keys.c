#include "kernels/operators/joining/join-keys.h"

#include "common/expr/conversion.h"
#include "common/types/error.h"
#include "kernels/operators/joining/recoder.h"
#include "kernels/operators/keys.h"
#include "kernels/operators/projection.h"

typedef struct {
  guint word, shift;
  FlowDictionary *dictionary; /* of a string: the table's */
  FlowRecoder recoder;
} Key;

struct FlowJoinKeys {
  FlowProjection *projections[FLOW_N_SIDES]; /* the input's columns, the keys, then the time */
  guint n_columns[FLOW_N_SIDES];             /* of the input */
  GArray *keys;                              /* of Key */
  GArray *bits;                              /* for each word */
  gboolean has_time;
  gboolean *is_used; /* for each column of the table */
};

/* Numbers */

static FlowType type_of(const FlowBuilder *builder, FlowRef value) {
  return flow_builder_node(builder, value)->type;
}

static FlowType wide_type_of(FlowType type) {
  return flow_type_is_float(type) ? FLOW_TYPE_F64 : type == FLOW_TYPE_U64 ? FLOW_TYPE_U64 : FLOW_TYPE_I64;
}

static FlowRef widen(FlowBuilder *builder, FlowRef value) {
  return flow_build_cast(builder, wide_type_of(type_of(builder, value)), value);
}

/* The greatest integers of 64 bits become the float just past them, which becomes them again. */
static FlowRef is_below_limit(FlowBuilder *builder, FlowRef number, FlowType integer_type) {
  FlowRef limit = flow_build_f64(builder, integer_type == FLOW_TYPE_U64 ? 0x1p64 : 0x1p63);
  return flow_build_binary(builder, FLOW_OP_LESS, widen(builder, number), limit);
}

static FlowRef has_no_top_bit(FlowBuilder *builder, FlowRef integer) {
  return flow_build_binary(builder, FLOW_OP_LESS_EQUAL, flow_build_i64(builder, 0),
                           flow_build_cast(builder, FLOW_TYPE_I64, integer));
}

/* The same number as `type`, and whether there is one. */
static FlowTerm convert_exactly(FlowBuilder *builder, FlowRef value, FlowType type) {
  if (type_of(builder, value) == type)
    return (FlowTerm){value, flow_build_bool(builder, TRUE)};
  FlowRef wide = widen(builder, value);
  FlowType from = type_of(builder, wide);
  FlowRef result = flow_build_cast(builder, type, wide);
  FlowRef is_exact = flow_build_binary(builder, FLOW_OP_EQUAL, flow_build_cast(builder, from, result), wide);
  if (from == FLOW_TYPE_F64 && flow_type_is_float(type))
    is_exact = flow_build_binary(builder, FLOW_OP_LOGICAL_OR, is_exact,
                                 flow_build_binary(builder, FLOW_OP_NOT_EQUAL, wide, wide));
  else if (from == FLOW_TYPE_F64)
    is_exact = flow_build_both(builder, is_exact, is_below_limit(builder, wide, type));
  else if (flow_type_is_float(type))
    is_exact = flow_build_both(builder, is_exact, is_below_limit(builder, result, from));
  else if (from != wide_type_of(type))
    is_exact = flow_build_both(builder, is_exact, has_no_top_bit(builder, wide));
  return (FlowTerm){result, is_exact};
}

static FlowRef word_of(FlowBuilder *builder, FlowRef value) {
  return flow_build_order(builder, flow_build_one_zero(builder, value));
}

/* The word of the greatest number of a wide `type` that is not above the value, and whether there is one. */
static FlowTerm build_floor_word(FlowBuilder *builder, FlowRef value, FlowType type) {
  FlowRef wide = widen(builder, value);
  FlowType from = type_of(builder, wide);
  FlowRef exists = flow_build_binary(builder, FLOW_OP_EQUAL, wide, wide);
  if (from == type)
    return (FlowTerm){word_of(builder, wide), exists};
  if (type == FLOW_TYPE_F64) {
    FlowRef nearest = flow_build_cast(builder, type, wide);
    FlowRef is_not_above =
        flow_build_both(builder, is_below_limit(builder, nearest, from),
                        flow_build_binary(builder, FLOW_OP_LESS_EQUAL, flow_build_cast(builder, from, nearest), wide));
    FlowRef word = word_of(builder, nearest);
    return (FlowTerm){flow_build_if(builder, is_not_above, word, flow_build_with(builder, FLOW_OP_SUBTRACT, word, 1)),
                      exists};
  }
  if (from == FLOW_TYPE_F64) {
    wide = flow_build_unary(builder, FLOW_OP_FLOOR, wide);
    exists = flow_build_binary(builder, FLOW_OP_LESS_EQUAL,
                               flow_build_f64(builder, type == FLOW_TYPE_U64 ? 0 : -0x1p63), wide);
  } else if (from == FLOW_TYPE_U64) {
    wide = flow_build_with(builder, FLOW_OP_MINIMUM, wide, G_MAXINT64);
  } else {
    exists = has_no_top_bit(builder, wide);
  }
  return (FlowTerm){word_of(builder, flow_build_cast(builder, type, wide)), exists};
}

/* Reading */

/* The time comes after the last key. */
static FlowType key_type(const FlowJoinKeys *keys, FlowSide side, guint key) {
  return flow_projection_schema(keys->projections[side])->fields[keys->n_columns[side] + key].type;
}

/* Brings a key of the stream to the table's type and dictionary. */
static FlowTerm adapt(FlowJoinKeys *keys, guint number, FlowWorkspace *work, FlowRef value,
                      FlowDictionary *dictionary) {
  Key *key = &g_array_index(keys->keys, Key, number);
  if (!dictionary)
    return convert_exactly(work->builder, value, flow_type_physical(key_type(keys, FLOW_SIDE_TABLE, number)));
  /* No string of the table has FLOW_NO_CODE. */
  return (FlowTerm){flow_recode(&key->recoder, work, value, dictionary, key->dictionary),
                    flow_build_bool(work->builder, TRUE)};
}

static FlowKeyed read_keys(FlowJoinKeys *keys, FlowSide side, guint n_keys, FlowWorkspace *work,
                           const FlowBatch *input) {
  g_autoptr(FlowBatch) batch =
      work->error ? NULL : flow_projection_apply(keys->projections[side], input, work->stream, &work->error);
  if (!batch)
    return (FlowKeyed){0};
  FlowBuilder *builder = work->builder;
  FlowRef yes = flow_build_bool(builder, TRUE);
  FlowKeyed keyed = {flow_work_import(work, &batch->view, NULL), flow_work_refs(work, keys->bits->len), yes};
  for (guint word = 0; word < keys->bits->len; word++)
    keyed.words[word] = flow_build_u64(builder, 0);
  for (guint i = 0; i < n_keys; i++) {
    guint column = keys->n_columns[side] + i;
    Key *key = &g_array_index(keys->keys, Key, i);
    FlowTerm term = {keyed.roots[FLOW_ROOT_VALUE(column)], yes};
    if (side == FLOW_SIDE_STREAM) {
      term = adapt(keys, i, work, term.value, batch->dictionaries[column]);
    } else if (batch->dictionaries[column]) {
      g_clear_pointer(&key->dictionary, flow_dictionary_unref);
      key->dictionary = flow_dictionary_ref(batch->dictionaries[column]);
    }
    FlowRef bits = flow_build_with(builder, FLOW_OP_SHIFT_LEFT, word_of(builder, term.value), key->shift);
    keyed.words[key->word] = flow_build_binary(builder, FLOW_OP_BIT_OR, keyed.words[key->word], bits);
    keyed.can_match = flow_build_both(builder, keyed.can_match,
                                      flow_build_both(builder, keyed.roots[FLOW_ROOT_VALID(column)], term.valid));
  }
  if (keys->has_time) {
    guint column = keys->n_columns[side] + keys->keys->len;
    FlowTerm time = build_floor_word(builder, keyed.roots[FLOW_ROOT_VALUE(column)],
                                     wide_type_of(key_type(keys, FLOW_SIDE_TABLE, keys->keys->len)));
    keyed.words[keys->bits->len - 1] = time.value;
    keyed.can_match = flow_build_both(builder, keyed.can_match,
                                      flow_build_both(builder, keyed.roots[FLOW_ROOT_VALID(column)], time.valid));
  }
  return keyed;
}

FlowKeyed flow_join_keys_read(FlowJoinKeys *keys, FlowSide side, FlowWorkspace *work, const FlowBatch *batch) {
  return read_keys(keys, side, keys->keys->len, work, batch);
}

FlowKeyed flow_join_keys_read_time(FlowJoinKeys *keys, FlowSide side, FlowWorkspace *work, const FlowBatch *batch) {
  return read_keys(keys, side, 0, work, batch);
}

/* Checking */

/* The name before the `=` of an item, as an expression. */
static FlowSyntax *parse_column(const char *name, GError **error) {
  g_autoptr(GString) text = g_string_new(name);
  g_string_replace(text, "'", "''", 0);
  g_string_append(g_string_prepend(text, "col('"), "')");
  return flow_parse_expression(text->str, error);
}

/* As SQL would have it. Read as one key for both inputs, it would fail for a reason that says nothing of the mistake.
 */
static gboolean is_condition(const FlowSyntax *syntax) {
  static const char *const operators[] = {"and", "or", "!=", "<", "<=", ">", ">=", NULL};
  return syntax->kind == FLOW_SYNTAX_OPERATOR && g_strv_contains(operators, syntax->text);
}

/* An item is `a == b` or `a = b`, of the stream and of the table, or one expression for both. */
static gboolean add_item(FlowJoinKeys *keys, const FlowItem *item, gboolean is_time, GError **error) {
  g_autoptr(FlowSyntax) named = item->is_named ? parse_column(item->name, error) : NULL;
  if (item->is_named && !named)
    return FALSE;
  const FlowSyntax *whole = item->expression;
  if (!named && is_condition(whole))
    return flow_syntax_fail(whole, error,
                            "A join takes no condition. List keys that must be equal, as in on=\"day, zone == id\", "
                            "and name a time, as in asof=time or asof=\"time = since\".");
  const FlowSyntax *sides[FLOW_N_SIDES] = {named ? named : whole, whole};
  for (FlowSide side = 0; side < FLOW_N_SIDES && !named && whole->kind == FLOW_SYNTAX_OPERATOR; side++)
    sides[side] = g_str_equal(whole->text, "==") ? whole->operands->pdata[side] : whole;
  for (FlowSide side = 0; side < FLOW_N_SIDES; side++) {
    if (!flow_projection_add(keys->projections[side], "", sides[side], FALSE, error)) {
      g_prefix_error(error, "On the pad '%s': ", side == FLOW_SIDE_STREAM ? "sink" : "table");
      return FALSE;
    }
  }
  FlowType left = key_type(keys, FLOW_SIDE_STREAM, keys->keys->len);
  FlowType right = key_type(keys, FLOW_SIDE_TABLE, keys->keys->len);
  if (left != right && !(flow_type_is_number(left) && flow_type_is_number(right)))
    return flow_syntax_fail(whole, error, "This is %s in the stream but %s in the table, so nothing could match.%s",
                            flow_type_name(left), flow_type_name(right), flow_advise_on_column_type(whole));
  if (is_time && left == FLOW_TYPE_STRING)
    return flow_syntax_fail(whole, error, "asof needs a timestamp or a number, but this is a string.%s",
                            flow_advise_on_column_type(whole));
  if (sides[FLOW_SIDE_STREAM]->kind == FLOW_SYNTAX_NAME && sides[FLOW_SIDE_TABLE]->kind == FLOW_SYNTAX_NAME &&
      g_str_equal(sides[FLOW_SIDE_STREAM]->text, sides[FLOW_SIDE_TABLE]->text)) {
    gint column =
        flow_schema_find(flow_projection_schema(keys->projections[FLOW_SIDE_TABLE]), sides[FLOW_SIDE_TABLE]->text);
    if (column >= 0 && (guint)column < keys->n_columns[FLOW_SIDE_TABLE])
      keys->is_used[column] = TRUE;
  }
  return TRUE;
}

/* Narrow keys share a word. */
static void place_key(FlowJoinKeys *keys) {
  FlowType type = key_type(keys, FLOW_SIDE_TABLE, keys->keys->len);
  guint width = type == FLOW_TYPE_BOOL ? 1 : 8 * (guint)flow_type_size(type);
  if (keys->bits->len == 0 || g_array_index(keys->bits, guint, keys->bits->len - 1) + width > 64)
    g_array_append_vals(keys->bits, &(guint){0}, 1);
  guint *used = &g_array_index(keys->bits, guint, keys->bits->len - 1);
  g_array_append_vals(keys->keys, &(Key){keys->bits->len - 1, .shift = *used}, 1);
  *used += width;
}

static gboolean add_items(FlowJoinKeys *keys, const char *text, gboolean is_time, GError **error) {
  g_autoptr(GPtrArray) items = flow_parse_optional_items(text, error);
  for (guint i = 0; items && i < items->len; i++) {
    const FlowItem *item = items->pdata[i];
    if (keys->has_time)
      return flow_syntax_fail(item->expression, error, "asof takes one time. Keys that must be equal go in `on`.");
    if (!add_item(keys, item, is_time, error))
      return FALSE;
    keys->has_time = is_time;
    if (is_time)
      g_array_append_vals(keys->bits, &(guint){64}, 1);
    else
      place_key(keys);
  }
  return items != NULL;
}

FlowJoinKeys *flow_join_keys_new(FlowSchema *stream, FlowSchema *table, const char *on, const char *asof,
                                 GError **error) {
  FlowJoinKeys *keys = g_new0(FlowJoinKeys, 1);
  keys->keys = g_array_new(FALSE, FALSE, sizeof(Key));
  keys->bits = g_array_new(FALSE, FALSE, sizeof(guint));
  keys->is_used = g_new0(gboolean, table->n_fields + 1);
  for (FlowSide side = 0; side < FLOW_N_SIDES; side++) {
    FlowSchema *schema = side == FLOW_SIDE_STREAM ? stream : table;
    keys->projections[side] = flow_projection_new(schema, NULL);
    keys->n_columns[side] = schema->n_fields;
    for (guint i = 0; i < schema->n_fields; i++)
      flow_projection_add_input(keys->projections[side], i);
  }
  if (!add_items(keys, on, FALSE, error) || !add_items(keys, asof, TRUE, error)) {
    flow_join_keys_free(keys);
    return NULL;
  }
  for (FlowSide side = 0; side < FLOW_N_SIDES; side++)
    flow_projection_seal(keys->projections[side]);
  return keys;
}

void flow_join_keys_free(FlowJoinKeys *keys) {
  for (guint i = 0; i < keys->keys->len; i++) {
    Key *key = &g_array_index(keys->keys, Key, i);
    g_clear_pointer(&key->dictionary, flow_dictionary_unref);
    flow_recoder_clear(&key->recoder);
  }
  for (FlowSide side = 0; side < FLOW_N_SIDES; side++)
    flow_projection_free(keys->projections[side]);
  g_array_unref(keys->keys);
  g_array_unref(keys->bits);
  g_free(keys->is_used);
  g_free(keys);
}

gboolean flow_join_keys_have_time(const FlowJoinKeys *keys) {
  return keys->has_time;
}

guint flow_join_keys_count_words(const FlowJoinKeys *keys) {
  return keys->bits->len;
}

const guint *flow_join_keys_bits(const FlowJoinKeys *keys) {
  return (const guint *)keys->bits->data;
}

gboolean flow_join_keys_use_column(const FlowJoinKeys *keys, guint column) {
  return keys->is_used[column];
}
