#include "kernels/operators/summary.h"

#include "common/expr/function.h"
#include "common/expr/names.h"
#include "common/types/error.h"

#include <string.h>

/* Reading one item of `expr`. */
typedef struct {
  const FlowSchema *input;
  const FlowParameters *parameters;
  const GPtrArray *keys, *items;
  GHashTable *earlier; /* the items before the one in hand, by name */
  const FlowSchema *leading;
  FlowAggregation *aggregation;
} Scope;

static const FlowItem *find_item(const GPtrArray *items, guint count, const char *name) {
  for (guint i = 0; i < count; i++) {
    const FlowItem *item = items->pdata[i];
    if (strcmp(item->name, name) == 0)
      return item;
  }
  return NULL;
}

/* The key or earlier item that has this name. */
static const FlowItem *find_definition(const Scope *scope, const char *name) {
  const FlowItem *key = find_item(scope->keys, scope->keys->len, name);
  return key ? key : g_hash_table_lookup(scope->earlier, name);
}

/* Whether a name in the expression no longer means what it meant in `by`. */
static gboolean uses_new_name(const Scope *scope, const FlowSyntax *syntax) {
  const FlowItem *definition = syntax->kind == FLOW_SYNTAX_NAME ? find_definition(scope, syntax->text) : NULL;
  gboolean found = definition && !flow_syntax_equal(definition->expression, syntax);
  for (guint i = 0; i < syntax->operands->len; i++)
    found = found || uses_new_name(scope, syntax->operands->pdata[i]);
  return found;
}

/* Turns each aggregate, and each repetition of a key's expression, into a field of the records. */
static gboolean extract_fields(const Scope *scope, FlowSyntax *syntax, GError **error) {
  if (flow_syntax_is_aggregate(syntax)) {
    if (!flow_aggregation_add(scope->aggregation, syntax, &syntax->field, error))
      return FALSE;
    syntax->kind = FLOW_SYNTAX_FIELD;
    syntax->field += scope->leading->n_fields;
    return TRUE;
  }
  if (syntax->kind == FLOW_SYNTAX_CALL && !flow_function_find(syntax->text))
    return flow_names_fail_function(scope->input, syntax, error);
  for (guint i = 0; i < scope->keys->len && syntax->kind != FLOW_SYNTAX_LITERAL; i++) {
    const FlowItem *key = scope->keys->pdata[i];
    if (flow_syntax_equal(key->expression, syntax) && !uses_new_name(scope, syntax)) {
      syntax->kind = FLOW_SYNTAX_FIELD;
      syntax->field = scope->leading->n_fields + i;
      return TRUE;
    }
  }
  if (syntax->kind == FLOW_SYNTAX_NAME && !find_definition(scope, syntax->text) &&
      flow_schema_find(scope->input, syntax->text) >= 0 && flow_schema_find(scope->leading, syntax->text) < 0 &&
      !(scope->parameters && flow_parameters_contain(scope->parameters, syntax->text)))
    return flow_syntax_fail(
        syntax, error, "Column '%s' must be in `by`, or inside an aggregate such as first() or sum().", syntax->text);
  for (guint i = 0; i < syntax->operands->len; i++)
    if (!extract_fields(scope, syntax->operands->pdata[i], error))
      return FALSE;
  return TRUE;
}

/* Makes col('x') equal to a bare x wherever both can only mean the column, so that repetitions are found. */
static void drop_needless_col(const Scope *scope, guint n_keys_defined, FlowSyntax *syntax) {
  if (syntax->is_column && !(scope->parameters && flow_parameters_contain(scope->parameters, syntax->text)))
    syntax->is_column =
        flow_schema_find(scope->input, syntax->text) < 0 && !find_item(scope->keys, n_keys_defined, syntax->text);
  for (guint i = 0; i < syntax->operands->len; i++)
    drop_needless_col(scope, n_keys_defined, syntax->operands->pdata[i]);
}

/* Keys come first in any case, so `expr` need not list them, but may, as in SQL. */
static void drop_listed_keys(const GPtrArray *keys, GPtrArray *items) {
  for (guint i = items->len; i-- > 0;) {
    const FlowItem *item = items->pdata[i];
    const FlowItem *key = find_item(keys, keys->len, item->name);
    if (key && (!item->is_named || flow_syntax_equal(key->expression, item->expression)))
      g_ptr_array_remove_index(items, i);
  }
}

static gboolean check_names(const FlowSchema *leading, const GPtrArray *keys, const GPtrArray *items, GError **error) {
  g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
  for (guint i = 0; i < keys->len + items->len; i++) {
    const FlowItem *item = i < keys->len ? keys->pdata[i] : items->pdata[i - keys->len];
    if (flow_schema_find(leading, item->name) >= 0 || !g_hash_table_add(seen, item->name))
      return flow_syntax_fail(item->expression, error, "The result would have two columns named '%s'. Rename one.",
                              item->name);
  }
  return TRUE;
}

static gboolean project_results(Scope *scope, FlowSummary *summary, FlowParameters *parameters, GError **error) {
  for (guint i = 0; i < scope->items->len; i++) {
    FlowItem *item = scope->items->pdata[i];
    if (!extract_fields(scope, item->expression, error))
      return FALSE;
    g_hash_table_insert(scope->earlier, item->name, item);
  }
  const FlowSchema *parts[] = {scope->leading, flow_aggregation_schema(scope->aggregation)};
  for (gsize part = 0; part < G_N_ELEMENTS(parts); part++)
    for (guint i = 0; i < parts[part]->n_fields; i++)
      flow_schema_append(summary->fields, parts[part]->fields[i].name, parts[part]->fields[i].type);
  summary->results = flow_projection_new(summary->fields, parameters);
  /* The items may ask for the input's width, but their rows are neither frames nor samples. */
  FlowSchema *output = flow_projection_schema(summary->results);
  output->width = output->height = output->sample_rate = 0;
  output->media = NULL;
  flow_schema_forget_unread(output);
  for (guint i = 0; i < scope->leading->n_fields + scope->keys->len; i++)
    flow_projection_add_input(summary->results, i);
  for (guint i = 0; i < scope->items->len; i++) {
    const FlowItem *item = scope->items->pdata[i];
    if (!flow_projection_add(summary->results, item->name, item->expression, TRUE, error))
      return FALSE;
  }
  flow_projection_seal(summary->results);
  return TRUE;
}

FlowSummary *flow_summary_new(FlowSchema *input, const char *expr, const char *by, FlowParameters *parameters,
                              GError **error) {
  g_autoptr(FlowSummary) summary = g_new0(FlowSummary, 1);
  summary->input = flow_schema_ref(input);
  summary->fields = flow_schema_new_shaped_as(input);
  GPtrArray *keys = summary->keys = flow_parse_optional_items(by, error);
  GPtrArray *items = summary->items = keys ? flow_parse_optional_items(expr, error) : NULL;
  if (!items)
    return NULL;
  if (keys->len + items->len == 0) {
    flow_fail(error, FLOW_ERROR_SETTING, "Nothing to compute. Set expr, as in expr=\"n = count()\", or by.");
    return NULL;
  }
  Scope scope = {input, parameters, keys, items, .earlier = NULL};
  for (guint i = 0; i < keys->len; i++)
    drop_needless_col(&scope, i, ((FlowItem *)keys->pdata[i])->expression);
  for (guint i = 0; i < items->len; i++)
    drop_needless_col(&scope, keys->len, ((FlowItem *)items->pdata[i])->expression);
  drop_listed_keys(keys, items);
  summary->aggregation = flow_aggregation_new(input, keys, parameters, error);
  return summary->aggregation ? g_steal_pointer(&summary) : NULL;
}

gboolean flow_summary_seal(FlowSummary *summary, FlowSchema *leading, FlowParameters *parameters,
                           FlowRecordKeeping keeping, GError **error) {
  g_autoptr(FlowSchema) first = leading ? flow_schema_ref(leading) : flow_schema_new();
  g_autoptr(GHashTable) earlier = g_hash_table_new(g_str_hash, g_str_equal);
  Scope scope = {summary->input, parameters, summary->keys, summary->items, earlier, first, summary->aggregation};
  if (!check_names(first, summary->keys, summary->items, error) || !project_results(&scope, summary, parameters, error))
    return FALSE;
  flow_aggregation_seal(summary->aggregation, keeping);
  return TRUE;
}

void flow_summary_free(FlowSummary *summary) {
  g_clear_pointer(&summary->aggregation, flow_aggregation_free);
  g_clear_pointer(&summary->results, flow_projection_free);
  g_clear_pointer(&summary->keys, g_ptr_array_unref);
  g_clear_pointer(&summary->items, g_ptr_array_unref);
  flow_schema_unref(summary->input);
  flow_schema_unref(summary->fields);
  g_free(summary);
}

gboolean flow_summary_take_input(FlowSummary *summary, FlowSummary *other) {
  return flow_schema_equal(flow_projection_schema(summary->results), flow_projection_schema(other->results)) &&
         flow_aggregation_take_input(summary->aggregation, other->aggregation);
}

gboolean flow_summary_give(FlowSummary *summary, FlowWorkspace *work, gint64 rows, const FlowTerm *leading,
                           const FlowRef *words, GPtrArray *output, GError **error) {
  if (work->error || rows == 0)
    return flow_workspace_check(work, error);
  guint n_columns = summary->fields->n_fields;
  guint n_leading = n_columns - flow_aggregation_schema(summary->aggregation)->n_fields;
  g_autofree FlowTerm *terms = g_new(FlowTerm, n_columns);
  g_autofree FlowDictionary **dictionaries = g_new0(FlowDictionary *, n_columns);
  flow_aggregation_finish(summary->aggregation, work->builder, words, terms + n_leading);
  FlowRef *roots = flow_work_refs(work, FLOW_N_ROOTS(n_columns));
  roots[FLOW_ROOT_PREDICATE] = flow_build_bool(work->builder, TRUE);
  FlowRef index = flow_build_index(work->builder);
  roots[FLOW_ROOT_ROW] = flow_build_binary(work->builder, FLOW_OP_ADD, index, flow_work_i64(work, summary->rows));
  for (guint i = 0; i < n_columns; i++) {
    FlowTerm term = i < n_leading ? leading[i] : terms[i];
    if (i >= n_leading)
      dictionaries[i] = flow_aggregation_strings_of_rows(summary->aggregation, i - n_leading, work, rows, &term);
    roots[FLOW_ROOT_VALUE(i)] = term.value;
    roots[FLOW_ROOT_VALID(i)] = term.valid;
  }
  summary->rows += rows;
  g_autoptr(FlowBatch) fields = flow_work_batch(work, summary->fields, rows, roots, dictionaries);
  if (!fields)
    return flow_workspace_check(work, error);
  fields->view.trail = NULL;
  FlowBatch *result = flow_projection_apply(summary->results, fields, work->stream, error);
  if (result)
    g_ptr_array_add(output, result);
  return result != NULL;
}
